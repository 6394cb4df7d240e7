//! Finds and reads the files that [`places`] describes.

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::{FlockOperation, flock};

use super::counters::{Counters, Damage, Observation};
use super::symbols::Symbols;
use crate::counters::places::{COLLECTED, COUNTERS, RESCUE_FOLDER_PREFIX, RESCUED, RUNNING, WAITING};
use crate::counters::{Description, Fate, Header, Nanos, places};
use crate::process::{self, user_id};
use crate::profile::arithmetic::sum;

pub const KEPT_FOR: Duration = Duration::from_secs(places::KEPT_FOR_SECONDS);
/// The folder of a job that may still be running is kept this long.
pub const LONGEST_JOB: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// No rank has more bytes of counters. A file with holes could claim any number.
const MOST_BYTES: u64 = 2 << 30;

/// One rank's counters in a file, which were sound when they were read.
#[derive(Clone, Debug)]
pub struct Leftover {
    pub path: PathBuf,
    offset: u64,
    pub description: Description,
    pub fate: Option<Fate>,
    pub is_running: bool,
    pub(super) identity: u64,
    /// Both on its node's `CLOCK_MONOTONIC`.
    pub(super) start: Nanos,
    pub(super) last_seen: Nanos,
    pub(super) calls: u64,
}

impl Leftover {
    /// The one rank of a file in a scratch folder.
    pub fn read(path: &Path) -> Result<Self, Damage> {
        // Asked first: what is read of a dead rank is then its last state.
        let is_running = is_in_use(path);
        Self::of(bytes_at(path, 0)?, path, 0, is_running)
    }

    /// The ranks of a node's file in a rescue folder.
    pub fn read_all(path: &Path) -> Vec<Result<Self, Damage>> {
        let (mut ranks, mut offset) = (Vec::new(), 0);
        while offset < path.metadata().map_or(0, |file| file.len()) {
            let bytes = bytes_at(path, offset);
            let length = bytes.as_ref().map_or(u64::MAX, |bytes| bytes.len() as u64);
            ranks.push(bytes.and_then(|bytes| Self::of(bytes, path, offset, false)));
            offset = offset.saturating_add(length);
        }
        // A rank may be adding its copy, or have been killed meanwhile. Its own counters are then still on its node.
        let is_appended_to = path.as_os_str().as_encoded_bytes().ends_with(RESCUED.as_bytes());
        ranks.pop_if(|last| is_appended_to && matches!(last, Err(Damage::Truncated)));
        ranks
    }

    fn of(bytes: Vec<u8>, path: &Path, offset: u64, is_running: bool) -> Result<Self, Damage> {
        let counters = Counters::parse(bytes)?;
        let profile = counters
            .profile(&Symbols::default(), Observation { is_check: true, ..Observation::default() })?;
        Ok(Self {
            path: path.into(),
            offset,
            fate: counters.fate(),
            is_running,
            identity: counters.identity(),
            start: counters.start(),
            last_seen: counters.last_seen(),
            calls: sum(profile.sites.iter().map(|site| site.tally.calls)),
            description: counters.description,
        })
    }

    /// As they are now.
    pub fn bytes(&self) -> Result<Vec<u8>, Damage> {
        bytes_at(&self.path, self.offset)
    }
}

/// Follows no link and waits for no FIFO, should one have taken the file's place since its folder was listed.
fn open(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)
}

/// As many as their header says, which may be growing.
fn bytes_at(path: &Path, offset: u64) -> Result<Vec<u8>, Damage> {
    let damage = |error: io::Error| match error.kind() {
        ErrorKind::UnexpectedEof => Damage::Truncated,
        other => Damage::Unreadable(other),
    };
    let (mut file, mut bytes) = (open(path).map_err(damage)?, vec![0; Header::SIZE]);
    file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(&mut bytes)).map_err(damage)?;
    let length = Header::of(&bytes).ok_or(Damage::Foreign)?.used.get();
    if length > MOST_BYTES {
        return Err(Damage::Inconsistent);
    }
    file.take(length.saturating_sub(Header::SIZE as u64)).read_to_end(&mut bytes).map_err(damage)?;
    if (bytes.len() as u64) < length { Err(Damage::Truncated) } else { Ok(bytes) }
}

/// The job that a counter file or a rescue folder is named after.
pub fn job_named_in(path: &Path) -> Option<&str> {
    let name = path.file_name()?.to_str()?;
    name.strip_prefix(RESCUE_FOLDER_PREFIX).or_else(|| name.split('-').nth(2))
}

/// This user's counter files in a scratch folder.
pub fn files_in(scratch: &Path) -> Vec<PathBuf> {
    let prefix = places::name_prefix(user_id());
    owned_in(scratch, |name| name.starts_with(&prefix) && name.ends_with(COUNTERS), Metadata::is_file)
}

pub fn rescue_folders_in(place: &Path) -> Vec<PathBuf> {
    owned_in(place, |name| name.starts_with(RESCUE_FOLDER_PREFIX), Metadata::is_dir)
}

/// This user's, in a site's log.
pub fn markers_in(log: &Path) -> Vec<PathBuf> {
    let prefix = places::marker_prefix(user_id());
    owned_in(log, |name| name.starts_with(&prefix), Metadata::is_file)
}

/// The files of a rescue folder that have one of these endings.
pub fn files_ending(endings: &[&str], rescue_folder: &Path) -> Vec<PathBuf> {
    owned_in(rescue_folder, |name| endings.iter().any(|ending| name.ends_with(ending)), Metadata::is_file)
}

/// Those that hold counters.
pub fn node_files_in(rescue_folder: &Path) -> Vec<PathBuf> {
    files_ending(&[RESCUED, COLLECTED], rescue_folder)
}

/// This node's.
pub fn own_file(ending: &str, rescue_folder: &Path) -> PathBuf {
    rescue_folder.join(places::host_in_names(&process::host()) + ending)
}

/// Where the counters of a rescue folder's jobs may lie on this host.
pub fn scratch_folders_named_in(rescue_folder: &Path) -> Vec<PathBuf> {
    let announced = |ending| fs::read(own_file(ending, rescue_folder)).ok();
    let own = own_file(".", rescue_folder).into_os_string().into_vec();
    let files = node_files_in(rescue_folder).into_iter();
    let files = files.filter(|file| file.as_os_str().as_encoded_bytes().starts_with(&own));
    let copied =
        files.flat_map(|file| Leftover::read_all(&file)).flat_map(|it| it.ok()?.description.settings.scratch);
    [RUNNING, WAITING]
        .into_iter()
        .filter_map(announced)
        .chain(copied)
        .map(|path| OsString::from_vec(path).into())
        .collect()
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
    open(path).is_ok_and(|file| flock(file, FlockOperation::NonBlockingLockShared).is_err())
}

pub fn is_expired(path: &Path) -> bool {
    let may_run = || node_files_in(path).is_empty() && !files_ending(&[RUNNING], path).is_empty();
    age_of(path).is_some_and(|age| age > KEPT_FOR && (age > LONGEST_JOB || !may_run()))
}

/// Since it was last changed.
pub fn age_of(path: &Path) -> Option<Duration> {
    fs::metadata(path).and_then(|file| file.modified()).ok()?.elapsed().ok()
}
