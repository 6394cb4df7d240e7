//! One word for each thread says whose call this is. It gives the tags of POSIX calls, and keeps
//! the calls that MPI makes itself from being counted.

use core::cell::{Cell, UnsafeCell};

use super::{cpu, state};
use crate::counters::{Header, Tag};

/// What a thread is in.
#[derive(Clone, Copy, PartialEq)]
pub enum Inside {
    Program,
    FileCall,
    Mpi,
    CollectiveIo,
    IndependentIo,
    /// Our own work, MPI's start and end, or a thread of MPI's.
    Profiler,
}

impl Inside {
    #[inline(always)]
    pub fn is_mpi_io(self) -> bool {
        matches!(self, Self::CollectiveIo | Self::IndependentIo)
    }

    /// What a thread is in during a call with this tag.
    #[inline(always)]
    pub fn of(tag: Tag) -> Self {
        match tag {
            Tag::CollectiveIo => Self::CollectiveIo,
            Tag::IndependentIo => Self::IndependentIo,
            _ if tag.is_communication() => Self::Mpi,
            _ => Self::FileCall,
        }
    }
}

/// An [`Inside`] in the low three bits, then [`Context::MAY_BE_CHILD`], then the stack address of
/// the call that set it.
#[derive(Clone, Copy, PartialEq)]
pub struct Context(usize);

impl Context {
    pub const PROGRAM: Self = Self(0);
    /// That of a thread of MPI's own. No `longjmp` or exception leaves it.
    pub const MPI_THREAD: Self = Self::new(Inside::Profiler, usize::MAX);
    /// A child of `vfork` shares this word, and all our tables, with its parent.
    const MAY_BE_CHILD: usize = 8;

    #[inline(always)]
    pub const fn new(inside: Inside, stack: usize) -> Self {
        Self(stack & !15 | inside as usize)
    }

    #[inline(always)]
    pub fn inside(self) -> Inside {
        match self.0 & 7 {
            0 => Inside::Program,
            1 => Inside::FileCall,
            2 => Inside::Mpi,
            3 => Inside::CollectiveIo,
            4 => Inside::IndependentIo,
            _ => Inside::Profiler,
        }
    }

    /// Whether the call that set it is over, once the stack pointer is at `stack`.
    pub fn is_left_at(self, stack: usize) -> bool {
        self.inside() != Inside::Program && self.0 & !15 < stack & !15
    }
}

/// All zeros is a thread that has made no call yet.
#[repr(C)]
pub struct Thread {
    pub context: Cell<Context>,
    /// The recorder's, which alone knows their type.
    pub upper_words: UnsafeCell<[usize; 6]>,
    /// The sampler's.
    pub sampler_word: Cell<usize>,
    /// Present in the rank's main thread, whose guarded work is timed.
    pub timed_in: Cell<Option<&'static Header>>,
    /// The addresses of its innermost guard and of the latest lock that it holds, or 0.
    pub(super) guard: Cell<usize>,
    pub(super) latest_lock: Cell<usize>,
    pub(super) holds_signals: Cell<bool>,
}

const _: () = assert!(size_of::<Thread>() <= cpu::THREAD_BLOCK_SIZE);

impl Thread {
    #[inline(always)]
    pub fn current() -> &'static Self {
        // SAFETY: the block lives as long as the thread, and `Thread` is not `Sync`.
        unsafe { &*cpu::thread_block().cast() }
    }

    #[inline(always)]
    pub fn is_in_program(&self) -> bool {
        self.context.get() == Context::PROGRAM || self.inside_after_checks() == Some(Inside::Program)
    }

    /// `None` in a child process that shares our memory, which must change nothing.
    #[inline(always)]
    pub fn inside(&self) -> Option<Inside> {
        if self.context.get() == Context::PROGRAM {
            Some(Inside::Program)
        } else {
            self.inside_after_checks()
        }
    }

    #[cold]
    fn inside_after_checks(&self) -> Option<Inside> {
        let context = self.context.get();
        if context.0 & Context::MAY_BE_CHILD != 0 {
            if !state::is_watching_process() {
                return None;
            }
            self.context.set(Context(context.0 & !Context::MAY_BE_CHILD));
        }
        Some(context.inside())
    }

    /// What its time goes to. Unlike the context, this also tells of work of ours that is interruptible.
    pub fn busy_with(&self) -> Inside {
        match self.context.get().inside() {
            Inside::Program if self.guard.get() != 0 => Inside::Profiler,
            inside => inside,
        }
    }

    pub fn expect_child(&self) {
        self.context.set(Context(self.context.get().0 | Context::MAY_BE_CHILD));
    }
}

#[inline(always)]
pub fn errno() -> i32 {
    // SAFETY: each thread has its own.
    unsafe { *libc::__errno_location() }
}

#[inline(always)]
pub fn set_errno(value: i32) {
    // SAFETY: each thread has its own.
    unsafe { *libc::__errno_location() = value };
}

/// A signal in the kernel's set, which is the first word of libc's.
pub const fn bit_of(signal: i32) -> u64 {
    1 << (signal - 1)
}

/// Gives the earlier mask.
pub fn change_mask(how: i32, set: u64) -> u64 {
    let mut earlier = 0_u64;
    let words = [how as usize, &raw const set as usize, &raw mut earlier as usize, size_of::<u64>(), 0, 0];
    // SAFETY: both sets are words of ours.
    unsafe { cpu::system_call(libc::SYS_rt_sigprocmask, words) };
    earlier
}
