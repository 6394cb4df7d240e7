//! What the tests ask of the machine that they run on.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::MPIPROF;

/// Gives the library's path in `folder`.
pub fn install_library(folder: &Path) -> PathBuf {
    assert!(Command::new(MPIPROF).arg("install-library").arg(folder).output().unwrap().status.success());
    folder.join("libmpiprof.so")
}

/// The first processor that the tests may run on, for `taskset`.
pub fn first_processor() -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let allowed = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")).unwrap();
    allowed.trim().split([',', '-']).next().unwrap().to_owned()
}

pub fn signal(pid: i32, signal: i32) {
    // SAFETY: `kill` takes no pointers.
    unsafe { libc::kill(pid, signal) };
}
