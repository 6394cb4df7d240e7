//! All that runs inside the user's process.
//!
//! The constraints, which every module here keeps:
//! - The program must see the arguments, results, `errno` and unwinding that it would see alone.
//! - A usual call takes no lock, allocates nothing, makes no system call and asks MPI nothing.
//!   Whatever does runs in [`thread::guarded`].
//! - File calls may come from a signal handler or from an allocator, so they never call `malloc`.
//! - Nothing that a call may still be using is ever freed.

#[macro_use]
mod cpu;

mod arena;
mod buffer;
mod call;
mod clock;
mod files;
mod loader;
mod memory;
mod mpi;
mod recorder;
mod run;
mod shims;
mod table;
mod thread;
