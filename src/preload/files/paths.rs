//! Calls that name a file by its path. Whether such a call is I/O shows only in what it found.

use core::ffi::CStr;
use core::sync::atomic::Ordering::Relaxed;

use super::access::{Attribution, Interface};
use super::descriptors::{self, Owner, base_of};
use super::fd::Fd;
use super::inodes::Inode;
use super::names::{Guess, Opener};
use super::{folders, names, posix};
use crate::counters::{FileLayer, Op};
use crate::preload::ground::loader::{self, unwind::Caller};
use crate::preload::ground::{Inside, Thread, Word, errno, interruptible, is_readable_data};
use crate::preload::recorder::{self, Call, Depth, File, Function, Pointer, Span, Text, Timed, WideCall};

/// What a call is on, and how to find out.
#[derive(Clone, Copy)]
pub enum Subject {
    /// What the path leads to, as the `struct stat` that the call fills in tells.
    Described(Pointer),
    /// What the path leads to. Looking first would hide the time of the call's own look-up.
    Found,
    /// The entry that the call takes away.
    Removed,
    /// An entry that is no file with data, so that the call counts for the folder which holds it.
    Entry,
    /// The same for a new symbolic link, through which paths may lead elsewhere.
    NewLink,
    /// The folder itself.
    Itself,
}

#[inline(always)]
pub fn open<const N: usize>(call: Call<N>, dir: Fd, path: Text, flags: i32) -> Word {
    open_through(call, Interface::Posix, (dir, path), flags, |result| Fd(result as i32))
}

/// For the rarer forms.
#[inline(always)]
pub fn open_rarely<const N: usize>(call: Call<N>, dir: Fd, path: Text, flags: i32) -> Word {
    open_in_shared_code(&call.widened(), Interface::Posix, (dir, path), flags, |result| Fd(result as i32))
}

#[inline(never)]
pub(super) fn open_in_shared_code(
    call: &WideCall,
    interface: Interface,
    place: (Fd, Text),
    flags: i32,
    opened: fn(Word) -> Fd,
) -> Word {
    open_through(*call, interface, place, flags, opened)
}

/// `opened` gives the descriptor in the call's result, which is negative if it failed.
#[inline(always)]
fn open_through<const N: usize>(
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
        if fd.0 >= 0 && inside.is_mpi_io() {
            descriptors::assign(fd, Owner::Nobody, None);
        } else {
            descriptors::forget(fd);
        }
        return result;
    };
    let timed = span.measure(0, || call.forward());
    let fd = opened(timed.result);
    if fd.0 < 0 {
        return count_failure(&{ span }, timed, dir, path, Op::Open);
    }
    // The path of an unnamed file is that of its folder.
    // SAFETY: the call has succeeded, so the kernel has read the path.
    let path = if flags & libc::O_TMPFILE == libc::O_TMPFILE { c"" } else { unsafe { path.c_str() } };
    let guess: Guess =
        &move |inode, name| folders::with_checked_path(base_of(dir), path.to_bytes(), inode, name);
    let met_before = &move || met_before(dir, path.to_bytes());
    let Some(file) = names::file_opened(fd, dir, path, Opener { met_before, guess }) else {
        return count_other_open(&{ span }, timed, fd, (dir, path), flags);
    };
    let owner = if attribution.depth == Depth::Beneath { Owner::MpiIo } else { Owner::Program };
    if let Some(descriptor) = descriptors::assign(fd, owner, Some(file))
        && (flags & libc::O_APPEND != 0 || interface == Interface::Stdio)
    {
        descriptor.share_offset();
        descriptor.stream.is_as_opened.store(flags & libc::O_APPEND == 0, Relaxed);
    }
    if let Some(file) = span.on(file, attribution.layer(interface)) {
        span.count(timed);
        file.operated(Op::Open, timed);
    }
    timed.result
}

/// For what is no file with data.
#[cold]
fn count_other_open(span: &Span, timed: Timed, fd: Fd, (dir, path): (Fd, &CStr), flags: i32) -> Word {
    let is_folder = flags & libc::O_ACCMODE == libc::O_RDONLY
        && (flags & libc::O_DIRECTORY != 0 || Inode::of_open(fd).is_some_and(Inode::is_folder));
    let folder =
        is_folder.then(|| folders::at(base_of(dir), path.to_bytes(), true)).flatten().map(|it| &it.file);
    descriptors::assign(fd, if folder.is_some() { Owner::Folder } else { Owner::Nobody }, folder);
    count(span, timed, folder.zip(Some(FileLayer::Folder)), Op::Open)
}

/// `flags` are those of `fstatat`.
#[inline(always)]
pub fn operate<const N: usize>(
    call: Call<N>,
    dir: Fd,
    path: Text,
    flags: i32,
    subject: Subject,
    op: Op,
) -> Word {
    operate_in_shared_code(&call.widened(), (dir, path), flags, subject, op)
}

/// `unlinkat`, which also stands for `rmdir`.
#[inline(always)]
pub fn remove_at<const N: usize>(mut call: Call<N>, dir: Fd, path: Text, flags: i32) -> Word {
    let mut subject = Subject::Removed;
    if flags & libc::AT_REMOVEDIR != 0 {
        (call.function, subject) = (const { Function::named("rmdir") }, Subject::Entry);
    }
    operate(call, dir, path, 0, subject, Op::Remove)
}

