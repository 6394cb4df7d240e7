//! Makes a rank's file rows from its threads' records.

use super::counters::{Counters, Damage};
use crate::counters::{Counter, Direction, FileRecord, Manner, Op, Step, TransferRecord};
use crate::profile::{Beneath, Bytes, FileCounts, FileUse, Layer, RankCost, Transfers};

/// By `FileLayer`: the profile's layer, and whether the calls served MPI-IO.
const LAYERS: [(Layer, bool); 6] = [
    (Layer::Posix, false),
    (Layer::Stdio, false),
    (Layer::Mpiio, false),
    (Layer::Hdf5, false),
    (Layer::Posix, true),
    (Layer::Stdio, true),
];

impl Counters {
    pub(super) fn files(&self) -> Result<Vec<FileUse>, Damage> {
        // Sorting the small keys, not the rows, keeps the memory for many files low.
        let mut records = Vec::new();
        for (id, record) in self.all::<FileRecord>() {
            let meaning = LAYERS.get(record.layer.get() as usize).ok_or(Damage::Inconsistent)?;
            records.push((record.path.get(), *meaning, id));
        }
        records.sort_unstable();
        let mut transfers: Vec<_> =
            self.all::<TransferRecord>().map(|(id, record)| (record.file.get(), id)).collect();
        transfers.sort_unstable();

        let mut rows = Vec::with_capacity(records.len());
        for of_path in records.chunk_by(|a, b| a.0 == b.0) {
            let first_row = rows.len();
            let mut beneath = FileCounts::default();
            for &(path, (layer, is_beneath), id) in of_path {
                let record: FileRecord = self.get(id)?;
                let mut counts = self.operations(&record);
                let mut last_access = record.last_access.get();
                let own = transfers[transfers.partition_point(|(file, _)| *file < id)..].iter();
                for (_, transfer) in own.take_while(|(file, _)| *file == id) {
                    let transfer: TransferRecord = self.get(*transfer)?;
                    last_access = last_access.max(transfer.last_access.get());
                    let is_read = transfer.direction.get() == Direction::Read as u64;
                    if is_read { &mut counts.read } else { &mut counts.write }
                        .add(&self.transfers(&transfer));
                }
                if is_beneath {
                    beneath.add(&counts);
                }
                let [first_open, last_access] = [record.first_open.get(), last_access]
                    .map(|ticks| self.nanos(ticks.saturating_sub(self.header.start.get())));
                if rows[first_row..].last().is_none_or(|row: &FileUse| row.layer != layer) {
                    let (path, file_system) = (self.text(path)?, self.text(record.file_system.get())?);
                    rows.push(FileUse { path, layer, file_system, first_open, ..FileUse::default() });
                }
                let row = rows.last_mut().expect("a row was just made");
                row.counts.add(&counts);
                row.first_open = row.first_open.min(first_open);
                row.last_access = row.last_access.max(last_access).max(first_open);
            }
            for row in &mut rows[first_row..] {
                row.spread = self.spread(row.counts.time(), row.counts.bytes());
                if row.layer == Layer::Mpiio && self.description.settings.mode.records_beneath() {
                    let slowest = RankCost {
                        rank: self.description.rank,
                        time: beneath.time(),
                        bytes: beneath.bytes(),
                    };
                    let aggregators = if slowest.bytes.0 > 0 { vec![slowest.rank] } else { Vec::new() };
                    row.beneath = Some(Beneath { slowest, aggregators });
                }
            }
        }
        Ok(rows)
    }

    fn operations(&self, record: &FileRecord) -> FileCounts {
        let count = |op: Op| record.operations[op as usize].get();
        FileCounts {
            opens: count(Op::Open).saturating_add(count(Op::CollectiveOpen)),
            collective_opens: count(Op::CollectiveOpen),
            seeks: count(Op::Seek),
            stats: count(Op::Stat),
            syncs: count(Op::Sync),
            removals: count(Op::Remove),
            metadata_time: self.nanos(record.metadata_ticks.get()),
            read: Transfers::default(),
            write: Transfers { time: self.nanos(record.sync_ticks.get()), ..Transfers::default() },
        }
    }

    fn transfers(&self, record: &TransferRecord) -> Transfers {
        let steps = |step: Step| record.steps[step as usize].get();
        let made = |manner: Manner| record.manners[manner as usize].get();
        let sizes = record.sizes.each_ref().map(Counter::get);

        Transfers {
            calls: sizes.into_iter().fold(0, u64::saturating_add),
            bytes: Bytes(record.bytes.get()),
            time: self.nanos(record.ticks.get()),
            sizes,
            sequential: steps(Step::Consecutive).saturating_add(steps(Step::Forward)),
            consecutive: steps(Step::Consecutive),
            random: steps(Step::Back),
            collective: made(Manner::Collective),
            split: made(Manner::Split),
            nonblocking: made(Manner::Nonblocking),
        }
    }
}
