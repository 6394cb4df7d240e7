//! MPI's arguments, whatever their layout in the loaded library.

use super::binding::{abi, facts};
use crate::preload::ground::Word;
use crate::preload::recorder::Pointer;

#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct Handle(pub Word);

impl Handle {
    #[inline(always)]
    pub fn from_word(word: Word) -> Self {
        Self(word & facts().handle_mask)
    }

    #[inline(always)]
    pub fn key(self) -> (u64, u64) {
        (self.0 as u64, 0)
    }
}

#[derive(Clone, Copy)]
pub struct FileHandle(pub Word);

/// An array of handles, or the place of one.
#[derive(Clone, Copy)]
pub struct Handles(pub Pointer);

impl Handles {
    /// `index` must be one that the function itself reads, or has written.
    #[inline(always)]
    pub fn get(self, index: usize) -> Handle {
        // SAFETY: as above.
        unsafe {
            Handle(if abi().handle_size == 4 { self.0.get::<u32>(index) as Word } else { self.0.get(index) })
        }
    }

    /// `None` for a null pointer, which MPI answers with an error.
    #[inline(always)]
    pub fn first(self) -> Option<Handle> {
        (!self.0.is_null()).then(|| self.get(0))
    }

    /// The first `room.len()` of them, which the function itself reads, as they are now.
    #[inline(always)]
    pub fn copied_to(self, room: &mut [core::mem::MaybeUninit<Word>]) -> Self {
        // glibc copies larger blocks with one instruction, which Intel's processors run slowly at some addresses.
        const PIECE: usize = 2048;
        let (from, to) = (self.0.address() as *const u8, room.as_mut_ptr().cast::<u8>());
        let (size, mut done) = (room.len() * abi().handle_size, 0);
        while done < size {
            // SAFETY: as above, and no handle is wider than a word.
            unsafe { to.add(done).copy_from_nonoverlapping(from.add(done), PIECE.min(size - done)) };
            done += PIECE;
        }
        // SAFETY: the room now holds the handles.
        Self(unsafe { Pointer::to(to as usize) })
    }

    /// For a place that the function itself would write.
    pub fn set_first(self, handle: Handle) {
        // SAFETY: as above. A narrow handle is in the low bytes, which come first.
        unsafe { (self.0.address() as *mut u8).copy_from((&raw const handle).cast(), abi().handle_size) };
    }
}

#[derive(Clone, Copy)]
pub enum Counts {
    Int(Pointer),
    Large(Pointer),
}

impl Counts {
    /// `index` must be one that the function itself has read.
    #[inline(always)]
    pub fn get(self, index: usize) -> i64 {
        // SAFETY: as above.
        unsafe {
            match self {
                Self::Int(counts) => counts.get::<i32>(index).into(),
                Self::Large(counts) => counts.get(index),
            }
        }
    }
}
