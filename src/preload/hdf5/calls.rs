//! The handlers. They run in every process, since a process may hold several HDF5 libraries.

use core::ffi::CStr;

use super::libraries::Library;
use super::queries::Queries;
use crate::counters::{Class, Direction, FileLayer, Op};
use crate::preload::files::{Fd, file_at, file_named};
use crate::preload::ground::{Table, Thread, Word, guarded, loader, state};
use crate::preload::recorder::{Call, File, FileUse, Recorder, Text, Timed};

/// By the library, and the function with the state of the loader.
static BINDINGS: Table<Binding> = Table::new();
struct Binding {
    function: Option<usize>,
    /// Absent before version 1.10, whose identifiers are shorter.
    queries: Option<Queries>,
}

pub fn open<const N: usize>(call: Call<N>, function: &'static CStr, name: Text) -> Word {
    let (call, queries) = bind(call, function, None);
    let Some(queries) = queries else { return call.forward() };
    let timed = Timed::of(|| call.forward());
    if timed.result as i64 >= 0 {
        let file = guarded(|guard| {
            // SAFETY: HDF5 has read the name.
            let name = unsafe { name.c_str() };
            let file = file_at(Fd::CWD, name).unwrap_or_else(|| file_named(guard, name.to_bytes(), 0));
            queries.note_name(guard, name, timed.result as i64, file);
            file
        });
        if let Some(file) = use_of(file) {
            file.operated(Op::Open, timed);
        }
    }
    timed.result
}

pub fn flush<const N: usize>(call: Call<N>, id: i64) -> Word {
    let (call, queries) = bind(call, c"H5Fflush", Some(id));
    let Some(queries) = queries else { return call.forward() };
    let timed = Timed::of(|| call.forward());
    if timed.result as i32 >= 0
        && let Some(file) = use_of(queries.file_of(id))
    {
        file.operated(Op::Sync, timed);
    }
    timed.result
}

pub fn close<const N: usize>(call: Call<N>, id: i64) -> Word {
    let (call, queries) = bind(call, c"H5Fclose", Some(id));
    let file = queries.filter(|queries| queries.is_file(id)).and_then(|queries| use_of(queries.file_of(id)));
    let Some(file) = file else { return call.forward() };
    let timed = Timed::of(|| call.forward());
    file.operated(Op::Other, timed);
    timed.result
}

pub fn transfer<const N: usize>(
    call: Call<N>,
    function: &'static CStr,
    direction: Direction,
    dataset: i64,
    memory_type: i64,
    spaces: [i64; 2],
) -> Word {
    let (call, queries) = bind(call, function, Some(dataset));
    let Some(queries) = queries else { return call.forward() };
    let timed = Timed::of(|| call.forward());
    if timed.result as i32 >= 0
        && let Some(file) = use_of(queries.file_of(dataset))
        && let Some(bytes) = guarded(|_| queries.bytes(dataset, memory_type, spaces))
    {
        file.transferred(direction, None, bytes, timed);
    }
    timed.result
}

fn use_of(file: Option<&File>) -> Option<&'static FileUse> {
    let file = file?;
    Recorder::for_class(Thread::current(), Class::Io)?.files.of(file, FileLayer::Hdf5)
}

/// The call as it must go on, and the library's queries if it is to be counted.
fn bind<const N: usize>(
    mut call: Call<N>,
    function: &'static CStr,
    id: Option<i64>,
) -> (Call<N>, Option<&'static Queries>) {
    let binding = guarded(|guard| {
        let changes = loader::changes();
        let library = Library::serving(guard, call.caller.return_address(), id, changes)?;
        let key = (library.address as u64, changes << 48 ^ function.as_ptr() as u64);
        BINDINGS.get(key).or_else(|| {
            // The loader's lock must not be taken under the table's.
            let binding = Binding { function: library.definition(function), queries: Queries::of(library) };
            Some(BINDINGS.get_or_insert_with(guard, key, || binding))
        })
    })
    .flatten();
    if let Some(definition) = binding.and_then(|binding| binding.function) {
        // SAFETY: it was found under this function's name.
        call = unsafe { call.sent_to(definition) };
    }
    let is_counted = state::is_attached() && Thread::current().is_in_program();
    (call, binding.and_then(|binding| binding.queries.as_ref()).filter(|_| is_counted))
}
