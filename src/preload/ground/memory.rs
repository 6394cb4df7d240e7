//! Private memory that comes straight from the kernel and is never freed.

use core::alloc::Layout;
use core::marker::PhantomData;
use core::ops::Range;
use core::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

use rustix::mm::{MapFlags, ProtFlags};

use super::guard::{Guard, Mutex};

const CHUNK: usize = 256 << 10;
const RESERVE_SIZE: usize = 8 << 20;
pub const OUT_OF_MEMORY: &str = "out of memory";
pub const READ_WRITE: ProtFlags = ProtFlags::READ.union(ProtFlags::WRITE);

/// The first word of the latest chunk, which holds the address of its unused part.
static FREE: Link<AtomicUsize> = Link::new();
static RESERVE: Mutex<Option<usize>> = Mutex::new(None);

/// Abandons the guarded work if there is no memory.
pub fn map_anonymous(_: &Guard, size: usize) -> *mut u8 {
    // SAFETY: a new mapping at an address of the kernel's choice disturbs nothing.
    let mapped =
        unsafe { rustix::mm::mmap_anonymous(core::ptr::null_mut(), size, READ_WRITE, MapFlags::PRIVATE) };
    mapped.unwrap_or_else(|_| panic!("{OUT_OF_MEMORY}")).cast()
}

/// Sets address space aside for the gather, in which MPI may need more than a job near its limit has
/// left. It is never touched, so it takes no memory.
pub fn reserve(guard: &Guard) {
    *RESERVE.lock(guard) = Some(map_anonymous(guard, RESERVE_SIZE) as usize);
}

pub fn release_reserve(guard: &Guard) {
    // SAFETY: nothing else knows the mapping.
    RESERVE.lock(guard).take().map(|start| unsafe { rustix::mm::munmap(start as *mut _, RESERVE_SIZE) });
}

/// Takes `layout` from the start of `free`, if it fits.
pub(super) fn carve(free: &mut Range<usize>, layout: Layout) -> Option<*mut u8> {
    let start = free.start.next_multiple_of(layout.align());
    free.start = Some(start + layout.size()).filter(|&end| end <= free.end)?;
    Some(start as *mut u8)
}

/// It takes no lock.
pub fn zeroed(guard: &Guard, layout: Layout) -> *mut u8 {
    if layout.size() > CHUNK / 4 {
        return map_anonymous(guard, layout.size());
    }
    guard.begin_change();
    loop {
        if let Some(place) = FREE.get().and_then(|free| carve_atomically(free, layout)) {
            return place;
        }
        let chunk = map_anonymous(guard, CHUNK);
        // SAFETY: the fresh chunk is aligned, and is never freed.
        let free = unsafe { AtomicUsize::from_ptr(chunk.cast()) };
        free.store(chunk as usize + size_of::<usize>(), Ordering::Relaxed);
        FREE.set(Some(free));
    }
}

fn carve_atomically(free: &AtomicUsize, layout: Layout) -> Option<*mut u8> {
    let (end, mut place) = (free.as_ptr() as usize + CHUNK, None);
    let _ = free.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |start| {
        let mut rest = start..end;
        place = carve(&mut rest, layout);
        place.and(Some(rest.start))
    });
    place
}

pub fn keep<T>(guard: &Guard, value: T) -> &'static T {
    let place = zeroed(guard, Layout::new::<T>()).cast::<T>();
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
        Self(AtomicPtr::new(core::ptr::null_mut()), PhantomData)
    }

    #[inline(always)]
    pub fn get(&self) -> Option<&'static T> {
        // SAFETY: only references are stored here.
        unsafe { self.0.load(Ordering::Acquire).as_ref() }
    }

    /// Empties it. Of several threads, one gets the reference.
    pub fn take(&self) -> Option<&'static T> {
        // SAFETY: as for `get`.
        unsafe { self.0.swap(core::ptr::null_mut(), Ordering::AcqRel).as_ref() }
    }

    /// Sets it if it is empty. Gives what it then holds.
    pub fn get_or_set(&self, target: &'static T) -> &'static T {
        let (empty, new) = (core::ptr::null_mut(), core::ptr::from_ref(target).cast_mut());
        let earlier = self.0.compare_exchange(empty, new, Ordering::AcqRel, Ordering::Acquire).err();
        // SAFETY: as for `get`.
        earlier.map_or(target, |earlier| unsafe { &*earlier })
    }

    /// Makes `node` the head of a list, whose rest its `next` then has.
    pub fn push(&self, node: &'static T, next: &Self) {
        let _ = self.0.fetch_update(Ordering::AcqRel, Ordering::Acquire, |head| {
            next.0.store(head, Ordering::Relaxed);
            Some(core::ptr::from_ref(node).cast_mut())
        });
    }

    #[inline(always)]
    pub fn set(&self, target: Option<&'static T>) {
        self.0.store(target.map_or(core::ptr::null(), core::ptr::from_ref).cast_mut(), Ordering::Release);
    }
}

impl<T> Default for Link<T> {
    fn default() -> Self {
        Self::new()
    }
}
