//! Memory that a handler may use for the length of one call. Only the pages that are used are resident.

use core::alloc::Layout;

use crate::counters::Counter;
use crate::preload::ground::{guarded, memory};

#[derive(Default)]
pub struct Scratch {
    size: Counter,
    address: Counter,
}

impl Scratch {
    /// At least `size` bytes, aligned to a word. A recorder is in one call of the program's at a time.
    #[inline(always)]
    pub fn at_least(&self, size: usize) -> Option<*mut u8> {
        if size as u64 > self.size.get() {
            self.grow(size.next_power_of_two())?;
        }
        Some(self.address.get() as *mut u8)
    }

    #[cold]
    fn grow(&self, size: usize) -> Option<()> {
        let layout = Layout::from_size_align(size, align_of::<usize>()).ok()?;
        self.address.set(guarded(|guard| memory::zeroed(guard, layout))? as u64);
        self.size.set(size as u64);
        Some(())
    }
}
