//! The library's lowest layer and what it asks the kernel, compiled on their own.

extern crate alloc;

#[path = "../../src/preload"]
#[allow(dead_code, unused_imports, unused_macros, reason = "the layers above use the rest")]
mod preload {
    pub mod ground;
    pub mod machine;
}
#[path = "../common/seeded.rs"]
mod seeded;

mod arena;
mod guard;
mod loader;
mod machine;
mod memory;
mod table;
mod unwinder;

use mpiprof::{counters, process};
use preload::ground;
