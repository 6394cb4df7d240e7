//! A thread's counters, and the tables that find them.

mod files;
pub mod modules;
mod regions;
mod shortcuts;
mod sites;
mod span;
mod timeline;

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

pub use files::{File, FileUse};
pub use shortcuts::{Epoch, Found};
pub use sites::Site;
pub use span::{Depth, Span, Timed};

use super::arena::{self, Stored};
use super::memory::{self, Link, lock};
use super::mpi::communicators::Route;
use super::mpi::wait_room::WaitRoom;
use super::table::{Shelf, Table};
use super::thread::{Thread, guarded};
use crate::live::layout::{
    Class, CommunicatorRecord, Counter, FunctionRecord, Id, PeerRecord, Record, RegionRecord, ThreadRecord,
};

/// Past this many, a thread's messages to further peers count as "other".
const MOST_PEERS: usize = 1 << 17;

/// By [`Class`]: whether calls go to the muted recorder. They still run through every handler, so
/// that requests and descriptors are followed as ever.
static MUTED: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];
/// The recorders of threads that have ended, counting and muted.
static IDLE: Mutex<[Option<&'static Recorder>; 2]> = Mutex::new([None; 2]);
/// By its address.
static ALL: Table<&'static Recorder> = Table::new();
static THREAD_END: OnceLock<libc::pthread_key_t> = OnceLock::new();

#[repr(C, align(64))]
pub struct Recorder {
    pub record: Stored<ThreadRecord>,
    /// When the timeline's open bin ends, in ticks.
    bin_end: Counter,
    pub shortcuts: &'static shortcuts::Shortcuts,
    pub is_muted: bool,
    pub wait_room: WaitRoom,
    steps: Table<sites::Step>,
    pub routes: Table<Route>,
    files: Table<FileUse>,
    functions: Table<Stored<FunctionRecord>>,
    peers: Table<Stored<PeerRecord>>,
    communicators: Table<Stored<CommunicatorRecord>>,
    regions: Table<Stored<RegionRecord>>,
    next_idle: Link<Recorder>,
    /// The steps in libraries that are unloaded now.
    shelved_steps: Table<Shelf<sites::Step>>,
}

pub fn mute(class: Class, muted: bool) {
    MUTED[class as usize].store(muted, Relaxed);
    Epoch::advance();
}

/// Called at load, because glibc allocates for all but the first few keys.
pub fn watch_for_thread_ends() {
    unsafe extern "C" fn retire(_: *mut c_void) {
        // A forked child has a copy of the lock, which one of the parent's threads may have held.
        if super::run::is_own_process() {
            guarded(|| {
                Thread::current().with_shortcuts.set(None);
                let mut idle = lock(&IDLE);
                for recorder in Thread::current().recorders.iter().filter_map(|recorder| recorder.take()) {
                    recorder.abandon_call();
                    recorder.next_idle.set(idle[usize::from(recorder.is_muted)].replace(recorder));
                }
            });
        }
    }
    let mut key = 0;
    // SAFETY: `key` is writable, and `retire` takes any value.
    if unsafe { libc::pthread_key_create(&mut key, Some(retire)) } == 0 {
        THREAD_END.get_or_init(|| key);
    }
}

impl Recorder {
    /// The one that takes this thread's calls of `class` now.
    #[inline(always)]
    pub fn for_class(thread: &Thread, class: Class) -> Option<&'static Self> {
        Self::of(thread, MUTED[class as usize].load(Relaxed))
    }

    #[inline(always)]
    pub fn of(thread: &Thread, is_muted: bool) -> Option<&'static Self> {
        thread.recorders[usize::from(is_muted)].get().or_else(|| Self::adopt(is_muted))
    }

    /// An idle one is used again, so that memory grows only with the threads that live at once.
    #[cold]
    fn adopt(is_muted: bool) -> Option<&'static Self> {
        guarded(|| {
            let reused = {
                let first = &mut lock(&IDLE)[usize::from(is_muted)];
                std::mem::replace(first, first.and_then(|recorder| recorder.next_idle.get()))
            };
            let recorder = reused.unwrap_or_else(|| memory::keep(Self::new(is_muted)));
            ALL.get_or_insert_with((std::ptr::from_ref(recorder) as u64, 0), || recorder);
            Thread::current().recorders[usize::from(is_muted)].set(Some(recorder));
            // SAFETY: the key exists, and its destructor ignores the value.
            THREAD_END.get().map(|&key| unsafe { libc::pthread_setspecific(key, std::ptr::dangling()) });
            recorder
        })
    }

    fn new(is_muted: bool) -> Self {
        let recorder = Self {
            record: if is_muted { arena::unseen() } else { arena::store(timeline::prepare) },
            bin_end: Counter::default(),
            shortcuts: shortcuts::Shortcuts::new(),
            is_muted,
            wait_room: WaitRoom::default(),
            steps: Table::new(),
            routes: Table::new(),
            files: Table::new(),
            functions: Table::new(),
            peers: Table::new(),
            communicators: Table::new(),
            regions: Table::new(),
            next_idle: Link::new(),
            shelved_steps: Table::new(),
        };
        recorder.bin_end.set(if is_muted { u64::MAX } else { 0 });
        recorder
    }

    fn store<R: Record>(&self, fill: impl FnOnce(&R)) -> Stored<R> {
        if self.is_muted { arena::unseen() } else { arena::store(fill) }
    }

    /// For a call that ended by `longjmp`, an exception or the end of its thread.
    pub fn abandon_call(&self) {
        self.record.call_end.set(self.record.call_start.get().max(self.record.call_end.get()));
    }

    /// `rank_plus_one` is as in the record. Only for guarded work.
    pub fn peer(&self, rank_plus_one: u64) -> &'static PeerRecord {
        let is_past_limit = self.peers.len() >= MOST_PEERS && self.peers.get((rank_plus_one, 0)).is_none();
        let rank = if is_past_limit { 0 } else { rank_plus_one };
        self.peers
            .get_or_insert_with((rank, 0), || self.store(|peer: &PeerRecord| peer.rank.set(rank)))
            .record
    }

    /// Only for guarded work.
    pub fn communicator(&self, name: Id, size: u64) -> &'static CommunicatorRecord {
        let fill = |record: &CommunicatorRecord| {
            record.name.set(name);
            record.size.set(size);
        };
        self.communicators.get_or_insert_with((name, size), || self.store(fill)).record
    }
}
