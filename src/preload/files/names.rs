//! Which file a descriptor or a path stands for. All but [`file_opened`] and [`file_behind`] is for
//! guarded work.
//!
//! Asking the kernel for a real path takes microseconds. So the answer is kept under the path that
//! the program gave, and is used again once a cheaper call has shown that it is still the same file.

use std::ffi::CStr;
use std::hash::BuildHasher;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::fast::FixedState;

use super::inodes::{self, Inode};
use super::{Fd, file_systems};
use crate::live::layout::{Counter, Id, Kind};
use crate::preload::arena;
use crate::preload::buffer::Buffer;
use crate::preload::memory::Link;
use crate::preload::recorder::File;
use crate::preload::table::{Key, Table, key_of};
use crate::preload::thread::guarded;
use crate::profile::FileUse;

/// Past this many, a rank's further files count as [`FileUse::OTHER`].
const MOST_FILES: usize = 1 << 17;
/// Past this many, the kernel is asked for a further file's real path at each open.
const MOST_KNOWN: usize = 1 << 14;

/// By [`key_of`] the real path.
static FILES: Table<File> = Table::new();
/// By [`key_of_given`] the path.
static KNOWN: Table<Known> = Table::new();
/// Counts the calls after which a path may lead elsewhere, or a file have another name.
static CHANGES: AtomicU64 = AtomicU64::new(0);

/// Where a path last led, and two proofs of it.
#[derive(Default)]
struct Known {
    file: Link<File>,
    by_inode: Counter,
    /// 0 where the generation tells nothing.
    by_generation: Counter,
}

impl Known {
    #[inline(always)]
    fn file_if(&self, kept: &Counter, evidence: impl std::hash::Hash) -> Option<&'static File> {
        let file = self.file.get()?;
        (kept.get() == proof(file, evidence)).then_some(file)
    }
}

/// It covers the file too, since two threads may be changing one [`Known`].
#[inline(always)]
fn proof(file: &File, evidence: impl std::hash::Hash) -> u64 {
    FixedState::default().hash_one((std::ptr::from_ref(file).addr(), CHANGES.load(Relaxed), evidence))
}

/// `None` for a path that starts from a folder whose name we do not know.
#[inline(always)]
fn key_of_given(dir: Fd, path: &CStr) -> Option<Key> {
    let path = path.to_bytes();
    let is_placed = *path.first()? == b'/' || dir == Fd::CWD;
    is_placed.then_some((FixedState::default().hash_one(path), 0))
}

/// After a removal, a renaming or a change of the working folder.
pub fn paths_changed() {
    CHANGES.fetch_add(1, Relaxed);
}

/// The file that `path` has just opened as `fd`. `None` if its calls are not I/O.
#[inline(always)]
pub fn file_opened(fd: Fd, dir: Fd, path: &CStr) -> Option<&'static File> {
    let key = key_of_given(dir, path);
    let known = match key {
        Some(key) => KNOWN.get(key),
        None => None,
    };
    if let Some(known) = known
        && known.by_generation.get() != 0
        && let Some(file) = known.file_if(&known.by_generation, inodes::generation(fd))
    {
        return Some(file);
    }
    let inode = Inode::of_open(fd)?;
    if let Some(known) = known
        && let Some(file) = known.file_if(&known.by_inode, inode)
    {
        return Some(file);
    }
    file_behind(fd, inode, key)
}

/// The file that a path leads to now. `None` if there is none, or its calls are not I/O.
pub fn file_at(dir: Fd, path: &CStr, flags: i32) -> Option<&'static File> {
    let (inode, key) =
        (Inode::at(dir, path, flags).filter(|inode| inode.holds_data())?, key_of_given(dir, path));
    let known = key.and_then(|key| KNOWN.get(key)).and_then(|known| known.file_if(&known.by_inode, inode));
    known.or_else(|| with_opened(dir, path, |fd| file_behind(fd, inode, key))?)
}

/// Asks the kernel, and keeps the answer under `key`. `None` if the calls on `fd` are not I/O.
#[cold]
pub fn file_behind(fd: Fd, inode: Inode, key: Option<Key>) -> Option<&'static File> {
    let ask = || {
        let system = file_systems::of(fd, inode.device)?;
        let named =
            with_path_of(fd, |path| (!path.starts_with(b"/memfd:")).then(|| file_named(path, system.name)));
        let file = named.unwrap_or_else(|| Some(file_named(FileUse::OTHER.as_bytes(), 0)))?;
        if let Some(key) = key.filter(|&key| KNOWN.len() < MOST_KNOWN || KNOWN.get(key).is_some()) {
            // The XFS format that has no times of birth gives one generation to many files.
            let generation =
                if system.draws_generations && inode.birth != 0 { inodes::generation(fd) } else { 0 };
            let known = KNOWN.get_or_insert_with(key, Known::default);
            known.file.set(Some(file));
            known.by_inode.set(proof(file, inode));
            known.by_generation.set(if generation == 0 { 0 } else { proof(file, generation) });
        }
        Some(file)
    };
    inode.holds_data().then(|| guarded(ask))??
}

pub fn file_named(path: &[u8], file_system: Id) -> &'static File {
    let key = key_of(path);
    FILES.get(key).unwrap_or_else(|| {
        if FILES.len() >= MOST_FILES && path != FileUse::OTHER.as_bytes() {
            return file_named(FileUse::OTHER.as_bytes(), 0);
        }
        let store = || File::new(arena::store_bytes(Kind::Text, path), file_system);
        FILES.get_or_insert_with(key, store)
    })
}

pub fn with_real_path<T>(path: &CStr, with: impl FnOnce(&[u8]) -> T) -> Option<T> {
    with_opened(Fd::CWD, path, |fd| with_path_of(fd, with))?
}

/// Closing such a descriptor, unlike any other, leaves the program's locks on the file alone.
fn with_opened<T>(dir: Fd, path: &CStr, with: impl FnOnce(Fd) -> T) -> Option<T> {
    // SAFETY: `path` is a C string. The raw calls are no points of thread cancellation.
    let fd = unsafe { libc::syscall(libc::SYS_openat, dir.0, path.as_ptr(), libc::O_PATH | libc::O_CLOEXEC) };
    let result = (fd >= 0).then(|| with(Fd(fd as i32)))?;
    // SAFETY: the descriptor is our own.
    unsafe { libc::syscall(libc::SYS_close, fd) };
    Some(result)
}

#[inline(never)]
fn with_path_of<T>(fd: Fd, with: impl FnOnce(&[u8]) -> T) -> Option<T> {
    let link = Buffer::<40>::of(format_args!("/proc/thread-self/fd/{}", fd.0));
    let mut room = MaybeUninit::<[u8; libc::PATH_MAX as usize + 1]>::uninit();
    let start = room.as_mut_ptr().cast::<libc::c_char>();
    // SAFETY: the call fills as many bytes as it says, and leaves room for the NUL.
    let path = unsafe {
        let length = libc::readlink(link.as_c_str().as_ptr(), start, libc::PATH_MAX as usize);
        start.add(length.try_into().ok()?).write(0);
        CStr::from_ptr(start)
    };
    // The kernel adds this to the name of a deleted file, but it may also be part of a name.
    let shortened = path.to_bytes().strip_suffix(b" (deleted)");
    Some(with(shortened.filter(|_| Inode::at(Fd::CWD, path, 0).is_none()).unwrap_or(path.to_bytes())))
}
