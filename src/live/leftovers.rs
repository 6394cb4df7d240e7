//! Where counters are kept, while their job runs and after its end.
//!
//! A rank counts in a file in its node's scratch folder, and holds a lock on it for as long as it
//! lives. A rank that knows that it is dying copies its node's files to the job's rescue folder.
//! Beside them lie signposts: small files that each hold the path of a scratch folder.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Metadata, TryLockError};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Counters, Damage, Description};
use crate::publish::system::user_id;

pub const USUAL_SCRATCH: &str = "/dev/shm";
/// Leftovers that nobody has collected are removed once they are this old.
pub const KEPT_FOR: Duration = Duration::from_secs(3 * 24 * 60 * 60);
pub const EXTENSION: &str = "counters";
/// `HOST.N.scratch` is rank 0's signpost from the start on, where the scratch folder is not the usual one.
pub const START_SIGNPOST: &str = "scratch";
/// `HOST.N.node` also says that a dying rank has copied the counters of that node's other ranks,
/// which may have counted on since.
pub const NODE_SIGNPOST: &str = "node";
/// `job.N.warned` says that a rank has warned of a scratch folder that failed, so that no other does.
pub const WARNED: &str = "warned";
const RESCUE_FOLDER_PREFIX: &str = "mpiprof_unfinished_";

/// How the names of this user's files start. The job follows, then the rank and a number that
/// nobody can foresee.
pub fn name_prefix() -> String {
    format!("mpiprof-{}-", user_id())
}

impl Description {
    /// Jobs that the launcher names alike share one.
    pub fn rescue_folder(&self) -> PathBuf {
        self.destination.place_for_leftovers().join(format!("{RESCUE_FOLDER_PREFIX}{}", self.run.job))
    }
}

/// The job that a counter file or a rescue folder is named after.
pub fn job_named_in(path: &Path) -> Option<&str> {
    let name = path.file_name()?.to_str()?;
    name.strip_prefix(RESCUE_FOLDER_PREFIX).or_else(|| name.split('-').nth(2))?.split('.').next()
}

/// A host's name as part of a file's.
pub fn host_in_names(host: &str) -> String {
    host.replace('/', "-")
}

/// This user's counter files in `folder`.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let prefix = name_prefix();
    let is_named = |name: &str| name.starts_with(&prefix) && has_extension(name, EXTENSION);
    owned_in(folder, is_named, Metadata::is_file)
}

pub fn rescue_folders_in(place: &Path) -> Vec<PathBuf> {
    owned_in(place, |name| name.starts_with(RESCUE_FOLDER_PREFIX), Metadata::is_dir)
}

/// The signposts of one kind that this host's ranks have left in a rescue folder.
pub fn own_signposts(kind: &str, rescue_folder: &Path) -> Vec<PathBuf> {
    let host = host_in_names(&crate::machine::host());
    owned_in(rescue_folder, |name| host_of_signpost(kind, name) == Some(&host), Metadata::is_file)
}

pub fn warnings_in(rescue_folder: &Path) -> Vec<PathBuf> {
    owned_in(rescue_folder, |name| has_extension(name, WARNED), Metadata::is_file)
}

pub fn host_of_signpost<'a>(kind: &str, name: &'a str) -> Option<&'a str> {
    name.rsplitn(3, '.').nth(2).filter(|_| has_extension(name, kind))
}

/// Where the counters of a rescue folder's jobs may lie on this host.
pub fn scratch_folders_named_in(rescue_folder: &Path) -> Vec<PathBuf> {
    let from_start = owned_in(rescue_folder, |name| has_extension(name, START_SIGNPOST), Metadata::is_file);
    let signposts = from_start.into_iter().chain(own_signposts(NODE_SIGNPOST, rescue_folder));
    signposts.filter_map(|path| Some(OsString::from_vec(fs::read(path).ok()?).into())).collect()
}

fn has_extension(name: &str, extension: &str) -> bool {
    Path::new(name).extension() == Some(OsStr::new(extension))
}

/// Sorted, and without links: another user can put anything into a scratch folder.
fn owned_in(folder: &Path, is_named: impl Fn(&str) -> bool, is_kind: fn(&Metadata) -> bool) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries
        .filter(|entry| entry.file_name().to_str().is_some_and(&is_named))
        .filter(|entry| entry.metadata().is_ok_and(|found| is_kind(&found) && found.uid() == user_id()))
        .map(|entry| entry.path())
        .collect();
    paths.sort_unstable();
    paths
}

/// Whether the rank that counts in this file may be alive. The lock is let go at once, because a
/// rank that is just starting waits for it.
pub fn is_in_use(path: &Path) -> bool {
    let outcome: Option<Result<(), TryLockError>> = File::open(path).ok().map(|file| file.try_lock_shared());
    matches!(outcome, Some(Err(_)))
}

pub fn is_expired(path: &Path) -> bool {
    let modified = fs::metadata(path).and_then(|file| file.modified());
    modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_FOR))
}

pub fn remove_expired(scratch: &Path) {
    for path in files_in(scratch).into_iter().filter(|path| is_expired(path) && !is_in_use(path)) {
        let _ = fs::remove_file(path);
    }
}

/// For a site's log, where no user would come across them.
pub fn remove_expired_folders(place: &Path) {
    for folder in rescue_folders_in(place).into_iter().filter(|folder| is_expired(folder)) {
        let _ = fs::remove_dir_all(folder);
    }
}

pub fn with_counters<T>(path: &Path, read: impl FnOnce(&Counters) -> Result<T, Damage>) -> Result<T, Damage> {
    let bytes = fs::read(path).map_err(|error| Damage::Unreadable(error.kind()))?;
    read(&Counters::parse(&[&bytes])?)
}
