//! POSIX asynchronous I/O. The bytes are known when the caller first sees that a request is done.

use core::sync::atomic::{AtomicU8, Ordering::Relaxed};

use super::access::{Access, Interface, Target};
use super::fd::Fd;
use super::posix;
use crate::counters::{Bytes, Direction, FileLayer, Op};
use crate::preload::ground::{Inside, Link, Table, Thread, Word, guarded};
use crate::preload::recorder::{Call, File, Pointer, Recorder, Site};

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

const _: () = assert!(core::mem::offset_of!(Block, offset) == core::mem::offset_of!(libc::aiocb, aio_offset));

#[derive(Default)]
struct Submitted {
    /// `None` once it has been counted.
    site: Link<Site>,
    file: Link<File>,
    direction: AtomicU8,
}

/// By the address of the block.
static SUBMITTED: Table<Submitted> = Table::new();

fn block_at(block: Pointer) -> Option<Block> {
    // SAFETY: it is null, or a block that the program has handed to a function of `aio`.
    (!block.is_null()).then(|| unsafe { (block.address() as *const Block).read_volatile() })
}

fn key_of(block: Pointer) -> (u64, u64) {
    (block.address() as u64, 0)
}

fn blocks_in(list: Pointer, count: i32) -> impl Iterator<Item = (Pointer, Block)> + Clone {
    // SAFETY: the function itself reads as many addresses.
    let addresses = (0..count.max(0) as usize).map(move |index| unsafe { Pointer::to(list.get(index)) });
    addresses.filter_map(|address| Some((address, block_at(address)?)))
}

pub fn submit<const N: usize>(call: Call<N>, block: Pointer, direction: Direction) -> Word {
    let access = block_at(block).and_then(|request| remember(call, block, request, direction));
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
            Access::to(Fd(block.fd), call.caller, call.function, Interface::Posix)?,
            SUBMITTED.get(key_of(address))?.direction(),
        ))
    });
    run_for(call, awaited)
}

pub fn sync<const N: usize>(call: Call<N>, block: Pointer) -> Word {
    posix::operate(call, Fd(block_at(block).map_or(-1, |block| block.fd)), Op::Sync)
}

/// `aio_error` and `aio_return`.
pub fn inspect<const N: usize>(call: Call<N>, block: Pointer) -> Word {
    let result = call.forward();
    settle(block);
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
    address: Pointer,
    block: Block,
    direction: Direction,
) -> Option<Access> {
    let key = key_of(address);
    if let Some(earlier) = SUBMITTED.get(key) {
        earlier.site.set(None);
    }
    let target = Target::of(Fd(block.fd))?;
    let access = target.access(call.caller, call.function, Interface::Posix)?;
    let submitted = guarded(|guard| SUBMITTED.get_or_insert_with(guard, key, Submitted::default))?;
    submitted.file.set(Some(target.file));
    submitted.direction.store(direction as u8, Relaxed);
    submitted.site.set(Some(access.span.site));
    access.file.started(direction, Some(block.offset), Bytes(block.length));
    Some(access)
}

fn settle(address: Pointer) -> Option<()> {
    Thread::current().inside().filter(|inside| *inside != Inside::Profiler)?;
    let submitted = SUBMITTED.get(key_of(address))?;
    let block = block_at(address).filter(|block| block.error != libc::EINPROGRESS)?;
    let (site, direction) = (submitted.site.take()?, submitted.direction());
    let bytes = Bytes(block.result.try_into().ok().filter(|_| block.error == 0)?);
    let layer = if site.tag().is_beneath() { FileLayer::PosixBeneath } else { FileLayer::Posix };
    Recorder::credit_later(site, direction, bytes)?
        .files
        .of(submitted.file.get()?, layer)?
        .moved(direction, bytes);
    Some(())
}

impl Submitted {
    fn direction(&self) -> Direction {
        if self.direction.load(Relaxed) == Direction::Read as u8 { Direction::Read } else { Direction::Write }
    }
}
