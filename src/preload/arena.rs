//! The memory of the counters: a mapped file, so that they outlast a process that is killed.
//!
//! Space is reserved before it is mapped, so a full disk is an error here and never a SIGBUS
//! later. The file is opened anew for each chunk, because the program may close any descriptor.

use std::alloc::Layout;
use std::ffi::{CStr, CString};
use std::io;
use std::ops::Deref;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock};

use super::memory::{self, Link, lock};
use super::table::{Table, key_of};
use crate::live::layout::{Header, Id, Kind, Label, MAGIC, Record};

const SMALLEST_CHUNK: usize = 128 << 10;
/// Each chunk adds a quarter, so these hold far more than any machine.
const MOST_CHUNKS: usize = 96;

/// A record, and how other records name it.
pub struct Stored<R: 'static> {
    pub id: Id,
    pub record: &'static R,
}

impl<R> Clone for Stored<R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R> Copy for Stored<R> {}

impl<R> Deref for Stored<R> {
    type Target = R;

    #[inline(always)]
    fn deref(&self) -> &R {
        self.record
    }
}

struct Arena {
    /// The address and size of each.
    chunks: [(usize, usize); MOST_CHUNKS],
    count: usize,
    size: usize,
    used: usize,
    /// Where the chunks come from, until it fails.
    file: Option<&'static CStr>,
}

static ARENA: Mutex<Arena> =
    Mutex::new(Arena { chunks: [(0, 0); MOST_CHUNKS], count: 0, size: 0, used: 0, file: None });
static HEADER: Link<Header> = Link::new();
static PATH: OnceLock<CString> = OnceLock::new();
static ON_LOSS: OnceLock<fn(io::Error)> = OnceLock::new();
static TEXTS: Table<Id> = Table::new();

/// Makes the file and its header. If the file fails, now or later, it is removed, `on_loss` is told
/// why, and counting goes on in private memory.
pub fn create(path: CString, on_loss: fn(io::Error)) -> &'static Header {
    ON_LOSS.get_or_init(|| on_loss);
    lock(&ARENA).file = Some(PATH.get_or_init(|| path));
    let header = store(|header: &Header| header.magic.set(MAGIC)).record;
    HEADER.set(Some(header));
    header
}

pub fn header() -> &'static Header {
    HEADER.get().expect("the arena is made before any call is recorded")
}

pub fn header_if_any() -> Option<&'static Header> {
    HEADER.get()
}

pub fn store<R: Record>(fill: impl FnOnce(&R)) -> Stored<R> {
    let (id, body) = append(R::KIND, size_of::<R>(), |body| {
        // SAFETY: the space is aligned, and all zeros are a valid record, as `FromBytes` promises.
        fill(unsafe { &*body.cast() })
    });
    // SAFETY: as above, and it is never unmapped.
    Stored { id, record: unsafe { &*body.cast() } }
}

/// A record that no reader will find.
pub fn unseen<R: Record>() -> Stored<R> {
    // SAFETY: all zeros are a valid record, and the memory is never freed.
    Stored { id: 0, record: unsafe { &*memory::zeroed(Layout::new::<R>()).cast() } }
}

pub fn store_bytes(kind: Kind, bytes: &[u8]) -> Id {
    // SAFETY: the fresh space has room for `bytes`.
    append(kind, bytes.len(), |body| unsafe { body.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }).0
}

/// Equal texts get one id.
pub fn text(bytes: &[u8]) -> Id {
    *TEXTS.get_or_insert_with(key_of(bytes), || store_bytes(Kind::Text, bytes))
}

/// The records so far. Another thread's last call may still add to a counter while they are read.
pub fn chunks() -> Vec<&'static [u8]> {
    let (chunks, count) = {
        let arena = lock(&ARENA);
        (arena.chunks, arena.count)
    };
    // SAFETY: each chunk stays mapped, and any value of a counter is a valid one.
    chunks[..count]
        .iter()
        .map(|&(address, size)| unsafe { std::slice::from_raw_parts(address as _, size) })
        .collect()
}

/// Lets go of the pages that the file holds too. They come back if they are touched.
pub fn release_pages() {
    if lock(&ARENA).file.is_some() {
        for chunk in chunks() {
            // SAFETY: in a shared mapping of a file, this discards no data.
            unsafe { libc::madvise(chunk.as_ptr() as _, chunk.len(), libc::MADV_DONTNEED) };
        }
    }
}

