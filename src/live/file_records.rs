//! The records of each path: those of the rank's threads, and the rows of its children.

use std::collections::BTreeMap;
use std::mem::offset_of;

use super::counters::{Counters, Damage, decode};
use crate::counters::{
    CHILD_ROWS, ChildRow, ChildrenRecord, Counter, Direction, FileLayer, FileRecord, Manner, Op, RecordKind,
    Step, TransferRecord,
};
use crate::profile::arithmetic::sum;
use crate::profile::{Bytes, FileCounts, FileUse, FolderCounts, FolderUse, Layer, Nanos, Transfers, text_of};

/// One thread's use of one file or folder through one layer.
pub(super) struct Use {
    pub layer: FileLayer,
    pub file_system: String,
    pub is_childs: bool,
    pub counts: FileCounts,
    /// As it would count in a folder.
    pub in_folder: FolderCounts,
    pub mapped: Bytes,
    /// The time of its writes and of its reads, with the opens and closes around them.
    pub efforts: [Nanos; 2],
    /// Its first open and its last access.
    pub span: [Nanos; 2],
}

pub(super) fn layer_numbered(number: &Counter) -> Result<FileLayer, Damage> {
    use FileLayer::*;
    let all = [Posix, Stdio, Mpiio, Hdf5, PosixBeneath, StdioBeneath, Folder, Missing];
    all.into_iter().find(|&layer| layer as u64 == number.get()).ok_or(Damage::Inconsistent)
}

/// `None` for those of a folder.
pub(super) fn in_profile(layer: FileLayer) -> Option<Layer> {
    match layer {
        FileLayer::Posix | FileLayer::PosixBeneath => Some(Layer::Posix),
        FileLayer::Stdio | FileLayer::StdioBeneath => Some(Layer::Stdio),
        FileLayer::Mpiio => Some(Layer::Mpiio),
        FileLayer::Hdf5 => Some(Layer::Hdf5),
        FileLayer::Folder | FileLayer::Missing => None,
    }
}

/// The path of the row for those past the limit.
pub(super) fn other_path(layer: FileLayer) -> String {
    in_profile(layer).map_or(FolderUse::OTHER, |_| FileUse::OTHER).into()
}

impl Use {
    /// Whether the calls served MPI-IO.
    pub fn is_beneath(&self) -> bool {
        matches!(self.layer, FileLayer::PosixBeneath | FileLayer::StdioBeneath)
    }
}

impl Counters {
    pub(super) fn for_each_path(&self, mut visit: impl FnMut(String, Vec<Use>)) -> Result<(), Damage> {
        // Sorting the small keys, not the rows, keeps the memory for many files low. Two threads that meet a file at
        // once may each store its path, so it goes by the text.
        let by_path = |(id, record): (_, FileRecord)| Ok((self.bytes(record.path.get())?, id));
        let mut records = self.all().map(by_path).collect::<Result<Vec<_>, _>>()?;
        records.sort_unstable();
        let mut transfers = Vec::from_iter(self.all::<TransferRecord>().map(|(id, it)| (it.file.get(), id)));
        transfers.sort_unstable();
        let mut childrens = self.childrens_uses()?;
        for of_path in records.chunk_by(|a, b| a.0 == b.0) {
            let path = text_of(of_path[0].0);
            let mut uses = childrens.remove(&path).unwrap_or_default();
            for &(_, id) in of_path {
                let (record, mut ways): (FileRecord, _) = (self.get(id)?, [None, None]);
                let own = transfers[transfers.partition_point(|(file, _)| *file < id)..].iter();
                for (_, transfer) in own.take_while(|(file, _)| *file == id) {
                    let transfer: TransferRecord = self.get(*transfer)?;
                    let is_read = transfer.direction.get() == Direction::Read as u64;
                    // A signal handler that interrupts the first transfer may leave a record unused.
                    let way = &mut ways[usize::from(is_read)];
                    *way = way.take().filter(is_used).or(Some(transfer));
                }
                let used = self.use_of(&record, ways.each_ref().map(Option::as_ref))?;
                uses.push(Use { file_system: self.text(record.file_system.get())?, ..used });
            }
            visit(path, uses);
        }
        childrens.into_iter().for_each(|(path, uses)| visit(path, uses));
        Ok(())
    }

