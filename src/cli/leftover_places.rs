//! Where `recover` and `top` look for counters.

use std::path::PathBuf;

use crate::counters::Settings;
use crate::counters::places::USUAL_SCRATCH;
use crate::live::leftovers;
use crate::process::variable;
use crate::publish::{cause, path_of, shown};

#[derive(clap::Args)]
pub struct Hints {
    /// Also look in this scratch folder [default: MPIPROF_SCRATCH]
    #[arg(long, value_name = "DIR")]
    scratch: Option<PathBuf>,
    /// Also look in this log folder [default: MPIPROF_LOG_DIR]
    #[arg(long, value_name = "DIR")]
    log_dir: Option<PathBuf>,
}

pub struct Places {
    pub here: PathBuf,
    pub rescue_folders: Vec<PathBuf>,
    pub scratch_folders: Vec<PathBuf>,
}

impl Hints {
    pub fn places(&self) -> Result<Places, String> {
        let here = std::env::current_dir()
            .map_err(|error| format!("cannot use the current folder: {}", cause(&error)))?;
        for given in self.scratch.iter().chain(&self.log_dir) {
            given.read_dir().map_err(|error| format!("cannot read {}: {}", shown(given), cause(&error)))?;
        }
        let (settings, _) = Settings::from_variables(variable);
        let holders = [Some(here.clone()), self.log_dir.clone().or(settings.log_dir.as_deref().map(path_of))];
        let rescue_folders =
            distinct(holders.iter().flatten().flat_map(|place| leftovers::rescue_folders_in(place)));
        let named = rescue_folders.iter().flat_map(|folder| leftovers::scratch_folders_named_in(folder));
        let known =
            [Some(USUAL_SCRATCH.into()), self.scratch.clone().or(settings.scratch.as_deref().map(path_of))];
        let scratch_folders = distinct(known.into_iter().flatten().chain(named));
        Ok(Places { here, rescue_folders, scratch_folders })
    }
}

impl Places {
    /// This user's counter files on this node.
    pub fn scratch_files(&self) -> Vec<PathBuf> {
        self.scratch_folders.iter().flat_map(|folder| leftovers::files_in(folder)).collect()
    }
}

/// Those that exist, each under its one true name.
pub fn distinct(folders: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut folders: Vec<_> = folders.filter_map(|folder| folder.canonicalize().ok()).collect();
    folders.sort();
    folders.dedup();
    folders
}
