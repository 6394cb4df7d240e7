//! Whether this process is being recorded.

use core::sync::atomic::{AtomicBool, AtomicI32, Ordering};

/// Whether the shims lead to their handlers. In a process without MPI it is never set.
pub static ATTACHED: AtomicBool = AtomicBool::new(false);
static PROCESS: AtomicI32 = AtomicI32::new(0);

pub fn is_attached() -> bool {
    ATTACHED.load(Ordering::Acquire)
}

pub fn set_attached(is_attached: bool) {
    ATTACHED.store(is_attached, Ordering::Release);
}

/// Makes this the process whose counters they are.
pub fn claim_process() {
    PROCESS.store(rustix::process::getpid().as_raw_pid(), Ordering::Relaxed);
}

/// False in a child, however it was made.
pub fn is_own_process() -> bool {
    rustix::process::getpid().as_raw_pid() == PROCESS.load(Ordering::Relaxed)
}
