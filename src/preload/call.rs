//! An intercepted call, and its arguments.
//!
//! Arguments are passed on as machine words, so one shim serves every MPI. The typed views are
//! made only here, from a real call, so each is as valid as the function's own contract makes it.

use std::ffi::CStr;

use super::cpu::Carried;
use super::files::Fd;
use super::files::stream::Stream;
use super::mpi::arguments::{Counts, FileHandle, Handle, Handles, Statuses};
use super::recorder::Found;
use crate::profile::Tag;

pub type Word = usize;

/// A row of the tables, under one tag.
#[derive(Clone, Copy)]
pub struct Function {
    /// Its place in [`FUNCTIONS`](super::shims::FUNCTIONS).
    pub index: u16,
    pub tag: Tag,
}

impl Function {
    pub const fn new(index: u16, letter: char) -> Self {
        let mut tag = 0;
        while Tag::ALL[tag].letter() != letter {
            tag += 1;
        }
        Self { index, tag: Tag::ALL[tag] }
    }

    /// Fits 16 bits.
    #[inline(always)]
    pub const fn key(self) -> u64 {
        (self.index as u64) << 4 | self.tag as u64
    }
}

/// The registers of the caller, as they were at its call.
#[derive(Clone, Copy)]
pub struct Caller {
    /// Where the return address lies.
    pub stack: usize,
    pub frame: usize,
}

impl Caller {
    #[inline(always)]
    pub fn return_address(self) -> usize {
        // SAFETY: `stack` is within a frame that is still active.
        unsafe { (self.stack as *const usize).read() }
    }
}

#[derive(Clone, Copy)]
pub struct Call<const N: usize> {
    pub function: Function,
    pub caller: Caller,
    /// The next definition of the name that was called.
    pub next: usize,
    /// Present in the fast handler of a row, and known to be so when that is compiled.
    pub found: Option<Found>,
    words: [Word; N],
}

impl<const N: usize> Call<N> {
    /// # Safety
    /// The values must be those of a shim that is being called.
    #[inline(always)]
    pub unsafe fn new(
        function: Function,
        words: [Word; N],
        stack: Carried,
        frame: Carried,
        next: Carried,
    ) -> Self {
        Self {
            function,
            caller: Caller { stack: stack.word(), frame: frame.word() },
            next: next.word(),
            found: None,
            words,
        }
    }

    /// `towards` must be what the handler takes for the communicator and the peer.
    #[inline(always)]
    pub fn with_shortcuts(self, towards: Option<(Handle, i32)>) -> Option<Self> {
        Some(Self { found: Some(Found::by_shortcuts(self.caller, self.function, towards)?), ..self })
    }

    #[inline(always)]
    pub fn forward(self) -> Word {
        // SAFETY: these are the arguments that the program meant for this function.
        unsafe { invoke(self.next, self.words) }
    }

    /// # Safety
    /// `address` must serve the function as the replaced argument did, until the call returns.
    #[inline(always)]
    pub unsafe fn replacing(mut self, argument: Pointer, address: usize) -> Self {
        self.words[argument.place] = address;
        self
    }

    /// The upper half of a word that holds an `int` is garbage.
    #[inline(always)]
    pub fn int(self, place: usize) -> i32 {
        self.words[place] as i32
    }

    #[inline(always)]
    pub fn long(self, place: usize) -> i64 {
        self.words[place] as i64
    }

    #[inline(always)]
    pub fn count(self, place: usize) -> i64 {
        self.int(place).into()
    }

    #[inline(always)]
    pub fn pointer(self, place: usize) -> Pointer {
        Pointer { place, address: self.words[place] }
    }

    #[inline(always)]
    pub fn text(self, place: usize) -> Text {
        Text(self.words[place] as _)
    }

    #[inline(always)]
    pub fn fd(self, place: usize) -> Fd {
        Fd(self.int(place))
    }

    #[inline(always)]
    pub fn stream(self, place: usize) -> Stream {
        Stream::at(self.words[place])
    }

    #[inline(always)]
    pub fn counts(self, place: usize) -> Counts {
        Counts::Int(self.pointer(place))
    }

    #[inline(always)]
    pub fn large_counts(self, place: usize) -> Counts {
        Counts::Large(self.pointer(place))
    }

    #[inline(always)]
    pub fn handle(self, place: usize) -> Handle {
        Handle::from_word(self.words[place])
    }

    #[inline(always)]
    pub fn handles(self, place: usize) -> Handles {
        Handles(self.pointer(place))
    }

    #[inline(always)]
    pub fn file(self, place: usize) -> FileHandle {
        FileHandle(self.words[place])
    }

    #[inline(always)]
    pub fn statuses(self, place: usize) -> Statuses {
        Statuses(self.pointer(place))
    }
}

/// A pointer argument, and its place among the call's.
#[derive(Clone, Copy)]
pub struct Pointer {
    place: usize,
    pub address: usize,
}

impl Pointer {
    pub const NULL: Self = Self::to(0);

    /// One that is no argument.
    pub const fn to(address: usize) -> Self {
        Self { place: usize::MAX, address }
    }

    #[inline(always)]
    pub fn is_null(self) -> bool {
        self.address == 0
    }

    /// # Safety
    /// The function's contract must make this an array of `T` that holds an element `index` by now.
    #[inline(always)]
    pub unsafe fn get<T: Copy>(self, index: usize) -> T {
        // SAFETY: the caller vouches for it.
        unsafe { (self.address as *const T).add(index).read_unaligned() }
    }
}

/// A string argument, or null.
#[derive(Clone, Copy)]
pub struct Text(pub *const libc::c_char);

impl Text {
    pub const NULL: Self = Self(std::ptr::null());

    /// Only for a call that reads the string itself, or has done so without a fault.
    pub fn c_str(&self) -> &CStr {
        // SAFETY: it is a C string, as above, for as long as the call lasts.
        if self.0.is_null() { c"" } else { unsafe { CStr::from_ptr(self.0) } }
    }
}

/// Calls a C function whose arguments are all integers or pointers.
///
/// # Safety
/// `function` must be such a function, and `words` must be fit for it.
#[inline(always)]
pub unsafe fn invoke<const N: usize>(function: usize, words: [Word; N]) -> Word {
    macro_rules! word {
        ($name:ident) => {
            Word
        };
    }
    macro_rules! by_arity {
        ($([$($name:ident)*])*) => {
            match words[..] {
                $([$($name),*] => std::mem::transmute::<usize, unsafe extern "C-unwind" fn($(word!($name)),*) -> Word>(function)($($name),*),)*
                _ => unreachable!("no intercepted function has more arguments"),
            }
        };
    }
    // SAFETY: the caller vouches for it.
    unsafe {
        by_arity!([] [a] [a b] [a b c] [a b c d] [a b c d e] [a b c d e f] [a b c d e f g] [a b c d e f g h]
            [a b c d e f g h i] [a b c d e f g h i j] [a b c d e f g h i j k] [a b c d e f g h i j k l]
            [a b c d e f g h i j k l m])
    }
}
