//! The system calls of publishing that the standard library lacks.

use std::ffi::{CStr, CString};
use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;

use crate::profile::text_of;

pub fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

fn checked(status: libc::c_int) -> io::Result<libc::c_int> {
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(status) }
}

/// Whether this process may use `path` as `how` says (`W_OK`, `X_OK`), without opening it.
pub fn access(path: &Path, how: libc::c_int) -> io::Result<()> {
    let path = c_path(path)?;
    // SAFETY: `path` is a C string.
    checked(unsafe { libc::access(path.as_ptr(), how) }).map(drop)
}

/// Gives a name to a file that was opened with `O_TMPFILE`. It never replaces another.
pub fn link_open_file(file: &File, name: &Path) -> io::Result<()> {
    let from = CString::new(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
    let (name, here) = (c_path(name)?, libc::AT_FDCWD);
    // SAFETY: both paths are C strings.
    checked(unsafe { libc::linkat(here, from.as_ptr(), here, name.as_ptr(), libc::AT_SYMLINK_FOLLOW) })
        .map(drop)
}

/// NFS tells of a full disk only when a descriptor is closed. This asks without waiting for a disk.
pub fn confirm_written(file: &File) -> io::Result<()> {
    let copy = file.try_clone()?.into_raw_fd();
    // SAFETY: nothing else owns `copy`.
    checked(unsafe { libc::close(copy) }).map(drop)
}

pub fn duplicate(descriptor: RawFd) -> io::Result<File> {
    // SAFETY: any number may be asked about, and nothing else owns the new descriptor.
    unsafe { checked(libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, 3)).map(|copy| File::from_raw_fd(copy)) }
}

/// Makes writes wait again on a file that was opened with `O_NONBLOCK`.
pub fn append_blocking(file: &File) -> io::Result<()> {
    // SAFETY: `file` keeps the descriptor open.
    checked(unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETFL, libc::O_APPEND) }).map(drop)
}

pub fn user_id() -> libc::uid_t {
    // SAFETY: it has no preconditions.
    unsafe { libc::geteuid() }
}

/// The user's login name, or number where there is none.
pub fn user_name() -> String {
    let mut entry = MaybeUninit::uninit();
    let mut strings = vec![0; 1 << 14];
    let mut found = ptr::null_mut();
    // SAFETY: the buffers have the stated sizes, and an entry that is found points into them.
    unsafe {
        libc::getpwuid_r(user_id(), entry.as_mut_ptr(), strings.as_mut_ptr(), strings.len(), &mut found);
        found
            .as_ref()
            .map_or_else(|| user_id().to_string(), |it| text_of(CStr::from_ptr(it.pw_name).to_bytes()))
    }
}

/// While this lives, a write to a broken pipe or past `RLIMIT_FSIZE` only fails. Both signals go
/// to the thread that wrote, so the program's other threads and its handlers see no change.
pub struct HarmlessWrites {
    earlier_mask: libc::sigset_t,
    /// Those of the two that were not pending already.
    ours: libc::sigset_t,
}

impl HarmlessWrites {
    pub fn begin() -> Self {
        // SAFETY: all zeros is the empty signal set, and each pointer is to a local set.
        unsafe {
            let [mut earlier_mask, mut ours, mut pending] = std::mem::zeroed::<[libc::sigset_t; 3]>();
            libc::sigpending(&mut pending);
            for signal in [libc::SIGPIPE, libc::SIGXFSZ] {
                if libc::sigismember(&pending, signal) == 0 {
                    libc::sigaddset(&mut ours, signal);
                }
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &ours, &mut earlier_mask);
            Self { earlier_mask, ours }
        }
    }
}

impl Drop for HarmlessWrites {
    fn drop(&mut self) {
        let at_once = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the sets are initialised, and the null pointers are for optional results.
        unsafe {
            while libc::sigtimedwait(&self.ours, ptr::null_mut(), &at_once) > 0 {}
            libc::pthread_sigmask(libc::SIG_SETMASK, &self.earlier_mask, ptr::null_mut());
        }
    }
}
