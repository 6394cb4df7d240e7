//! What the files of one run are called.

use std::path::{Path, PathBuf};

pub const USUAL_STEM: &str = "mpiprof_stats";

/// For `run.txt` and `json`: `run.json`, `run.txt.json` and `run_mpiprof_stats.json`.
pub fn names_beside(named: &Path, extension: &str) -> [PathBuf; 3] {
    let mut added = named.file_name().unwrap_or_default().to_owned();
    added.push(format!(".{extension}"));
    let mut aside = named.file_stem().unwrap_or_default().to_owned();
    aside.push(format!("_{USUAL_STEM}.{extension}"));
    [named.with_extension(extension), named.with_file_name(added), named.with_file_name(aside)]
}
