//! The records, as they lie in memory and in the file.
//!
//! They hold no pointers: one names another by its [`Id`](super::Id). Each is written by one thread only, so
//! counting needs no lock, and a reader in another process sees each counter whole.

use zerocopy::FromBytes;

use super::counter::Counter;
use super::terms::{SIZE_BINS, TIMELINE_BINS};

/// Of this layout and of the [`stream`](super::stream). Unlike a profile, counters need a release
/// with the version that wrote them.
pub const VERSION: u8 = 6;
pub const MAGIC: u64 = u64::from_le_bytes(*b"mpiprof\0") | (VERSION as u64) << 56;

pub(super) const LATENCY_BINS: usize = 512;
pub const CHILD_ROWS: usize = 1024;

pub const NODES_IN_A_BLOCK: usize = 128;
/// Of a trace, in bytes.
pub const BLOCK_SIZE: usize = 64 << 10;

pub trait Record: FromBytes + Sync {
    const KIND: RecordKind;
}

/// Declares the records, and a [`RecordKind`] for each.
macro_rules! records {
    ($($(#[$doc:meta])* $name:ident { $($fields:tt)* })*) => {
        #[derive(Clone, Copy)]
        #[repr(u8)]
        pub enum RecordKind {
            /// The unused end of a chunk, or a record that is not yet filled in.
            Gap = 1,
            Text,
            /// A serialised [`Description`](super::Description).
            Description,
            /// A serialised [`Closing`](super::Closing).
            Closing,
            $($name),*
        }

        $(
            $(#[$doc])*
            #[derive(FromBytes)]
            #[repr(C)]
            pub struct $name { $($fields)* }

            impl Record for $name {
                const KIND: RecordKind = RecordKind::$name;
            }
        )*
    };
}

records! {
    /// The first record. Times are in ticks of the rank's clock.
    Header {
        pub magic: Counter,
        /// The length of the records so far.
        pub used: Counter,
        /// Nanoseconds in 2^32 ticks.
        pub scale: Counter,
        pub start: Counter,
        /// `CLOCK_MONOTONIC` at `start`.
        pub start_nanos: Counter,
        /// 0 until the wall time has ended.
        pub stop: Counter,
        /// The length of the pauses that have ended.
        pub paused: Counter,
        /// 0 unless paused now.
        pub paused_since: Counter,
        /// A [`Fate`](super::Fate), or 0.
        pub fate: Counter,
        /// Not 0 once the rank has given up the gather, or is exiting.
        pub has_left: Counter,
        /// What 1024 readings of the clock cost.
        pub clock_cost: Counter,
        /// Not 0 if a bug of ours, or lack of memory, left calls uncounted.
        pub faulty: Counter,
        /// [`checksum`](super::checksum) of the description, which also tells this rank from any other.
        pub checksum: Counter,
        /// The [`ThreadRecord`] of the thread that started MPI.
        pub main_thread: Counter,
        /// What that thread has spent in our slow paths, outside the calls that are timed.
        pub own_ticks: Counter,
        /// The [`ChildrenRecord`], once the rank has started a process.
        pub children: Counter,
    }

    /// A thread that records. When it ends, the next new thread takes the record over.
    ThreadRecord {
        /// The latest timed call, which is still open if it started after `call_end`.
        pub call_site: Counter,
        /// Its peer's world rank plus one, or 0.
        pub call_peer: Counter,
        pub call_start: Counter,
        pub call_end: Counter,
        pub totals: Amounts,
        /// A bin is `2^bin_shift` ticks of wall time wide.
        pub bin_shift: Counter,
        /// The part of `totals` that is not yet in `bins` belongs to this one.
        pub open_bin: Counter,
        pub bins: [Amounts; TIMELINE_BINS],
    }

    /// One thread's calls of one function under one tag.
    FunctionRecord {
        pub thread: Counter,
        pub name: Counter,
        pub tag: Counter,
        pub longest: Counter,
        /// The latest call's bin, which is counted at the next call: see [`FunctionRecord::add_latency`].
        pub latest_bin: Counter,
        /// Out and in, by [`size_range_of`](super::size_range_of).
        pub sizes: [[Counter; 65]; 2],
        /// Eight bins to each doubling. Calls that needed no timing are not here.
        pub latency: [Counter; LATENCY_BINS],
    }

    /// An executable, a library or a Python function.
    ModuleRecord {
        pub path: Counter,
        pub build_id: Counter,
        /// The Python function's name, or 0.
        pub python_name: Counter,
        /// What a [`Place`](super::Place) calls it, from 1 on.
        pub number: Counter,
    }

    /// A return address, as an offset in its module; or a line of a Python function.
    FrameRecord {
        /// The frame that this one called, if that is part of the site too.
        pub callee: Counter,
        pub module: Counter,
        pub offset: Counter,
    }

    SiteRecord {
        pub function: Counter,
        /// The outermost frame.
        pub frame: Counter,
        pub calls: Counter,
        pub ticks: Counter,
        /// Out and in.
        pub bytes: [Counter; 2],
        pub waiting: Counter,
    }

    PeerRecord {
        /// The destination's world rank plus one, or 0 for a process of another job.
        pub rank: Counter,
        pub messages: Counter,
        pub bytes: Counter,
    }

    CommunicatorRecord {
        pub name: Counter,
        pub size: Counter,
        pub calls: Counter,
        pub ticks: Counter,
    }

    /// Entering a region takes the wall clock and the thread's totals away from `ticks` and
    /// `amounts`, and leaving adds them again.
    RegionRecord {
        pub name: Counter,
        pub thread: Counter,
        pub depth: Counter,
        pub visits: Counter,
        /// Whether the trace has the start of the present visit.
        pub is_traced: Counter,
        pub ticks: Counter,
        pub amounts: Amounts,
    }

    /// One thread's use of one file through one [`FileLayer`].
    FileRecord {
        pub path: Counter,
        pub file_system: Counter,
        pub layer: Counter,
        /// By [`Op`].
        pub operations: [Counter; Op::COUNT],
        pub metadata_ticks: Counter,
        /// The part of that which [`FileRecord::settle`] has dealt with, or is to leave alone.
        pub settled_ticks: Counter,
        pub sync_ticks: Counter,
        /// The lengths of its mappings.
        pub mapped: Counter,
        pub first_open: Counter,
        /// The latest but for transfers, whose records have their own.
        pub last_access: Counter,
    }

    /// The reads of a [`FileRecord`], or its writes. Many files have only one of the two.
    TransferRecord {
        pub file: Counter,
        pub direction: Counter,
        pub bytes: Counter,
        pub ticks: Counter,
        pub last_access: Counter,
        /// By [`Step`].
        pub steps: [Counter; 3],
        pub sizes: [Counter; SIZE_BINS],
        /// By [`Manner`].
        pub manners: [Counter; 3],
        /// The part of the file's `metadata_ticks` that served these transfers, such as their open and close.
        pub metadata_ticks: Counter,
        /// `bytes` at the latest open.
        pub settled_bytes: Counter,
    }

    /// A site's calls on files, or in folders, whose paths differ only in their numbers.
    PairRecord {
        pub site: Counter,
        /// The first one's, or 0 for those past the limit.
        pub path: Counter,
        pub layer: Counter,
        pub has_several: Counter,
        /// While this is set, what the site gains over `since` belongs here: see [`PairRecord::settle`].
        pub is_current: Counter,
        /// Calls, ticks, bytes out and bytes in.
        pub amounts: [Counter; 4],
        pub since: [Counter; 4],
    }

    /// An HDF5 dataset. Any thread adds to it.
    DatasetRecord {
        /// Its file's.
        pub path: Counter,
        /// 0 for one that has none, and for those past the limit.
        pub name: Counter,
        /// By [`Direction`].
        pub transfers: [DatasetCounters; 2],
        pub metadata_ticks: Counter,
    }

    /// The files of the processes that the rank has started. They map this record, and write it themselves.
    ChildrenRecord {
        /// How many of the rows for named files, of the rows for other files, and of the words are taken.
        pub taken: [Counter; 3],
        /// For each row, a hash of its path and layer. It is 0 until the row is ready.
        pub keys: [Counter; CHILD_ROWS],
        pub rows: [ChildRow; CHILD_ROWS],
        /// The bytes of the paths.
        pub words: [Counter; 16 * CHILD_ROWS],
    }

    /// How the rank is sampled.
    SamplingRecord {
        /// In a second of processor time, or 0.
        pub rate: Counter,
        /// The place of an [`Obstacle`](super::Obstacle) in its list, plus one; or 0.
        pub obstacle: Counter,
        /// The version of a Python whose frames cannot be read, or 0.
        pub unknown_python: Counter,
        /// The nanoseconds for which the main thread has waited for a core, plus one. 0 if unknown.
        pub core_wait: Counter,
        /// That thread's `running` when this was last read.
        pub core_wait_read_at: Counter,
    }

    /// A thread's processor time, in nanoseconds. When it ends, the next new thread takes the record over.
    SampledThreadRecord {
        pub is_main: Counter,
        pub running: Counter,
        /// The parts of `running` that samples found in counted calls, and in pauses.
        pub in_calls: Counter,
        pub in_pauses: Counter,
        /// Those that have a stack.
        pub samples: Counter,
        /// The latest stack's node, and when that was, in ticks.
        pub last_stack: Counter,
        pub last_stack_at: Counter,
        /// The latest sample of any kind, in ticks.
        pub alive_at: Counter,
        /// The timer's signals, and the ticks that handling them took.
        pub signals: Counter,
        pub handling: Counter,
    }

    /// A part of the [tree of stacks](super::stacks). The nodes are numbered through the blocks.
    StackBlock {
        pub nodes: [StackNode; NODES_IN_A_BLOCK],
    }

    /// Present under `-trace`.
    TraceRecord {
        /// The length of the rank's file of blocks.
        pub written: Counter,
        pub writing_ticks: Counter,
        /// The place of a [`TraceStop`](super::TraceStop) in its list, plus one; or 0.
        pub stop: Counter,
        pub stopped_at: Counter,
    }

    /// The latest [events](super::events) of one thread and [kind](super::events::LaneKind).
    LaneRecord {
        pub thread: Counter,
        pub kind: Counter,
        /// How many of `runs` are events that are not yet in `bytes`.
        pub open_runs: Counter,
        pub runs: [RunCounters; 8],
        /// From here on it is a block, as the rank's file has them: this record's id, how many of its
        /// blocks came before, and the length of the bytes.
        pub id: Counter,
        pub number: Counter,
        pub used: Counter,
        pub bytes: [Counter; BLOCK_SIZE / 8],
    }

    /// The name that the program has given to a communicator of the trace.
    CommunicatorNameRecord {
        pub communicator: Counter,
        pub name: Counter,
    }

    /// What other threads than its owner have taken back from a counter. The reader subtracts it.
    CorrectionRecord {
        /// The counter's offset in the file.
        pub target: Counter,
        pub amount: Counter,
    }
}

/// Tests or probes from one site that have found nothing.
#[derive(FromBytes)]
#[repr(C)]
pub struct RunCounters {
    pub site: Counter,
    pub start: Counter,
    pub end: Counter,
    pub count: Counter,
    pub ticks: Counter,
}

impl LaneRecord {
    pub const BLOCK_HEAD: usize = 3 * size_of::<Counter>();
}

#[derive(FromBytes)]
#[repr(C)]
pub struct StackNode {
    /// See [`Place::under`](super::Place::under). 0 in an unused node.
    pub key: Counter,
    /// The processor time of the samples whose stacks end here. Any thread adds to it.
    pub nanos: Counter,
}

#[derive(FromBytes)]
#[repr(C)]
pub struct DatasetCounters {
    pub calls: Counter,
    pub bytes: Counter,
    pub ticks: Counter,
    pub asked_collective: Counter,
    pub collective: Counter,
}

/// One thread of a child writes it. When that process has ended, another that uses the file takes it over.
#[derive(FromBytes)]
#[repr(C)]
pub struct ChildRow {
    /// The process id in the upper half, and a number for the thread.
    pub writer: Counter,
    /// Its `path` and `file_system` are each a first word, times 2^16, plus a length in bytes.
    pub file: FileRecord,
    /// By [`Direction`].
    pub transfers: [TransferRecord; 2],
}

/// Ticks and bytes, by [`Class`].
#[derive(Default, FromBytes)]
#[repr(C)]
pub struct Amounts {
    pub ticks: [Counter; 2],
    pub bytes: [Counter; 2],
}

impl Amounts {
    pub fn each(&self) -> impl Iterator<Item = &Counter> {
        self.ticks.iter().chain(&self.bytes)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Communication,
    Io,
}

/// A send counts as a write, and a receive as a read.
#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Write,
    Read,
}

/// What a call does to a file, other than move data.
#[derive(Clone, Copy, PartialEq)]
pub enum Op {
    Open,
    CollectiveOpen,
    Seek,
    Stat,
    Sync,
    Remove,
    /// Makes a folder.
    Make,
    /// Reads a folder's entries.
    List,
    Other,
}

impl Op {
    const COUNT: usize = Self::Other as usize + 1;
}

/// Where a transfer starts, against the end of the one before.
pub enum Step {
    Consecutive,
    Forward,
    Back,
}

/// How an MPI-IO transfer is made, if it is not blocking and independent.
#[derive(Clone, Copy)]
pub enum Manner {
    Collective,
    Split,
    Nonblocking,
}

#[derive(Clone, Copy, PartialEq)]
pub enum FileLayer {
    Posix,
    Stdio,
    Mpiio,
    Hdf5,
    PosixBeneath,
    StdioBeneath,
    /// The calls on a folder, and on those of its entries that are not files with data.
    Folder,
    /// The searches in a folder for names that are not there.
    Missing,
}

impl Header {
    /// The wall time at `ticks`. It stands still during a pause.
    pub fn wall_at(&self, ticks: u64) -> u64 {
        let running_until = match self.paused_since.get() {
            0 => ticks,
            since => since.min(ticks),
        };
        running_until.saturating_sub(self.start.get().saturating_add(self.paused.get()))
    }
}
