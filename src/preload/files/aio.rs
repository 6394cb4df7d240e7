//! POSIX asynchronous I/O. The bytes are known when the caller first sees that a request is done.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use super::{Access, Fd, Interface, Target, posix};
use crate::live::layout::{Direction, FileLayer, Op};
use crate::preload::call::{Call, Pointer, Word};
use crate::preload::memory::Link;
use crate::preload::recorder::{File, Site};
use crate::preload::table::Table;
use crate::preload::thread::{Inside, Thread, guarded};
use crate::profile::Bytes;

/// glibc's `struct aiocb`, with the fields that `aio_error` and `aio_return` read.
#[derive(Clone, Copy)]
#[repr(C)]
struct Block {
    fd: i32,
    opcode: i32,
    priority_and_buffer: [usize; 2],
    length: u64,
    event_and_queue: [usize; 10],
    error: i32,
    result: i64,
    offset: u64,
}

const _: () = assert!(std::mem::offset_of!(Block, offset) == std::mem::offset_of!(libc::aiocb, aio_offset));

#[derive(Default)]
struct Submitted {
    /// `None` once it has been counted.
    site: Link<Site>,
    file: Link<File>,
    direction: AtomicU8,
}

/// By the address of the block.
static SUBMITTED: Table<Submitted> = Table::new();

fn block_at(address: usize) -> Option<Block> {
    // SAFETY: the address is null, or a block that the program has handed to a function of `aio`.
    (address != 0).then(|| unsafe { (address as *const Block).read_volatile() })
}

fn blocks_in(list: Pointer, count: i32) -> impl Iterator<Item = (usize, Block)> + Clone {
    // SAFETY: the function itself reads as many addresses.
    let addresses = (0..count.max(0) as usize).map(move |index| unsafe { list.get::<usize>(index) });
    addresses.filter_map(|address| Some((address, block_at(address)?)))
}

pub fn submit<const N: usize>(call: Call<N>, block: Pointer, direction: Direction) -> Word {
    let access =
        block_at(block.address).and_then(|request| remember(call, block.address, request, direction));
    run_for(call, access.map(|access| (access, direction)))
}

pub fn submit_list<const N: usize>(call: Call<N>, list: Pointer, count: i32) -> Word {
    let remembered = blocks_in(list, count).filter_map(|(address, block)| {
        let direction = match block.opcode {
            libc::LIO_READ => Direction::Read,
            libc::LIO_WRITE => Direction::Write,
            _ => return None,
        };
        Some((remember(call, address, block, direction)?, direction))
    });
    let result = run_for(call, remembered.last());
    for (address, _) in blocks_in(list, count) {
        settle(address);
    }
    result
}

pub fn suspend<const N: usize>(call: Call<N>, list: Pointer, count: i32) -> Word {
    let awaited = blocks_in(list, count).find_map(|(address, block)| {
        Some((
            Access::to(Fd(block.fd), call, Interface::Posix)?,
            SUBMITTED.get((address as u64, 0))?.direction(),
        ))
    });
    run_for(call, awaited)
}

pub fn sync<const N: usize>(call: Call<N>, block: Pointer) -> Word {
    posix::operate(call, Fd(block_at(block.address).map_or(-1, |block| block.fd)), Op::Sync)
}

/// `aio_error` and `aio_return`.
pub fn inspect<const N: usize>(call: Call<N>, block: Pointer) -> Word {
    let result = call.forward();
    settle(block.address);
    result
}

/// The call's time goes to one of the files that it serves.
fn run_for<const N: usize>(call: Call<N>, served: Option<(Access, Direction)>) -> Word {
    let Some((access, direction)) = served else { return call.forward() };
    let timed = access.span.run(call);
    access.file.spent(direction, timed);
    timed.result
}

fn remember<const N: usize>(
    call: Call<N>,
    address: usize,
    block: Block,
    direction: Direction,
) -> Option<Access> {
    let key = (address as u64, 0);
    SUBMITTED.get(key).inspect(|earlier| earlier.site.set(None));
    let target = Target::of(Fd(block.fd))?;
    let access = target.access(call.caller, call.function, Interface::Posix)?;
    let submitted = guarded(|| SUBMITTED.get_or_insert_with(key, Submitted::default))?;
    submitted.file.set(Some(target.file));
    submitted.direction.store(direction as u8, Relaxed);
    submitted.site.set(Some(access.span.site));
    access.file.started(direction, Some(block.offset), Bytes(block.length));
    Some(access)
}

fn settle(address: usize) -> Option<()> {
    Thread::current().inside().filter(|inside| *inside != Inside::Profiler)?;
    let submitted = SUBMITTED.get((address as u64, 0))?;
    let block = block_at(address).filter(|block| block.error != libc::EINPROGRESS)?;
    let (site, direction) = (submitted.site.take()?, submitted.direction());
    let bytes = Bytes(block.result.try_into().ok().filter(|_| block.error == 0)?);
    let layer = if site.tag.is_beneath() { FileLayer::PosixBeneath } else { FileLayer::Posix };
    site.moved_later(direction, bytes)?.file_use(submitted.file.get()?, layer)?.moved(direction, bytes);
    Some(())
}

impl Submitted {
    fn direction(&self) -> Direction {
        if self.direction.load(Relaxed) == Direction::Read as u8 { Direction::Read } else { Direction::Write }
    }
}
