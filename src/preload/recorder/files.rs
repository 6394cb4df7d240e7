//! A thread's counters for each file and layer.

use core::hash::{BuildHasher, Hasher};

use foldhash::fast::FixedState;

use super::children;
use super::owner::Owner;
use super::timed::Timed;
use crate::counters::{
    Bytes, Counter, Direction, FileLayer, FileRecord, Id, Manner, Op, RecordKind, SIZE_BIN_EDGES, Step,
    TransferRecord,
};
use crate::preload::ground::{ARENA, Guard, Link, Stored, Table, clock, cpu, interruptible};

/// A file or a folder that the process has met, by the ids of its texts.
pub struct File {
    pub path: Id,
    file_system: Id,
    /// The same for paths that differ only in their numbers.
    pub(super) family: u64,
    /// For the handlers: what tells whether the path still leads to the file that it last led to.
    pub identity: Counter,
    pub birth: Counter,
    /// For the handlers too: how often they have had to find it without their cache.
    pub searches: Counter,
    /// Most files have only one, which then needs no look-up.
    first_use: Link<FileUse>,
}

impl File {
    pub fn new(guard: &Guard, path: &[u8], file_system: Id) -> Self {
        let mut family = FixedState::default().build_hasher();
        path.split(u8::is_ascii_digit).filter(|part| !part.is_empty()).for_each(|part| family.write(part));
        let (path, family) = (ARENA.store_bytes(guard, RecordKind::Text, path), family.finish());
        let [identity, birth, searches] = Default::default();
        Self { path, file_system, family, identity, birth, searches, first_use: Link::new() }
    }
}

pub struct FileUse {
    owner: &'static Owner,
    pub file: &'static File,
    pub(super) layer: FileLayer,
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
    pub fn of(&self, file: &'static File, layer: FileLayer) -> Option<&'static FileUse> {
        match file.first_use.get() {
            Some(first) if core::ptr::eq(first.owner, self.owner) && first.layer == layer => Some(first),
            _ => self.uses.get((file.path, layer as u64)).or_else(|| self.add_use(file, layer)),
        }
    }

    #[cold]
    fn add_use(&self, file: &'static File, layer: FileLayer) -> Option<&'static FileUse> {
        let fill = |record: &FileRecord| {
            record.path.set(file.path);
            record.file_system.set(file.file_system);
            record.layer.set(layer as u64);
            record.first_open.set(clock::now().0);
        };
        let make = |guard: &_| {
            let transfers = [Link::new(), Link::new()];
            let record = match children::row_for(self.owner, [file.path, file.file_system], layer) {
                Some(row) => {
                    transfers.iter().zip(&row.transfers).for_each(|(link, record)| link.set(Some(record)));
                    Stored { id: 0, record: &row.file }
                }
                None => self.owner.store(guard, fill),
            };
            FileUse { owner: self.owner, file, layer, record, transfers, ends: Default::default() }
        };
        let added = interruptible(|guard| {
            self.uses.get_or_insert_unlocked(guard, (file.path, layer as u64), make(guard))
        });
        file.first_use.set(file.first_use.get().or(added));
        added
    }
}

impl FileUse {
    #[inline(always)]
    pub fn operated(&self, op: Op, timed: Timed) {
        if matches!(op, Op::Open | Op::CollectiveOpen) {
            self.record.settle([self.transfers[0].get(), self.transfers[1].get()]);
            self.ends.iter().for_each(|end| end.set(0));
        }
        self.record.operations[op as usize].add(1);
        if op == Op::Sync { &self.record.sync_ticks } else { &self.record.metadata_ticks }
            .add(timed.elapsed.0);
        if timed.end.0 != 0 {
            self.record.last_access.set(timed.end.0);
        }
    }

    /// A call that names the file by its path, and so serves none of its transfers.
    pub fn operated_by_name(&self, op: Op, timed: Timed) {
        self.operated(op, timed);
        self.record.settled_ticks.add(timed.elapsed.0);
    }

    pub fn mapped(&self, length: Bytes) {
        self.record.mapped.add(length.0);
    }

    /// Before a system call, during which the counters can be fetched: those of thousands of files do not fit the cache.
    #[inline(always)]
    pub fn expect_transfer(&self, direction: Direction) {
        if let Some(transfers) = self.transfers[direction as usize].get() {
            cpu::prefetch(&transfers.bytes);
            cpu::prefetch(&transfers.sizes[0]);
        }
        cpu::prefetch(&self.ends);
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
        // A signal handler may have made one meanwhile, and this one then stays unused.
        interruptible(|guard| {
            self.transfers[direction as usize].get_or_set(self.owner.store(guard, fill).record)
        })
    }
}
