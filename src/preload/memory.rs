//! Private memory that comes straight from the kernel and is never freed.

use std::alloc::Layout;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

const CHUNK: usize = 256 << 10;

/// The unused part of the latest chunk.
static FREE: Mutex<std::ops::Range<usize>> = Mutex::new(0..0);

/// A panic under a lock of ours leaves at worst a record that nobody uses.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn map_anonymous(size: usize) -> *mut u8 {
    let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: a new mapping at an address of the kernel's choice disturbs nothing.
    let address = unsafe { libc::mmap(std::ptr::null_mut(), size, access, flags, -1, 0) };
    assert!(address != libc::MAP_FAILED, "out of memory");
    address.cast()
}

pub fn zeroed(layout: Layout) -> *mut u8 {
    if layout.size() > CHUNK / 4 {
        return map_anonymous(layout.size());
    }
    let mut free = lock(&FREE);
    let mut start = free.start.next_multiple_of(layout.align());
    if start + layout.size() > free.end {
        start = map_anonymous(CHUNK) as usize;
        free.end = start + CHUNK;
    }
    free.start = start + layout.size();
    start as *mut u8
}

pub fn keep<T>(value: T) -> &'static T {
    let place = zeroed(Layout::new::<T>()).cast::<T>();
    // SAFETY: the place is fresh, fits a `T` and is never freed.
    unsafe {
        place.write(value);
        &*place
    }
}

/// A reference that any thread may read or replace.
pub struct Link<T: 'static>(AtomicPtr<T>, PhantomData<&'static T>);

impl<T> Link<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()), PhantomData)
    }

    #[inline(always)]
    pub fn get(&self) -> Option<&'static T> {
        // SAFETY: only `set` stores here.
        unsafe { self.0.load(Ordering::Acquire).as_ref() }
    }

    /// Empties it. Of several threads, one gets the reference.
    pub fn take(&self) -> Option<&'static T> {
        // SAFETY: as for `get`.
        unsafe { self.0.swap(std::ptr::null_mut(), Ordering::AcqRel).as_ref() }
    }

    #[inline(always)]
    pub fn set(&self, target: Option<&'static T>) {
        self.0.store(target.map_or(std::ptr::null(), std::ptr::from_ref).cast_mut(), Ordering::Release);
    }
}

impl<T> Default for Link<T> {
    fn default() -> Self {
        Self::new()
    }
}
