//! The recorders, and which one takes a thread's calls.

use core::cell::Cell;
use core::ffi::c_void;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::files::{File, FileUse, FileUses};
use super::function::Function;
use super::lanes::Lanes;
use super::owner::Owner;
use super::pairs::Pairs;
use super::regions::Regions;
use super::scratch::Scratch;
use super::shortcuts::{Epoch, Shortcuts};
use super::sites::{Site, Sites};
use super::{config, modules, timeline};
use crate::counters::{
    Bytes, Class, CommunicatorRecord, Counter, Direction, FileLayer, Id, PeerRecord, Tag, ThreadRecord,
};
use crate::preload::ground::{
    ARENA, Caller, Context, Guard, Link, Mutex, Stored, Table, Thread, ThreadEnd, UnwindCleanup, Word,
    guarded, memory, state,
};

/// Past this many, a thread's messages to further peers count as "other".
const MOST_PEERS: usize = 1 << 17;

/// By [`Class`]: whether calls go to the muted recorder. They still run through every handler, so
/// that requests and descriptors are followed as ever.
static MUTED: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];
/// The recorders of threads that have ended, counting and muted.
static IDLE: Mutex<[Option<&'static Recorder>; 2]> = Mutex::new([None; 2]);
/// By number.
static ALL: Table<Recorder> = Table::new();
static THREAD_END: ThreadEnd = ThreadEnd::new();

#[repr(C, align(64))]
pub struct Recorder {
    pub record: Stored<ThreadRecord>,
    /// When the timeline's open bin ends, in ticks.
    pub(super) bin_end: Counter,
    pub shortcuts: &'static Shortcuts,
    owner: &'static Owner,
    pub scratch: Scratch,
    /// Tells it from the others, for a handler's own tables.
    pub number: u32,
    pub files: FileUses,
    pairs: Pairs,
    pub sites: Sites,
    pub regions: Regions,
    pub lanes: Lanes,
    peers: Table<Stored<PeerRecord>>,
    communicators: Table<Stored<CommunicatorRecord>>,
    next_idle: Link<Recorder>,
}

/// The recorder's part of a [`Thread`]. All zeros is a thread that has made no call yet.
#[repr(C)]
pub struct ThreadState {
    /// The one that took the latest communication call.
    with_shortcuts: Cell<Option<&'static Recorder>>,
    /// The one that counts, and the muted one.
    recorders: [Cell<Option<&'static Recorder>>; 2],
    pub undo: Cell<Option<Undo>>,
    /// The outermost frame of the latest MPI-IO call's site.
    pub(super) mpi_io_frame: Cell<Id>,
}

/// What a handler must have undone if its call never returns, and the word for it.
type Undo = (unsafe fn(Word), Word);

impl ThreadState {
    #[inline(always)]
    pub fn of(thread: &Thread) -> &Self {
        const { assert!(size_of::<Self>() == size_of::<[usize; 6]>()) };
        // SAFETY: the words are ours, as many, and start as zeros.
        unsafe { &*thread.upper_words.get().cast() }
    }

    /// For a call that ends by `longjmp`, an exception or a cancellation.
    pub fn abandon_call(thread: &Thread) {
        let state = Self::of(thread);
        state.recorders.iter().filter_map(Cell::get).for_each(Recorder::close_call);
        if let Some((undo, word)) = state.undo.take() {
            // SAFETY: the handler has paired the two.
            unsafe { undo(word) };
        }
        if thread.context.get() != Context::MPI_THREAD {
            thread.context.set(Context::PROGRAM);
        }
    }

    /// For a `longjmp` to the stack pointer `stack`.
    pub fn abandon_entries_below(&self, stack: usize) {
        if let Some(recorder) = self.recorders[0].get() {
            recorder.lanes.abandon_entries_below(stack);
        }
    }

    /// When the thread's latest timed call started.
    pub fn latest_start(&self) -> u64 {
        self.recorders.iter().filter_map(Cell::get).map(|it| it.record.call_start.get()).max().unwrap_or(0)
    }
}

impl UnwindCleanup for ThreadState {
    fn run() {
        Self::abandon_call(Thread::current());
    }
}

#[inline(always)]
pub(super) fn class_of(tag: Tag) -> Class {
    if tag.is_communication() { Class::Communication } else { Class::Io }
}

#[inline(always)]
pub fn is_muted(class: Class) -> bool {
    MUTED[class as usize].load(Relaxed)
}

pub fn mute(class: Class, muted: bool) {
    MUTED[class as usize].store(muted, Relaxed);
    Epoch::advance();
}

/// In a forked child, whose calls must not go to its parent's records.
pub fn forget_parents_threads(guard: &Guard) {
    let thread = ThreadState::of(Thread::current());
    thread.with_shortcuts.set(None);
    thread.recorders.iter().for_each(|recorder| recorder.set(None));
    *IDLE.lock(guard) = [None; 2];
}

/// After a `dlclose`.
pub fn forget_unloaded_code() {
    modules::for_each_unloaded(|addresses| {
        ALL.iter().for_each(|(_, recorder)| recorder.sites.forget_addresses(addresses));
        Epoch::advance();
    });
}

/// Called at load, because glibc allocates for all but the first few keys.
pub fn watch_for_thread_ends() {
    extern "C" fn retire(_: *mut c_void) {
        let thread = ThreadState::of(Thread::current());
        thread.with_shortcuts.set(None);
        for recorder in
            thread.recorders.iter().filter_map(Cell::take).filter(|_| state::is_watching_process())
        {
            recorder.close_call();
            recorder.sites.stack_pages.forget();
            let list = usize::from(recorder.is_muted());
            guarded(|guard| recorder.next_idle.set(IDLE.lock(guard)[list].replace(recorder)));
        }
    }
    THREAD_END.create(retire);
}

impl Recorder {
    /// The one that takes this thread's calls of `class` now.
    #[inline(always)]
    pub fn for_class(thread: &Thread, class: Class) -> Option<&'static Self> {
        Self::of(thread, is_muted(class))
    }

    #[inline(always)]
    pub fn of(thread: &Thread, is_muted: bool) -> Option<&'static Self> {
        ThreadState::of(thread).recorders[usize::from(is_muted)].get().or_else(|| Self::adopt(is_muted))
    }

    /// `None` unless the program itself makes the call.
    #[inline(never)]
    pub(super) fn find_for_program(
        caller: Caller,
        function: Function,
    ) -> Option<(&'static Self, &'static Site)> {
        let (thread, epoch) = (Thread::current(), Epoch::now());
        let recorder = Self::for_class(thread.is_in_program().then_some(thread)?, class_of(function.tag))?;
        if !function.tag.is_communication() {
            return Some((recorder, recorder.sites.find(caller, function)?));
        }
        ThreadState::of(thread).with_shortcuts.set(config::allows_shortcuts().then_some(recorder));
        if let Some(site) = recorder.shortcuts.site(epoch, caller, function, &recorder.sites) {
            return Some((recorder, site));
        }
        let remember = |address, step| recorder.shortcuts.keep_step(epoch, address, function, step);
        Some((recorder, recorder.sites.walk(caller, function, &remember)?))
    }

    /// An idle one is used again, so that memory grows only with the threads that live at once.
    #[cold]
    fn adopt(is_muted: bool) -> Option<&'static Self> {
        let recorder = guarded(|guard| {
            let first = &mut IDLE.lock(guard)[usize::from(is_muted)];
            let reused = core::mem::replace(first, first.and_then(|recorder| recorder.next_idle.get()));
            let recorder = reused.unwrap_or_else(|| Self::add(guard, is_muted));
            ThreadState::of(Thread::current()).recorders[usize::from(is_muted)].set(Some(recorder));
            recorder
        });
        THREAD_END.watch_this_thread();
        recorder
    }

    fn add(guard: &Guard, is_muted: bool) -> &'static Self {
        let record = if is_muted { Stored::unseen(guard) } else { ARENA.store(guard, timeline::prepare) };
        let (owner, number) = (memory::keep(guard, Owner { thread: record, is_muted }), ALL.len() as u32);
        let recorder = ALL.get_or_insert_with(guard, (number.into(), 0), || Self {
            record,
            bin_end: Counter::default(),
            shortcuts: Shortcuts::new(guard),
            owner,
            scratch: Scratch::default(),
            number,
            files: FileUses::new(owner),
            pairs: Pairs::new(owner),
            sites: Sites::new(owner),
            regions: Regions::new(owner),
            lanes: Lanes::new(record.id),
            peers: Table::new(),
            communicators: Table::new(),
            next_idle: Link::new(),
        });
        recorder.bin_end.set(if is_muted { u64::MAX } else { 0 });
        recorder
    }

    /// Whether any thread but the calling one has made a call.
    pub fn has_other_threads() -> bool {
        ALL.len() > ThreadState::of(Thread::current()).recorders.iter().filter_map(Cell::get).count()
    }

    #[inline(always)]
    pub fn is_muted(&self) -> bool {
        self.owner.is_muted
    }

    fn close_call(&self) {
        self.record.call_end.set(self.record.call_start.get().max(self.record.call_end.get()));
    }

    /// `rank_plus_one` is as in the record.
    pub fn peer(&self, guard: &Guard, rank_plus_one: u64) -> &'static PeerRecord {
        let rank = if self.peers.has_room_for((rank_plus_one, 0), MOST_PEERS) { rank_plus_one } else { 0 };
        let store = || self.owner.store(guard, |peer: &PeerRecord| peer.rank.set(rank));
        self.peers.get_or_insert_with(guard, (rank, 0), store).record
    }

    pub fn communicator(&self, guard: &Guard, name: Id, size: u64) -> &'static CommunicatorRecord {
        let fill = |record: &CommunicatorRecord| {
            record.name.set(name);
            record.size.set(size);
        };
        self.communicators.get_or_insert_with(guard, (name, size), || self.owner.store(guard, fill)).record
    }

    /// Whether it lies in the callers' frames, on a page that can be read. That seldom takes a system call.
    pub fn is_on_stack(&self, address: usize, caller: Caller) -> bool {
        const NEAR: usize = 64 << 10;
        address.wrapping_sub(caller.stack()) < NEAR && self.sites.stack_pages.has_or_learns(address)
    }

    /// `site` is one of this recorder's. What it counts from now on is on this file.
    #[inline(always)]
    pub(super) fn file_use(
        &self,
        site: &Site,
        file: &'static File,
        layer: FileLayer,
    ) -> Option<&'static FileUse> {
        match site.latest_file.get().filter(|used| core::ptr::eq(used.file, file) && used.layer == layer) {
            Some(used) => Some(used),
            None => self.turn_to(site, file, layer),
        }
    }

    #[inline(never)]
    fn turn_to(&self, site: &Site, file: &'static File, layer: FileLayer) -> Option<&'static FileUse> {
        let used = self.pairs.turn_to((&site.record, &site.pair), &self.files, file, layer);
        site.latest_file.set(used);
        used
    }

    /// As [`Self::credit_later`], for a transfer on a file.
    pub fn credit_file_later(
        site: &'static Site,
        (file, layer): (Option<&'static File>, FileLayer),
        direction: Direction,
        bytes: Bytes,
    ) -> Option<()> {
        let recorder = Self::of(Thread::current(), site.owner.is_muted)?;
        let own = recorder.own(site)?;
        let used = file.and_then(|file| recorder.turn_to(own, file, layer));
        recorder.credit(own, direction, bytes);
        used.map(|used| used.moved(direction, bytes))
    }

    #[inline(always)]
    pub fn own(&self, site: &'static Site) -> Option<&'static Site> {
        if core::ptr::eq(self.owner, site.owner) { Some(site) } else { self.sites.twin_of(site) }
    }

    /// Credits a transfer to the site that posted it, maybe in another thread, now that its size is
    /// known. Gives the recorder that took it.
    #[inline(never)]
    pub fn credit_later(site: &'static Site, direction: Direction, bytes: Bytes) -> Option<&'static Self> {
        let recorder = Self::of(Thread::current(), site.owner.is_muted)?;
        recorder.credit(site, direction, bytes);
        Some(recorder)
    }

    /// As [`Self::credit_later`], for a message that a call of this recorder's has received.
    #[inline(always)]
    pub fn credit_received(&self, site: &'static Site, bytes: Bytes) {
        if core::ptr::eq(self.owner, site.owner) {
            site.add_transfers(Direction::Read, bytes, 1);
            self.record.totals.bytes[Class::Communication as usize].add(bytes.0);
        } else {
            crate::counters::cold_path();
            Self::credit_later(site, Direction::Read, bytes);
        }
    }

    /// For the calling thread's recorder.
    #[inline(always)]
    pub fn credit(&self, site: &'static Site, direction: Direction, bytes: Bytes) {
        if let Some(own) = self.own(site) {
            own.add_transfers(direction, bytes, 1);
        }
        if !site.tag().is_beneath() {
            self.record.totals.bytes[class_of(site.tag()) as usize].add(bytes.0);
        }
    }
}

/// What the shortcuts gave for a call of the program's.
#[derive(Clone, Copy)]
pub struct Found {
    pub recorder: &'static Recorder,
    pub site: &'static Site,
    /// What the handler has kept for the call's communicator and peer, if it has them.
    pub route: Option<core::ptr::NonNull<()>>,
}

impl Found {
    #[inline(always)]
    pub(super) fn by_shortcuts(
        caller: Caller,
        function: Function,
        towards: Option<(Word, i32)>,
    ) -> Option<Self> {
        let (thread, epoch) = (Thread::current(), Epoch::now());
        let recorder = ThreadState::of(thread).with_shortcuts.get();
        let recorder = recorder.filter(|_| thread.context.get() == Context::PROGRAM)?;
        let site = recorder.shortcuts.site(epoch, caller, function, &recorder.sites)?;
        let Some(towards) = towards else { return Some(Self { recorder, site, route: None }) };
        Some(Self { recorder, site, route: Some(recorder.shortcuts.route(epoch, towards)?) })
    }
}