/// In a forked child: puts private memory in the file's place. The child may still finish a call,
/// and its mapping would keep the file's lock, and so its parent's look of being alive.
pub fn disown() {
    let Ok(arena) = ARENA.try_lock() else { return };
    let (access, flags) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED);
    for &(address, size) in &arena.chunks[..arena.count] {
        // SAFETY: the range is a chunk of ours, and all zeros are valid records.
        unsafe { libc::mmap(address as _, size, access, flags, -1, 0) };
    }
}

/// Marks the file as recently used: writes through a mapping do not.
pub fn touch() {
    if let Some(path) = PATH.get() {
        // SAFETY: `path` is a C string, and null stands for the present time.
        unsafe {
            libc::utimensat(libc::AT_FDCWD, path.as_ptr(), std::ptr::null(), libc::AT_SYMLINK_NOFOLLOW)
        };
    }
}

/// Takes no lock, so a signal handler may call it.
pub fn remove_file() {
    if let Some(path) = PATH.get() {
        // SAFETY: `path` is a C string.
        unsafe { libc::unlink(path.as_ptr()) };
    }
}

fn append(kind: Kind, length: usize, fill: impl FnOnce(*mut u8)) -> (Id, *mut u8) {
    let label = Label::new(kind, length);
    let mut arena = lock(&ARENA);
    let room = arena.size - arena.used;
    if label.stride() > room {
        if room > 0 {
            arena.publish(Label::new(Kind::Gap, room - Label::SIZE));
        }
        arena.grow(label.stride());
    }
    let (id, body) = (arena.used as Id, arena.next().wrapping_add(Label::SIZE));
    fill(body);
    arena.publish(label);
    (id, body)
}

impl Arena {
    fn next(&self) -> *mut u8 {
        let (address, size) = self.chunks[self.count - 1];
        (address + size - (self.size - self.used)) as *mut u8
    }

    fn publish(&mut self, label: Label) {
        // SAFETY: `next` is an aligned word in the latest chunk.
        unsafe { AtomicU64::from_ptr(self.next().cast()) }.store(label.0, Ordering::Release);
        self.used += label.stride();
        std::sync::atomic::fence(Ordering::Release);
        HEADER.get().inspect(|header| header.used.set(self.used as u64));
    }

    fn grow(&mut self, at_least: usize) {
        let size = at_least.max(self.size / 4).next_multiple_of(SMALLEST_CHUNK);
        let mapped = self.file.map(|path| map_chunk(path, self.size, size)).transpose();
        let address = mapped.unwrap_or_else(|error| {
            // A part of the counters would make a wrong report.
            remove_file();
            self.file = None;
            ON_LOSS.get().inspect(|on_loss| on_loss(error));
            None
        });
        self.chunks[self.count] = (address.unwrap_or_else(|| memory::map_anonymous(size)) as usize, size);
        self.count += 1;
        self.size += size;
    }
}

fn map_chunk(path: &CStr, offset: usize, size: usize) -> io::Result<*mut u8> {
    let check = |failed: bool| if failed { Err(io::Error::last_os_error()) } else { Ok(()) };
    let creating = if offset == 0 { libc::O_CREAT | libc::O_EXCL } else { 0 };
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `path` is a C string, `limit` is writable, the descriptor is our own, and the new
    // mapping lies where the kernel finds room.
    unsafe {
        // Growing past this limit would raise SIGXFSZ.
        if libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) == 0 && (offset + size) as u64 > limit.rlim_cur {
            return Err(io::Error::from_raw_os_error(libc::EFBIG));
        }
        // The raw call is no point of thread cancellation.
        let flags = libc::O_RDWR | libc::O_CLOEXEC | libc::O_NOFOLLOW | creating;
        let opened = libc::syscall(libc::SYS_openat, libc::AT_FDCWD, path.as_ptr(), flags, 0o600);
        check(opened < 0)?;
        let file = OwnedFd::from_raw_fd(opened as i32);
        if offset == 0 {
            // The mapping keeps the lock for as long as the process lives.
            libc::flock(file.as_raw_fd(), libc::LOCK_EX);
        }
        let reserve = || libc::posix_fallocate(file.as_raw_fd(), offset as i64, size as i64);
        if let Some(error @ 1..) = std::iter::repeat_with(reserve).find(|&error| error != libc::EINTR) {
            return Err(io::Error::from_raw_os_error(error));
        }
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let address =
            libc::mmap(std::ptr::null_mut(), size, access, libc::MAP_SHARED, file.as_raw_fd(), offset as i64);
        check(address == libc::MAP_FAILED).map(|()| address.cast())
    }
}
