//! The words of the findings about files. The advice follows the layer that the program calls.

use super::{Words, words};
use crate::analysis::findings::{FileRule, FileWork};
use crate::profile::{Layer, Nanos, Site};
use crate::report::format::{bytes, counted, duration, percent};

pub(super) fn describe(rule: FileRule, work: &FileWork, other_files: usize, site: Option<&Site>) -> Words {
    let (title, mut evidence, next_step) = match rule {
        FileRule::Loading => loading(work),
        FileRule::MetadataStorm => metadata(work),
        FileRule::SameFileRead => same_file(work),
        FileRule::CollectiveOverhead => overhead(work),
        FileRule::IndependentIo => independent(work),
        FileRule::RandomAccess => random(work),
        FileRule::SmallIo => small(work, site),
        FileRule::OneRankIo => one_rank(work),
        FileRule::Straggler => straggler(work),
    };
    if other_files > 0 {
        evidence += &format!(" Likewise {}.", counted(other_files, "other file"));
    }
    (title, evidence, next_step)
}

fn verb(work: &FileWork) -> &'static str {
    if work.is_mostly_read() { "read" } else { "write" }
}

/// `4000 writes of 64 bytes on average, on 2 ranks, took 1.20 s`.
fn calls(work: &FileWork, time: Nanos) -> String {
    let counts = &work.used.counts;
    let is_mixed = counts.read.calls > 0 && counts.write.calls > 0;
    let noun = if is_mixed { "reads and writes".into() } else { format!("{}s", verb(work)) };
    let who = match work.used.ranks {
        1 => format!("rank {}", work.slowest.rank),
        ranks => format!("{ranks} ranks"),
    };
    let (size, time) = (bytes(work.mean_size()), duration(time));
    format!("{} {noun} of {size} bytes on average, by {who}, took {time}", work.transfers.calls)
}

fn loading(work: &FileWork) -> Words {
    let (files, time) = (counted(work.files, "file"), duration(work.slowest.time));
    let calls = work.metadata_calls();
    let evidence = format!("Finding and reading {files} took {time}, with {calls} opens and stats.");
    let next_step = "Import only what the run needs. If the packages are on a shared file system, copy them \
                     to a node-local disk or into one container image.";
    words("Loading modules and libraries is slow", evidence, next_step)
}

fn metadata(work: &FileWork) -> Words {
    let counts = &work.used.counts;
    let parts = [(counts.opens, "open"), (counts.stats, "stat"), (counts.removals, "removal")];
    let parts: Vec<_> = parts.iter().filter(|part| part.0 > 0).map(|&(n, noun)| counted(n, noun)).collect();
    let (calls, files) = (parts.join(", "), counted(work.files, "file"));
    let (time, share) = (duration(work.metadata_time), percent(work.used.metadata_share()));
    let evidence = format!("{calls} of {files} took {time}, which is {share} of the time spent on them.");
    let is_repeated = |count: u64| count / 4 >= work.files as u64;
    let is_repeated_on_a_rank = |count: u64| is_repeated(count / u64::from(work.used.ranks.max(1)));
    let next_step = if is_repeated_on_a_rank(counts.opens) {
        "Open each file once and keep it open, outside the loop."
    } else if is_repeated_on_a_rank(counts.stats) {
        "Ask for a file's state once and keep the answer; to wait for another rank, use a message."
    } else if is_repeated(counts.opens) {
        "Let one rank open the file, and pass its data on with MPI."
    } else {
        "Keep the data in a few large files, such as one MPI-IO or HDF5 file for all ranks and steps."
    };
    words("Opening and checking files costs more than their data", evidence, next_step)
}

fn same_file(work: &FileWork) -> Words {
    let (ranks, size, time) = (work.used.ranks, bytes(work.slowest.bytes), duration(work.slowest.time));
    let evidence = format!("{ranks} ranks each read about {size} bytes from its start, which took {time}.");
    let next_step = "Read it on one rank and send it to the others with MPI_Bcast.";
    words("Every rank reads the same file", evidence, next_step)
}

const LONGER_RUNS: &str = "Lay the file out so that each rank has long runs of it, best one block.";

fn overhead(work: &FileWork) -> Words {
    let posix = work.used.mpi_io.as_ref().map(|split| split.posix).unwrap_or_default();
    let fragments = work.calls_beneath.filter(|_| work.is_fragmented());
    let cause = match fragments {
        Some(pieces) => format!("MPI-IO did not merge the ranks' parts: it made {pieces} small POSIX calls"),
        None => format!("the file system needed only {} of that", duration(posix)),
    };
    let evidence = format!("{}, but {cause}.", calls(work, work.transfer_time()));
    let verb = verb(work);
    let next_step = match fragments {
        Some(_) if work.has_tiny_pieces() => LONGER_RUNS,
        Some(_) => &format!(
            "Force the merging: the hint romio_cb_{verb}=enable, or with Open MPI --mca fcoll vulcan."
        ),
        None if work.has_large_calls() => {
            &format!("{LONGER_RUNS} If it has that already, try more aggregators with the hint cb_nodes.")
        }
        None => {
            "Each collective call makes the ranks meet: gather the pieces and move them in a few large calls."
        }
    };
    words("Collective I/O is mostly overhead", evidence, next_step)
}

