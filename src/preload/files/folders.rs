//! Which folder a path or a descriptor stands for.
//!
//! The real path is kept under the one that the program gave, until this process renames a folder,
//! changes a link or moves to another working folder.

use core::ffi::CStr;
use core::hash::BuildHasher;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::fast::FixedState;
use rustix::fd::AsRawFd;

use super::fd::Fd;
use super::inodes::Inode;
use super::{file_systems, names};
use crate::counters::{Counter, Id, OTHER_FOLDERS};
use crate::preload::ground::real_paths::{open_for_naming, with_path_of};
use crate::preload::ground::{ARENA, Guard, Key, Link, Table, interruptible, key_of};
use crate::preload::recorder::File;

/// Past this many, a rank's further folders count as [`OTHER_FOLDERS`]. So do those with longer paths.
const MOST_FOLDERS: usize = 1 << 14;
const LONGEST_PATH: usize = 1024;

/// By [`key_of`] the real path, which ends with a slash.
static FOLDERS: Table<Folder> = Table::new();
/// By the given path and its base.
static CACHED: Table<Cached> = Table::new();
static CHANGES: AtomicU64 = AtomicU64::new(1);
/// A bit for each name in any path that the cache has held.
static NAMES: [AtomicU64; 512] = [const { AtomicU64::new(0) }; 512];

pub struct Folder {
    pub file: File,
    pub key: Key,
}

#[derive(Default)]
struct Cached {
    /// `None` for one that holds no data.
    folder: Link<Folder>,
    stamp: Counter,
}

/// Where a relative path starts.
#[derive(Clone, Copy)]
pub struct Base {
    pub dir: Fd,
    pub folder: Option<&'static File>,
}

pub fn changed() {
    CHANGES.fetch_add(1, Relaxed);
}

/// For a folder that has lost its name. Most are in no path that we know.
pub fn renamed(name: &[u8]) {
    let (word, bit) = bit_of(name);
    if word.load(Relaxed) & bit != 0 {
        changed();
    }
}

fn bit_of(name: &[u8]) -> (&'static AtomicU64, u64) {
    let hash = FixedState::default().hash_one(name);
    (&NAMES[(hash / 64) as usize % NAMES.len()], 1 << (hash % 64))
}

/// It covers the folder too, since two threads may be changing one [`Cached`].
fn stamp(changes: u64, folder: Option<&Folder>, exists: bool) -> u64 {
    FixedState::default().hash_one((changes, folder.map(|it| core::ptr::from_ref(it).addr()), exists))
}

/// The folder in which the file with this path lies, or would lie.
pub fn folder_holding(path: &CStr) -> Option<&'static File> {
    let folder = at(Base { dir: Fd::CWD, folder: None }, names::split(path.to_bytes()).0, false)?;
    Some(&folder.file)
}

/// `None` for a folder such as `/proc`, whose calls are not I/O. It need not exist, unless `exists` says so.
pub fn at(base: Base, path: &[u8], exists: bool) -> Option<&'static Folder> {
    let start = match base.folder {
        _ if base.dir == Fd::CWD || path.starts_with(b"/") => Some(0),
        folder => folder.filter(|it| it.identity.get() != 0).map(|it| it.path),
    };
    let (key, changes) =
        (start.map(|start| (FixedState::default().hash_one(path), start)), CHANGES.load(Relaxed));
    if let Some(cached) = key.and_then(|key| CACHED.get(key)) {
        let (folder, kept) = (cached.folder.get(), cached.stamp.get());
        if kept == stamp(changes, folder, true) || !exists && kept == stamp(changes, folder, false) {
            return folder;
        }
    }
    interruptible(|guard| {
        // A jump out of a signal handler must not leak a descriptor.
        guard.hold_signals();
        let (folder, exists) = ask_kernel(guard, base.dir, path);
        if let Some(key) = key.filter(|&key| CACHED.has_room_for(key, MOST_FOLDERS)) {
            let real = folder.map_or(&[][..], |folder| ARENA.text_with(folder.file.path));
            for (word, bit) in [path, real].iter().flat_map(|it| it.split(|&byte| byte == b'/')).map(bit_of) {
                word.fetch_or(bit, Relaxed);
            }
            let cached = CACHED.get_or_insert_with(guard, key, Cached::default);
            cached.folder.set(folder);
            cached.stamp.set(stamp(changes, folder, exists));
        }
        folder
    })?
}

