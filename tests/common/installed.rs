//! What `tests/install.sh` has installed.

use std::env;
use std::path::PathBuf;

/// Where it puts what Debian does not have.
pub fn cache() -> PathBuf {
    let chosen = env::var_os("XDG_CACHE_HOME").filter(|folder| !folder.is_empty());
    chosen.map_or_else(|| env::home_dir().unwrap().join(".cache"), PathBuf::from).join("mpiprof-tests")
}

pub fn installed(path: PathBuf) -> PathBuf {
    assert!(path.exists(), "{} is missing: run tests/install.sh, with `all` for every MPI", path.display());
    path
}
