//! What each descriptor stands for. One that we did not see being opened is looked at on its first use.

use core::sync::atomic::{AtomicBool, AtomicI32, AtomicU8, Ordering};

use rustix::fs::{self, OFlags};

use super::fd::Fd;
use super::inodes::Inode;
use super::stream::{Stream, StreamWatch};
use super::{folders, names};
use crate::counters::{Bytes, Counter};
use crate::preload::ground::{Key, Link, Table, interruptible};
use crate::preload::recorder::File;

/// Stands for an offset that others may move, so that only the kernel knows it.
const ASK_THE_KERNEL: u64 = u64::MAX;

/// Neighbours lie together, which keeps the table small where thousands of files are open.
const BLOCK: usize = 32;

static BLOCKS: Table<[Descriptor; BLOCK]> = Table::new();
/// The latest of the descriptors that have ever had a stream. They are few where thousands of files are open.
static WITH_STREAMS: Link<Descriptor> = Link::new();

#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    Unknown,
    Program,
    /// Opened beneath MPI-IO.
    MpiIo,
    /// Its calls are not I/O, or are not recorded in this mode.
    Nobody,
    /// As `Nobody`, and its traffic is not MPI's.
    ProgramSocket,
    /// A folder that the program has opened.
    Folder,
}

#[derive(Default)]
pub struct Descriptor {
    owner: AtomicU8,
    may_append: AtomicBool,
    file: Link<File>,
    offset: Counter,
    pub stream: StreamWatch,
    /// Its number plus one, once it is in [`WITH_STREAMS`]; and the one before it there.
    listed_as: AtomicI32,
    earlier: Link<Descriptor>,
}

impl Descriptor {
    #[inline(always)]
    pub fn owner(&self) -> Owner {
        match self.owner.load(Ordering::Acquire) {
            1 => Owner::Program,
            2 => Owner::MpiIo,
            3 => Owner::Nobody,
            4 => Owner::ProgramSocket,
            5 => Owner::Folder,
            _ => Owner::Unknown,
        }
    }

    #[inline(always)]
    pub fn file(&self) -> Option<&'static File> {
        self.file.get()
    }

    /// The offset at which a transfer began that has just moved the file pointer by `bytes`.
    #[inline(always)]
    pub fn advance(&self, fd: Fd, bytes: Bytes) -> Option<u64> {
        match self.offset.get() {
            ASK_THE_KERNEL => self.kernel_offset(fd)?.checked_sub(bytes.0),
            offset => {
                self.offset.set(offset + bytes.0);
                Some(offset)
            }
        }
    }

    #[cold]
    fn kernel_offset(&self, fd: Fd) -> Option<u64> {
        self.stream.is_as_opened.store(false, Ordering::Relaxed);
        fs::tell(fd.borrowed()).ok()
    }

    /// Where a write of `bytes` at `offset` has landed: under `O_APPEND`, Linux ignores the offset.
    #[inline(always)]
    pub fn written_at(&self, fd: Fd, offset: u64, bytes: Bytes) -> u64 {
        if self.may_append.load(Ordering::Relaxed) {
            self.appended_at(fd, bytes).unwrap_or(offset)
        } else {
            offset
        }
    }

    #[cold]
    fn appended_at(&self, fd: Fd, bytes: Bytes) -> Option<u64> {
        let appends = fs::fcntl_getfl(fd.borrowed()).ok()?.contains(OFlags::APPEND);
        self.may_append.store(appends, Ordering::Relaxed);
        let size = appends.then(|| fs::fstat(fd.borrowed()))?.ok()?.st_size;
        Some((size as u64).saturating_sub(bytes.0))
    }

    pub fn moved_to(&self, offset: u64) {
        self.stream.is_as_opened.store(false, Ordering::Relaxed);
        if self.offset.get() != ASK_THE_KERNEL {
            self.offset.set(offset);
        }
    }

    /// From now on, the offset may move without our seeing it.
    pub fn share_offset(&self) {
        self.offset.set(ASK_THE_KERNEL);
        self.stream.is_as_opened.store(false, Ordering::Relaxed);
        self.may_append.store(true, Ordering::Relaxed);
    }

    /// As [`StreamWatch::catch_up`].
    pub fn catch_up(&'static self, stream: Stream) -> [u64; 2] {
        if self.listed_as.load(Ordering::Relaxed) == 0
            && self.listed_as.swap(stream.fd().0 + 1, Ordering::Relaxed) == 0
        {
            WITH_STREAMS.push(self, &self.earlier);
        }
        self.stream.catch_up(stream)
    }

    pub fn forget(&self) {
        self.owner.store(Owner::Unknown as u8, Ordering::Release);
    }
}

