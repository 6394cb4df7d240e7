//! How a command ends, and what it prints.

use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// What a subcommand returns. An error is printed as one line.
pub type Outcome = Result<(), Box<dyn std::error::Error>>;

/// A failure whose causes have been printed.
#[derive(Debug, thiserror::Error)]
#[error("see above")]
pub struct AlreadyTold;

pub fn is_closed_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}

pub fn is_same_file(one: &Path, other: &Path) -> bool {
    let identity = |path: &Path| path.metadata().map(|file| (file.dev(), file.ino())).ok();
    identity(one).is_some_and(|it| Some(it) == identity(other))
}

/// Fails where `output` is the profile, under any name.
pub fn refuse_to_replace(profile: &Path, output: &Path) -> Result<(), String> {
    if is_same_file(profile, output) {
        return Err(format!("-o names the profile itself, {}", crate::publish::shown(profile)));
    }
    Ok(())
}

pub fn print(text: &str) -> Outcome {
    io::stdout().write_all(text.as_bytes())?;
    Ok(())
}

/// One write, so that the lines of several ranks do not mix.
pub fn complain(line: &str) {
    let _ = io::stderr().write_all(format!("mpiprof: {line}\n").as_bytes());
}
