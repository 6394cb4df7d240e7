//! POSIX, stdio and HDF5 calls.

pub mod aio;
pub mod descriptors;
mod file_systems;
pub mod hdf5;
mod hdf5_libraries;
mod inodes;
pub mod names;
pub mod paths;
pub mod posix;
pub mod stdio;
pub mod stream;

use self::descriptors::{Descriptor, Owner};
use super::call::{Call, Caller, Function};
use super::recorder::{Depth, File, FileUse, Span};
use super::thread::{Inside, Thread};
use crate::live::layout::FileLayer;
use crate::profile::Tag;

#[derive(Clone, Copy, PartialEq)]
pub struct Fd(pub i32);

impl Fd {
    pub const CWD: Self = Self(libc::AT_FDCWD);
}

/// Where a transfer starts.
#[derive(Clone, Copy)]
pub enum Position {
    At(i64),
    /// At the file pointer, which it moves.
    Current,
    /// At a pointer that other ranks move too.
    Unknown,
}

impl Position {
    /// `preadv2` and `pwritev2` take -1 for the file pointer.
    pub fn or_current(offset: i64) -> Self {
        if offset == -1 { Self::Current } else { Self::At(offset) }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Interface {
    Posix,
    Stdio,
}

/// How a file call is counted.
#[derive(Clone, Copy)]
pub struct Standing {
    tag: Tag,
    depth: Depth,
}

impl Standing {
    const PROGRAM: Self = Self { tag: Tag::Posix, depth: Depth::Top };
    const INTERRUPTING: Self = Self { tag: Tag::Posix, depth: Depth::Interrupting };

    /// MPI may also advance nonblocking I/O from any other call, or from a thread of its own.
    fn beneath(inside: Inside) -> Self {
        let tag =
            if inside == Inside::CollectiveIo { Tag::BeneathCollectiveIo } else { Tag::BeneathIndependentIo };
        Self { tag, depth: Depth::Beneath }
    }

    #[inline(always)]
    fn span(self, caller: Caller, function: Function) -> Option<Span> {
        Span::open(Thread::current(), caller, Function { tag: self.tag, ..function }, self.depth)
    }

    #[inline(always)]
    fn layer(self, interface: Interface) -> FileLayer {
        match (interface, self.depth == Depth::Beneath) {
            (Interface::Posix, false) => FileLayer::Posix,
            (Interface::Stdio, false) => FileLayer::Stdio,
            (Interface::Posix, true) => FileLayer::PosixBeneath,
            (Interface::Stdio, true) => FileLayer::StdioBeneath,
        }
    }
}

/// A descriptor on which calls are counted just now.
#[derive(Clone, Copy)]
pub struct Target {
    pub descriptor: &'static Descriptor,
    file: &'static File,
    standing: Standing,
}

impl Target {
    #[inline(always)]
    pub fn of(fd: Fd) -> Option<Self> {
        let inside = Thread::current().inside()?;
        let descriptor = match descriptors::get(fd).filter(|known| known.owner() != Owner::Unknown) {
            Some(known) => known,
            None if inside == Inside::Program => descriptors::discover(fd)?,
            None => return None,
        };
        let standing = match (descriptor.owner(), inside) {
            (Owner::Program, Inside::Program) => Standing::PROGRAM,
            (_, Inside::Profiler) => return None,
            // MPI prints its own messages to the standard streams.
            (Owner::Program, _) if fd.0 > libc::STDERR_FILENO || inside == Inside::FileCall => {
                Standing::INTERRUPTING
            }
            (Owner::MpiIo, _) => Standing::beneath(inside),
            _ => return None,
        };
        Some(Self { descriptor, file: descriptor.file()?, standing })
    }

    #[inline(always)]
    pub fn access(self, caller: Caller, function: Function, interface: Interface) -> Option<Access> {
        let span = self.standing.span(caller, function)?;
        let file = span.recorder.file_use(self.file, self.standing.layer(interface))?;
        Some(Access { span, descriptor: self.descriptor, file })
    }
}

/// All that a call on a descriptor adds to.
#[derive(Clone, Copy)]
pub struct Access {
    pub span: Span,
    pub descriptor: &'static Descriptor,
    pub file: &'static FileUse,
}

impl Access {
    #[inline(always)]
    pub fn to<const N: usize>(fd: Fd, call: Call<N>, interface: Interface) -> Option<Self> {
        Target::of(fd)?.access(call.caller, call.function, interface)
    }
}
