//! Our own lines. They go only to what was standard error when the process started: the program
//! may have closed that, and a file of its own may have the descriptor now.

use core::fmt::Arguments;
use core::hash::BuildHasher;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};
use core::time::Duration;

use foldhash::fast::FixedState;
use rustix::fd::BorrowedFd;
use rustix::fs::{self, FileType};

use crate::preload::files::{Fd, Inode};
use crate::preload::ground::{Buffer, wait};
use crate::process::HarmlessWrites;

/// How long a rank that is about to die waits for another process to read or print a line.
pub const TIME_TO_BE_HEARD: Duration = Duration::from_millis(200);

/// 0 if it was closed.
static ORIGINAL: AtomicU64 = AtomicU64::new(0);

fn identity() -> Option<u64> {
    Inode::of_open(Fd(libc::STDERR_FILENO)).map(|inode| FixedState::default().hash_one(inode))
}

pub fn remember() {
    ORIGINAL.store(identity().unwrap_or(0), Relaxed);
}

pub fn is_original() -> bool {
    identity() == Some(ORIGINAL.load(Relaxed))
}

fn descriptor() -> Option<BorrowedFd<'static>> {
    // SAFETY: it has just been found open.
    is_original().then(|| unsafe { BorrowedFd::borrow_raw(libc::STDERR_FILENO) })
}

/// One line. It needs no heap.
#[inline(never)]
pub fn say(message: Arguments) {
    if let Some(descriptor) = descriptor() {
        let (_harmless, line) =
            (HarmlessWrites::begin(), Buffer::<2048>::of(format_args!("mpiprof: {message}\n")));
        let _ = rustix::io::write(descriptor, line.as_c_str().to_bytes());
    }
}

/// MPICH's launcher drops what it has not yet read when the job aborts.
pub fn say_and_wait(message: Arguments) {
    say(message);
    let is_pipe =
        |fd: &BorrowedFd| fs::fstat(fd).is_ok_and(|it| FileType::from_raw_mode(it.st_mode).is_fifo());
    if let Some(pipe) = descriptor().filter(is_pipe) {
        wait::until(TIME_TO_BE_HEARD, || rustix::io::ioctl_fionread(pipe).unwrap_or(0) == 0);
    }
}
