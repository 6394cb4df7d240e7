//! The memory of the counters: a mapped file, so that they outlast a process that is killed.
//!
//! Space is reserved before it is mapped, so a full disk is an error here and never a SIGBUS
//! later. The file is opened anew for each chunk, because the program may close any descriptor.
//!
//! Adding a record takes no lock. Its space is claimed by writing a gap's label, which becomes the record's once
//! that is filled in. So whoever is interrupted or killed meanwhile leaves a gap, and keeps nobody waiting.

use core::alloc::Layout;
use core::ffi::CStr;
use core::ops::Deref;
use core::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};

use rustix::fd::{AsFd, BorrowedFd};
use rustix::fs::{self, FallocateFlags, FlockOperation, Mode, OFlags};
use rustix::io::{self, Errno};
use rustix::mm::{self, MapFlags};
use rustix::process::{Resource, getrlimit};

use super::cpu::PAGE;
use super::guard::{Guard, Mutex};
use super::memory::{self, Link, READ_WRITE};
use super::table::{Table, key_of};
use crate::counters::{Counter, Header, Id, Label, MAGIC, Record, RecordKind};

const SMALLEST_CHUNK: usize = 128 << 10;
/// Each chunk adds a quarter, so these hold far more than any machine.
const MOST_CHUNKS: usize = 96;
/// Kept free for the closing record, which must not need memory that the job may have used up.
const RESERVE: usize = 8 << 10;

/// The rank's counters.
pub static ARENA: Arena = Arena::new();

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

impl<R: Record> Stored<R> {
    /// A record that no reader will find.
    pub fn unseen(guard: &Guard) -> Self {
        // SAFETY: all zeros are a valid record, and the memory is never freed.
        Self { id: 0, record: unsafe { &*memory::zeroed(guard, Layout::new::<R>()).cast() } }
    }
}

/// The file that the chunks come from.
#[derive(Clone, Copy)]
pub struct Backing {
    pub path: &'static CStr,
    /// Told why the file has failed. Counting then goes on in private memory.
    pub on_loss: fn(&Guard, Errno),
}

pub struct Arena {
    /// The address and size of each, which a signal handler may read.
    chunks: [(AtomicUsize, AtomicUsize); MOST_CHUNKS],
    /// The offset of the first label that is free, or of the one before it.
    used: AtomicUsize,
    /// Its lock is held to add a chunk.
    backing: Mutex<Option<Backing>>,
    /// Held to add a record while the chunks may yet move, as those of a rank's child do.
    moving: Mutex<()>,
    may_move: AtomicBool,
    header: Link<Header>,
    texts: Table<Id>,
}

impl Arena {
    pub const fn new() -> Self {
        Self {
            chunks: [const { (AtomicUsize::new(0), AtomicUsize::new(0)) }; MOST_CHUNKS],
            used: AtomicUsize::new(0),
            backing: Mutex::new(None),
            moving: Mutex::new(()),
            may_move: AtomicBool::new(true),
            header: Link::new(),
            texts: Table::new(),
        }
    }

