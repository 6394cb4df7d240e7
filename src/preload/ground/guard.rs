//! Our own slower work, fenced off from the program.
//!
//! Inside [`guarded`], calls are passed on uncounted, `errno` is kept, and a panic ends only that
//! work. From its first lock or record on, signals wait, so that no handler can jump out of a half-made change.

use core::cell::{Cell, UnsafeCell};
use core::ops::{Deref, DerefMut};

use super::clock;
use super::cpu::{self, UnwindCleanup};
pub use super::lock::free_all as free_locks_of_parent;
use super::lock::{self, RawLock};
use super::thread::{Context, Inside, Thread, bit_of, change_mask, errno, set_errno};

/// Proof that the code runs within [`guarded`].
pub struct Guard {
    exit: Cell<usize>,
    // How the thread was before.
    outer: usize,
    context: Context,
    latest_lock: usize,
    is_interruptible: bool,
    /// Present if this guard has blocked the signals.
    signal_mask: Cell<Option<u64>>,
}

/// `None` if `work` panics. Its destructors do not run then, but its locks are released.
#[inline(always)]
pub fn guarded<T>(work: impl FnOnce(&Guard) -> T) -> Option<T> {
    outcome_of(work, false)
}

/// As [`guarded`], but signals are held only for a lock, which saves two system calls. Until then a handler may run,
/// make calls that count, and jump out. So each step of `work` must leave all in order, and call nothing that we count.
#[inline(always)]
pub fn interruptible<T>(work: impl FnOnce(&Guard) -> T) -> Option<T> {
    outcome_of(work, true)
}

#[inline(always)]
fn outcome_of<T>(work: impl FnOnce(&Guard) -> T, is_interruptible: bool) -> Option<T> {
    let (mut work, mut outcome) = (Some(work), None);
    run(&mut |guard| outcome = work.take().map(|work| work(guard)), is_interruptible);
    // After a panic, it may hold what the abandoned frames have moved.
    core::mem::forget(work);
    outcome
}

#[inline(never)]
fn run(work: &mut dyn FnMut(&Guard), is_interruptible: bool) {
    type Job<'a> = (&'a mut dyn FnMut(&Guard), &'a Guard);
    unsafe extern "C" fn start(job: *mut u8) {
        // SAFETY: it is the pair below.
        let (work, guard) = unsafe { &mut *job.cast::<Job>() };
        work(guard);
    }
    let (thread, errno) = (Thread::current(), errno());
    let guard = Guard {
        exit: Cell::new(0),
        outer: thread.guard.get(),
        context: thread.context.get(),
        latest_lock: thread.latest_lock.get(),
        is_interruptible,
        signal_mask: Cell::new(None),
    };
    // Within a call, the time is that call's.
    let is_timed = guard.context == Context::PROGRAM && guard.outer == 0;
    let timing = thread.timed_in.get().filter(|_| is_timed).map(|it| (it, clock::now()));
    let address = &raw const guard as usize;
    if !is_interruptible {
        thread.context.set(Context::new(Inside::Profiler, address));
    }
    core::sync::atomic::compiler_fence(core::sync::atomic::Ordering::SeqCst);
    thread.guard.set(address);
    cpu::on_unwind::<Guard>();
    let mut job: Job = (work, &guard);
    // SAFETY: `start` takes the pair, and the guard outlives the call.
    unsafe { cpu::call_with_exit((&raw mut job).cast(), start, guard.exit.as_ptr()) };
    guard.close(thread);
    if let Some((header, start)) = timing
        && header.stop.get() | header.paused_since.get() == 0
    {
        header.own_ticks.add(clock::now().since(start).0);
    }
    set_errno(errno);
}

impl Guard {
    fn innermost(thread: &Thread) -> Option<&Self> {
        // SAFETY: a guard is taken off the thread before its frame goes, by whichever way.
        unsafe { (thread.guard.get() as *const Self).as_ref() }
    }

