//! Where a wait keeps what it needs of its requests while MPI works. A recorder is in one wait at a
//! time, so all its waits for many requests use the same memory.

use std::alloc::Layout;
use std::mem::MaybeUninit;

use super::arguments::StatusRoom;
use super::requests::Pending;
use crate::live::layout::Counter;
use crate::preload::call::Word;
use crate::preload::memory;
use crate::preload::thread::guarded;

/// A place of each kind for each request.
pub struct Room<'a> {
    pub statuses: &'a mut [StatusRoom],
    pub pending: &'a mut [MaybeUninit<Option<Pending>>],
    pub handles: &'a mut [MaybeUninit<Word>],
}

/// Only the pages that are used take memory.
#[derive(Default)]
pub struct WaitRoom {
    capacity: Counter,
    /// Of the three arrays of a [`Room`].
    addresses: [Counter; 3],
}

impl WaitRoom {
    /// # Safety
    /// The caller must be the recorder's thread, in the program, and keep it for one call.
    #[inline(always)]
    pub unsafe fn for_requests<'a>(&self, count: usize) -> Option<Room<'a>> {
        if count as u64 > self.capacity.get() {
            self.grow(count)?;
        }
        let [statuses, pending, handles] = &self.addresses;
        // SAFETY: `grow` has made arrays this long, which are never freed, and nobody else uses them.
        unsafe {
            Some(Room {
                statuses: std::slice::from_raw_parts_mut(statuses.get() as _, count),
                pending: std::slice::from_raw_parts_mut(pending.get() as _, count),
                handles: std::slice::from_raw_parts_mut(handles.get() as _, count),
            })
        }
    }

    #[cold]
    fn grow(&self, count: usize) -> Option<()> {
        fn array<T>(length: usize) -> u64 {
            memory::zeroed(Layout::array::<T>(length).expect("a count is an int")) as u64
        }
        let capacity = count.next_power_of_two();
        let arrays = [array::<StatusRoom>, array::<Option<Pending>>, array::<Word>];
        guarded(|| {
            self.addresses.iter().zip(arrays).for_each(|(address, array)| address.set(array(capacity)));
            self.capacity.set(capacity as u64);
        })
    }
}
