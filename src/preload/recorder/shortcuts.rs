//! The quickest way to a communication call's counters: one comparison for its site, and one for
//! its communicator and peer.
//!
//! A handler of a `%fast` row starts here. On a miss it hands the call to its general twin, which
//! looks in the tables and leaves shortcuts behind. So the usual call has no other way out, and the
//! compiler need not save a register for one.

use std::alloc::Layout;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{Recorder, Site};
use crate::live::layout::Counter;
use crate::preload::call::{Caller, Function};
use crate::preload::loader::unwind::Rule;
use crate::preload::mpi::arguments::Handle;
use crate::preload::mpi::collectives::SPLITS_WAITING;
use crate::preload::mpi::communicators::Route;
use crate::preload::thread::{Context, Thread};
use crate::preload::{clock, memory};

const SITES: usize = 4096;
const ROUTES: usize = 1024;
/// Odd, with its bits well mixed: a key of one epoch is no other's, but by a chance of 2^-64.
const SCRAMBLER: u64 = 0x9e37_79b9_7f4a_7c15;
/// Spreads peers over the table, also those of a grid, which lie a power of two apart.
const PEER_SCRAMBLER: u64 = 0x6a09_e667_f3bc_c909;

/// Part of every key, so that changing it drops all the shortcuts of all threads.
static EPOCH: AtomicU64 = AtomicU64::new(SCRAMBLER);

/// To be read before the look-up whose answer is to be left as a shortcut.
#[derive(Clone, Copy)]
pub struct Epoch(u64);

impl Epoch {
    #[inline(always)]
    pub fn now() -> Self {
        Self(EPOCH.load(Ordering::Acquire))
    }

    /// After a change to what a look-up would find.
    pub fn advance() {
        EPOCH.fetch_add(SCRAMBLER, Ordering::Release);
    }

    /// The place and the key.
    #[inline(always)]
    fn site(self, return_address: usize, function: Function) -> (usize, u64) {
        let key = (return_address as u64).wrapping_add(function.key() << 48).wrapping_add(self.0);
        (return_address / 4 % SITES, key)
    }

    #[inline(always)]
    fn route(self, comm: Handle, peer: i32) -> (usize, u64) {
        let comm = (comm.0 as u64).wrapping_mul(SCRAMBLER).rotate_left(32);
        let key = comm.wrapping_add((peer as u32 as u64).wrapping_mul(PEER_SCRAMBLER)).wrapping_add(self.0);
        ((key >> (64 - ROUTES.ilog2())) as usize, key)
    }
}

#[repr(C, align(16))]
struct Entry {
    key: Counter,
    value: Counter,
}

impl Entry {
    fn set(&self, key: u64, value: u64) {
        self.key.set(key);
        self.value.set(value);
    }
}

/// One recorder's. Only the pages that are used take memory.
pub struct Shortcuts {
    /// A site under its key; or under the key's complement, the rule that leads out of a runtime.
    sites: [Entry; SITES],
    /// Sites that another has pushed out, so that two which share a place do not take turns at it.
    displaced: [Entry; SITES],
    routes: [Entry; ROUTES],
}

impl Shortcuts {
    pub(super) fn new() -> &'static Self {
        // SAFETY: all zeros are empty entries, and the memory is never freed.
        unsafe { &*memory::zeroed(Layout::new::<Self>()).cast() }
    }

    pub(super) fn keep_site(
        &self,
        epoch: Epoch,
        return_address: usize,
        function: Function,
        site: &'static Site,
    ) {
        let (place, key) = epoch.site(return_address, function);
        self.displace(place).set(key, std::ptr::from_ref(site) as u64);
    }

    pub(super) fn keep_rule(&self, epoch: Epoch, return_address: usize, function: Function, rule: Rule) {
        let (place, key) = epoch.site(return_address, function);
        self.displace(place).set(!key, rule.to_word());
    }

    fn displace(&self, place: usize) -> &Entry {
        let entry = &self.sites[place];
        if entry.key.get() != 0 {
            self.second_place(entry.key.get()).set(entry.key.get(), entry.value.get());
        }
        entry
    }

    #[inline(always)]
    fn second_place(&self, key: u64) -> &Entry {
        &self.displaced
            [((key as u32).wrapping_mul((SCRAMBLER >> 32) as u32) >> (32 - SITES.ilog2())) as usize]
    }

    pub fn keep_route(&self, epoch: Epoch, comm: Handle, peer: i32, route: &'static Route) {
        let (place, key) = epoch.route(comm, peer);
        self.routes[place].set(key, std::ptr::from_ref(route) as u64);
    }
}

/// What the shortcuts gave for a call of the program's.
#[derive(Clone, Copy)]
pub struct Found {
    pub recorder: &'static Recorder,
    pub site: &'static Site,
    pub route: Option<&'static Route>,
}

impl Found {
    /// `towards` is the call's communicator and peer, if it has them.
    #[inline(always)]
    pub fn by_shortcuts(
        mut caller: Caller,
        function: Function,
        towards: Option<(Handle, i32)>,
    ) -> Option<Self> {
        let (thread, epoch) = (Thread::current(), Epoch::now());
        let recorder = thread.with_shortcuts.get().filter(|_| thread.context.get() == Context::PROGRAM)?;
        let entry = loop {
            let (place, key) = epoch.site(caller.return_address(), function);
            let entry = &recorder.shortcuts.sites[place];
            let found = entry.key.get();
            if found == key {
                break entry;
            }
            std::hint::cold_path();
            if found != !key {
                break Some(recorder.shortcuts.second_place(key)).filter(|entry| entry.key.get() == key)?;
            }
            caller = Rule::from_word(entry.value.get()).step(caller);
        };
        // SAFETY: `keep_site` has stored it under this key.
        let site = unsafe { &*(entry.value.get() as *const Site) };
        let Some((comm, peer)) = towards else { return Some(Self { recorder, site, route: None }) };
        let (place, key) = epoch.route(comm, peer);
        let entry = &recorder.shortcuts.routes[place];
        // SAFETY: `keep_route` has stored it under this key.
        let route = || unsafe { &*(entry.value.get() as *const Route) };
        (entry.key.get() == key).then(|| Self { recorder, site, route: Some(route()) })
    }
}

impl Recorder {
    /// A fast handler takes it for granted that the clock is the cycle counter, and `-cblk` is off.
    pub(super) fn offer_shortcuts(&'static self, thread: &Thread) {
        thread.with_shortcuts.set(
            Some(self).filter(|_| clock::uses_cycle_counter() && !SPLITS_WAITING.load(Ordering::Relaxed)),
        );
    }
}
