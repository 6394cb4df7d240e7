//! Learns of a signal that is about to kill the process.
//!
//! Our handler only ever stands in for the default action, and the program is shown the default.
//! A handler of the program's, or of its runtime's, runs as it would alone; when it restores the
//! default and raises the signal again, as those that print a backtrace do, ours has its turn.

use core::ffi::c_void;
use core::mem::MaybeUninit;
use core::ptr;

use libc::{SIG_DFL, c_int, sigaction, siginfo_t};

use super::endings;
use crate::counters::Ending;
use crate::preload::ground::{Slot, Word, errno, invoke, set_errno, state};
use crate::preload::recorder::{Call, Pointer};

const FATAL: [c_int; 17] = [
    libc::SIGHUP,
    libc::SIGINT,
    libc::SIGQUIT,
    libc::SIGILL,
    libc::SIGTRAP,
    libc::SIGABRT,
    libc::SIGBUS,
    libc::SIGFPE,
    libc::SIGUSR1,
    libc::SIGSEGV,
    libc::SIGUSR2,
    libc::SIGPIPE,
    libc::SIGALRM,
    libc::SIGTERM,
    libc::SIGXCPU,
    libc::SIGXFSZ,
    libc::SIGSYS,
];
/// Those that come again when the handler returns to the instruction that caused them.
const FAULTS: [c_int; 4] = [libc::SIGILL, libc::SIGBUS, libc::SIGFPE, libc::SIGSEGV];

static SIGACTION: Slot = Slot::new(c"sigaction");

fn ours() -> usize {
    on_fatal_signal as *const () as usize
}

/// Sets the action for `signal`, if one is given, past our own shim. Gives the earlier handler.
fn exchange(signal: c_int, handler: Option<usize>) -> usize {
    // SAFETY: all zeros are a valid action, and both pointers are to such, or null.
    unsafe {
        let (mut action, mut earlier) =
            (MaybeUninit::<sigaction>::zeroed().assume_init(), MaybeUninit::<sigaction>::zeroed());
        if let Some(handler @ 1..) = handler {
            action.sa_sigaction = handler;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
            libc::sigfillset(&mut action.sa_mask);
        }
        let action = if handler.is_some() { &raw const action } else { ptr::null() };
        invoke(SIGACTION.resolve(), [signal as Word, action as Word, earlier.as_mut_ptr() as Word]);
        earlier.assume_init().sa_sigaction
    }
}

/// The first process of a container outlives the signals that it is sent and does not handle.
fn is_fatal(signal: c_int) -> bool {
    FATAL.contains(&signal) && (!rustix::process::getpid().is_init() || FAULTS.contains(&signal))
}

fn replace_all(from: usize, to: usize) {
    for signal in FATAL.into_iter().filter(|&signal| is_fatal(signal) && exchange(signal, None) == from) {
        exchange(signal, Some(to));
    }
}

pub(super) fn install() {
    replace_all(SIG_DFL, ours());
}

pub(super) fn uninstall() {
    replace_all(ours(), SIG_DFL);
}

extern "C" fn on_fatal_signal(signal: c_int, info: &siginfo_t, _: *mut c_void) {
    let errno = errno();
    endings::end(Ending::Signal(signal));
    exchange(signal, Some(SIG_DFL));
    // A fault that repeats leaves a core dump with its own address and registers.
    if !(FAULTS.contains(&signal) && info.si_code > 0) {
        // SAFETY: this only queues the signal again, as it came, for when the handler returns.
        unsafe {
            let thread = libc::syscall(libc::SYS_gettid);
            if libc::syscall(libc::SYS_rt_tgsigqueueinfo, libc::getpid(), thread, signal, ptr::from_ref(info))
                != 0
            {
                libc::raise(signal);
            }
        }
    }
    set_errno(errno);
}

pub fn set_action<const N: usize>(call: Call<N>, signal: c_int, action: Pointer, earlier: Pointer) -> Word {
    // SAFETY: `sigaction` itself reads the action, which starts with its handler.
    let is_default = !action.is_null() && unsafe { action.get::<usize>(0) } == SIG_DFL;
    let result = call.forward();
    if result as i32 == 0 {
        // SAFETY: the call has filled in the earlier action. All zeros are the default one.
        unsafe {
            if !earlier.is_null() && earlier.get::<usize>(0) == ours() {
                (earlier.address() as *mut sigaction).write_bytes(0, 1);
            }
        }
        stand_in_if(is_default, signal);
    }
    result
}

pub fn set_handler<const N: usize>(call: Call<N>, signal: c_int, handler: Pointer) -> Word {
    let earlier = call.forward();
    stand_in_if(handler.address() == SIG_DFL && earlier != libc::SIG_ERR, signal);
    if earlier == ours() { SIG_DFL } else { earlier }
}

fn stand_in_if(is_default: bool, signal: c_int) {
    if is_default && is_fatal(signal) && state::is_own_process() {
        exchange(signal, Some(ours()));
    }
}
