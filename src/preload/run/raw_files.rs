//! File calls that need no heap, so that a signal handler may make them.

use std::ffi::CStr;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use crate::publish::system::user_id;

/// Dates a file by this node's clock, which a file server's may be far from.
pub fn stamp(file: &OwnedFd) {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `now` is writable, and `futimens` reads two times.
    unsafe {
        libc::clock_gettime(libc::CLOCK_REALTIME, &mut now);
        libc::futimens(file.as_raw_fd(), [now, now].as_ptr());
    }
}

pub fn open_at(folder: i32, name: &CStr, flags: i32) -> Option<OwnedFd> {
    // The scratch folder itself may be reached through a link.
    let following = if folder == libc::AT_FDCWD { 0 } else { libc::O_NOFOLLOW | libc::O_NONBLOCK };
    // SAFETY: `name` is a C string, and nothing else owns the new descriptor.
    unsafe {
        let fd = libc::syscall(
            libc::SYS_openat,
            folder,
            name.as_ptr(),
            flags | following | libc::O_CLOEXEC,
            0o600,
        );
        (fd >= 0).then(|| OwnedFd::from_raw_fd(fd as i32))
    }
}

pub fn status(folder: &OwnedFd, name: &CStr) -> Option<libc::stat> {
    let mut found = std::mem::MaybeUninit::uninit();
    let flags = libc::AT_EMPTY_PATH | libc::AT_SYMLINK_NOFOLLOW;
    // SAFETY: `name` is a C string, and `found` is filled in when the call succeeds.
    unsafe {
        (libc::fstatat(folder.as_raw_fd(), name.as_ptr(), found.as_mut_ptr(), flags) == 0)
            .then(|| found.assume_init())
    }
}

pub fn is_unread_pipe(descriptor: i32) -> bool {
    let mut unread: libc::c_int = 0;
    // SAFETY: `unread` is the int that the request fills in. Only a pipe has a pipe's size.
    unsafe {
        libc::syscall(libc::SYS_fcntl, descriptor, libc::F_GETPIPE_SZ) > 0
            && libc::syscall(libc::SYS_ioctl, descriptor, libc::FIONREAD, &raw mut unread) == 0
            && unread > 0
    }
}

pub fn is_ours(file: &OwnedFd) -> bool {
    status(file, c"").is_some_and(|found| found.st_uid == user_id())
}

/// `readdir` would allocate.
pub fn for_each_name(folder: &OwnedFd, mut visit: impl FnMut(&CStr)) {
    const LENGTH_AT: usize = 16;
    const NAME_AT: usize = 19;
    let mut buffer = [0u8; 1024];
    // SAFETY: the buffer has the stated size.
    let fill = |buffer: &mut [u8]| unsafe {
        libc::syscall(libc::SYS_getdents64, folder.as_raw_fd(), buffer.as_mut_ptr(), buffer.len())
    };
    while let filled @ 1.. = fill(&mut buffer) {
        let mut entries = &buffer[..filled as usize];
        while let Some(&[low, high]) = entries.get(LENGTH_AT..LENGTH_AT + 2) {
            let (entry, rest) = entries.split_at(u16::from_ne_bytes([low, high]).into());
            CStr::from_bytes_until_nul(&entry[NAME_AT..]).into_iter().for_each(&mut visit);
            entries = rest;
        }
    }
}