#[inline(never)]
fn operate_in_shared_code(
    call: &WideCall,
    (dir, path): (Fd, Text),
    flags: i32,
    subject: Subject,
    op: Op,
) -> Word {
    if flags & libc::AT_EMPTY_PATH != 0 && (path.address() == 0 || path.checked() == Some(&[])) {
        return posix::operate(*call, dir, op);
    }
    let Some((attribution, span)) =
        Thread::current().inside().and_then(|inside| begin(call.caller, call.function, inside))
    else {
        return call.forward();
    };
    // Guarded, so that the time of our own look-up shows as ours.
    let look = |flags| interruptible(|_| Inode::at(dir, path.address(), flags)).flatten();
    let find = |inode: Option<Inode>| {
        // SAFETY: the kernel has read it, in our look-up or in a call that has succeeded.
        let path = unsafe { path.c_str() };
        subject_of(inode, dir, path, attribution)
    };
    let is_removal = matches!(subject, Subject::Removed);
    // A look-up may ask a server, so a file that we have met under this name is taken to be there still.
    let can_read = |address| span.recorder.is_on_stack(address, call.caller) || is_readable_data(address);
    let met = is_removal.then(|| met_before(dir, path.checked_by(&can_read)?)).flatten();
    let removed = (is_removal && met.is_none()).then(|| look(libc::AT_SYMLINK_NOFOLLOW)).flatten();
    let found_before = match met {
        Some(file) => Some((file, attribution.layer(Interface::Posix))),
        None => removed.and_then(|inode| find(Some(inode))),
    };
    let timed = span.measure(0, || call.forward());
    if (timed.result as i32) < 0 {
        // A link may fail for its target, before the kernel has read its own path.
        let is_link = matches!((subject, op), (Subject::Entry | Subject::NewLink, Op::Other));
        let path = if is_link && path.checked().is_none() { Text::NULL } else { path };
        return count_failure(&span, timed, dir, path, op);
    }
    let found = match subject {
        // SAFETY: the call has filled it in.
        Subject::Described(status) => find(Some(Inode::of_status(&unsafe { status.get(0) }))),
        // A `utimensat` that changes nothing succeeds without reading the path.
        Subject::Found => {
            Some(look(flags)).filter(|it| it.is_some() || path.checked().is_some()).and_then(find)
        }
        Subject::Removed => found_before,
        Subject::Entry | Subject::NewLink => find(None),
        // SAFETY: the call has succeeded, so the kernel has read the path.
        Subject::Itself => folders::at(base_of(dir), unsafe { path.c_str() }.to_bytes(), true)
            .map(|folder| (&folder.file, FileLayer::Folder)),
    };
    if is_removal || matches!(subject, Subject::NewLink) {
        names::paths_changed();
        match removed {
            _ if met.is_some() || removed.is_some_and(Inode::holds_data) => {
                found.iter().for_each(|(file, _)| file.identity.set(0))
            }
            Some(inode) if inode.is_folder() => {
                // SAFETY: the call has succeeded, so the kernel has read the path.
                folders::renamed(names::split(unsafe { path.c_str() }.to_bytes()).1)
            }
            _ => folders::changed(),
        }
    }
    count(&span, timed, found, op)
}

fn met_before(dir: Fd, path: &[u8]) -> Option<&'static File> {
    let (folder, name) = names::split(path);
    names::known_file(folders::at(base_of(dir), folder, false)?.key, name).filter(|it| it.identity.get() != 0)
}

/// The file, if the inode is one with data. Or else the folder that holds the entry.
fn subject_of(
    inode: Option<Inode>,
    dir: Fd,
    path: &CStr,
    attribution: Attribution,
) -> Option<(&'static File, FileLayer)> {
    let (folder, name) = names::split(path.to_bytes());
    let folder = folders::at(base_of(dir), folder, true);
    let Some(inode) = inode.filter(|inode| inode.holds_data()) else {
        return Some((&folder?.file, FileLayer::Folder));
    };
    let known = folder.and_then(|folder| names::known_file(folder.key, name));
    let known = known.filter(|file| file.identity.get() == inode.identity());
    let file = known.or_else(|| names::file_with(inode, dir, path))?;
    Some((file, attribution.layer(Interface::Posix)))
}

pub fn change_folder<const N: usize>(call: Call<N>) -> Word {
    let result = call.forward();
    names::paths_changed();
    folders::changed();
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

fn count(span: &Span, timed: Timed, found: Option<(&'static File, FileLayer)>, op: Op) -> Word {
    if let Some(used) = found.and_then(|(file, layer)| span.on(file, layer)) {
        span.count(timed);
        used.operated_by_name(op, timed);
    }
    timed.result
}

/// A call that fails takes time too. It counts for the folder in which it has searched.
#[cold]
fn count_failure(span: &Span, timed: Timed, dir: Fd, path: Text, op: Op) -> Word {
    let (path, layer, op) = match errno() {
        // SAFETY: the kernel has searched for the path, so it has read it.
        libc::ENOENT | libc::ENOTDIR => (Some(unsafe { path.c_str() }.to_bytes()), FileLayer::Missing, op),
        libc::EFAULT => return timed.result,
        // A call may fail before the kernel has looked at the path, which may then be any address.
        _ => (path.checked(), FileLayer::Folder, Op::Other),
    };
    let folder = folders::at(base_of(dir), names::split(path.unwrap_or_default()).0, false);
    count(span, timed, folder.map(|folder| (&folder.file, layer)), op)
}
