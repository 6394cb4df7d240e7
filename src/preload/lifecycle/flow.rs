//! Follows the program where it leaves the usual path: jumps, threads and child processes.

use alloc::boxed::Box;
use core::ffi::c_void;

use super::{offspring, signals};
use crate::preload::ground::{ARENA, Context, Inside, Thread, Word, cpu, guard, guarded, loader, state};
use crate::preload::recorder::{Call, Pointer, ThreadState, lanes};
use crate::preload::sampler::{self, NewThread};

/// A `longjmp` out of an error handler or a signal handler ends the call that it interrupted, and
/// any work of ours.
pub fn jump<const N: usize>(call: Call<N>, target: Pointer) -> Word {
    // SAFETY: `longjmp` itself reads the same buffer.
    let (thread, stack) = (Thread::current(), unsafe { cpu::stack_after_jump(target.address() as _) });
    guard::close_below(stack);
    ThreadState::of(thread).abandon_entries_below(stack);
    if thread.context.get().is_left_at(stack) {
        ThreadState::abandon_call(thread);
    }
    call.forward()
}

/// The threads that MPI starts with itself are always its own, and none of their calls count. Any other
/// is made ready for samples.
pub fn create_thread<const N: usize>(call: Call<N>, routine: Pointer, argument: Pointer) -> Word {
    type Routine = unsafe extern "C" fn(*mut c_void) -> *mut c_void;
    unsafe extern "C" fn run_as_mpis(boxed: *mut c_void) -> *mut c_void {
        Thread::current().context.set(Context::MPI_THREAD);
        // SAFETY: it is the box made below, with what was given to `pthread_create`.
        unsafe {
            let [routine, argument] = *Box::from_raw(boxed.cast::<[usize; 2]>());
            core::mem::transmute::<usize, Routine>(routine)(argument as _)
        }
    }
    // SAFETY: each new routine below takes its new argument.
    let start = |[new_routine, new_argument]: [usize; 2]| unsafe {
        call.replacing(routine, new_routine).replacing(argument, new_argument).forward()
    };
    if Thread::current().inside() != Some(Inside::Profiler) {
        let Some(new) = NewThread::prepare(routine.address(), argument.address()) else {
            return call.forward();
        };
        let result = start(new.routine_and_argument());
        if result as i32 != 0 {
            new.cancel();
        }
        return result;
    }
    let boxed = guarded(|_| Box::into_raw(Box::new([routine.address(), argument.address()])));
    let Some(boxed) = boxed else { return call.forward() };
    let result = start([run_as_mpis as *const () as usize, boxed as usize]);
    if result as i32 != 0 {
        // SAFETY: no thread has taken it.
        drop(unsafe { Box::from_raw(boxed) });
    }
    result
}

/// Before `vfork` and `_Fork`, which run no handlers.
pub fn expect_child() {
    offspring::make_room();
    Thread::current().expect_child();
}

/// A child shares the mapped counters, so it must let go of them. It still makes calls through us, so it
/// must not wait for a lock that a thread of its parent held.
pub(super) fn watch_for_forks() {
    extern "C" fn before_fork() {
        offspring::make_room();
        loader::before_fork();
    }
    extern "C" fn in_child() {
        Thread::current().timed_in.set(None);
        guard::free_locks_of_parent();
        loader::in_forked_child();
        sampler::in_forked_child();
        lanes::stop();
        // A child of MPI's own is not the program's. One that is forked within a call has to finish that call.
        let may_join = state::watches_files() && Thread::current().context.get().inside() == Inside::Program;
        state::set_attached(false);
        if ARENA.header_if_any().is_some() {
            signals::uninstall();
        }
        if !may_join || guarded(offspring::join_after_fork).flatten().is_none() {
            ARENA.disown();
        }
    }
    // SAFETY: the handlers are safe around the fork of a threaded process.
    unsafe { libc::pthread_atfork(Some(before_fork), Some(loader::after_fork), Some(in_child)) };
}
