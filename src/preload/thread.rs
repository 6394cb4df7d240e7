//! One word for each thread says whose call this is. It gives the tags of POSIX calls, and keeps
//! the calls that MPI makes itself from being counted.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::cpu;
use super::recorder::Recorder;
use super::run;
use crate::profile::Tag;

/// What a thread is in.
#[derive(Clone, Copy, PartialEq)]
pub enum Inside {
    Program,
    FileCall,
    Mpi,
    CollectiveIo,
    IndependentIo,
    /// Our own work, or MPI's start and end.
    Profiler,
}

impl Inside {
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
    /// No `longjmp` leaves it.
    pub const PROFILER: Self = Self::new(Inside::Profiler, usize::MAX);
    /// A child of `vfork` shares this word, and all our tables, with its parent.
    const MAY_BE_CHILD: usize = 8;

    #[inline(always)]
    pub const fn new(inside: Inside, stack: usize) -> Self {
        Self(stack & !15 | inside as usize)
    }

    #[inline(always)]
    fn inside(self) -> Inside {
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
    /// The one that took the latest communication call.
    pub with_shortcuts: Cell<Option<&'static Recorder>>,
    /// The one that counts, and the one for calls that are followed but not counted.
    pub recorders: [Cell<Option<&'static Recorder>>; 2],
}

impl Thread {
    #[inline(always)]
    pub fn current() -> &'static Self {
        // SAFETY: the block lives as long as the thread, and `Thread` is not `Sync`.
        unsafe { &*cpu::thread_local() }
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
            if !run::is_own_process() {
                return None;
            }
            self.context.set(Context(context.0 & !Context::MAY_BE_CHILD));
        }
        Some(context.inside())
    }

    pub fn expect_child(&self) {
        self.context.set(Context(self.context.get().0 | Context::MAY_BE_CHILD));
    }

    /// Runs `work` in `context`, and then goes back to the present one, also when it unwinds.
    #[inline(always)]
    pub fn within<T>(&self, context: Context, work: impl FnOnce() -> T) -> T {
        struct Restore<'a>(&'a Thread, Context);
        impl Drop for Restore<'_> {
            #[inline(always)]
            fn drop(&mut self) {
                self.0.context.set(self.1);
            }
        }
        let _restore = Restore(self, self.context.replace(context));
        work()
    }
}

/// Runs work of our own. Calls made meanwhile, by it or by a signal handler, are passed on.
/// `errno` is kept, and a panic gives `None`.
#[inline(always)]
pub fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    let errno = errno();
    let outcome = Thread::current().within(Context::PROFILER, || catch_unwind(AssertUnwindSafe(work)).ok());
    set_errno(errno);
    outcome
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
