//! MPI's arguments, whatever their layout in the loaded library.

use super::binding::{StatusPayload, abi, facts};
use super::library;
use crate::preload::call::{Call, Pointer, Word};
use crate::profile::Bytes;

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
    pub fn copied_to(self, room: &mut [std::mem::MaybeUninit<Word>]) -> Self {
        // SAFETY: as above, and no handle is wider than a word.
        unsafe {
            room.as_mut_ptr()
                .cast::<u8>()
                .copy_from_nonoverlapping(self.0.address as _, room.len() * abi().handle_size)
        };
        Self(Pointer::to(room.as_ptr() as usize))
    }

    /// For a place that the function itself would write.
    pub fn set_first(self, handle: Handle) {
        // SAFETY: as above. A narrow handle is in the low bytes, which come first.
        unsafe { (self.0.address as *mut u8).copy_from((&raw const handle).cast(), abi().handle_size) };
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

/// Room for a status of any MPI.
pub type StatusRoom = std::mem::MaybeUninit<[u64; if cfg!(feature = "site-mpi") { 8 } else { 4 }]>;

/// The argument for one status or an array of them, which the program may be ignoring.
#[derive(Clone, Copy)]
pub struct Statuses(pub Pointer);

impl Statuses {
    /// A receive's size is only in its status, so we supply `room` where the program gave none.
    /// `room` must have a place for each status that the call gives.
    #[inline(always)]
    pub fn or_into<const N: usize>(self, room: *mut StatusRoom, call: Call<N>) -> (Call<N>, Status) {
        let is_ignored = self.0.address == abi().status_ignore || self.0.address == abi().statuses_ignore;
        let first = if is_ignored { room as usize } else { self.0.address };
        // SAFETY: as above.
        (unsafe { call.replacing(self.0, first) }, Status(first))
    }
}

/// A status that MPI has filled in.
#[derive(Clone, Copy)]
pub struct Status(pub usize);

impl Status {
    /// In an array that starts with this one.
    #[inline(always)]
    pub fn nth(self, index: usize) -> Self {
        Self(self.0 + index * abi().status_size)
    }

    #[inline(always)]
    fn field<T>(self, offset: usize) -> T {
        // SAFETY: the ABI puts such a field there.
        unsafe { ((self.0 + offset) as *const T).read_unaligned() }
    }

    #[inline(always)]
    pub fn source(self) -> i32 {
        self.field(abi().status_source)
    }

    pub fn error(self) -> i32 {
        self.field(abi().status_error)
    }

    /// The size of the message, if a receive got one.
    #[inline(always)]
    pub fn received(self) -> Option<Bytes> {
        (!self.is_cancelled() && self.source() != abi().proc_null).then(|| self.bytes())
    }

    #[inline(always)]
    pub fn is_cancelled(self) -> bool {
        match abi().status_payload {
            StatusPayload::OpenMpi => self.field::<i32>(12) != 0,
            StatusPayload::Mpich => self.field::<u32>(4) & 1 != 0,
            StatusPayload::Private => library::is_cancelled(self),
        }
    }

    #[inline(always)]
    pub fn bytes(self) -> Bytes {
        Bytes(match abi().status_payload {
            StatusPayload::OpenMpi => self.field(16),
            StatusPayload::Mpich => {
                u64::from(self.field::<u32>(4) >> 1) << 32 | u64::from(self.field::<u32>(0))
            }
            StatusPayload::Private => library::status_bytes(self),
        })
    }
}
