//! Reads memory at addresses that may be wrong.

use core::cell::Cell;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use zerocopy::FromBytes;

use super::cpu::{self, PAGE};

/// Asks the kernel whether the byte at `address` can be read without a fault.
pub fn is_readable(address: usize) -> bool {
    let (word, operation) = (address & !3, libc::FUTEX_CMP_REQUEUE | libc::FUTEX_PRIVATE_FLAG);
    // SAFETY: asked to wake and move no thread, the call only compares the word with 0.
    let outcome = unsafe { cpu::system_call(libc::SYS_futex, [word, operation as usize, 0, 0, word, 0]) };
    outcome != -i64::from(libc::EFAULT)
}

/// The same, but it asks only once about a page of the executable's data or of the heap behind it. Those stay
/// mapped while they lie below the break.
pub fn is_readable_data(address: usize) -> bool {
    unsafe extern "C" {
        safe static __curbrk: AtomicUsize;
    }
    static KNOWN: [AtomicUsize; 32] = [const { AtomicUsize::new(0) }; 32];
    // SAFETY: it only reads what the kernel gave the process at its start.
    let executable = unsafe { libc::getauxval(libc::AT_PHDR) } as usize;
    if !(executable..__curbrk.load(Relaxed)).contains(&address) {
        return is_readable(address);
    }
    let (page, known) = (address / PAGE + 1, &KNOWN[address / PAGE % KNOWN.len()]);
    known.load(Relaxed) == page || is_readable(address).then(|| known.store(page, Relaxed)).is_some()
}

/// # Safety
/// `allows` must be true only for bytes that can be read.
pub unsafe trait Reader: Copy {
    fn allows(self, address: usize, length: usize) -> bool;

    #[inline(always)]
    fn read<T: FromBytes>(self, address: usize) -> Option<T> {
        // SAFETY: the bytes can be read, and any are a valid `T`.
        self.allows(address, size_of::<T>()).then(|| unsafe { (address as *const T).read_unaligned() })
    }

    fn bytes<'a>(self, address: usize, length: usize) -> Option<&'a [u8]>
    where
        Self: 'a,
    {
        // SAFETY: the bytes can be read.
        self.allows(address, length).then(|| unsafe { core::slice::from_raw_parts(address as _, length) })
    }
}

/// For data that is known to be whole.
#[derive(Clone, Copy)]
pub struct Unchecked(());

impl Unchecked {
    /// # Safety
    /// All that is read through it must be readable.
    #[inline(always)]
    pub unsafe fn new() -> Self {
        Self(())
    }
}

// SAFETY: whoever made it vouches for that.
unsafe impl Reader for Unchecked {
    #[inline(always)]
    fn allows(self, _: usize, _: usize) -> bool {
        true
    }
}

/// Asks the kernel about each page, once. It is for one signal handler's run: pages come and go.
#[derive(Default)]
pub struct CheckedPages([Cell<usize>; 32]);

impl CheckedPages {
    #[inline(always)]
    fn has(&self, page: usize) -> bool {
        let known = &self.0[page % self.0.len()];
        if known.get() != page + 1 && is_readable(page * PAGE) {
            known.set(page + 1);
        }
        known.get() == page + 1
    }
}

// SAFETY: the kernel has just found each page readable.
unsafe impl Reader for &CheckedPages {
    #[inline(always)]
    fn allows(self, address: usize, length: usize) -> bool {
        let Some(last) = address.checked_add(length.saturating_sub(1)) else { return false };
        address >= PAGE && (address / PAGE..last / PAGE + 1).all(|page| self.has(page))
    }
}
