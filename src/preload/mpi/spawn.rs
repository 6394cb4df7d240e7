//! Starts spawned jobs under the launcher too, so that each gets a report of its own.
//!
//! That is done only where it cannot change the outcome: the command is an executable file that we
//! can find, and no info object tells MPI to look elsewhere.

use std::ffi::{CStr, CString, OsStr, c_char};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use super::arguments::{Handle, Handles};
use super::binding::abi;
use super::communicators::{self, NO_PEER, Route};
use super::requests::When;
use crate::preload::call::{Call, Pointer, Word};
use crate::preload::recorder::Recorder;
use crate::preload::run;
use crate::preload::thread::{Thread, guarded};
use crate::publish::system::access;

/// A command as the launcher's arguments.
struct Wrapped {
    /// Owns what `arguments` points to, but for the program's own strings.
    _strings: Vec<CString>,
    launcher: *const c_char,
    arguments: Vec<*const c_char>,
}

pub fn single<const N: usize>(
    mut call: Call<N>,
    command: Pointer,
    arguments: Pointer,
    info: Handle,
    root: i32,
    comm: Handle,
    created: Handles,
) -> Word {
    let wrapped =
        is_root(root, comm).then(|| guarded(|| wrap(command.address, arguments, info))).flatten().flatten();
    if let Some(wrapped) = &wrapped {
        // SAFETY: these are a command and a list that ends with null, and they outlive the call.
        call = unsafe {
            call.replacing(command, wrapped.launcher as Word)
                .replacing(arguments, wrapped.arguments.as_ptr() as Word)
        };
    }
    communicators::create(call, created, When::Now)
}

#[expect(clippy::too_many_arguments, reason = "they are the function's own")]
pub fn multiple<const N: usize>(
    mut call: Call<N>,
    count: i32,
    commands: Pointer,
    arguments: Pointer,
    infos: Handles,
    root: i32,
    comm: Handle,
    created: Handles,
) -> Word {
    // The new ranks gather together, so either all are profiled or none.
    let wrap_all = || {
        let each = (0..count.max(0) as usize).map(|index| {
            // SAFETY: on the root, the function itself reads as many entries.
            let (command, list) =
                unsafe { (commands.get(index), if arguments.is_null() { 0 } else { arguments.get(index) }) };
            wrap(command, Pointer::to(list), infos.get(index))
        });
        each.collect::<Option<Vec<_>>>()
    };
    let is_readable = !commands.is_null() && !infos.0.is_null() && is_root(root, comm);
    let wrapped = is_readable.then(|| guarded(wrap_all)).flatten().flatten().unwrap_or_default();
    let (launchers, lists): (Vec<_>, Vec<_>) =
        wrapped.iter().map(|it| (it.launcher, it.arguments.as_ptr())).unzip();
    if !wrapped.is_empty() {
        // SAFETY: as in `single`, for each of the commands.
        call = unsafe {
            call.replacing(commands, launchers.as_ptr() as Word).replacing(arguments, lists.as_ptr() as Word)
        };
    }
    communicators::create(call, created, When::Now)
}

fn is_root(root: i32, comm: Handle) -> bool {
    let thread = Thread::current();
    let recorder = thread.is_in_program().then(|| Recorder::of(thread, true)).flatten();
    let route = recorder.and_then(|recorder| Route::find(recorder, comm, NO_PEER));
    route.is_some_and(|route| route.shape.rank.get() == root as u64)
}

fn wrap(command: usize, arguments: Pointer, info: Handle) -> Option<Wrapped> {
    let settings = run::settings();
    let launcher =
        settings.launcher.as_ref().filter(|path| is_executable(path) && info.0 == abi().info_null)?;
    // SAFETY: on the root, the function itself reads the command as a C string.
    let command = (command != 0).then(|| unsafe { CStr::from_ptr(command as _) })?;
    let path = Path::new(OsStr::from_bytes(command.to_bytes()));
    let folders =
        std::env::var_os("PATH").filter(|_| !command.to_bytes().contains(&b'/')).unwrap_or_default();
    let is_found = std::env::split_paths(&folders).any(|folder| is_executable(&folder.join(path)))
        || is_executable(path);
    if !is_found || path.file_name() == launcher.file_name() {
        return None;
    }
    let words = std::iter::once(launcher.clone().into_os_string()).chain(settings.launcher_arguments());
    let strings: Vec<_> = words.map(|word| CString::new(word.into_vec()).ok()).collect::<Option<_>>()?;
    // SAFETY: the list ends with null, unless it is `MPI_ARGV_NULL`.
    let argument = |index| (!arguments.is_null()).then(|| unsafe { arguments.get::<*const c_char>(index) });
    let own = (0..).map_while(argument);
    let ours = strings[1..].iter().map(|word| word.as_ptr()).chain([command.as_ptr()]);
    let arguments = ours.chain(own.take_while(|word| !word.is_null())).chain([std::ptr::null()]).collect();
    Some(Wrapped { launcher: strings[0].as_ptr(), arguments, _strings: strings })
}

fn is_executable(path: &Path) -> bool {
    path.is_file() && access(path, libc::X_OK).is_ok()
}
