//! What the tests ask of the machine that they run on.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::MPIPROF;

/// Gives the library's path in `folder`.
pub fn install_library(folder: &Path) -> PathBuf {
    assert!(Command::new(MPIPROF).arg("install-library").arg(folder).output().unwrap().status.success());
    folder.join("libmpiprof.so")
}
