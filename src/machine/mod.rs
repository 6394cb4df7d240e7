//! Asks Linux what this process runs on, and what it has used there.
//!
//! This runs inside every rank, at the start and at the end of MPI. So it reads few files, leaves
//! the process as it was, and takes whatever the system will not tell as unknown.

mod node;
mod sockets;
mod usage;

use std::ffi::{CStr, OsString};
use std::path::Path;

pub use node::Fabric;
pub use sockets::{Sockets, open_sockets};
pub use usage::Usage;

use crate::profile::{Nanos, text_of};

/// Where launchers put a process's rank. Those of `mpiexec` come first, since the batch system's
/// may be inherited from the job script.
const RANK_VARIABLES: [&str; 8] = [
    "OMPI_COMM_WORLD_RANK",
    "PMI_RANK",
    "PMIX_RANK",
    "PMI_ID",
    "MV2_COMM_WORLD_RANK",
    "PALS_RANKID",
    "ALPS_APP_PE",
    "SLURM_PROCID",
];

/// The name of this host. Ranks that give the same name are on one node.
pub fn host() -> String {
    let mut name = [0u8; 256];
    // SAFETY: the buffer is writable for the given length, which leaves its last byte a NUL.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    text_of(CStr::from_bytes_until_nul(&name).unwrap_or_default().to_bytes())
}

/// This process's rank as its launcher tells it, before MPI can be asked.
pub fn launcher_rank() -> Option<OsString> {
    RANK_VARIABLES.iter().find_map(std::env::var_os)
}

/// True also where no launcher gave a rank.
pub fn is_first_rank() -> bool {
    launcher_rank().is_none_or(|rank| rank == "0")
}

/// `CLOCK_MONOTONIC`, which all processes of a node share.
#[cold]
pub fn monotonic() -> Nanos {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    Nanos(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

/// A file of `/proc` or `/sys`, trimmed. Empty if it cannot be read.
fn read(path: impl AsRef<Path>) -> String {
    text_of(std::fs::read(path).unwrap_or_default().trim_ascii())
}

/// The names in a folder, in no order. None if it cannot be read.
fn names_in(folder: impl AsRef<Path>) -> impl Iterator<Item = String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten();
    entries.map_while(Result::ok).filter_map(|entry| entry.file_name().into_string().ok())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_host_is_the_kernels() {
        assert_eq!(super::host(), super::read("/proc/sys/kernel/hostname"));
    }
}
