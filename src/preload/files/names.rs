//! Which file a descriptor or a path stands for.
//!
//! Asking the kernel for a real path takes microseconds. So the answer is kept under the path that
//! the program gave, and is used again once a cheaper call has shown that it is still the same file.

use core::ffi::CStr;
use core::hash::BuildHasher;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::fast::FixedState;
use rustix::fd::AsRawFd;

use super::fd::Fd;
use super::file_systems;
use super::inodes::{self, Inode};
use crate::counters::{Counter, Id, OTHER_FILES};
use crate::preload::ground::real_paths::{open_for_naming, with_path_of};
use crate::preload::ground::{Guard, Key, Link, Table, interruptible, key_of};
use crate::preload::recorder::File;

/// Past this many, a rank's further files count as [`OTHER_FILES`].
const MOST_FILES: usize = 1 << 17;
const MOST_CACHED: usize = 1 << 14;
/// Most files are written once and read once, and gain nothing from the cache.
const SEARCHES_BEFORE_CACHING: u64 = 2;

/// By [`key_in`] the folder of the real path.
static FILES: Table<File> = Table::new();
/// By [`key_of_given`] the path.
static CACHED: Table<Cached> = Table::new();
/// Counts the calls after which a path may lead elsewhere, or a file have another name.
static CHANGES: AtomicU64 = AtomicU64::new(0);

/// Gives the real path of an inode to its second argument, if it can find that without asking for it.
pub type Guess<'a> =
    &'a dyn Fn(Inode, &dyn Fn(&[u8]) -> Option<&'static File>) -> Option<Option<&'static File>>;

/// For a file that has just been opened.
#[derive(Clone, Copy)]
pub struct Opener<'a> {
    /// The file that we have met under this name in this folder.
    pub met_before: &'a dyn Fn() -> Option<&'static File>,
    pub guess: Guess<'a>,
}

/// The cached file for a path, checked by inode or by generation.
#[derive(Default)]
struct Cached {
    file: Link<File>,
    by_inode: Counter,
    /// 0 where the generation tells nothing.
    by_generation: Counter,
}

impl Cached {
    #[inline(always)]
    fn file_if(&self, kept: &Counter, evidence: impl core::hash::Hash) -> Option<&'static File> {
        let file = self.file.get()?;
        (kept.get() == fingerprint(file, evidence)).then_some(file)
    }
}

/// It covers the file too, since two threads may be changing one [`Cached`].
#[inline(always)]
fn fingerprint(file: &File, evidence: impl core::hash::Hash) -> u64 {
    FixedState::default().hash_one((core::ptr::from_ref(file).addr(), CHANGES.load(Relaxed), evidence))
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
pub fn file_opened(fd: Fd, dir: Fd, path: &CStr, opener: Opener) -> Option<&'static File> {
    let key = key_of_given(dir, path);
    let cached = match key {
        Some(key) => CACHED.get(key),
        None => None,
    };
    if let Some(cached) = cached
        && cached.by_generation.get() != 0
        && let Some(file) = cached.file_if(&cached.by_generation, inodes::generation(fd))
    {
        return Some(file);
    }
    let inode = Inode::of_open(fd)?;
    if let Some(cached) = cached
        && let Some(file) = cached.file_if(&cached.by_inode, inode)
    {
        return Some(file);
    }
    file_behind(fd, inode, key, Some(opener))
}

/// The file that a path leads to now. `None` if there is none, or its calls are not I/O.
pub fn file_at(dir: Fd, path: &CStr) -> Option<&'static File> {
    file_with(Inode::at(dir, path.as_ptr() as usize, 0)?, dir, path)
}

/// The file with this name in the folder whose path has that key, if we have met it.
pub fn known_file(folder: Key, name: &[u8]) -> Option<&'static File> {
    FILES.get(key_in(folder, name))
}

fn key_in(folder: Key, name: &[u8]) -> Key {
    let name = key_of(name);
    (folder.0.rotate_left(1) ^ name.0, folder.1.rotate_left(1) ^ name.1)
}

/// The folder's part of a path, with its slash, and the name.
pub fn split(path: &[u8]) -> (&[u8], &[u8]) {
    let end = path.iter().rposition(|&byte| byte != b'/').map_or(path.len(), |last| last + 1);
    path[..end].split_at(path[..end].iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1))
}

/// The same for a path that leads to this inode.
pub fn file_with(inode: Inode, dir: Fd, path: &CStr) -> Option<&'static File> {
    // Apart from the opens' entry, as a descriptor for naming tells no generation.
    let key = inode.holds_data().then(|| key_of_given(dir, path))?.map(|(path, _)| (path, 1));
    let cached = key.and_then(|key| CACHED.get(key)).and_then(|it| it.file_if(&it.by_inode, inode));
    cached.or_else(|| {
        interruptible(|guard| {
            // A jump out of a signal handler must not leak the descriptor.
            guard.hold_signals();
            file_behind(Fd(open_for_naming(dir.borrowed(), path)?.as_raw_fd()), inode, key, None)
        })?
    })
}

/// Asks the kernel, and keeps the answer under `key`. `None` if the calls on `fd` are not I/O.
#[cold]
pub fn file_behind(fd: Fd, inode: Inode, key: Option<Key>, opener: Option<Opener>) -> Option<&'static File> {
    let is_same = |file: &&File| file.identity.get() == inode.identity() && file.birth.get() == inode.birth;
    let known = opener.filter(|_| inode.holds_data()).and_then(|it| (it.met_before)()).filter(is_same);
    let key_to_cache = |file: &File| {
        key.filter(|&key| {
            file.searches.get() >= SEARCHES_BEFORE_CACHING && CACHED.has_room_for(key, MOST_CACHED)
        })
    };
    if let Some(file) = known.filter(|file| key_to_cache(file).is_none()) {
        file.searches.add(1);
        return Some(file);
    }
    let ask = |guard: &Guard| {
        let system = file_systems::of(guard, fd, inode.device)?;
        let name =
            |path: &[u8]| (!path.starts_with(b"/memfd:")).then(|| file_named(guard, path, system.name));
        let guess = || opener.filter(|_| system.is_local).and_then(|it| (it.guess)(inode, &name));
        let named = known.map(Some).or_else(guess).or_else(|| with_path_of(fd.0, name));
        let file = named.unwrap_or_else(|| Some(file_named(guard, OTHER_FILES.as_bytes(), 0)))?;
        let key = key_to_cache(file);
        file.searches.add(1);
        file.identity.set(inode.identity());
        file.birth.set(inode.birth);
        if let Some(key) = key {
            // The XFS format that has no times of birth gives one generation to many files.
            let generation =
                if system.draws_generations && inode.birth != 0 { inodes::generation(fd) } else { 0 };
            let cached = CACHED.get_or_insert_with(guard, key, Cached::default);
            cached.file.set(Some(file));
            cached.by_inode.set(fingerprint(file, inode));
            cached.by_generation.set(if generation == 0 { 0 } else { fingerprint(file, generation) });
        }
        Some(file)
    };
    inode.holds_data().then(|| interruptible(ask))??
}

pub fn file_named(guard: &Guard, path: &[u8], file_system: Id) -> &'static File {
    let (folder, name) = split(path);
    let key = key_in(key_of(folder), name);
    if !FILES.has_room_for(key, MOST_FILES) && path != OTHER_FILES.as_bytes() {
        return file_named(guard, OTHER_FILES.as_bytes(), 0);
    }
    FILES
        .get(key)
        .unwrap_or_else(|| FILES.get_or_insert_unlocked(guard, key, File::new(guard, path, file_system)))
}
