//! Guarded work: what the thread is like during it and after it, however it ends.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::ground::guard::{Mutex, abandon_work, guarded, interruptible};
use crate::ground::thread::{Context, Inside, Thread, errno, set_errno};

fn abandon() {
    // SAFETY: the tests' frames own nothing.
    unsafe { abandon_work() };
}

#[test]
fn it_is_the_profilers_work_and_keeps_errno() {
    set_errno(libc::EDOM);
    let inside = guarded(|_| {
        set_errno(libc::ENOENT);
        Thread::current().inside()
    });
    assert!(inside == Some(Some(Inside::Profiler)) && Thread::current().is_in_program());
    assert_eq!(errno(), libc::EDOM);
}

#[test]
fn interruptible_work_leaves_the_calls_to_the_program_until_its_first_lock() {
    let thread = Thread::current();
    let states = interruptible(|guard| {
        let before = (thread.is_in_program(), thread.busy_with());
        drop(Mutex::new(()).lock(guard));
        [before, (thread.is_in_program(), thread.busy_with())]
    });
    assert!(states == Some([(true, Inside::Profiler), (false, Inside::Profiler)]));
    assert!(thread.busy_with() == Inside::Program);
}

#[test]
fn abandoned_work_ends_alone_and_releases_its_locks() {
    let (outer, inner) = (Mutex::new(0), Mutex::new(0));
    let outcome = guarded(|guard| {
        let mut held = outer.lock(guard);
        let abandoned = guarded(|guard| {
            let mut held = inner.lock(guard);
            *held = 1;
            abandon();
            *held = 2;
        });
        *held = 10 + *inner.lock(guard);
        abandoned
    });
    assert_eq!(outcome, Some(None));
    assert_eq!(guarded(|guard| *outer.lock(guard)), Some(11));
    assert!(Thread::current().context.get() == Context::PROGRAM);
}

#[test]
fn a_jump_out_of_it_restores_the_thread_and_releases_its_locks() {
    let mutex = Mutex::new(());
    let jump = || {
        guarded(|guard| {
            std::mem::forget(mutex.lock(guard));
            crate::ground::guard::close_below(usize::MAX);
            assert!(Thread::current().is_in_program());
        })
    };
    assert_eq!(jump(), Some(()));
    assert_eq!(guarded(|guard| drop(mutex.lock(guard))), Some(()));
}

#[test]
fn a_signal_waits_from_the_first_lock_until_the_end() {
    static HANDLED_IN_PROGRAM: AtomicU32 = AtomicU32::new(0);
    extern "C" fn count(_: i32) {
        HANDLED_IN_PROGRAM.fetch_add(Thread::current().is_in_program().into(), Relaxed);
    }
    // SAFETY: the handler only counts, and no other test uses the signal.
    unsafe { libc::signal(libc::SIGURG, count as *const () as usize) };
    for is_abandoned in [false, true] {
        guarded(|guard| {
            drop(Mutex::new(()).lock(guard));
            // SAFETY: it has a handler.
            unsafe { libc::raise(libc::SIGURG) };
            is_abandoned.then(abandon);
        });
        assert_eq!(HANDLED_IN_PROGRAM.swap(0, Relaxed), 1);
    }
}

#[test]
fn a_lock_keeps_threads_apart() {
    let sum = Mutex::new(0_u64);
    let add = || (0..20_000).for_each(|_| _ = guarded(|guard| *sum.lock(guard) += 1));
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(add)));
    assert_eq!(guarded(|guard| *sum.lock(guard)), Some(80_000));
}
