//! This node's counters, and their way to their jobs' rescue folders.

use std::fs::{DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::{Progress, name_of, remove_all};
use crate::cli::complain;
use crate::cli::leftover_places::Places;
use crate::live::{Damage, Job, Leftover, leftovers};
use crate::publish::draft::Draft;
use crate::publish::system::user_id;
use crate::publish::{cause, shown};

/// A launcher may return while the ranks that it has killed are still on their way out.
const TIME_TO_DIE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Node {
    /// This folder's dead jobs, as they were found in the scratch folders.
    pub jobs: Vec<Job>,
    /// Those whose files had to stay there.
    pub uncollected: Vec<Job>,
    pub running: Vec<Job>,
    /// Nothing but their names tells whose they are.
    pub damaged: Vec<(PathBuf, Damage)>,
    /// Where the other dead jobs started.
    pub other_folders: Vec<PathBuf>,
}

impl Node {
    pub fn read(places: &Places) -> Self {
        let node = Self::read_once(places);
        let ranks = || node.running.iter().flat_map(|job| &job.ranks).filter(|rank| rank.is_running);
        let start = Instant::now();
        while ranks().any(|rank| leftovers::is_in_use(&rank.path)) && start.elapsed() < TIME_TO_DIE {
            std::thread::sleep(TIME_TO_DIE / 50);
        }
        if node.running.is_empty() { node } else { Self::read_once(places) }
    }

    fn read_once(places: &Places) -> Self {
        let (mut node, mut files) = (Self::default(), Vec::new());
        for path in places.scratch_files() {
            match Leftover::read(&path) {
                Ok(file) => files.push(file),
                // Its rank is just starting or has just ended, or another `recover` has taken it.
                Err(_) if leftovers::is_in_use(&path) || !path.exists() => {}
                Err(damage) => node.damaged.push((path, damage)),
            }
        }
        for job in Job::all_among(files) {
            match (is_from_here(&job, places), job.is_running()) {
                (true, true) => node.running.push(job),
                (true, false) => node.jobs.push(job),
                (false, true) => {}
                (false, false) => node.other_folders.push(job.description().destination.folder().into()),
            }
        }
        node
    }

    pub fn collect(&mut self, progress: &mut Progress) {
        for job in &self.running {
            progress.found = true;
            complain(&format!(
                "{} is still running, and is left alone. `mpiprof top` shows it",
                name_of(job)
            ));
        }
        for job in std::mem::take(&mut self.jobs) {
            progress.found = true;
            let folder = job.description().rescue_folder();
            match job.ranks.iter().try_for_each(|rank| copy(&rank.path, &folder)) {
                Ok(()) => {
                    remove_all(job.ranks.iter().map(|rank| &rank.path));
                    self.jobs.push(job);
                }
                Err(error) => {
                    complain(&format!("cannot collect counters in {}: {}", shown(folder), cause(&error)));
                    self.uncollected.push(job);
                }
            }
        }
    }
}

/// Whether the job started in the current folder, or is filed there.
pub fn is_from_here(job: &Job, places: &Places) -> bool {
    let destination = &job.description().destination;
    [destination.folder(), destination.place_for_leftovers()]
        .iter()
        .any(|folder| folder.canonicalize().is_ok_and(|folder| folder == places.here))
}

/// A dead rank's own file is its last state, so it replaces any earlier copy.
fn copy(source: &Path, folder: &Path) -> io::Result<()> {
    let attempt = || {
        DirBuilder::new().mode(0o700).recursive(true).create(folder)?;
        if folder.symlink_metadata()?.uid() != user_id() {
            return Err(io::Error::other("it belongs to another user"));
        }
        let contents = |to: &mut dyn io::Write| io::copy(&mut File::open(source)?, to).map(drop);
        Draft::write(folder, 0o600, &contents)?.replace(&folder.join(source.file_name().unwrap_or_default()))
    };
    // Another `recover` may take the file first, or clear the folder away while it is still empty.
    (0..3).fold(attempt(), |outcome, _| match outcome {
        Err(_) if !source.exists() => Ok(()),
        Err(error) if error.kind() == ErrorKind::NotFound => attempt(),
        settled => settled,
    })
}
