//! `mpiprof install-library`.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::{Outcome, launch, print};
use crate::publish::draft::folder_of;
use crate::publish::{cause, shown};

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder, or a file name that ends in .so
    path: PathBuf,
}

impl Arguments {
    pub fn run(self) -> Outcome {
        let names_file = self.path.extension().is_some_and(|it| it == "so") || self.path.is_file();
        let path = std::path::absolute(if names_file { self.path } else { self.path.join("libmpiprof.so") })?;
        let failed = |why: &str| format!("cannot install the library at {}: {why}", shown(&path));
        if path.as_os_str().as_bytes().iter().any(|byte| b" :".contains(byte)) {
            return Err(failed("LD_PRELOAD cannot name a path with a space or a colon").into());
        }
        if path.extension().is_none_or(|it| it != "so") {
            return Err(failed("that is a file, and its name does not end in .so").into());
        }
        // SAFETY: it has no preconditions. Every user must be able to reach the library.
        unsafe { libc::umask(0o022) };
        std::fs::create_dir_all(folder_of(&path))
            .and_then(|()| launch::library_draft(folder_of(&path), 0o755)?.replace(&path))
            .map_err(|error| failed(&cause(&error)))?;
        print(&format!("{}\n", shown(&path)))
    }
}
