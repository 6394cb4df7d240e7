//! A thread's counters for each file and layer.

use super::owner::Owner;
use super::timed::Timed;
use crate::counters::{
    Bytes, Counter, Direction, FileLayer, FileRecord, Id, Manner, Op, SIZE_BIN_EDGES, Step, TransferRecord,
};
use crate::preload::ground::{Link, Stored, Table, clock, guarded};

/// A file that the process has met, by the ids of its texts.
pub struct File {
    path: Id,
    file_system: Id,
    /// Most files have only one, which then needs no look-up.
    first_use: Link<FileUse>,
}

impl File {
    pub fn new(path: Id, file_system: Id) -> Self {
        Self { path, file_system, first_use: Link::new() }
    }
}

pub struct FileUse {
    owner: &'static Owner,
    layer: FileLayer,
    record: Stored<FileRecord>,
    /// By direction.
    transfers: [Link<TransferRecord>; 2],
    /// By direction: where the latest transfer ended, or 0 if there was none since the open.
    ends: [Counter; 2],
}

/// One recorder's.
pub struct FileUses {
    owner: &'static Owner,
    /// By path and layer.
    uses: Table<FileUse>,
}

impl FileUses {
    pub(super) fn new(owner: &'static Owner) -> Self {
        Self { owner, uses: Table::new() }
    }

    #[inline(always)]
    pub fn of(&self, file: &File, layer: FileLayer) -> Option<&'static FileUse> {
        match file.first_use.get() {
            Some(first) if core::ptr::eq(first.owner, self.owner) && first.layer == layer => Some(first),
            _ => self.uses.get((file.path, layer as u64)).or_else(|| self.add_use(file, layer)),
        }
    }

    #[cold]
    fn add_use(&self, file: &File, layer: FileLayer) -> Option<&'static FileUse> {
        let fill = |record: &FileRecord| {
            record.path.set(file.path);
            record.file_system.set(file.file_system);
            record.layer.set(layer as u64);
            record.first_open.set(clock::now().0);
        };
        let make = |guard: &_| FileUse {
            owner: self.owner,
            layer,
            record: self.owner.store(guard, fill),
            transfers: Default::default(),
            ends: Default::default(),
        };
        let added =
            guarded(|guard| self.uses.get_or_insert_with(guard, (file.path, layer as u64), || make(guard)));
        file.first_use.set(file.first_use.get().or(added));
        added
    }
}

impl FileUse {
    #[inline(always)]
    pub fn operated(&self, op: Op, timed: Timed) {
        self.record.operations[op as usize].add(1);
        if op == Op::Sync { &self.record.sync_ticks } else { &self.record.metadata_ticks }
            .add(timed.elapsed.0);
        if timed.end.0 != 0 {
            self.record.last_access.set(timed.end.0);
        }
        if matches!(op, Op::Open | Op::CollectiveOpen) {
            self.ends.iter().for_each(|end| end.set(0));
        }
    }

    /// A whole transfer, at `offset` if that is known.
    #[inline(always)]
    pub fn transferred(&self, direction: Direction, offset: Option<u64>, bytes: Bytes, timed: Timed) {
        self.spent(direction, timed);
        self.started(direction, offset, bytes);
        self.moved(direction, bytes);
    }

    #[inline(always)]
    pub fn spent(&self, direction: Direction, timed: Timed) {
        if timed.end.0 != 0
            && let Some(transfers) = self.transfers(direction)
        {
            transfers.ticks.add(timed.elapsed.0);
            transfers.last_access.set(timed.end.0);
        }
    }

    /// Notes the pattern of access.
    #[inline(always)]
    pub fn started(&self, direction: Direction, offset: Option<u64>, bytes: Bytes) {
        let (Some(offset), Some(transfers)) = (offset, self.transfers(direction)) else { return };
        let end = &self.ends[direction as usize];
        let step = match offset.cmp(&end.get()) {
            core::cmp::Ordering::Equal => Step::Consecutive,
            core::cmp::Ordering::Greater => Step::Forward,
            core::cmp::Ordering::Less => Step::Back,
        };
        transfers.steps[step as usize].add(u64::from(offset | end.get() != 0));
        end.set(offset.wrapping_add(bytes.0));
    }

    #[inline(always)]
    pub fn moved(&self, direction: Direction, bytes: Bytes) {
        let Some(transfers) = self.transfers(direction) else { return };
        transfers.bytes.add(bytes.0);
        transfers.sizes[SIZE_BIN_EDGES.iter().take_while(|&&edge| bytes.0 > edge).count()].add(1);
    }

    /// `count` consecutive transfers of one byte each.
    pub fn moved_singly(&self, direction: Direction, offset: u64, count: u64) {
        let Some(transfers) = self.transfers(direction).filter(|_| count > 0) else { return };
        self.transferred(direction, Some(offset), Bytes(1), Timed::untimed(0));
        let ends = &self.ends[direction as usize];
        for counter in
            [&transfers.bytes, &transfers.sizes[0], &transfers.steps[Step::Consecutive as usize], ends]
        {
            counter.add(count - 1);
        }
    }

    pub fn made(&self, direction: Direction, manner: Manner) {
        if let Some(transfers) = self.transfers(direction) {
            transfers.manners[manner as usize].add(1);
        }
    }

    #[inline(always)]
    fn transfers(&self, direction: Direction) -> Option<&'static TransferRecord> {
        self.transfers[direction as usize].get().or_else(|| self.first_transfer(direction))
    }

    #[cold]
    fn first_transfer(&self, direction: Direction) -> Option<&'static TransferRecord> {
        let fill = |transfers: &TransferRecord| {
            transfers.file.set(self.record.id);
            transfers.direction.set(direction as u64);
        };
        let transfers = guarded(|guard| self.owner.store(guard, fill).record);
        self.transfers[direction as usize].set(transfers);
        transfers
    }
}
