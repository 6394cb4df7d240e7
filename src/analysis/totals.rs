//! I/O totals under the names of Darshan's counters, which its users' scripts search for.

use crate::profile::{FileCounts, Layer, Nanos, Profile, SIZE_BINS, Transfers};

pub const SIZE_BIN_NAMES: [&str; SIZE_BINS] =
    ["0_100", "100_1K", "1K_10K", "10K_100K", "100K_1M", "1M_4M", "4M_10M", "10M_100M", "100M_1G", "1G_PLUS"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Total {
    Count(u64),
    Time(Nanos),
}

/// Over all files and ranks.
pub fn layer_total(profile: &Profile, layer: Layer) -> FileCounts {
    let mut total = FileCounts::default();
    profile.files.iter().filter(|file| file.layer == layer).for_each(|file| total.add(&file.counts));
    total
}

/// Every counter, such as `POSIX_BYTES_READ`, also where it is zero.
pub fn totals(profile: &Profile) -> Vec<(String, Total)> {
    let modules = [("POSIX", Layer::Posix), ("MPIIO", Layer::Mpiio), ("STDIO", Layer::Stdio)];
    let of_module = |(module, layer)| {
        let counters = counters(layer, &layer_total(profile, layer));
        counters.into_iter().map(move |(name, total)| (format!("{module}_{name}"), total))
    };
    modules.into_iter().flat_map(of_module).collect()
}

fn counters(layer: Layer, counts: &FileCounts) -> Vec<(String, Total)> {
    let (read, write) = (&counts.read, &counts.write);
    let one = |name: &str, count| vec![(name.to_owned(), count)];
    let both = |kind: &str, count: fn(&Transfers) -> u64| {
        vec![(format!("{kind}READS"), count(read)), (format!("{kind}WRITES"), count(write))]
    };
    let sizes = |infix: &str| {
        let bins = |(direction, transfers): (&'static str, &Transfers)| {
            let named = SIZE_BIN_NAMES.into_iter().zip(transfers.sizes);
            named.map(move |(bin, count)| (format!("SIZE_{direction}_{infix}{bin}"), count))
        };
        [("READ", read), ("WRITE", write)].into_iter().flat_map(bins).collect()
    };
    let bytes = [one("BYTES_READ", read.bytes.0), one("BYTES_WRITTEN", write.bytes.0)].concat();
    let plain = [one("OPENS", counts.opens), both("", |t| t.calls), one("SEEKS", counts.seeks)].concat();
    let counted = match layer {
        Layer::Posix => vec![
            plain,
            one("STATS", counts.stats),
            one("FSYNCS", counts.syncs),
            bytes,
            both("CONSEC_", |t| t.consecutive),
            both("SEQ_", |t| t.sequential),
            sizes(""),
        ],
        Layer::Mpiio => vec![
            one("INDEP_OPENS", counts.opens.saturating_sub(counts.collective_opens)),
            one("COLL_OPENS", counts.collective_opens),
            both("INDEP_", Transfers::independent),
            both("COLL_", |t| t.collective),
            both("SPLIT_", |t| t.split),
            both("NB_", |t| t.nonblocking),
            one("SYNCS", counts.syncs),
            bytes,
            sizes("AGG_"),
        ],
        Layer::Stdio | Layer::Hdf5 => vec![plain, one("FLUSHES", counts.syncs), bytes],
    };
    let times =
        [("F_READ_TIME", read.time), ("F_WRITE_TIME", write.time), ("F_META_TIME", counts.metadata_time)];
    let counted = counted.into_iter().flatten().map(|(name, count)| (name, Total::Count(count)));
    counted.chain(times.map(|(name, time)| (name.to_owned(), Total::Time(time)))).collect()
}
