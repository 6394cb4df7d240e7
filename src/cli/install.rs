//! `mpiprof install-library`.

use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::launch;
use super::outcome::{Outcome, is_same_file, print};
use crate::counters::stream::{PREVIOUS_REPORTER, REPORTER};
use crate::publish::draft::{Draft, folder_of};
use crate::publish::{cause, described, shown};

const RUNNING_EXECUTABLE: &str = "/proc/self/exe";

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
        // Every user must be able to reach the library.
        rustix::process::umask(0o022.into());
        let (folder, reporter) = (folder_of(&path), folder_of(&path).join(REPORTER));
        let library = fs::create_dir_all(folder).and_then(|()| launch::library_draft(folder, 0o755));
        let mut library = library.map_err(|error| failed(&cause(&error)))?;
        install_reporter(&reporter).map_err(|error| failed(&described(&reporter, &error)))?;
        library.replace(&path).map_err(|error| failed(&cause(&error)))?;
        print(&format!("{}\n", shown(&path)))
    }
}

/// The library has this executable write its reports. Jobs that are running need the one before.
fn install_reporter(path: &Path) -> io::Result<()> {
    if is_same_file(path, Path::new(RUNNING_EXECUTABLE)) {
        return Ok(());
    }
    let copy = |from: &Path, to: &Path| {
        let contents = |draft: &mut dyn io::Write| io::copy(&mut File::open(from)?, draft).map(drop);
        Draft::write(folder_of(to), 0o755, &contents)?.replace(to)
    };
    if path.is_file() {
        copy(path, &path.with_file_name(PREVIOUS_REPORTER))?;
    }
    copy(Path::new(RUNNING_EXECUTABLE), path)
}
