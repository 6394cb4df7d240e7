//! The latest two readings of this node's jobs.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use crate::cli::leftover_places::Hints;
use crate::live::{Job, Leftover, Symbols};
use crate::process;
use crate::profile::Profile;
use crate::report::{self, format};

/// How far apart the two readings of a snapshot are, and the first two of the live view.
pub const FIRST_INTERVAL: Duration = Duration::from_millis(300);

pub struct Watch {
    pub hints: Hints,
    /// The latest first.
    pub jobs: Vec<Watched>,
}

#[derive(Default)]
pub struct Watched {
    /// Its lowest rank's counters here.
    file: PathBuf,
    /// Kept, since reading a program's debug information can take seconds.
    symbols: Symbols,
    now: Profile,
    before: Option<Profile>,
}

impl Watch {
    pub fn read(&mut self) -> Result<(), String> {
        let paths = self.hints.places()?.scratch_files();
        let jobs = Job::all_among(paths.iter().filter_map(|path| Leftover::read(path).ok()).collect());
        let mut known: HashMap<_, _> = self.jobs.drain(..).map(|job| (job.file.clone(), job)).collect();
        for job in jobs.iter().filter(|job| job.is_running()) {
            let file = job.ranks[0].path.clone();
            let symbols = Symbols::from_files(Some(job.description().pid));
            let mut watched = known.remove(&file).unwrap_or(Watched { file, symbols, ..Watched::default() });
            if let Ok(now) = job.profile(&watched.symbols, process::monotonic()) {
                watched.before = Some(std::mem::replace(&mut watched.now, now));
                self.jobs.push(watched);
            }
        }
        Ok(())
    }

    pub fn lines(&self, width: usize) -> Vec<String> {
        if self.jobs.is_empty() {
            return vec![format!(
                "You have no ranks under mpiprof on {}.",
                format::visible(&process::host())
            )];
        }
        let jobs = self.jobs.iter().map(|job| report::top::job(&job.now, job.before.as_ref(), width));
        jobs.collect::<Vec<_>>().join(&String::new())
    }
}
