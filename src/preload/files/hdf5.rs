//! HDF5, as a layer above the others. It sets no context, so the calls beneath it count as ever.
//!
//! A process may hold several HDF5 libraries, as Python wheels bring them. Our shim stands before
//! them all, so it must send each caller to the one that it was linked with.

use std::ffi::CStr;

use super::{Fd, names};
use crate::live::layout::{Class, Direction, FileLayer, Op};
use crate::preload::call::{Call, Text, Word, invoke};
use crate::preload::loader::{self, find_object};
use crate::preload::memory::Link;
use crate::preload::recorder::{File, FileUse, Recorder, Timed};
use crate::preload::table::{Table, key_of};
use crate::preload::thread::{Thread, guarded};
use crate::preload::{clock, run};
use crate::profile::Bytes;

/// `H5S_ALL`: the selection is the whole of the other space.
const ALL: i64 = 0;
/// `H5S_BLOCK` and `H5S_PLIST` follow it. Real identifiers are far larger.
const LAST_SPECIAL_SPACE: i64 = 2;

/// By the caller's address, the function, and the state of the loader.
static BINDINGS: Table<Binding> = Table::new();
/// By the name under which a file was last opened, which is all that HDF5 tells of it later.
static OPENED: Table<Link<File>> = Table::new();

struct Binding {
    function: Option<usize>,
    /// Absent before version 1.10, whose identifiers are shorter.
    queries: Option<Queries>,
}

struct Queries {
    is_valid: usize,
    file_name: usize,
    type_size: usize,
    dataset_space: usize,
    selected: usize,
    close_space: usize,
}

pub fn open<const N: usize>(call: Call<N>, function: &'static CStr, name: Text) -> Word {
    let (call, queries) = bind(call, function);
    if queries.is_none() {
        return call.forward();
    }
    let timed = time(call);
    if timed.result as i64 >= 0 {
        let file = guarded(|| {
            let name = name.c_str();
            let file =
                names::file_at(Fd::CWD, name, 0).unwrap_or_else(|| names::file_named(name.to_bytes(), 0));
            OPENED.get_or_insert_with(key_of(name.to_bytes()), Default::default).set(Some(file));
            file
        });
        file.and_then(use_of).inspect(|file| file.operated(Op::Open, timed));
    }
    timed.result
}

pub fn operate<const N: usize>(call: Call<N>, function: &'static CStr, id: i64, op: Op) -> Word {
    let (call, queries) = bind(call, function);
    let Some(file) = queries.and_then(|queries| queries.file_of(id)) else { return call.forward() };
    let timed = time(call);
    file.operated(op, timed);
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
    let (call, queries) = bind(call, function);
    let Some(queries) = queries else { return call.forward() };
    let timed = time(call);
    // A query after a failure would clear the program's error stack.
    if timed.result as i32 >= 0
        && let Some(file) = queries.file_of(dataset)
        && let Some(bytes) = guarded(|| queries.bytes(dataset, memory_type, spaces))
    {
        file.transferred(direction, None, bytes, timed);
    }
    timed.result
}

fn time<const N: usize>(call: Call<N>) -> Timed {
    let start = clock::now();
    let (result, end) = (call.forward(), clock::now());
    Timed { result, end, elapsed: end.since(start) }
}

fn use_of(file: &File) -> Option<&'static FileUse> {
    Recorder::for_class(Thread::current(), Class::Io)?.file_use(file, FileLayer::Hdf5)
}

/// The call as it must go on, and the library's queries if it is to be counted.
fn bind<const N: usize>(mut call: Call<N>, function: &'static CStr) -> (Call<N>, Option<&'static Queries>) {
    let caller = call.caller.return_address();
    let changes = find_object(|object| Some(object.changes)).unwrap_or(0);
    let key = (caller as u64, changes << 48 ^ function.as_ptr() as u64);
    let binding = BINDINGS.get(key).or_else(|| {
        guarded(|| {
            let binding =
                Binding { function: definition_for(caller, function), queries: Queries::for_caller(caller) };
            BINDINGS.get_or_insert_with(key, || binding)
        })
    });
    call.next = binding.and_then(|binding| binding.function).unwrap_or(call.next);
    let is_counted = run::is_attached() && Thread::current().is_in_program();
    (call, binding.and_then(|binding| binding.queries.as_ref()).filter(|_| is_counted))
}

fn definition_for(caller: usize, name: &CStr) -> Option<usize> {
    let mut libraries = 0;
    find_object(|object| {
        libraries += usize::from(object.definition(c"H5get_libversion").is_some());
        None::<()>
    });
    let calling = loader::containing(caller).filter(|object| libraries > 1 && !object.path.is_empty());
    // SAFETY: both are C strings, and the handle is that of an object which is loaded already.
    let linked = calling.and_then(|object| unsafe {
        let handle = libc::dlopen(object.path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD).as_mut()?;
        let found = libc::dlsym(handle, name.as_ptr()) as usize;
        libc::dlclose(handle);
        (found != 0 && !loader::own_object().contains(found)).then_some(found)
    });
    linked.or_else(|| loader::next_definition(name))
}

impl Queries {
    fn for_caller(caller: usize) -> Option<Self> {
        let library = loader::containing(definition_for(caller, c"H5get_libversion")?)?;
        // It came with version 1.10.
        library.definition(c"H5Fstart_swmr_write")?;
        Some(Self {
            is_valid: library.definition(c"H5Iis_valid")?,
            file_name: library.definition(c"H5Fget_name")?,
            type_size: library.definition(c"H5Tget_size")?,
            dataset_space: library.definition(c"H5Dget_space")?,
            selected: library.definition(c"H5Sget_select_npoints")?,
            close_space: library.definition(c"H5Sclose")?,
        })
    }

    #[inline(never)]
    fn file_of(&self, id: i64) -> Option<&'static FileUse> {
        let file = guarded(|| {
            let mut name = [0u8; libc::PATH_MAX as usize];
            // SAFETY: the first call takes any number, the second a valid one and a buffer of that size.
            let is_named = unsafe {
                invoke(self.is_valid, [id as Word]) as i32 > 0
                    && invoke(self.file_name, [id as Word, name.as_mut_ptr() as Word, name.len()]) as isize
                        > 0
            };
            let name = CStr::from_bytes_until_nul(&name).ok().filter(|_| is_named)?;
            let opened = OPENED.get(key_of(name.to_bytes())).and_then(|file| file.get());
            opened.or_else(|| names::file_at(Fd::CWD, name, 0))
        });
        use_of(file??)
    }

    /// For a transfer that has succeeded.
    fn bytes(&self, dataset: i64, memory_type: i64, [memory_space, file_space]: [i64; 2]) -> Bytes {
        // SAFETY: HDF5 has just accepted these identifiers, and the space that we open is our own.
        unsafe {
            let selected = |space: Word| (invoke(self.selected, [space]) as i64).max(0) as u64;
            let elements =
                match [memory_space, file_space].into_iter().find(|space| *space > LAST_SPECIAL_SPACE) {
                    Some(space) => selected(space as Word),
                    None if file_space == ALL => {
                        let whole = invoke(self.dataset_space, [dataset as Word]);
                        (selected(whole), invoke(self.close_space, [whole])).0
                    }
                    None => 0,
                };
            Bytes(elements.saturating_mul(invoke(self.type_size, [memory_type as Word]) as u64))
        }
    }
}