    fn childrens_uses(&self) -> Result<BTreeMap<String, Vec<Use>>, Damage> {
        let mut uses = BTreeMap::<String, Vec<Use>>::new();
        // The record is too large for the stack, so it is read in parts.
        let shared =
            self.latest(RecordKind::ChildrenRecord).filter(|it| it.len() == size_of::<ChildrenRecord>());
        let Some(shared) = shared else { return Ok(uses) };
        let text = |place: &Counter| {
            let words =
                shared[offset_of!(ChildrenRecord, words)..].iter().skip((place.get() >> 16) as usize * 8);
            text_of(&Vec::from_iter(words.take(usize::from(place.get() as u16)).copied()))
        };
        let keys = shared[offset_of!(ChildrenRecord, keys)..].chunks(size_of::<Counter>());
        let rows = shared[offset_of!(ChildrenRecord, rows)..].chunks(size_of::<ChildRow>()).take(CHILD_ROWS);
        for row in
            rows.zip(keys).filter(|(_, key)| key != &[0; 8]).filter_map(|(row, _)| decode::<ChildRow>(row))
        {
            let used = self.use_of(&row.file, row.transfers.each_ref().map(Some))?;
            let path = Some(text(&row.file.path)).filter(|path| !path.is_empty());
            let path = path.unwrap_or_else(|| other_path(used.layer));
            uses.entry(path).or_default().push(Use {
                is_childs: true,
                file_system: text(&row.file.file_system),
                ..used
            });
        }
        Ok(uses)
    }

    fn use_of(&self, record: &FileRecord, ways: [Option<&TransferRecord>; 2]) -> Result<Use, Damage> {
        record.settle(ways);
        let (layer, count) = (layer_numbered(&record.layer)?, |op: Op| record.operations[op as usize].get());
        let [mut write, read] = ways.map(|way| way.map(|it| self.transfers(it)).unwrap_or_default());
        write.time += self.nanos(record.sync_ticks.get());
        let effort = |transfers: &Transfers, way: Option<&TransferRecord>| match way {
            Some(way) if transfers.bytes > Bytes(0) => transfers.time + self.nanos(way.metadata_ticks.get()),
            _ => Nanos(0),
        };
        let efforts = [effort(&write, ways[0]), effort(&read, ways[1])];
        let counts = FileCounts {
            opens: count(Op::Open).saturating_add(count(Op::CollectiveOpen)),
            collective_opens: count(Op::CollectiveOpen),
            seeks: count(Op::Seek),
            stats: count(Op::Stat),
            syncs: count(Op::Sync),
            removals: count(Op::Remove),
            metadata_time: self.nanos(record.metadata_ticks.get()),
            read,
            write,
        };
        let in_folder = FolderCounts {
            made: count(Op::Make),
            removals: counts.removals,
            stats: counts.stats,
            opens: counts.opens,
            listings: count(Op::List),
            others: sum([count(Op::Other), counts.syncs, counts.seeks]),
            time: counts.time(),
            ..FolderCounts::default()
        };
        let (missing, time) = (in_folder.calls(), in_folder.time);
        let as_missing = FolderCounts { missing, time, missing_time: time, ..FolderCounts::default() };
        let accesses = ways.into_iter().flatten().map(|way| way.last_access.get());
        let last_access = accesses.fold(record.last_access.get().max(record.first_open.get()), u64::max);
        let span = [record.first_open.get(), last_access];
        Ok(Use {
            layer,
            file_system: String::new(),
            is_childs: false,
            counts,
            in_folder: if layer == FileLayer::Missing { as_missing } else { in_folder },
            mapped: Bytes(record.mapped.get()),
            efforts,
            span: span.map(|ticks| self.nanos(ticks.saturating_sub(self.header.start.get()))),
        })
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

fn is_used(record: &TransferRecord) -> bool {
    record.sizes.iter().chain(&record.manners).chain([&record.ticks]).any(|counter| counter.get() != 0)
}
