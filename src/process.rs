//! What the library and the executable both ask about their own process.

use alloc::ffi::CString;
use alloc::string::String;
use alloc::vec::Vec;
use core::ffi::CStr;
use core::ptr;

use crate::counters::{Nanos, text_of};

/// Where launchers put a process's rank. Those of `mpiexec` come first, since the batch system's
/// may be inherited from the job script.
const RANK_VARIABLES: [&str; 8] = [
    "OMPI_COMM_WORLD_RANK",
    "PMI_RANK",
    "PMIX_RANK",
    "PMI_ID",
    "MV2_COMM_WORLD_RANK",
    "PALS_RANKID",
    "ALPS_APP_PE",
    "SLURM_PROCID",
];

/// An environment variable.
pub fn variable(name: &str) -> Option<Vec<u8>> {
    let name = CString::new(name).ok()?;
    // SAFETY: `name` is a C string, and so is any value.
    unsafe { libc::getenv(name.as_ptr()).as_ref().map(|value| CStr::from_ptr(value).to_bytes().into()) }
}

/// The name of this host. Ranks that give the same name are on one node.
pub fn host() -> String {
    text_of(rustix::system::uname().nodename().to_bytes())
}

pub fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// This process's rank as its launcher tells it, before MPI can be asked.
pub fn launcher_rank() -> Option<Vec<u8>> {
    RANK_VARIABLES.into_iter().find_map(variable)
}

/// True also where no launcher gave a rank.
pub fn is_first_rank() -> bool {
    launcher_rank().is_none_or(|rank| rank == b"0")
}

/// `CLOCK_MONOTONIC`, which all processes of a node share.
#[cold]
pub fn monotonic() -> Nanos {
    read_clock(libc::CLOCK_MONOTONIC)
}

/// Since 1970.
pub fn time_of_day() -> Nanos {
    read_clock(libc::CLOCK_REALTIME)
}

/// 0 if there is no such clock.
pub fn read_clock(clock: libc::clockid_t) -> Nanos {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(clock, &mut time) };
    Nanos(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

/// While this lives, a write to a broken pipe or past `RLIMIT_FSIZE` only fails. Both signals go
/// to the thread that wrote, so the program's other threads and its handlers see no change.
pub struct HarmlessWrites {
    earlier_mask: u64,
    /// Those of the two that were not pending already.
    ours: u64,
}

/// The kernel's set of signals is one word. The raw calls are no points of thread cancellation.
const SIGNAL_SET_SIZE: usize = size_of::<u64>();

impl HarmlessWrites {
    pub fn begin() -> Self {
        let (mut pending, mut earlier_mask) = (0_u64, 0_u64);
        // SAFETY: each pointer is to a local set.
        unsafe {
            libc::syscall(libc::SYS_rt_sigpending, &raw mut pending, SIGNAL_SET_SIZE);
            let ours: u64 = (1 << (libc::SIGPIPE - 1) | 1 << (libc::SIGXFSZ - 1)) & !pending;
            let (how, set) = (libc::SIG_BLOCK, &raw const ours);
            libc::syscall(libc::SYS_rt_sigprocmask, how, set, &raw mut earlier_mask, SIGNAL_SET_SIZE);
            Self { earlier_mask, ours }
        }
    }
}

impl Drop for HarmlessWrites {
    fn drop(&mut self) {
        let (at_once, unwanted) = (libc::timespec { tv_sec: 0, tv_nsec: 0 }, ptr::null_mut::<u8>());
        let (ours, mask) = (&raw const self.ours, &raw const self.earlier_mask);
        // SAFETY: the sets are initialised, and the null pointers are for optional results.
        unsafe {
            while libc::syscall(libc::SYS_rt_sigtimedwait, ours, unwanted, &at_once, SIGNAL_SET_SIZE) > 0 {}
            libc::syscall(libc::SYS_rt_sigprocmask, libc::SIG_SETMASK, mask, unwanted, SIGNAL_SET_SIZE);
        }
    }
}
