//! A folder that is held open. Nothing here needs the heap, so a signal handler may use it.

use core::ffi::CStr;
use core::mem::MaybeUninit;

use rustix::fd::{AsFd, OwnedFd};
use rustix::fs::{self, AtFlags, Mode, OFlags, RawDir, Stat};
use rustix::io;

use crate::process::user_id;

pub struct Folder(OwnedFd);

impl Folder {
    pub fn open(path: impl rustix::path::Arg) -> Option<Self> {
        fs::open(path, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty()).ok().map(Self)
    }

    /// `None` if it is a link, or another user's.
    pub fn open_own(path: &CStr) -> Option<Self> {
        let folder = fs::open(path, OFlags::DIRECTORY | OFlags::CLOEXEC | OFlags::NOFOLLOW, Mode::empty());
        folder.ok().filter(|folder| is_own(folder)).map(Self)
    }

    /// As `open_own`, and makes it if need be.
    pub fn make_own(path: &CStr) -> Option<Self> {
        Self::open_own(path).or_else(|| {
            let _ = fs::mkdir(path, Mode::RWXU);
            Self::open_own(path)
        })
    }

    /// Follows no link, and waits for no FIFO: another user can put anything into a scratch folder.
    pub fn file(&self, name: &CStr, flags: OFlags) -> io::Result<OwnedFd> {
        let flags = flags | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        fs::openat(&self.0, name, flags, Mode::RUSR | Mode::WUSR)
    }

    pub fn status(&self, name: &CStr) -> Option<Stat> {
        fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW).ok()
    }

    pub fn remove(&self, name: &CStr) {
        let _ = fs::unlinkat(&self.0, name, AtFlags::empty());
    }

    pub fn rename(&self, from: &CStr, to: &CStr) {
        let _ = fs::renameat(&self.0, from, &self.0, to);
    }

    /// Takes its lock if that is free. It is released when this is dropped.
    pub fn try_lock(&self) -> bool {
        fs::flock(&self.0, fs::FlockOperation::NonBlockingLockExclusive) != Err(io::Errno::WOULDBLOCK)
    }

    /// In no order, and without the names that start with a dot.
    pub fn for_each_name(&self, visit: &mut dyn FnMut(&CStr)) {
        let mut room = [MaybeUninit::uninit(); 1024];
        let _ = fs::seek(&self.0, fs::SeekFrom::Start(0));
        let mut entries = RawDir::new(&self.0, &mut room);
        while let Some(Ok(entry)) = entries.next() {
            if !entry.file_name().to_bytes().starts_with(b".") {
                visit(entry.file_name());
            }
        }
    }
}

pub fn is_own(file: impl AsFd) -> bool {
    fs::fstat(file).is_ok_and(|found| found.st_uid == user_id())
}

pub fn has_ending(name: &CStr, ending: &str) -> bool {
    name.to_bytes().ends_with(ending.as_bytes())
}
