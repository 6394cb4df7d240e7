//! Follows the program where it leaves the usual path: jumps, threads and child processes.

use std::ffi::c_void;
use std::sync::atomic::Ordering;

use super::{ATTACHED, signals};
use crate::preload::call::{Call, Pointer, Word};
use crate::preload::thread::{Context, Inside, Thread};
use crate::preload::{arena, cpu};

/// A `longjmp` out of an error handler or a signal handler ends the call that it interrupted.
pub fn jump<const N: usize>(call: Call<N>, target: Pointer) -> Word {
    let thread = Thread::current();
    // SAFETY: `longjmp` itself reads the same buffer.
    if thread.context.get().is_left_at(unsafe { cpu::stack_after_jump(target.address as _) }) {
        thread
            .recorders
            .iter()
            .filter_map(|recorder| recorder.get())
            .for_each(|recorder| recorder.abandon_call());
        thread.context.set(Context::PROGRAM);
    }
    call.forward()
}

/// The threads that MPI starts with itself are its own for good, and none of their calls count.
pub fn create_thread<const N: usize>(call: Call<N>, routine: Pointer, argument: Pointer) -> Word {
    type Routine = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;
    unsafe extern "C-unwind" fn run_as_mpis(boxed: *mut c_void) -> *mut c_void {
        Thread::current().context.set(Context::PROFILER);
        // SAFETY: it is the box made below, with what was given to `pthread_create`.
        unsafe {
            let [routine, argument] = *Box::from_raw(boxed.cast::<[usize; 2]>());
            std::mem::transmute::<usize, Routine>(routine)(argument as _)
        }
    }
    if Thread::current().inside() != Some(Inside::Profiler) {
        return call.forward();
    }
    let boxed = Box::into_raw(Box::new([routine.address, argument.address]));
    // SAFETY: the new routine takes the new argument, and frees it unless no thread is made.
    unsafe {
        let result = call
            .replacing(routine, run_as_mpis as *const () as usize)
            .replacing(argument, boxed as usize)
            .forward();
        if result as i32 != 0 {
            drop(Box::from_raw(boxed));
        }
        result
    }
}

/// Before `vfork` and `_Fork`, which run no handlers.
pub fn expect_child() {
    Thread::current().expect_child();
}

/// A child shares the mapped counters, so it must not record.
pub(super) fn watch_for_forks() {
    unsafe extern "C" fn in_child() {
        ATTACHED.store(false, Ordering::Release);
        signals::uninstall();
        arena::disown();
    }
    // SAFETY: the handler is safe in the child of a threaded process.
    unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
}
