//! Calls on a stream. glibc's own `read` and `write` beneath them are not intercepted, so the
//! bytes count once, here.

use super::access::{Access, Interface, Target};
use super::descriptors::{self, Owner};
use super::fd::Fd;
use super::stream::Stream;
use super::{paths, posix};
use crate::counters::{Bytes, Direction, Op, Tag};
use crate::preload::ground::{Caller, Thread, Word};
use crate::preload::recorder::{Call, Depth, Function, Span, Text, Timed};

pub fn open<const N: usize>(call: Call<N>, path: Text) -> Word {
    // SAFETY: the result is an open stream, or null.
    let opened = |stream| unsafe { Stream::at(stream) }.fd();
    paths::open_through(call, Interface::Stdio, (Fd::CWD, path), 0, opened)
}

pub fn reopen<const N: usize>(call: Call<N>, path: Text, stream: Stream) -> Word {
    if Thread::current().inside().is_some() {
        target_of(stream, call.caller);
        descriptors::forget(stream.fd());
    }
    open(call, path)
}

pub fn adopt<const N: usize>(call: Call<N>, fd: Fd) -> Word {
    let Some(access) = Access::to(fd, call.caller, call.function, Interface::Stdio) else {
        return call.forward();
    };
    access.descriptor.stream.reset();
    access.operate(call, Op::Open)
}

pub fn close<const N: usize>(call: Call<N>, stream: Stream) -> Word {
    posix::close_accessed(call, stream.fd(), access(call, stream))
}

pub fn flush<const N: usize>(call: Call<N>, stream: Stream) -> Word {
    if stream.is_null() {
        return flush_all(call);
    }
    let Some(access) = access(call, stream) else { return pass_on(call, stream) };
    let result = access.operate(call, Op::Sync);
    access.descriptor.stream.note(stream);
    result
}

fn flush_all<const N: usize>(call: Call<N>) -> Word {
    let Some(span) = Span::enter(call) else { return call.forward() };
    catch_up_on_all(call.caller);
    let result = span.run(call).result;
    own_streams().for_each(note);
    result
}

pub fn seek<const N: usize>(call: Call<N>, stream: Stream) -> Word {
    let Some(access) = access(call, stream) else { return pass_on(call, stream) };
    let (result, watch) = (access.operate(call, Op::Seek), &access.descriptor.stream);
    watch.position.set(stream.tell().unwrap_or(0));
    watch.pushed_back.set(0);
    watch.note(stream);
    result
}

pub fn push_back<const N: usize>(call: Call<N>, stream: Stream) -> Word {
    let Some(target) = target_of(stream, call.caller) else { return pass_on(call, stream) };
    let result = call.forward();
    target.descriptor.stream.pushed_back.add(character(result));
    target.descriptor.stream.note(stream);
    result
}

/// `most` bounds the bytes, where that is known beforehand, and `moved` reads them from the result.
#[inline(always)]
pub fn transfer<const N: usize>(
    call: Call<N>,
    stream: Stream,
    direction: Direction,
    most: Option<u64>,
    moved: impl FnOnce(Word) -> u64,
) -> Word {
    let Some(target) = target_of(stream, call.caller) else { return pass_on(call, stream) };
    let Some(access) = target.access(call.caller, call.function, Interface::Stdio) else {
        return pass_on(call, stream);
    };
    let timed = if most.is_some_and(|most| stream.can_buffer(direction, most)) {
        access.span.site.record.calls.add(1);
        Timed::untimed(call.forward())
    } else {
        access.span.run(call)
    };
    account(access, stream, direction, moved(timed.result), timed)
}

#[inline(always)]
fn account(access: Access, stream: Stream, direction: Direction, mut bytes: u64, timed: Timed) -> Word {
    let watch = &access.descriptor.stream;
    if direction == Direction::Read && watch.pushed_back.get() > 0 {
        bytes = without_rereads(access, bytes);
    }
    let offset = watch.position.get();
    watch.position.add(bytes);
    watch.note(stream);
    access.span.moved(direction, Bytes(bytes));
    access.file.transferred(direction, Some(offset), Bytes(bytes), timed);
    timed.result
}

#[cold]
fn without_rereads(access: Access, bytes: u64) -> u64 {
    let pushed_back = &access.descriptor.stream.pushed_back;
    let again = pushed_back.get().min(bytes);
    pushed_back.set(pushed_back.get() - again);
    bytes - again
}

/// `fputs`, and `puts` with its `newline`.
pub fn put_line<const N: usize>(call: Call<N>, stream: Stream, line: Text, newline: u64) -> Word {
    if Target::of(stream.fd()).is_none() {
        return pass_on(call, stream);
    }
    // SAFETY: the function itself reads the line.
    let length = unsafe { line.c_str() }.count_bytes() as u64 + newline;
    transfer(call, stream, Direction::Write, Some(length), |result| length * character(result))
}

