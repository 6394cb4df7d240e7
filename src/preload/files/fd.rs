//! Descriptors, and places in files.

use rustix::fd::BorrowedFd;

#[derive(Clone, Copy, PartialEq)]
pub struct Fd(pub i32);

impl Fd {
    pub const CWD: Self = Self(libc::AT_FDCWD);

    /// For a system call, which checks the number.
    pub(super) fn borrowed(self) -> BorrowedFd<'static> {
        // SAFETY: it is only handed to the kernel, and is never the -1 that the type rules out.
        unsafe { BorrowedFd::borrow_raw(if self.0 == -1 { -libc::EBADF } else { self.0 }) }
    }
}

/// Where a transfer starts.
#[derive(Clone, Copy)]
pub enum Position {
    At(i64),
    /// At the file pointer, which it moves.
    Current,
    /// At a pointer that other ranks move too.
    Unknown,
}

impl Position {
    /// `preadv2` and `pwritev2` take -1 for the file pointer.
    pub fn or_current(offset: i64) -> Self {
        if offset == -1 { Self::Current } else { Self::At(offset) }
    }
}