    /// Makes the file and its header.
    pub fn create(&self, guard: &Guard, backing: Backing) -> &'static Header {
        if self.chunks().next().is_none() {
            *self.backing.lock(guard) = Some(backing);
            self.start(guard);
        } else if let Err(error) = self.move_to(guard, backing) {
            (backing.on_loss)(guard, error);
        }
        self.may_move.store(false, Ordering::Release);
        // SAFETY: the first chunk starts with the header, behind its label.
        let header = unsafe { &*((self.chunks[0].0.load(Ordering::Relaxed) + Label::SIZE) as *const Header) };
        self.header.set(Some(header));
        header
    }

    /// Without `create`, this is for a rank's child, which keeps only texts here.
    pub fn start(&self, guard: &Guard) {
        self.store(guard, |header: &Header| header.magic.set(MAGIC));
    }

    /// For such a child that starts MPI itself. Its texts keep their ids.
    fn move_to(&self, guard: &Guard, backing: Backing) -> io::Result<()> {
        let (_moving, mut offset) = (self.moving.lock(guard), 0);
        for (chunk, (address, size)) in self.chunks.iter().zip(self.chunks()) {
            let mapped = map_chunk(backing.path, offset, size)?;
            // SAFETY: both have that size, and the lock keeps the old one from changing.
            unsafe { mapped.copy_from_nonoverlapping(address as _, size) };
            chunk.0.store(mapped as usize, Ordering::Release);
            offset += size;
        }
        *self.backing.lock(guard) = Some(backing);
        Ok(())
    }

    pub fn header(&self) -> &'static Header {
        self.header.get().expect("the arena is made before any call is recorded")
    }

    pub fn header_if_any(&self) -> Option<&'static Header> {
        self.header.get()
    }

    pub fn store<R: Record>(&self, guard: &Guard, fill: impl Fn(&R)) -> Stored<R> {
        // SAFETY: the space is aligned, and all zeros are a valid record, as `FromBytes` promises.
        let (id, body) = self.append(guard, R::KIND, size_of::<R>(), &|body| fill(unsafe { &*body.cast() }));
        // SAFETY: as above, and it is never unmapped.
        Stored { id, record: unsafe { &*body.cast() } }
    }

    pub fn store_bytes(&self, guard: &Guard, kind: RecordKind, bytes: &[u8]) -> Id {
        // SAFETY: the fresh space has room for `bytes`.
        let fill = |body: *mut u8| unsafe { body.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        self.append(guard, kind, bytes.len(), &fill).0
    }

    /// Equal texts get one id.
    pub fn text(&self, guard: &Guard, bytes: &[u8]) -> Id {
        *self
            .texts
            .get_or_insert_with(guard, key_of(bytes), || self.store_bytes(guard, RecordKind::Text, bytes))
    }

    /// The text that has this id. Empty for 0.
    pub fn text_with(&self, id: Id) -> &'static [u8] {
        let label = self.place_of(id as usize).filter(|_| id != 0);
        // SAFETY: an id is the offset of a label, a text never changes, and its chunk stays mapped.
        label.map_or(&[], |(label, _)| unsafe {
            core::slice::from_raw_parts((label + Label::SIZE) as _, Label(*(label as *const u64)).length())
        })
    }

    /// A counter's offset in the file. `None` if it is in an unseen record.
    pub fn offset_of(&self, counter: &Counter) -> Option<u64> {
        let (address, mut before) = (core::ptr::from_ref(counter) as usize, 0);
        self.chunks().find_map(|(start, size)| {
            before += size;
            Some(address.wrapping_sub(start)).filter(|&at| at < size).map(|at| (before - size + at) as u64)
        })
    }

    /// Gives the counters to `take` in pieces, with a header that has their length, though another
    /// thread may be adding records. Safe in a signal handler.
    pub fn copy_out<E>(&self, mut take: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        let Some((first, _)) = self.chunks().next() else { return Ok(()) };
        // SAFETY: the first chunk starts with the header, in aligned words.
        let words = unsafe { &*(first as *const [AtomicU64; Header::SIZE / 8]) };
        let header: [u8; Header::SIZE] =
            zerocopy::transmute!(words.each_ref().map(|it| it.load(Ordering::Acquire)));
        let (mut skipped, mut left) =
            (Header::SIZE, Header::of(&header).map_or(0, |it| it.used.get() as usize));
        take(&header)?;
        for (address, size) in self.chunks() {
            // SAFETY: each chunk stays mapped, and any value of a counter is a valid one.
            let chunk = unsafe { core::slice::from_raw_parts(address as *const u8, size.min(left)) };
            take(chunk.get(core::mem::take(&mut skipped)..).unwrap_or_default())?;
            left -= chunk.len();
        }
        Ok(())
    }

    /// In a forked child: puts private memory in the file's place. The child may still finish a call,
    /// and its mapping would keep the file's lock, so that a dead parent would seem alive.
    pub fn disown(&self) {
        for (address, size) in self.chunks() {
            // SAFETY: the range is a chunk of ours, and all zeros are valid records.
            let _ = unsafe {
                mm::mmap_anonymous(address as _, size, READ_WRITE, MapFlags::PRIVATE | MapFlags::FIXED)
            };
        }
    }

    /// As `disown`, for a child that goes on to add texts, and still needs its parent's. `file` must have
    /// been opened anew. Without it, the chunks must be private already.
    pub fn keep_private_copy(&self, guard: &Guard, file: Option<BorrowedFd>) -> io::Result<()> {
        *self.backing.lock(guard) = None;
        self.may_move.store(true, Ordering::Relaxed);
        let mut offset = 0;
        for (address, size) in self.chunks() {
            if let Some(file) = file {
                let flags = MapFlags::PRIVATE | MapFlags::FIXED;
                // SAFETY: the range is a chunk of ours, and gets the same contents.
                unsafe { mm::mmap(address as _, size, READ_WRITE, flags, file, offset as u64) }?;
            }
            offset += size;
        }
        // The parent goes on to fill these chunks.
        self.used.store(offset, Ordering::Relaxed);
        Ok(())
    }

    /// The file, if it holds all the records.
    pub fn path(&self, guard: &Guard) -> Option<&'static CStr> {
        self.backing.lock(guard).map(|backing| backing.path)
    }

    /// Keeps the file from expiring.
    pub fn keep_fresh(&self, guard: &Guard) {
        self.path(guard).into_iter().for_each(touch);
    }

    fn chunks(&self) -> impl Iterator<Item = (usize, usize)> {
        let sizes = self.chunks.iter().map(|(address, size)| (address, size.load(Ordering::Acquire)));
        sizes.take_while(|(_, size)| *size > 0).map(|(address, size)| (address.load(Ordering::Acquire), size))
    }

    /// The address of an offset, and the bytes from there to the end of its chunk.
    fn place_of(&self, mut offset: usize) -> Option<(usize, usize)> {
        self.chunks().find_map(|(start, size)| {
            let found = (offset < size).then(|| (start + offset, size - offset));
            offset = offset.wrapping_sub(size);
            found
        })
    }

    fn append(
        &self,
        guard: &Guard,
        kind: RecordKind,
        length: usize,
        fill: &dyn Fn(*mut u8),
    ) -> (Id, *mut u8) {
        guard.begin_change();
        let moving = self.may_move.load(Ordering::Acquire).then(|| self.moving.lock(guard));
        let (label, mut loss) = (Label::new(kind, length), None);
        let needed = label.stride() + if label.is(RecordKind::Closing) { 0 } else { RESERVE };
        let (id, word) = loop {
            let id = self.used.load(Ordering::Acquire);
            match self.place_of(id) {
                Some((address, room)) if room >= needed => match self.claim(id, address, length) {
                    Some(word) => break (id, word),
                    None => continue,
                },
                Some((address, room)) if self.place_of(id + room).is_some() => {
                    self.claim(id, address, room - Label::SIZE);
                }
                place => loss = self.grow(guard, id + place.map_or(0, |(_, room)| room), needed).or(loss),
            }
        };
        let body = word.as_ptr().cast::<u8>().wrapping_add(Label::SIZE);
        fill(body);
        word.store(label.0, Ordering::Release);
        if let Some(header) = self.header.get() {
            header.used.raise_to((id + label.stride()) as u64);
        }
        drop(moving);
        if let Some((backing, error)) = loss {
            (backing.on_loss)(guard, error);
        }
        (id as Id, body)
    }

    /// Writes a gap's label at `id`, unless another was first. Either way, `used` moves past it.
    fn claim(&self, id: usize, address: usize, length: usize) -> Option<&'static AtomicU64> {
        // SAFETY: a label is an aligned word in a chunk, which stays mapped.
        let word = unsafe { AtomicU64::from_ptr(address as _) };
        let gap = Label::new(RecordKind::Gap, length);
        let earlier = word.compare_exchange(0, gap.0, Ordering::AcqRel, Ordering::Acquire).err();
        let next = id + earlier.map_or(gap, Label).stride();
        self.used.fetch_max(next, Ordering::AcqRel);
        earlier.is_none().then_some(word)
    }

    /// Adds a chunk at the offset `end`, unless another thread has. Gives the file and its error if it has just failed.
    fn grow(&self, guard: &Guard, end: usize, at_least: usize) -> Option<(Backing, Errno)> {
        let mut backing = self.backing.lock(guard);
        self.place_of(end).is_none().then_some(())?;
        let size = at_least.max(end / 4).next_multiple_of(SMALLEST_CHUNK);
        let (address, error) = match backing.map(|backing| map_chunk(backing.path, end, size)) {
            Some(Ok(address)) => (address, None),
            failed => (memory::map_anonymous(guard, size), failed.and_then(Result::err)),
        };
        let chunk = &self.chunks[self.chunks().count()];
        chunk.0.store(address as usize, Ordering::Relaxed);
        chunk.1.store(size, Ordering::Release);
        error.and_then(|error| Some((backing.take()?, error)))
    }
}