pub fn get_line<const N: usize>(call: Call<N>, stream: Stream, line: Text, room: i32) -> Word {
    let most = u64::try_from(room - 1).ok();
    let is_buffered = stream.fd().0 >= 0 && most.is_some_and(|most| stream.can_buffer(Direction::Read, most));
    let before = is_buffered.then(|| stream.buffered());
    // The buffer also tells of a line that holds a NUL, unless another thread reads as well.
    let moved = |result| {
        if result == 0 {
            return 0;
        }
        // SAFETY: the call has stored a string there.
        let text = unsafe { line.c_str() }.to_bytes();
        let taken = before.map(|before| before.saturating_sub(stream.buffered()));
        taken.filter(|_| !text.ends_with(b"\n")).unwrap_or(text.len()) as u64
    };
    transfer(call, stream, Direction::Read, most, moved)
}

/// Only the stream's position tells how much `fscanf` took.
pub fn scan<const N: usize>(call: Call<N>, stream: Stream) -> Word {
    let Some(access) = access(call, stream) else { return pass_on(call, stream) };
    stream.locked(|| {
        let tell = || stream.tell().unwrap_or(0);
        let (before, timed) = (tell(), access.span.run(call));
        account(access, stream, Direction::Read, tell().saturating_sub(before), timed)
    })
}

#[inline(always)]
pub fn block(size: i64, items: i64) -> Option<u64> {
    (size as u64).checked_mul(items as u64)
}

#[inline(always)]
pub fn items(result: Word, size: i64) -> u64 {
    (result as u64).wrapping_mul(size as u64)
}

/// 1, unless the result is `EOF`.
#[inline(always)]
pub fn character(result: Word) -> u64 {
    (result as i32 >= 0).into()
}

#[inline(always)]
pub fn count(result: Word) -> u64 {
    (result as i32).max(0) as u64
}

#[inline(always)]
pub fn long_count(result: Word) -> u64 {
    (result as i64).max(0) as u64
}

/// Counts what inlined code has moved through this thread's streams since their last calls.
pub fn catch_up_on_all(caller: Caller) {
    own_streams().for_each(|stream| _ = target_of(stream, caller));
}

fn own_streams() -> impl Iterator<Item = Stream> {
    let open = descriptors::all().filter(|(_, descriptor)| descriptor.owner() == Owner::Program);
    open.filter_map(|(_, descriptor)| descriptor.stream.own_stream())
}

fn access<const N: usize>(call: Call<N>, stream: Stream) -> Option<Access> {
    Access::to(
        target_of(stream, call.caller).map(|_| stream.fd())?,
        call.caller,
        call.function,
        Interface::Stdio,
    )
}

#[inline(always)]
fn target_of(stream: Stream, caller: Caller) -> Option<Target> {
    let fd = stream.fd();
    let target = if fd.0 >= 0 { Target::of(fd)? } else { return None };
    if !target.descriptor.stream.is_up_to_date(stream) {
        catch_up(target, stream, caller);
    }
    Some(target)
}

/// Each inlined use moves one byte, so it counts as the `fputc` or `fgetc` that it stands for.
#[cold]
fn catch_up(target: Target, stream: Stream, caller: Caller) -> Option<()> {
    let watch = &target.descriptor.stream;
    target.descriptor.share_offset();
    let [written, read] = watch.catch_up(stream);
    // A call that we interrupt may itself have moved the pointers.
    if target.attribution.depth == Depth::Interrupting {
        return None;
    }
    for (direction, name, calls) in [(Direction::Write, "fputc", written), (Direction::Read, "fgetc", read)] {
        if calls > 0 {
            let access = target.access(caller, Function::named(name, Tag::Posix)?, Interface::Stdio)?;
            let bytes = if direction == Direction::Read { without_rereads(access, calls) } else { calls };
            access.span.site.record.calls.add(calls);
            access.span.moved_singly(direction, bytes);
            access.file.moved_singly(direction, watch.position.get(), bytes);
            watch.position.add(bytes);
        }
    }
    Some(())
}

/// What MPI writes to the program's stream must not look like inlined code later.
#[inline(always)]
fn pass_on<const N: usize>(call: Call<N>, stream: Stream) -> Word {
    let result = call.forward();
    if !Thread::current().is_in_program() {
        note(stream);
    }
    result
}

fn note(stream: Stream) {
    if let Some(descriptor) = descriptors::get(stream.fd()) {
        descriptor.stream.note(stream);
    }
}
