//! `mpiprof recover`: the report of a job that ended without one.
//!
//! It may run on all of a job's nodes at once, or on one after another. Each run first moves its
//! node's counters to the job's rescue folder. Then the runs take turns at reporting on all that is
//! there, each in place of the one before, and the folder is cleared once nothing can be added.

mod folder;
mod node;
mod report;

use std::path::Path;

use super::leftover_places::{Hints, distinct};
use super::{AlreadyTold, Outcome, complain};
use crate::live::{Damage, Job, leftovers};
use crate::machine;
use crate::publish::shown;
use crate::report::format;
use node::Node;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    hints: Hints,
}

/// What has come of this run.
#[derive(Default)]
struct Progress {
    found: bool,
    reported: bool,
    skipped: bool,
    failed: bool,
}

impl Arguments {
    pub fn run(self) -> Outcome {
        let places = self.hints.places()?;
        let mut progress = Progress::default();
        let mut node = Node::read(&places);
        node.collect(&mut progress);
        let own = node.jobs.iter().map(|job| job.description().rescue_folder());
        for folder in distinct(places.rescue_folders.iter().cloned().chain(own)) {
            folder::recover(&folder, &places, &mut node, &mut progress);
        }
        // The job's folder takes no more files, so the report goes to a spare place.
        for job in std::mem::take(&mut node.uncollected) {
            if report::publish(&job, &places, &mut progress).is_some() && job.has_every_rank() {
                remove_all(job.ranks.iter().map(|rank| &rank.path));
            }
        }
        // A launcher would end the other nodes' runs for a status that concerns only this one.
        let has_only_damage = progress.skipped && !progress.reported && !is_launched();
        if !progress.found && !progress.skipped {
            // These may be any folder's, so they are no failure.
            node.damaged.iter().for_each(|(path, damage)| progress.skip(path, *damage));
            say_there_is_nothing(&places.here, &node);
        }
        if progress.failed || has_only_damage { Err(AlreadyTold.into()) } else { Ok(()) }
    }
}

impl Progress {
    fn skip(&mut self, path: &Path, damage: Damage) {
        self.skipped = true;
        complain(&format!("skipping {}: {damage}", shown(path)));
    }
}

fn say_there_is_nothing(here: &Path, node: &Node) {
    let host = format::visible(&machine::host()).into_owned();
    complain(&format!(
        "nothing to recover on {host}: no job that started in {} has left counters",
        shown(here)
    ));
    if !is_launched() {
        for folder in distinct(node.other_folders.iter().cloned()) {
            complain(&format!("a job that started in {} has: run `mpiprof recover` there", shown(folder)));
        }
    }
}

/// `a.out (64 ranks, started 2025-06-15 15:06:40)`
fn name_of(job: &Job) -> String {
    let run = &job.description().run;
    let program = run.program().unwrap_or_default();
    let (ranks, started) = (format::counted(run.size, "rank"), run.started.format("%Y-%m-%d %H:%M:%S"));
    format!("{} ({ranks}, started {started})", format::visible(program))
}

/// A leftover that stays is only reported on again.
fn remove_all(paths: impl IntoIterator<Item: AsRef<Path>>) {
    paths.into_iter().for_each(|path| _ = std::fs::remove_file(path));
}

fn is_named_after(path: &Path, job: &Job) -> bool {
    leftovers::job_named_in(path) == Some(&job.description().run.job)
}

/// Whether a launcher has started this run, and so perhaps others beside it. Slurm gives a batch
/// script a rank too, but no step.
fn is_launched() -> bool {
    let has = |name| std::env::var_os(name).is_some();
    let is_batch_script =
        has("SLURM_PROCID") && !["SLURM_STEP_ID", "PMI_RANK", "PMIX_RANK"].into_iter().any(has);
    machine::launcher_rank().is_some() && !is_batch_script
}
