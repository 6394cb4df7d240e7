//! A profiler for MPI programs. `doc/architecture.md` shows how the parts fit together.

pub mod analysis;
#[cfg(feature = "cli")]
pub mod cli;
pub mod live;
pub mod machine;
#[cfg(feature = "preload")]
mod preload;
pub mod profile;
pub mod publish;
pub mod report;
pub mod settings;
