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
pub mod python;
pub mod reading;
pub mod real_paths;
pub mod signal;
pub mod state;
pub mod table;
pub mod text;
pub mod thread;
mod thread_end;
pub mod wait;

pub use arena::{ARENA, Backing, Stored};
pub use clock::Ticks;
pub use cpu::{Carried, PAGE, UnwindCleanup, Word, invoke, page_size, system_call};
pub use folder::{Folder, has_ending, is_own};
pub use guard::{Guard, Mutex, guarded, interruptible, unseen};
pub use loader::unwind::{Caller, Rule, StackPages};
pub use loader::{Object, Slot, find_object};
pub use memory::Link;
pub use reading::{is_readable, is_readable_data};
pub use table::{Key, Table, key_of};
pub use text::{Buffer, Cause, Shown};
pub use thread::{Context, Inside, Thread, errno, set_errno};
pub use thread_end::ThreadEnd;
pub use wait::{Stopwatch, nap};
