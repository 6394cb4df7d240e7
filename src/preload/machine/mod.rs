//! Asks Linux what this process runs on, and what it has used there.
//!
//! This runs at the start and at the end of MPI. It reads few files, leaves the process as it was,
//! and takes whatever the system will not tell as unknown. `tests/ground` compiles it on its own.

pub mod node;
pub mod sockets;
pub mod system_files;
pub mod usage;
