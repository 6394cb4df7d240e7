//! Reports on the jobs in one rescue folder, and clears it when nothing can be added.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::DirEntryExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::node::{Node, is_from_here};
use super::report::{Covered, publish};
use super::{Progress, is_launched, is_named_after, remove_all};
use crate::cli::complain;
use crate::cli::leftover_places::Places;
use crate::cli::progress::while_doing;
use crate::live::leftovers::{NODE_SIGNPOST, START_SIGNPOST};
use crate::live::{Job, Leftover, leftovers};
use crate::publish::in_turn;
use crate::publish::shown;
use crate::report::format;

/// A file that holds the [`fingerprint`] of what the latest report was made of.
const REPORTED: &str = "reported";
/// Under a launcher, the other nodes' counters are awaited until none has come for this long.
const QUIET: Duration = Duration::from_millis(500);

pub fn recover(folder: &Path, places: &Places, node: &mut Node, progress: &mut Progress) {
    let is_its = |job: &Job| is_named_after(folder, job);
    let is_collected = !node.running.iter().chain(&node.uncollected).any(is_its);
    let files = leftovers::files_in(folder);
    // A log holds the leftovers of other folders' jobs too.
    let is_here = folder.parent() == Some(&places.here);
    let sample = || Job::all_among(files.iter().filter_map(|path| Leftover::read(path).ok()).collect());
    if !is_here && !node.jobs.iter().any(is_its) && !sample().iter().any(|job| is_from_here(job, places)) {
        return;
    }
    let name = leftovers::job_named_in(folder);
    let damaged: Vec<_> =
        node.damaged.extract_if(.., |(path, _)| leftovers::job_named_in(path) == name).collect();
    damaged.iter().for_each(|(path, damage)| progress.skip(path, *damage));
    if files.is_empty() {
        return clear_if_stale(folder, places);
    }
    progress.found = true;
    if is_collected {
        remove_all(damaged.iter().map(|(path, _)| path));
        remove_all(leftovers::own_signposts(NODE_SIGNPOST, folder));
    }
    if is_launched() {
        wait_for_quiet(folder);
    }
    if in_turn(folder, || report_on_all(folder, places, node, progress)) {
        let _ = fs::remove_dir(folder);
    }
}

/// For a folder with no counters: its job runs, or died on other nodes, or has left nothing.
fn clear_if_stale(folder: &Path, places: &Places) {
    let name = leftovers::job_named_in(folder);
    let has_counters = places.scratch_files().iter().any(|path| leftovers::job_named_in(path) == name);
    // Looked at second, since another `recover` may be moving them there.
    if has_counters || !leftovers::files_in(folder).is_empty() {
        return;
    }
    let is_expired = leftovers::is_expired(folder);
    // Rank 0 ran here and has left no counters, as when it was killed just after saving the report.
    remove_all(leftovers::own_signposts(START_SIGNPOST, folder));
    remove_all(leftovers::warnings_in(folder));
    let _ = if is_expired { fs::remove_dir_all(folder) } else { fs::remove_dir(folder) };
}

fn wait_for_quiet(folder: &Path) {
    let mut seen = None;
    while seen.replace(fingerprint(folder)) != seen && folder.exists() {
        std::thread::sleep(QUIET);
    }
}

/// True if it has cleared the folder.
fn report_on_all(folder: &Path, places: &Places, node: &mut Node, progress: &mut Progress) -> bool {
    // Read before the counters: a node's signpost goes only after its last counters have come.
    let (state, awaited) = (fingerprint(folder), hosts_to_collect(folder));
    let marker = folder.join(REPORTED);
    let is_unchanged = fs::read_to_string(&marker).is_ok_and(|reported| reported == state);
    let is_given_up = is_unchanged && leftovers::is_expired(&marker);
    if is_unchanged && !is_given_up && is_launched() {
        return false;
    }
    let (mut files, mut damaged) = (Vec::new(), Vec::new());
    let read = || {
        leftovers::files_in(folder).into_iter().map(|path| (Leftover::read(&path), path)).collect::<Vec<_>>()
    };
    for (file, path) in while_doing("reading the counters", read) {
        match file {
            Ok(file) => files.push(file),
            Err(damage) => {
                progress.skip(&path, damage);
                damaged.push(path);
            }
        }
    }
    let is_its = |job: &Job| is_named_after(folder, job);
    files.extend(node.uncollected.extract_if(.., |job| is_its(job)).flat_map(|job| job.ranks));
    files.extend(node.running.iter().filter(|job| is_its(job)).flat_map(|job| job.ranks.clone()));

    let jobs = Job::all_among(files);
    let mut is_done = !jobs.is_empty() || damaged.is_empty() || is_given_up;
    for job in &jobs {
        let is_wanted = folder.parent() == Some(&places.here) || is_from_here(job, places);
        let covered = (is_wanted && !job.is_running()).then(|| publish(job, places, progress)).flatten();
        if covered.is_some_and(|covered| is_given_up || is_final(job, &covered, &awaited, folder)) {
            for rank in &job.ranks {
                let copy = folder.join(rank.path.file_name().unwrap_or_default());
                remove_all([&rank.path, &copy]);
            }
        } else {
            is_done = false;
        }
    }
    // Counters may have come meanwhile, whose own `recover` is waiting for its turn.
    if is_done && leftovers::files_in(folder) == damaged {
        let is_lock = |path: &PathBuf| path.extension().is_some_and(|it| it == "lock" || it == "tmp");
        let is_new = |path: &PathBuf| is_counters(path) && !damaged.contains(path);
        let rest = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        remove_all(rest.filter(|path| !is_lock(path) && !is_new(path)));
        return true;
    }
    if !is_unchanged && !progress.failed {
        let _ = fs::write(marker, state);
    }
    false
}

/// Whether no other node can add to the job's report. If one can, says how.
fn is_final(job: &Job, covered: &Covered, awaited: &HashSet<String>, folder: &Path) -> bool {
    let early =
        job.ranks.iter().filter(|rank| rank.fate.is_none()).map(|rank| rank.description.host.as_str());
    let early: BTreeSet<_> = early.filter(|host| awaited.contains(&leftovers::host_in_names(host))).collect();
    let lack = if !covered.missing.is_empty() {
        format!("to add {}", format::ranks(&covered.missing))
    } else if let Some(host) = early.first().filter(|_| !covered.is_complete) {
        let others = if early.len() > 1 { " and others" } else { "" };
        format!(
            "to add any calls that ranks on {}{others} made after they were copied",
            format::visible(host)
        )
    } else {
        return true;
    };
    complain(&format!(
        "{lack}, run `mpiprof recover` in this folder on the job's other nodes. Otherwise, remove {}",
        shown(folder)
    ));
    false
}

/// Those of which the folder holds copies that were made while their ranks ran.
fn hosts_to_collect(folder: &Path) -> HashSet<String> {
    let names = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
    names
        .filter_map(|name| Some(leftovers::host_of_signpost(NODE_SIGNPOST, name.to_str()?)?.into()))
        .collect()
}

fn is_counters(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == leftovers::EXTENSION)
}

/// Changes when counters come or are replaced, or a node has been collected. It reads no file.
fn fingerprint(folder: &Path) -> String {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let counters = entries.filter(|entry| is_counters(&entry.path())).map(|it| (it.file_name(), it.ino()));
    let mut hasher = DefaultHasher::new();
    (BTreeSet::from_iter(counters), BTreeSet::from_iter(hosts_to_collect(folder))).hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
