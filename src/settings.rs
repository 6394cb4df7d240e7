//! What the user asked of a run. The launcher hands it to the library as `MPIPROF_*` variables.

use std::path::PathBuf;

use crate::profile::Mode;

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Settings {
    pub mode: Mode,
    /// `-o`: the report's name. That file is replaced.
    pub output: Option<PathBuf>,
    /// `-cpath`: how many frames make a call site.
    pub call_depth: u8,
    /// `-cblk`: time a barrier before each blocking collective.
    pub split_collectives: bool,
    /// `-html`: write the page beside the report.
    pub html: bool,
    /// `-log-dir`: file the profile there by date, and print nothing.
    pub log_dir: Option<PathBuf>,
    /// `-scratch`: the node-local folder for the live counters.
    pub scratch: Option<PathBuf>,
    /// The program's name as the launcher got it, without its folder.
    pub program: Option<String>,
    /// The folder in which the launcher started.
    pub folder: Option<PathBuf>,
    /// The launcher's own path, to start spawned jobs with.
    pub launcher: Option<PathBuf>,
}