fn independent(work: &FileWork) -> Words {
    let beneath = work.calls_beneath.map(|calls| format!(" They became {}.", counted(calls, "POSIX call")));
    let evidence = format!(
        "{}; {} of them were independent, each for scattered parts of the file.{}",
        calls(work, work.transfer_time()),
        percent(work.independent_share()),
        beneath.unwrap_or_default()
    );
    let verb = verb(work);
    let next_step = match (work.through_hdf5, work.has_tiny_pieces()) {
        (true, true) => {
            "Split the dataset along its first dimension, so that each rank has long runs, and \
             call H5Pset_dxpl_mpio with H5FD_MPIO_COLLECTIVE."
        }
        (true, false) => {
            "Select all of a rank's parts at once, and call H5Pset_dxpl_mpio with H5FD_MPIO_COLLECTIVE."
        }
        (false, true) => &format!(
            "Give each rank one block of the file, and {verb} it with one MPI_File_{verb}_at_all. Parts this \
             small stay slow if a file view only gathers them."
        ),
        (false, false) => &format!(
            "Describe each rank's parts with MPI_File_set_view and move them in one MPI_File_{verb}_all, \
             which merges them."
        ),
    };
    words("Independent MPI-IO could be collective", evidence, next_step)
}

fn random(work: &FileWork) -> Words {
    let (calls, backwards) = (calls(work, work.slowest.time), work.transfers.random);
    let evidence = format!("{calls}; {backwards} of them went back in the file.");
    let next_step = if work.through_hdf5 {
        "Give the dataset chunks that match the order of access (H5Pset_chunk), and a cache that holds them."
    } else if work.is_mostly_read() {
        "Read the range once in large blocks, and pick the records in memory."
    } else {
        "Put the records in order in memory, and write them in large blocks."
    };
    words(format!("Random {}s", verb(work)), evidence, next_step)
}

fn small(work: &FileWork, site: Option<&Site>) -> Words {
    let extension = site.and_then(|site| site.frames.first()?.file.rsplit_once('.')).map(|name| name.1);
    let is_fortran = extension.is_some_and(|extension| extension.starts_with(['f', 'F']));
    let syncs = work.used.counts.syncs;
    let is_synced = syncs.saturating_mul(10) >= work.small_calls();
    let synced = if is_synced { format!(", with {syncs} syncs") } else { String::new() };
    let verb = verb(work);
    let next_step = match work.used.layer {
        _ if is_synced => "Sync or flush once for many writes, not after each.".into(),
        _ if work.through_hdf5 => format!("Move whole arrays or large hyperslabs in each H5D{verb}."),
        Layer::Posix if is_fortran => {
            format!("Open the file with form='unformatted', access='stream', and {verb} whole arrays.")
        }
        Layer::Stdio => format!(
            "Move whole arrays in binary with one f{verb} each. If it must be text, give the stream a \
             larger buffer with setvbuf."
        ),
        _ => format!("Use a buffer, so that each {verb} moves 1 Mbyte or more."),
    };
    (format!("Many small {verb}s"), format!("{}{synced}.", calls(work, work.transfer_time())), next_step)
}

fn one_rank(work: &FileWork) -> Words {
    let (rank, size, time) = (work.slowest.rank, bytes(work.slowest.bytes), duration(work.slowest.time));
    let share = percent(work.slowest_share_of_bytes());
    let evidence = format!("Rank {rank} moved {size} bytes, {share} of the file's traffic, in {time}.");
    let verb = verb(work);
    let next_step = if work.through_hdf5 {
        format!("Open the file on all ranks with H5Pset_fapl_mpio, and let each {verb} its own hyperslab.")
    } else {
        format!("Let each rank {verb} its own part, with MPI_File_{verb}_at_all or a parallel I/O library.")
    };
    (format!("One rank does the {}ing", verb.trim_end_matches('e')), evidence, next_step)
}

fn straggler(work: &FileWork) -> Words {
    let rank = work.slowest.rank;
    let evidence = format!(
        "Rank {rank} took {} against an average of {} on {} ranks, and moved {} of the bytes.",
        duration(work.slowest.time),
        duration(work.mean_time),
        work.used.ranks,
        percent(work.slowest_share_of_bytes()),
    );
    let next_step = if work.slowest_moved_more() {
        "Divide the file's data evenly among the ranks.".into()
    } else {
        format!(
            "It moves no more than the others, so see what else rank {rank} does to the file, such as syncs \
             or locks. If nothing, check its node and the file's striping."
        )
    };
    words("One rank lags on a shared file", evidence, next_step)
}
