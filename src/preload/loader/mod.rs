//! What we need of the dynamic loader: the next definition of a name, and the loaded objects.
//!
//! `dlsym` would not do. It may allocate, which deadlocks under an allocator that opens a file as
//! it starts. It clears the program's `dlerror`. And `RTLD_NEXT` misses an MPI that was loaded with
//! `RTLD_LOCAL`, as Python does.

mod object;
mod symbols;
pub mod unwind;
pub mod weak;

use std::ffi::CStr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub use self::object::{Object, find_object};
use super::thread::set_errno;

const PAGE: usize = 4096;

/// The next definition of an exported name. Its shim reads the first word.
#[repr(C)]
pub struct Slot {
    target: AtomicUsize,
    name: &'static CStr,
}

impl Slot {
    pub const fn new(name: &'static CStr) -> Self {
        Self { target: AtomicUsize::new(0), name }
    }

    pub fn resolve(&self) -> usize {
        extern "C" fn undefined() -> isize {
            set_errno(libc::ENOSYS);
            -1
        }
        self.get_or_find(next_definition).unwrap_or(undefined as *const () as usize)
    }

    #[inline(always)]
    pub fn get_or_find(&self, find: impl FnOnce(&CStr) -> Option<usize>) -> Option<usize> {
        match self.target.load(Relaxed) {
            0 => find(self.name).inspect(|&target| self.target.store(target, Relaxed)),
            target => Some(target),
        }
    }
}

pub fn own_object() -> Object {
    containing(own_object as *const () as usize).expect("this library is loaded")
}

/// Lets go of our read-only pages between the stages of a run, which each need other ones.
pub fn release_code() {
    let ours = own_object();
    let Some(changed) = ours.symbols().and_then(|symbols| symbols.addresses()) else { return };
    for segment in ours.read_only_segments() {
        for part in
            [segment.start..segment.end.min(changed.start), segment.start.max(changed.end)..segment.end]
        {
            let start = part.start.next_multiple_of(PAGE);
            // SAFETY: the pages are unchanged copies of the file's, and come back when they are used.
            unsafe {
                libc::madvise(start as _, (part.end & !(PAGE - 1)).saturating_sub(start), libc::MADV_DONTNEED)
            };
        }
    }
}

pub fn containing(address: usize) -> Option<Object> {
    find_object(|object| object.contains(address).then_some(object))
}

/// The first definition in the order of loading, as the program's own references see it.
pub fn first_definition(name: &CStr) -> Option<usize> {
    find_object(|object| object.definition(name))
}

/// The first definition in an object that was loaded after this library.
pub fn next_definition(name: &CStr) -> Option<usize> {
    find_later_object(|object| object.definition(name))
}

fn find_later_object<T>(mut examine: impl FnMut(Object) -> Option<T>) -> Option<T> {
    let mut is_past_us = false;
    find_object(|object| {
        if is_past_us {
            return examine(object);
        }
        is_past_us = object.contains(next_definition as *const () as usize);
        None
    })
}
