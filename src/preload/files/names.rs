//! Which file a descriptor or a path stands for. All of this is for guarded work.

use std::ffi::CStr;
use std::io::Write;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Fd;
use crate::live::layout::{Counter, Id, Kind};
use crate::preload::arena;
use crate::preload::memory::Link;
use crate::preload::recorder::File;
use crate::preload::table::{Table, hash_of, key_of};
use crate::preload::thread::errno;
use crate::profile::FileUse;

/// Past this many, a rank's further files count as [`FileUse::OTHER`].
const MOST_FILES: usize = 1 << 17;
/// Past this many, the kernel is asked for a further file's real path at each open.
const MOST_KNOWN: usize = 1 << 14;

/// The `statfs` types of file systems that hold no data.
const VIRTUAL: [u32; 9] = [
    0x9fa0,
    0x6265_6572,
    0x0027_e0eb,
    0x6367_7270,
    0x6462_6720,
    0x7472_6163,
    0x7363_6673,
    0x6265_6570,
    0x6e73_6673,
];
const FILE_SYSTEMS: [(u32, &str); 18] = [
    (0xef53, "ext4"),
    (0x5846_5342, "xfs"),
    (0x9123_683e, "btrfs"),
    (0x2fc1_2fc1, "zfs"),
    (0x0102_1994, "tmpfs"),
    (0x794c_7630, "overlay"),
    (0x7371_7368, "squashfs"),
    (0x6573_5546, "fuse"),
    (0x6969, "nfs"),
    (0xff53_4d42, "cifs"),
    (0xfe53_4d42, "smb"),
    (0x0bd0_0bd0, "lustre"),
    (0x4750_4653, "gpfs"),
    (0x1983_0326, "beegfs"),
    (0xaad7_aaea, "panfs"),
    (0x00c3_6400, "ceph"),
    (0x2003_0528, "orangefs"),
    (0x1803_1977, "weka"),
];

/// By [`key_of`] the path.
static FILES: Table<File> = Table::new();
/// By inode and the path as it was given, which spares asking the kernel for the real one again.
static KNOWN: Table<Known> = Table::new();
/// By device: the name of its file system, or `None` for a virtual one.
static DEVICES: Table<Option<Id>> = Table::new();
/// Counts the calls after which a path may lead elsewhere.
static CHANGES: AtomicU64 = AtomicU64::new(0);

#[derive(Default)]
struct Known {
    file: Link<File>,
    /// The inode's [`Inode::stamp`] when the kernel was asked.
    stamp: Counter,
}

#[derive(Clone, Copy)]
pub struct Inode {
    device: u64,
    number: u64,
    kind: u32,
    /// A deleted file's number is soon reused. This changes then: by our own count if this process
    /// deleted it, and otherwise by the time of birth, where the file system keeps one.
    stamp: u64,
}

impl Inode {
    /// Asks for no size, which a parallel file system would have to fetch from its servers.
    pub fn of(dir: Fd, path: &CStr, flags: i32) -> Option<Self> {
        let mut found = MaybeUninit::<libc::statx>::uninit();
        let flags = flags & (libc::AT_EMPTY_PATH | libc::AT_SYMLINK_NOFOLLOW) | libc::AT_STATX_DONT_SYNC;
        let wanted = libc::STATX_TYPE | libc::STATX_INO | libc::STATX_BTIME;
        // SAFETY: `path` is a C string, and the kernel fills `found` when it succeeds.
        let found = unsafe {
            let failed =
                libc::syscall(libc::SYS_statx, dir.0, path.as_ptr(), flags, wanted, found.as_mut_ptr()) != 0;
            (!failed).then(|| found.assume_init_ref())
        };
        let Some(found) = found else { return Self::without_statx(dir, path, flags) };
        let device = libc::makedev(found.stx_dev_major, found.stx_dev_minor);
        let birth = (found.stx_btime.tv_sec as u64) << 32 | u64::from(found.stx_btime.tv_nsec);
        Some(Self::new(device, found.stx_ino, found.stx_mode.into(), birth))
    }

    /// Old kernels lack `statx`, and some containers forbid it.
    fn without_statx(dir: Fd, path: &CStr, flags: i32) -> Option<Self> {
        if ![libc::ENOSYS, libc::EPERM].contains(&errno()) {
            return None;
        }
        let mut found = MaybeUninit::<libc::stat>::uninit();
        let flags = flags & !libc::AT_STATX_DONT_SYNC;
        // SAFETY: as for `statx`.
        let found = unsafe {
            let failed =
                libc::syscall(libc::SYS_newfstatat, dir.0, path.as_ptr(), found.as_mut_ptr(), flags) != 0;
            (!failed).then(|| found.assume_init_ref())?
        };
        Some(Self::new(found.st_dev, found.st_ino, found.st_mode, 0))
    }

