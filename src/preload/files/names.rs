//! Which file a descriptor or a path stands for. All of this is for guarded work.

use std::ffi::CStr;
use std::io::Write;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Fd;
use crate::live::layout::Id;
use crate::preload::arena;
use crate::preload::recorder::File;
use crate::preload::table::{Table, hash_of};
use crate::profile::FileUse;

/// Past this many, a rank's further files count as [`FileUse::OTHER`].
const MOST_FILES: usize = 1 << 17;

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

/// By [`key_of`](crate::preload::table::key_of) the path.
static FILES: Table<File> = Table::new();
/// By inode and the path as it was given, which spares asking the kernel for the real one again.
/// The inode alone would not do: a deleted file's number is soon reused.
static KNOWN: Table<&'static File> = Table::new();
/// By device: the name of its file system, or `None` for a virtual one.
static DEVICES: Table<Option<Id>> = Table::new();
/// Counts the changes of the working folder.
static FOLDER: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy)]
pub struct Inode {
    device: u64,
    number: u64,
    kind: u32,
}

impl Inode {
    /// Asks for no size, which a parallel file system would have to fetch from its servers.
    pub fn of(dir: Fd, path: &CStr, flags: i32) -> Option<Self> {
        let mut found = MaybeUninit::<libc::statx>::uninit();
        let flags = flags & (libc::AT_EMPTY_PATH | libc::AT_SYMLINK_NOFOLLOW) | libc::AT_STATX_DONT_SYNC;
        let wanted = libc::STATX_TYPE | libc::STATX_INO;
        // SAFETY: `path` is a C string, and the kernel fills `found` when it succeeds.
        let found = unsafe {
            let failed =
                libc::syscall(libc::SYS_statx, dir.0, path.as_ptr(), flags, wanted, found.as_mut_ptr()) != 0;
            (!failed).then(|| found.assume_init_ref())
        };
        let Some(found) = found else { return Self::without_statx(dir, path, flags) };
        let device = libc::makedev(found.stx_dev_major, found.stx_dev_minor);
        Some(Self { device, number: found.stx_ino, kind: u32::from(found.stx_mode) & libc::S_IFMT })
    }

    /// Old kernels lack `statx`, and some containers forbid it.
    fn without_statx(dir: Fd, path: &CStr, flags: i32) -> Option<Self> {
        if ![libc::ENOSYS, libc::EPERM].contains(&crate::preload::thread::errno()) {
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
        Some(Self { device: found.st_dev, number: found.st_ino, kind: found.st_mode & libc::S_IFMT })
    }

    fn holds_data(self) -> bool {
        matches!(self.kind, libc::S_IFREG | libc::S_IFBLK)
    }

    /// `None` for a path that starts from a folder whose name we do not know.
    fn key_with(self, (dir, path): (Fd, &CStr)) -> Option<(u64, u64)> {
        let folder = match path.to_bytes() {
            [b'/', ..] => 0,
            [_, ..] if dir == Fd::CWD => FOLDER.load(Relaxed) + 1,
            _ => return None,
        };
        Some((self.number, hash_of(self.device ^ folder << 40, path.to_bytes())))
    }
}

pub fn folder_changed() {
    FOLDER.fetch_add(1, Relaxed);
}

/// The file behind `fd`, which was opened by the `given` path. `None` if its calls are not I/O.
pub fn file_open_as(fd: Fd, inode: Inode, given: Option<(Fd, &CStr)>) -> Option<&'static File> {
    if !inode.holds_data() {
        return None;
    }
    let key = given.and_then(|given| inode.key_with(given));
    if let Some(known) = key.and_then(|key| KNOWN.get(key)) {
        return Some(known);
    }
    let file_system = (*DEVICES.get_or_insert_with((inode.device, 0), || file_system_of(fd)))?;
    let named =
        with_path_of(fd, |path| (!path.starts_with(b"/memfd:")).then(|| file_named(path, file_system)));
    let file = named.unwrap_or_else(|| Some(file_named(FileUse::OTHER.as_bytes(), 0)))?;
    if let Some(key) = key.filter(|_| KNOWN.len() < MOST_FILES) {
        KNOWN.get_or_insert_with(key, || file);
    }
    Some(file)
}

/// The file that a path leads to now. `None` if there is none, or its calls are not I/O.
pub fn file_at(dir: Fd, path: &CStr, flags: i32) -> Option<&'static File> {
    let inode = Inode::of(dir, path, flags).filter(|inode| inode.holds_data())?;
    if let Some(known) = inode.key_with((dir, path)).and_then(|key| KNOWN.get(key)) {
        return Some(known);
    }
    with_opened(dir, path, |fd| file_open_as(fd, inode, Some((dir, path))))?
}

pub fn file_named(path: &[u8], file_system: Id) -> &'static File {
    let key = crate::preload::table::key_of(path);
    FILES.get(key).unwrap_or_else(|| {
        if FILES.len() >= MOST_FILES && path != FileUse::OTHER.as_bytes() {
            return file_named(FileUse::OTHER.as_bytes(), 0);
        }
        let store = || File { path: arena::store_bytes(crate::live::layout::Kind::Text, path), file_system };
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
    let mut path = MaybeUninit::<[u8; libc::PATH_MAX as usize]>::uninit();
    // SAFETY: the buffer has the stated size, and holds as many bytes as the call says.
    let path = unsafe {
        let length = libc::readlink(link.as_c_str().as_ptr(), path.as_mut_ptr().cast(), size_of_val(&path));
        std::slice::from_raw_parts(path.as_ptr().cast::<u8>(), length.try_into().ok()?)
    };
    Some(with(path.strip_suffix(b" (deleted)").unwrap_or(path)))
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
