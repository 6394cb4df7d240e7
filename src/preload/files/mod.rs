//! POSIX and stdio calls. The other handlers use only what is re-exported here.

mod access;
pub mod aio;
mod descriptors;
mod fd;
mod file_systems;
mod inodes;
mod names;
pub mod paths;
pub mod posix;
pub mod stdio;
pub mod stream;

pub use descriptors::{is_programs_socket, start_afresh};
pub use fd::{Fd, Position};
pub use inodes::Inode;
pub use names::{file_at, file_named};
pub use stdio::catch_up_on_all;