    fn new(device: u64, number: u64, mode: u32, birth: u64) -> Self {
        Self { device, number, kind: mode & libc::S_IFMT, stamp: birth.wrapping_add(changes()) }
    }

    fn holds_data(self) -> bool {
        matches!(self.kind, libc::S_IFREG | libc::S_IFBLK)
    }

    /// `None` for a path that starts from a folder whose name we do not know.
    fn key_with(self, (dir, path): (Fd, &CStr)) -> Option<(u64, u64)> {
        let path = path.to_bytes();
        let is_placed = path.first().is_some_and(|&first| first == b'/' || dir == Fd::CWD);
        is_placed.then(|| (self.number, hash_of(self.device, path)))
    }

    fn known_under(self, key: (u64, u64)) -> Option<&'static File> {
        KNOWN.get(key).filter(|known| known.stamp.get() == self.stamp)?.file.get()
    }
}

pub fn changes() -> u64 {
    CHANGES.load(Relaxed)
}

/// After a removal, a renaming or a change of the working folder.
pub fn paths_changed() {
    CHANGES.fetch_add(1, Relaxed);
}

/// The file behind `fd`, which was opened by the `given` path. `None` if its calls are not I/O.
pub fn file_open_as(fd: Fd, inode: Inode, given: Option<(Fd, &CStr)>) -> Option<&'static File> {
    if !inode.holds_data() {
        return None;
    }
    let key = given.and_then(|given| inode.key_with(given));
    if let Some(known) = key.and_then(|key| inode.known_under(key)) {
        return Some(known);
    }
    let file_system = (*DEVICES.get_or_insert_with((inode.device, 0), || file_system_of(fd)))?;
    let named =
        with_path_of(fd, |path| (!path.starts_with(b"/memfd:")).then(|| file_named(path, file_system)));
    let file = named.unwrap_or_else(|| Some(file_named(FileUse::OTHER.as_bytes(), 0)))?;
    if let Some(key) = key.filter(|&key| KNOWN.len() < MOST_KNOWN || KNOWN.get(key).is_some()) {
        let known = KNOWN.get_or_insert_with(key, Known::default);
        known.file.set(Some(file));
        known.stamp.set(inode.stamp);
    }
    Some(file)
}

/// The file that a path leads to now. `None` if there is none, or its calls are not I/O.
pub fn file_at(dir: Fd, path: &CStr, flags: i32) -> Option<&'static File> {
    let inode = Inode::of(dir, path, flags).filter(|inode| inode.holds_data())?;
    if let Some(known) = inode.key_with((dir, path)).and_then(|key| inode.known_under(key)) {
        return Some(known);
    }
    with_opened(dir, path, |fd| file_open_as(fd, inode, Some((dir, path))))?
}

pub fn file_named(path: &[u8], file_system: Id) -> &'static File {
    let key = key_of(path);
    FILES.get(key).unwrap_or_else(|| {
        if FILES.len() >= MOST_FILES && path != FileUse::OTHER.as_bytes() {
            return file_named(FileUse::OTHER.as_bytes(), 0);
        }
        let store = || File { path: arena::store_bytes(Kind::Text, path), file_system };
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
    Some(with(shortened.filter(|_| Inode::of(Fd::CWD, path, 0).is_none()).unwrap_or(path.to_bytes())))
}

fn file_system_of(fd: Fd) -> Option<Id> {
    let mut found = MaybeUninit::<libc::statfs>::zeroed();
    // SAFETY: `found` is writable, and valid as zeros if the call fails.
    let kind = unsafe {
        libc::fstatfs(fd.0, found.as_mut_ptr());
        found.assume_init().f_type as u32
    };
    let name = FILE_SYSTEMS.iter().find(|known| known.0 == kind).map(|known| known.1);
    (!VIRTUAL.contains(&kind)).then(|| name.map_or(0, |name| arena::text(name.as_bytes())))
}

/// A short formatted text that needs no heap.
pub struct Buffer<const N: usize>([u8; N]);

impl<const N: usize> Buffer<N> {
    pub fn of(text: std::fmt::Arguments) -> Self {
        let mut bytes = [0; N];
        let _ = (&mut bytes[..N - 1]).write_fmt(text);
        Self(bytes)
    }

    pub fn as_c_str(&self) -> &CStr {
        CStr::from_bytes_until_nul(&self.0).unwrap_or_default()
    }
}
