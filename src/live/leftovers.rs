//! Where counters are kept, and how a job's are put together after its end.
//!
//! A rank counts in a file in its node's scratch folder, and holds a lock on it for as long as it
//! lives. A rank that knows that it is dying copies its node's files to the job's rescue folder.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Addresses, Counters, Damage, Observation};
use crate::profile::Profile;
use crate::profile::merge::Merger;

pub const USUAL_SCRATCH: &str = "/dev/shm";
/// A dead rank's file is removed by a later job on its node, once it is this old.
pub const KEPT_FOR: Duration = Duration::from_secs(3 * 24 * 60 * 60);
pub const EXTENSION: &str = "counters";
pub const RESCUE_FOLDER_PREFIX: &str = "mpiprof_unfinished_";

/// How the names of this user's files start. The job follows, then the rank and a number that
/// nobody can foresee.
pub fn name_prefix() -> String {
    format!("mpiprof-{}-", user())
}

pub fn user() -> u32 {
    // SAFETY: `geteuid` has no preconditions.
    unsafe { libc::geteuid() }
}

/// This user's counter files in `folder`.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let (prefix, user) = (name_prefix(), user());
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let named = entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()));
    let owned = named.filter(|entry| entry.metadata().is_ok_and(|file| file.is_file() && file.uid() == user));
    owned
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|end| end == EXTENSION))
        .collect()
}

/// Whether the rank that counts in this file is alive.
pub fn is_in_use(file: &File) -> bool {
    // SAFETY: `flock` takes any descriptor, and `file` keeps this one open.
    unsafe { libc::flock(file.as_raw_fd(), libc::LOCK_SH | libc::LOCK_NB) != 0 }
}

pub fn remove_expired(scratch: &Path) {
    let is_old = |path: &PathBuf| {
        let modified = fs::metadata(path).and_then(|file| file.modified());
        modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_FOR))
    };
    for path in files_in(scratch).into_iter().filter(is_old) {
        if File::open(&path).is_ok_and(|file| !is_in_use(&file)) {
            let _ = fs::remove_file(path);
        }
    }
}

/// The profile of a job from one file for each of its ranks, given in rank order. Each is read
/// twice, so that only one is in memory at a time. `skipped` hears of those that cannot be used.
pub fn assemble(ranks: &[(PathBuf, Observation)], mut skipped: impl FnMut(&Path, Damage)) -> Profile {
    let mut addresses = Addresses::default();
    for (path, _) in ranks {
        addresses.absorb(with_counters(path, |counters| counters.addresses()).unwrap_or_default());
    }
    let symbols = addresses.resolve();
    let mut merger = Merger::default();
    for (path, seen) in ranks {
        match with_counters(path, |counters| counters.profile(&symbols, *seen)) {
            Ok(part) => merger.absorb(part),
            Err(damage) => skipped(path, damage),
        }
    }
    let mut profile = merger.finish();
    profile.run.complete &= profile.ranks.len() == profile.run.size as usize;
    profile
}

pub fn with_counters<T>(path: &Path, read: impl FnOnce(&Counters) -> Result<T, Damage>) -> Result<T, Damage> {
    let bytes = fs::read(path).map_err(|_| Damage::Truncated)?;
    read(&Counters::parse(&[&bytes])?)
}
