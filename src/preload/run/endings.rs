//! A rank's last word, when it ends before its report is written.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering};

use super::{lifecycle, rescue, signals};
use crate::live::Fate;
use crate::preload::call::{Call, Word};
use crate::preload::cpu::DefaultFloats;
use crate::preload::thread::{Context, Thread};
use crate::preload::{arena, clock};
use crate::profile::Ending;

pub fn abort<const N: usize>(call: Call<N>, code: i32) -> Word {
    end(Ending::Abort(code));
    call.forward()
}

/// `_exit` and its kin, which run no handlers.
pub fn exit_at_once<const N: usize>(call: Call<N>, status: i32) -> Word {
    end(Ending::Exit(status & 0xff));
    call.forward()
}

/// Registered at load, so it runs after every handler and destructor that could still finalize MPI.
pub(super) fn watch_for_exit() {
    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }
    extern "C" fn at_exit(status: c_int, _: *mut c_void) {
        if !super::is_own_process() {
            return;
        }
        if let Some(description) = lifecycle::take_finished_sessions() {
            let _floats = DefaultFloats::begin();
            super::with_room(|| rescue::report_with_the_others(&description));
        }
        end(Ending::Exit(status & 0xff));
    }
    // The first call takes the time.
    super::job::loaded();
    // SAFETY: the handler ignores its argument, and this library is never unloaded.
    unsafe { on_exit(at_exit, std::ptr::null_mut()) };
}

/// Safe in a signal handler. The first ending stands: `MPI_Abort` goes on to exit.
pub(super) fn end(ending: Ending) {
    static HAS_ENDED: AtomicBool = AtomicBool::new(false);
    static IS_SAVED: AtomicBool = AtomicBool::new(false);
    /// How long another thread's ending waits for the first, in milliseconds.
    const PATIENCE: usize = 5000;
    let Some(header) = arena::header_if_any().filter(|_| super::is_own_process()) else { return };
    // When ranks abort together, the launcher's SIGTERM would cut the copying short.
    signals::deferred(|| {
        if HAS_ENDED.swap(true, Ordering::AcqRel) {
            return super::wait_while(PATIENCE, || !IS_SAVED.load(Ordering::Acquire));
        }
        Thread::current().within(Context::PROFILER, || {
            if header.fate.get() == 0 {
                header.stop.set(clock::now().0);
                clock::calibrate(header);
                header.fate.set(Fate::Ended(ending).to_word());
            }
            rescue::save_node();
        });
        IS_SAVED.store(true, Ordering::Release);
    });
}
