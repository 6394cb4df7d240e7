//! A process may hold several HDF5 libraries, as Python wheels bring them. Our shims stand before
//! them all, so each call must be sent to the one that its caller uses.

use core::ffi::CStr;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::preload::ground::{Guard, Object, Table, Word, find_object, invoke, loader};

/// Every version has it, and we do not.
const MARK: &CStr = c"H5get_libversion";

/// By the return address and the state of the loader. `None` where that does not tell.
static CALLERS: Table<Option<Library>> = Table::new();
/// The address of the library that served the latest call.
static LATEST: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy)]
pub struct Library {
    /// That of its [`MARK`].
    pub address: usize,
    is_alone: bool,
}

impl Library {
    /// `id` is an identifier that the call takes, and `changes` is the state of the loader.
    pub fn serving(guard: &Guard, caller: usize, id: Option<i64>, changes: u64) -> Option<Self> {
        let key = (caller as u64, changes);
        let known = CALLERS.get(key).unwrap_or_else(|| {
            // The loader's locks must not be taken under the table's.
            let library = Self::used_at(caller);
            CALLERS.get_or_insert_with(guard, key, || library)
        });
        let library = known.or_else(|| Self::likeliest(id))?;
        LATEST.store(library.address, Relaxed);
        Some(library)
    }

    /// With one library, another tool may come between us and it.
    pub fn definition(self, name: &CStr) -> Option<usize> {
        if self.is_alone {
            loader::next_definition(name)
        } else {
            loader::containing(self.address)?.definition(name)
        }
    }

    fn used_at(caller: usize) -> Option<Self> {
        if all().nth(1).is_none() {
            return all().next().map(|address| Self { address, is_alone: true });
        }
        let calling = loader::containing(caller)?;
        let address = bound_to(&calling).or_else(|| linked_with(&calling))?;
        Some(Self { address, is_alone: false })
    }

    /// A function that ends with a jump to HDF5 leaves no trace of itself.
    fn likeliest(id: Option<i64>) -> Option<Self> {
        let knows_id = |address| {
            let is_valid = loader::containing(address)?.definition(c"H5Iis_valid")?;
            // SAFETY: it takes any number.
            Some(unsafe { invoke(is_valid, [id? as Word]) } as i32 > 0)
        };
        let doubts = |&address: &usize| (knows_id(address) != Some(true), address != LATEST.load(Relaxed));
        all().min_by_key(doubts).map(|address| Self { address, is_alone: false })
    }
}

/// In the order of loading.
fn all() -> impl Iterator<Item = usize> {
    (0..).map_while(|place| {
        let mut places = 0..;
        find_object(|object| object.definition(MARK).filter(|_| places.next() == Some(place)))
    })
}

/// Where the loader has sent the object's other references to HDF5.
fn bound_to(object: &Object) -> Option<usize> {
    let symbols = object.symbols()?;
    let references = object.call_relocations().iter().chain(object.relocations());
    references.filter(|it| symbols.of(it).1.to_bytes().starts_with(b"H5")).find_map(|reference| {
        let word = object.bytes_from(object.base + reference.offset)?.first_chunk()?;
        loader::containing(usize::from_ne_bytes(*word))?.definition(MARK)
    })
}

fn linked_with(object: &Object) -> Option<usize> {
    // Before glibc 2.34 they are in libdl, which any process with two HDF5 libraries has loaded.
    let [open, look_up, close] = [c"dlopen", c"dlsym", c"dlclose"].map(loader::next_definition);
    let (open, look_up, close) = (open?, look_up?, close?);
    // SAFETY: both are C strings, and the handle is that of an object which is loaded already.
    unsafe {
        let how = (libc::RTLD_LAZY | libc::RTLD_NOLOAD) as Word;
        let handle = Some(invoke(open, [object.path.as_ptr() as Word, how])).filter(|&handle| handle != 0)?;
        let found = invoke(look_up, [handle, MARK.as_ptr() as Word]);
        invoke(close, [handle]);
        (found != 0).then_some(found)
    }
}