#[inline(always)]
pub fn get(fd: Fd) -> Option<&'static Descriptor> {
    Some(&BLOCKS.get(block_of(fd))?[fd.0 as usize % BLOCK])
}

#[inline(always)]
fn block_of(fd: Fd) -> Key {
    (fd.0 as u64 / BLOCK as u64, 0)
}

pub fn all() -> impl Iterator<Item = (Fd, &'static Descriptor)> {
    BLOCKS.iter().flat_map(|((block, _), descriptors)| {
        (block * BLOCK as u64..).map(|fd| Fd(fd as i32)).zip(descriptors)
    })
}

pub fn with_streams() -> impl Iterator<Item = (Fd, &'static Descriptor)> {
    let listed = core::iter::successors(WITH_STREAMS.get(), |it| it.earlier.get());
    listed.map(|it| (Fd(it.listed_as.load(Ordering::Relaxed) - 1), it))
}

#[inline(always)]
pub fn forget(fd: Fd) {
    if let Some(descriptor) = get(fd) {
        descriptor.forget();
    }
}

/// When recording starts, or starts again with a further session: any descriptor, stream or path
/// may have changed meanwhile. `sockets` are those that the program opened before.
pub fn start_afresh(sockets: &[i32]) {
    all().for_each(|(_, descriptor)| descriptor.forget());
    names::paths_changed();
    folders::changed();
    for &socket in sockets {
        assign(Fd(socket), Owner::ProgramSocket, None);
    }
}

/// In a forked child, whose parent may move them too.
pub fn share_all_offsets() {
    all().for_each(|(_, descriptor)| descriptor.share_offset());
}

/// The folder that a path starts from, if it is known.
pub fn base_of(dir: Fd) -> folders::Base {
    let descriptor =
        Some(dir).filter(|dir| dir.0 >= 0).and_then(get).filter(|it| it.owner() == Owner::Folder);
    folders::Base { dir, folder: descriptor.and_then(Descriptor::file) }
}

pub fn is_programs_socket(fd: Fd) -> bool {
    get(fd).is_some_and(|descriptor| descriptor.owner() == Owner::ProgramSocket)
}

/// For an open descriptor at offset 0.
#[inline(always)]
pub fn assign(fd: Fd, owner: Owner, file: Option<&'static File>) -> Option<&'static Descriptor> {
    let descriptor = match get(fd) {
        Some(known) => known,
        None => add_block_for(fd)?,
    };
    descriptor.file.set(file);
    descriptor.offset.set(0);
    descriptor.stream.reset();
    descriptor.owner.store(owner as u8, Ordering::Release);
    Some(descriptor)
}

#[cold]
fn add_block_for(fd: Fd) -> Option<&'static Descriptor> {
    interruptible(|guard| BLOCKS.get_or_insert_with(guard, block_of(fd), Default::default));
    get(fd)
}

/// `None` if it is not open.
#[cold]
pub fn discover(fd: Fd) -> Option<&'static Descriptor> {
    let inode = Inode::of_open(fd)?;
    if let Some(folder) = inode.is_folder().then(|| folders::behind(fd)).flatten() {
        return assign(fd, Owner::Folder, Some(&folder.file));
    }
    let file = names::file_behind(fd, inode, None, None);
    let descriptor = assign(fd, if file.is_some() { Owner::Program } else { Owner::Nobody }, file)?;
    descriptor.share_offset();
    Some(descriptor)
}
