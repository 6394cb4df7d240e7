//! Calls that name a file by its path. Whether such a call is I/O shows only in what it found.

use super::access::{Attribution, Interface};
use super::descriptors::{self, Owner};
use super::fd::Fd;
use super::{names, posix};
use crate::counters::Op;
use crate::preload::ground::loader::{self, unwind::Caller};
use crate::preload::ground::{Inside, Thread, Word, errno};
use crate::preload::recorder::{self, Call, Depth, File, Function, Span, Text, Timed};

#[inline(always)]
pub fn open<const N: usize>(call: Call<N>, dir: Fd, path: Text, flags: i32) -> Word {
    open_through(call, Interface::Posix, (dir, path), flags, |result| Fd(result as i32))
}

/// For the rare calls that make a file.
pub fn create<const N: usize>(call: Call<N>, path: Text, flags: i32) -> Word {
    call.in_shared_code(move |call| open(call, Fd::CWD, path, flags))
}

/// `opened` gives the descriptor in the call's result, which is negative if it failed.
#[inline(always)]
pub fn open_through<const N: usize>(
    call: Call<N>,
    interface: Interface,
    (dir, path): (Fd, Text),
    flags: i32,
    opened: impl FnOnce(Word) -> Fd,
) -> Word {
    let Some(inside) = Thread::current().inside() else { return call.forward() };
    let Some((attribution, span)) = begin(call.caller, call.function, inside) else {
        let result = call.forward();
        let fd = opened(result);
        if fd.0 >= 0 && matches!(inside, Inside::CollectiveIo | Inside::IndependentIo) {
            descriptors::assign(fd, Owner::Nobody, None);
        } else {
            descriptors::forget(fd);
        }
        return result;
    };
    let timed = span.measure(0, || call.forward());
    let fd = opened(timed.result);
    if fd.0 < 0 {
        if flags & libc::O_TMPFILE != libc::O_DIRECTORY {
            count_failure(span, timed, path);
        }
        return timed.result;
    }
    // The path of an unnamed file is that of its folder.
    // SAFETY: the call has succeeded, so the kernel has read the path.
    let path = if flags & libc::O_TMPFILE == libc::O_TMPFILE { c"" } else { unsafe { path.c_str() } };
    let file = names::file_opened(fd, dir, path);
    let owner = if attribution.depth == Depth::Beneath { Owner::MpiIo } else { Owner::Program };
    if let Some(descriptor) =
        descriptors::assign(fd, if file.is_some() { owner } else { Owner::Nobody }, file)
        && (flags & libc::O_APPEND != 0 || interface == Interface::Stdio)
    {
        descriptor.share_offset();
    }
    count(span, timed, attribution, interface, file, Op::Open)
}

/// `flags` are those of `fstatat`.
pub fn operate<const N: usize>(call: Call<N>, dir: Fd, path: Text, flags: i32, op: Op) -> Word {
    if flags & libc::AT_EMPTY_PATH != 0 && (path.address() == 0 || path.starts_with(b"\0")) {
        return posix::operate(call, dir, op);
    }
    let Some((attribution, span)) =
        Thread::current().inside().and_then(|inside| begin(call.caller, call.function, inside))
    else {
        return call.forward();
    };
    // Looking first would hide the time of a stat's look-up, but the other calls take the name away.
    let find = || names::file_at_argument(dir, path, flags);
    let found_before = (op != Op::Stat).then(find);
    let timed = span.measure(0, || call.forward());
    if timed.result as i32 != 0 {
        count_failure(span, timed, path);
        return timed.result;
    }
    if op != Op::Stat {
        names::paths_changed();
    }
    count(span, timed, attribution, Interface::Posix, found_before.unwrap_or_else(find), op)
}

pub fn change_folder<const N: usize>(call: Call<N>) -> Word {
    let result = call.forward();
    names::paths_changed();
    result
}

#[inline(always)]
fn begin(caller: Caller, function: Function, inside: Inside) -> Option<(Attribution, Span)> {
    let is_from_executable =
        || loader::containing(caller.return_address()).is_some_and(|it| it.is_executable());
    let attribution = match inside {
        Inside::Program => Attribution::PROGRAM,
        Inside::CollectiveIo | Inside::IndependentIo if recorder::mode().records_beneath() => {
            Attribution::beneath(inside)
        }
        Inside::Mpi | Inside::FileCall if is_from_executable() => Attribution::INTERRUPTING,
        _ => return None,
    };
    Some((attribution, attribution.span(caller, function)?))
}

#[inline(always)]
fn count(
    span: Span,
    timed: Timed,
    attribution: Attribution,
    interface: Interface,
    file: Option<&File>,
    op: Op,
) -> Word {
    if let Some(file) = file
        && let Some(file) = span.recorder.files.of(file, attribution.layer(interface))
    {
        span.count(timed);
        file.operated(op, timed);
    }
    timed.result
}

/// A search for files that do not exist takes time too, though it belongs to no file.
fn count_failure(span: Span, timed: Timed, path: Text) {
    // A call may fail before the kernel has looked at the path, which may then be any address.
    let is_under = |folder: &str| match errno() {
        // SAFETY: the kernel has searched for the path, so it has read it.
        libc::ENOENT => unsafe { path.c_str() }.to_bytes().starts_with(folder.as_bytes()),
        _ => path.starts_with(folder.as_bytes()),
    };
    let is_system = || is_under("/proc/") || is_under("/sys/") || is_under("/dev/") && !is_under("/dev/shm/");
    if errno() != libc::EFAULT && !is_system() {
        span.count(timed);
    }
}