/// Gives `with` the real path of the file that `path` has just opened, if its folder's is known and
/// still leads to it. On a local file system that check is a third as dear as asking for the path.
#[inline(never)]
pub fn with_checked_path<T>(
    base: Base,
    path: &[u8],
    inode: Inode,
    with: impl FnOnce(&[u8]) -> T,
) -> Option<T> {
    let (folder, name) = names::split(path);
    let folder = ARENA.text_with(at(base, folder, true).filter(|it| it.file.identity.get() != 0)?.file.path);
    let (mut room, length) =
        ([0; LONGEST_PATH], Some(folder.len() + name.len()).filter(|&it| it < LONGEST_PATH)?);
    room[..folder.len()].copy_from_slice(folder);
    room[folder.len()..length].copy_from_slice(name);
    (Inode::at(Fd::CWD, room.as_ptr() as usize, libc::AT_SYMLINK_NOFOLLOW)? == inode)
        .then(|| with(&room[..length]))
}

/// The folder that is open as `fd`.
pub fn behind(fd: Fd) -> Option<&'static Folder> {
    interruptible(|guard| below(guard, fd, &[], &mut [0; LONGEST_PATH]))?
}

/// Also gives whether it exists. If not, its name follows that of the nearest folder that does.
#[inline(never)]
fn ask_kernel(guard: &Guard, dir: Fd, path: &[u8]) -> (Option<&'static Folder>, bool) {
    let (mut room, mut found) = ([0; LONGEST_PATH], path);
    while found.len() < LONGEST_PATH {
        room[..found.len()].copy_from_slice(found);
        room[found.len()] = 0;
        let given = CStr::from_bytes_until_nul(&room).ok().filter(|it| !it.is_empty()).unwrap_or(c".");
        if let Some(opened) = open_for_naming(dir.borrowed(), given) {
            let rest = &path[found.len()..];
            return (below(guard, Fd(opened.as_raw_fd()), rest, &mut room), rest.is_empty());
        }
        match names::split(found).0 {
            outer if outer.len() < found.len() => found = outer,
            _ => break,
        }
    }
    (Some(other(guard)), false)
}

fn below(guard: &Guard, fd: Fd, rest: &[u8], room: &mut [u8; LONGEST_PATH]) -> Option<&'static Folder> {
    let system = file_systems::of(guard, fd, Inode::of_open(fd)?.device)?;
    let joined = with_path_of(fd.0, |real| {
        let names = [real, rest].into_iter().flat_map(|part| part.split(|&byte| byte == b'/'));
        room[0] = b'/';
        names.filter(|name| !name.is_empty() && *name != b".").try_fold(1, |length, name| {
            room.get_mut(length..length + name.len())?.copy_from_slice(name);
            *room.get_mut(length + name.len())? = b'/';
            Some(length + name.len() + 1)
        })
    });
    match joined.flatten().map(|length| &room[..length]) {
        Some(path) if path.starts_with(b"/dev/") && !path.starts_with(b"/dev/shm/") => None,
        Some(path) if FOLDERS.has_room_for(key_of(path), MOST_FOLDERS) => {
            let folder = named(guard, path, system.name);
            folder.file.identity.set(1);
            Some(folder)
        }
        _ => Some(other(guard)),
    }
}

/// Its identity stays 0, as it stands for no one folder.
fn other(guard: &Guard) -> &'static Folder {
    named(guard, OTHER_FOLDERS.as_bytes(), 0)
}

fn named(guard: &Guard, path: &[u8], file_system: Id) -> &'static Folder {
    let key = key_of(path);
    FOLDERS.get_or_insert_with(guard, key, || Folder { file: File::new(guard, path, file_system), key })
}
