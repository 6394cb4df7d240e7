//! The lowest layer: processor, clock, loader, memory, tables and the thread's context. It knows
//! nothing of calls, sites or MPI, and `tests/ground` compiles it on its own.

#[macro_use]
pub mod cpu;

pub mod arena;
pub mod clock;
pub mod folder;
pub mod guard;
pub mod heap;
pub mod loader;
mod lock;
pub mod memory;
pub mod programs;
pub mod real_paths;
pub mod state;
pub mod table;
pub mod text;
pub mod thread;
pub mod wait;
