//! HDF5, as a layer above the others. It sets no context, so the calls beneath it count as ever.
//!
//! A query that fails would run the program's error handler, and any query after a failure would
//! clear its error stack. So we ask only about what HDF5 has accepted.

use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::hdf5_libraries::Library;
use super::{Fd, names};
use crate::live::layout::{Class, Counter, Direction, FileLayer, Op};
use crate::preload::call::{Call, Text, Word, invoke};
use crate::preload::loader::{self, find_object};
use crate::preload::memory::Link;
use crate::preload::recorder::{File, FileUse, Recorder, Timed};
use crate::preload::run;
use crate::preload::table::{Key, Table, key_of};
use crate::preload::thread::{Thread, guarded};
use crate::profile::Bytes;

/// `H5S_ALL`: the selection is the whole of the other space.
const ALL: i64 = 0;
/// `H5S_BLOCK` and `H5S_PLIST` follow it. Real identifiers are far larger.
const LAST_SPECIAL_SPACE: i64 = 2;

/// `H5I_FILE`.
const FILE: i32 = 1;

/// By the library, and the function with the state of the loader.
static BINDINGS: Table<Binding> = Table::new();
/// By library and the name under which a file was last opened, which is all that HDF5 tells of it later.
static OPENED: Table<Opened> = Table::new();
/// By identifier and library: the files that were still open when their name came to mean another.
static NAMESAKES: Table<&'static File> = Table::new();

#[derive(Default)]
struct Opened {
    file: Link<File>,
    id: Counter,
    has_namesakes: AtomicBool,
}

struct Binding {
    function: Option<usize>,
    /// Absent before version 1.10, whose identifiers are shorter.
    queries: Option<Queries>,
}

struct Queries {
    is_valid: usize,
    kind: usize,
    file_id: usize,
    release: usize,
    file_name: usize,
    type_size: usize,
    dataset_space: usize,
    selected: usize,
    close_space: usize,
}

pub fn open<const N: usize>(call: Call<N>, function: &'static CStr, name: Text) -> Word {
    let (call, queries) = bind(call, function, None);
    let Some(queries) = queries else { return call.forward() };
    let timed = Timed::of(|| call.forward());
    if timed.result as i64 >= 0 {
        let file = guarded(|| {
            let name = name.c_str();
            let file =
                names::file_at(Fd::CWD, name, 0).unwrap_or_else(|| names::file_named(name.to_bytes(), 0));
            queries.note_name(name, timed.result as i64, file);
            file
        });
        file.and_then(use_of).inspect(|file| file.operated(Op::Open, timed));
    }
    timed.result
}

pub fn flush<const N: usize>(call: Call<N>, id: i64) -> Word {
    let (call, queries) = bind(call, c"H5Fflush", Some(id));
    let Some(queries) = queries else { return call.forward() };
    let timed = Timed::of(|| call.forward());
    if timed.result as i32 >= 0 {
        queries.file_of(id).inspect(|file| file.operated(Op::Sync, timed));
    }
    timed.result
}

pub fn close<const N: usize>(call: Call<N>, id: i64) -> Word {
    let (call, queries) = bind(call, c"H5Fclose", Some(id));
    let file = queries.filter(|queries| queries.is_file(id)).and_then(|queries| queries.file_of(id));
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
        && let Some(file) = queries.file_of(dataset)
        && let Some(bytes) = guarded(|| queries.bytes(dataset, memory_type, spaces))
    {
        file.transferred(direction, None, bytes, timed);
    }
    timed.result
}

fn use_of(file: &File) -> Option<&'static FileUse> {
    Recorder::for_class(Thread::current(), Class::Io)?.file_use(file, FileLayer::Hdf5)
}

/// The call as it must go on, and the library's queries if it is to be counted.
fn bind<const N: usize>(
    mut call: Call<N>,
    function: &'static CStr,
    id: Option<i64>,
) -> (Call<N>, Option<&'static Queries>) {
    let binding = guarded(|| {
        let changes = find_object(|object| Some(object.changes))?;
        let library = Library::serving(call.caller.return_address(), id, changes)?;
        let key = (library.address as u64, changes << 48 ^ function.as_ptr() as u64);
        let bind = || Binding { function: library.definition(function), queries: Queries::of(library) };
        Some(BINDINGS.get_or_insert_with(key, bind))
    })
    .flatten();
    call.next = binding.and_then(|binding| binding.function).unwrap_or(call.next);
    let is_counted = run::is_attached() && Thread::current().is_in_program();
    (call, binding.and_then(|binding| binding.queries.as_ref()).filter(|_| is_counted))
}

impl Queries {
    fn of(library: Library) -> Option<Self> {
        let library = loader::containing(library.address)?;
        // It came with version 1.10.
        library.definition(c"H5Fstart_swmr_write")?;
        Some(Self {
            is_valid: library.definition(c"H5Iis_valid")?,
            kind: library.definition(c"H5Iget_type")?,
            file_id: library.definition(c"H5Iget_file_id")?,
            release: library.definition(c"H5Idec_ref")?,
            file_name: library.definition(c"H5Fget_name")?,
            type_size: library.definition(c"H5Tget_size")?,
            dataset_space: library.definition(c"H5Dget_space")?,
            selected: library.definition(c"H5Sget_select_npoints")?,
            close_space: library.definition(c"H5Sclose")?,
        })
    }

    fn key_of(&self, name: &CStr) -> Key {
        let (first, second) = key_of(name.to_bytes());
        (first, second ^ self.file_name as u64)
    }

    fn note_name(&self, name: &CStr, id: i64, file: &'static File) {
        let opened = OPENED.get_or_insert_with(self.key_of(name), Opened::default);
        if let Some(earlier) = opened.file.get().filter(|earlier| !std::ptr::eq(*earlier, file))
            && self.is_file(opened.id.get() as i64)
        {
            NAMESAKES.get_or_insert_with((opened.id.get(), self.file_name as u64), || earlier);
            opened.has_namesakes.store(true, Relaxed);
        }
        opened.file.set(Some(file));
        opened.id.set(id as u64);
    }

    fn namesake_of(&self, id: i64) -> Option<&'static File> {
        // SAFETY: `id` is in a file, and we give back the reference to it that we get.
        let file_id = unsafe {
            let file_id = invoke(self.file_id, [id as Word]);
            invoke(self.release, [file_id]);
            file_id
        };
        NAMESAKES.get((file_id as u64, self.file_name as u64)).copied()
    }

    fn is_file(&self, id: i64) -> bool {
        // SAFETY: the first call takes any number, and the second a valid one.
        let ask = || unsafe {
            invoke(self.is_valid, [id as Word]) as i32 > 0 && invoke(self.kind, [id as Word]) as i32 == FILE
        };
        guarded(ask) == Some(true)
    }

    /// `id` is that of a file or of something in one.
    #[inline(never)]
    fn file_of(&self, id: i64) -> Option<&'static FileUse> {
        let file = guarded(|| {
            let mut name = [0u8; libc::PATH_MAX as usize];
            // SAFETY: the buffer has the stated size.
            let is_named = unsafe {
                invoke(self.file_name, [id as Word, name.as_mut_ptr() as Word, name.len()]) as isize > 0
            };
            let name = CStr::from_bytes_until_nul(&name).ok().filter(|_| is_named)?;
            let Some(opened) = OPENED.get(self.key_of(name)) else { return names::file_at(Fd::CWD, name, 0) };
            opened.has_namesakes.load(Relaxed).then(|| self.namesake_of(id)).flatten().or(opened.file.get())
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