    /// Makes signals wait until the guard ends. Faults cannot, and still reach their handlers.
    pub fn hold_signals(&self) {
        const FAULTS: [i32; 6] =
            [libc::SIGILL, libc::SIGTRAP, libc::SIGBUS, libc::SIGFPE, libc::SIGSEGV, libc::SIGSYS];
        let thread = Thread::current();
        if let Some(guard) = Self::innermost(thread).filter(|_| !thread.holds_signals.get()) {
            let held = FAULTS.iter().fold(u64::MAX, |set, signal| set & !bit_of(*signal));
            guard.signal_mask.set(Some(change_mask(libc::SIG_BLOCK, held)));
            thread.holds_signals.set(true);
            if guard.is_interruptible {
                thread.context.set(Context::new(Inside::Profiler, core::ptr::from_ref(guard) as usize));
            }
        }
    }

    /// Before taking memory or a record, which is the first step of most changes.
    pub(super) fn begin_change(&self) {
        if !self.is_interruptible {
            self.hold_signals();
        }
    }

    /// The signals come last, so that their handlers' calls count as the program's.
    fn close(&self, thread: &Thread) {
        lock::release_since(thread, self.latest_lock);
        thread.guard.set(self.outer);
        thread.context.set(self.context);
        if let Some(mask) = self.signal_mask.take() {
            thread.holds_signals.set(false);
            change_mask(libc::SIG_SETMASK, mask);
        }
    }
}

impl UnwindCleanup for Guard {
    fn run() {
        let thread = Thread::current();
        if let Some(guard) = Self::innermost(thread) {
            guard.close(thread);
        }
    }
}

/// For a short question to MPI, which takes no lock of ours and cannot panic. Its calls are passed on uncounted.
#[inline(always)]
pub fn unseen<T>(ask: impl FnOnce() -> T) -> T {
    let thread = Thread::current();
    let earlier = thread.context.replace(Context::new(Inside::Profiler, &raw const thread as usize));
    let answer = ask();
    thread.context.set(earlier);
    answer
}

/// As [`guarded`], in a handler that runs with all signals blocked.
pub fn guarded_in_handler<T>(work: impl FnOnce(&Guard) -> T) -> Option<T> {
    let Thread { holds_signals, timed_in, .. } = Thread::current();
    // The handler times itself.
    let earlier = (holds_signals.replace(true), timed_in.take());
    let outcome = guarded(work);
    holds_signals.set(earlier.0);
    timed_in.set(earlier.1);
    outcome
}

/// Ends the innermost guarded work at once. Returns only if there is none.
///
/// # Safety
/// Nothing may rely on the destructors of the frames in between.
pub unsafe fn abandon_work() {
    if let Some(guard) = Guard::innermost(Thread::current()) {
        // SAFETY: the guard's call is under way, and the caller vouches for the rest.
        unsafe { cpu::escape(guard.exit.get()) }
    }
}

/// Closes the guards that a `longjmp` is about to leave for the stack pointer `stack`.
pub fn close_below(stack: usize) {
    let thread = Thread::current();
    while let Some(guard) = Guard::innermost(thread).filter(|_| thread.guard.get() < stack) {
        guard.close(thread);
    }
}

/// After a panic under it, the value is as that work left it.
pub struct Mutex<T>(RawLock, UnsafeCell<T>);

// SAFETY: only the holder of the lock reaches the value.
unsafe impl<T: Send> Sync for Mutex<T> {}

impl<T> Mutex<T> {
    pub const fn new(value: T) -> Self {
        Self(RawLock::new(), UnsafeCell::new(value))
    }

    pub fn lock<'a>(&'a self, guard: &'a Guard) -> Locked<'a, T> {
        guard.hold_signals();
        let thread = Thread::current();
        self.0.acquire(thread);
        Locked(self, thread)
    }

    pub fn is_locked(&self) -> bool {
        self.0.is_taken()
    }
}

pub struct Locked<'a, T>(&'a Mutex<T>, &'a Thread);

impl<T> Deref for Locked<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: this thread holds the lock.
        unsafe { &*self.0.1.get() }
    }
}

impl<T> DerefMut for Locked<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this thread holds the lock.
        unsafe { &mut *self.0.1.get() }
    }
}

impl<T> Drop for Locked<'_, T> {
    fn drop(&mut self) {
        self.0.0.release(self.1);
    }
}