/// Marks a file as recently used: writes through a mapping do not.
pub fn touch(path: &CStr) {
    let now = fs::Timespec { tv_sec: 0, tv_nsec: fs::UTIME_NOW };
    let times = fs::Timestamps { last_access: now, last_modification: now };
    let _ = fs::utimensat(fs::CWD, path, &times, fs::AtFlags::SYMLINK_NOFOLLOW);
}

/// A file that fails later stays, since its header still tells the node's other ranks of this one.
fn map_chunk(path: &CStr, offset: usize, size: usize) -> io::Result<*mut u8> {
    // Growing past this limit would raise SIGXFSZ.
    if getrlimit(Resource::Fsize).current.is_some_and(|limit| (offset + size) as u64 > limit) {
        return Err(Errno::FBIG);
    }
    let creating = if offset == 0 { OFlags::CREATE | OFlags::EXCL } else { OFlags::empty() };
    let flags = OFlags::RDWR | OFlags::CLOEXEC | OFlags::NOFOLLOW | creating;
    let file = fs::open(path, flags, Mode::RUSR | Mode::WUSR)?;
    if offset == 0 {
        // The mapping keeps the lock for as long as the process lives.
        let _ = fs::flock(&file, FlockOperation::LockExclusive);
    }
    let mapped = reserve(&file, offset, size).and_then(|()| {
        // SAFETY: the new mapping lies where the kernel finds room.
        unsafe { mm::mmap(core::ptr::null_mut(), size, READ_WRITE, MapFlags::SHARED, &file, offset as u64) }
    });
    if mapped.is_err() {
        let _ = if offset == 0 { fs::unlink(path) } else { fs::ftruncate(&file, offset as u64) };
    }
    mapped.map(<*mut _>::cast)
}

fn reserve(file: impl AsFd, offset: usize, size: usize) -> io::Result<()> {
    match io::retry_on_intr(|| fs::fallocate(&file, FallocateFlags::empty(), offset as u64, size as u64)) {
        // A byte in each page does the same on a file system that lacks the call.
        Err(Errno::OPNOTSUPP) => (offset + PAGE - 1..offset + size)
            .step_by(PAGE)
            .try_for_each(|at| io::pwrite(&file, &[0], at as u64).map(drop)),
        outcome => outcome,
    }
}
