//! A lock that a thread can let go of after a panic, and that a forked child finds free.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU32, AtomicUsize};
use core::time::Duration;

use super::thread::Thread;
use super::wait;

/// One more than in the parent process.
static GENERATION: AtomicU32 = AtomicU32::new(1);

pub struct RawLock {
    /// The generation of the process in which it was taken, or 0.
    taken_in: AtomicU32,
    /// The address of the lock that its holder took before it, or 0.
    previous: AtomicUsize,
}

impl RawLock {
    pub const fn new() -> Self {
        Self { taken_in: AtomicU32::new(0), previous: AtomicUsize::new(0) }
    }

    pub fn acquire(&self, thread: &Thread) {
        const SPINS: u32 = 200;
        let (generation, mut tries) = (GENERATION.load(Relaxed), 0);
        while self.taken_in.swap(generation, Acquire) == generation {
            tries = SPINS.min(tries + 1);
            if tries < SPINS { core::hint::spin_loop() } else { wait::nap(Duration::from_micros(20)) }
        }
        self.previous.store(thread.latest_lock.replace(core::ptr::from_ref(self) as usize), Relaxed);
    }

    pub fn is_taken(&self) -> bool {
        self.taken_in.load(Acquire) == GENERATION.load(Relaxed)
    }

    /// Locks are released in the reverse order of their taking.
    pub fn release(&self, thread: &Thread) {
        thread.latest_lock.set(self.previous.load(Relaxed));
        self.taken_in.store(0, Release);
    }
}

/// Releases the locks that the thread has taken since `latest` was its latest.
pub fn release_since(thread: &Thread, latest: usize) {
    while thread.latest_lock.get() != latest {
        // SAFETY: `acquire` has stored the address, and a lock outlives its holding.
        unsafe { &*(thread.latest_lock.get() as *const RawLock) }.release(thread);
    }
}

/// In a forked child, which lacks the threads that held them.
pub fn free_all() {
    GENERATION.fetch_add(1, Relaxed);
}
