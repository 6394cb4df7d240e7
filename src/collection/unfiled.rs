//! Jobs that have started and have no profile: their markers, their rescue folders, and their counters on this node.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rustix::fs::FileType;

use super::folder::Folder;
use crate::counters::places::{COLLECTED, COUNTERS, REPORTED, RESCUED, USUAL_SCRATCH, name_prefix};
use crate::counters::{Description, MAGIC, Nanos};
use crate::live::{Damage, Job, LONGEST_GAP, Leftover, Symbols, run_of};
use crate::process::{monotonic, user_id};
use crate::profile::{Profile, Run};
use crate::publish::path_of;
use crate::users;

/// A marker holds the command line.
const LARGEST_MARKER: u64 = 16 << 20;

/// What one folder holds of one user's jobs of one name.
pub(super) struct Traces {
    /// The folder that the user gave, and the one in it that holds them.
    root: PathBuf,
    holder: PathBuf,
    pub owner: u32,
    pub job: String,
    markers: Vec<OsString>,
    rescue_folder: Option<OsString>,
    /// How the start of a job that is wanted begins, as `year/month/day`.
    dates: Vec<String>,
}

impl Traces {
    pub fn new(root: PathBuf, holder: PathBuf, owner: u32, job: String) -> Self {
        Self {
            root,
            holder,
            owner,
            job,
            markers: Vec::new(),
            rescue_folder: None,
            dates: vec![String::new()],
        }
    }

    pub fn only_on(self, dates: Vec<String>) -> Self {
        Self { dates, ..self }
    }

    pub fn add(&mut self, name: OsString, kind: FileType) {
        if kind == FileType::Directory { self.rescue_folder = Some(name) } else { self.markers.push(name) }
    }

    pub fn path(&self) -> PathBuf {
        self.holder.join(self.rescue_folder.iter().chain(&self.markers).next().cloned().unwrap_or_default())
    }

    /// A profile for each job that did not start at one of the times in `filed`. No program's file is read, so
    /// they have no symbols.
    pub fn profiles(
        &self,
        filed: &[Nanos],
        skip: &mut dyn FnMut(&Path, io::Error),
    ) -> io::Result<Vec<Profile>> {
        let inner = self.holder.strip_prefix(&self.root).map_err(io::Error::other)?;
        let holder = inner.iter().try_fold(Folder::open(&self.root)?, |folder, name| folder.folder(name))?;
        let is_among =
            |start: Nanos, others: &[Nanos]| others.iter().any(|it| it.0.abs_diff(start.0) <= LONGEST_GAP.0);
        let mut started = Vec::new();
        for name in &self.markers {
            match holder.file(name).and_then(|file| read_marker(&file)) {
                Ok(description) => started.push(description),
                Err(error) => skip(&holder.path.join(name), error),
            }
        }
        started.retain(|description| !is_among(description.started, filed));

        let mut folders =
            Vec::from_iter(self.rescue_folder.as_ref().map(|name| holder.folder(name)).transpose()?);
        let is_reported = |folder: &Folder| folder.owner_of(REPORTED.as_ref()).is_some();
        folders.retain(|folder| filed.is_empty() || !is_reported(folder));
        // A job with a report of its own is rescued into its own folder.
        let elsewhere = started.iter().filter(|description| !description.settings.is_silent());
        folders.extend(elsewhere.filter_map(|description| self.open_named(&description.rescue_folder())));
        let mut ranks = Vec::new();
        for folder in &folders {
            for name in self.files_in(folder, |name| name.ends_with(RESCUED) || name.ends_with(COLLECTED)) {
                let sound = |rank: Result<_, Damage>| {
                    rank.map_err(|damage| skip(&folder.path.join(&name), damage.into())).ok()
                };
                ranks.extend(Leftover::read_all(&folder.pinned(&name)).into_iter().filter_map(sound));
            }
        }

        let described = started.iter().chain(ranks.iter().map(|rank| &rank.description));
        let scratch: BTreeSet<_> = described.map(|it| it.settings.scratch_folder()).collect();
        let scratch = Vec::from_iter(scratch.into_iter().filter_map(|path| self.open_named(path)));
        let prefix = format!("{}{}-", name_prefix(self.owner), self.job);
        for folder in &scratch {
            let names = self.files_in(folder, |name| name.starts_with(&prefix) && name.ends_with(COUNTERS));
            // One that cannot be read is of a rank that is just starting or has just ended.
            ranks.extend(names.iter().filter_map(|name| Leftover::read(&folder.pinned(name)).ok()));
        }

        let (mut known, mut profiles) = (filed.to_vec(), Vec::new());
        for job in Job::all_among(ranks).iter().filter(|job| !is_among(job.description().started, filed)) {
            match job.profile(&Symbols::default(), monotonic()) {
                Ok(profile) => {
                    known.push(job.description().started);
                    profiles.push(profile);
                }
                Err(cause) => skip(&self.path(), io::Error::other(cause)),
            }
        }
        profiles.extend(started.iter().filter(|it| !is_among(it.started, &known)).map(without_figures));
        let day = |profile: &Profile| profile.run.started.format("%Y/%m/%d").to_string();
        profiles.retain(|profile| self.dates.iter().any(|start| day(profile).starts_with(start)));
        profiles.iter_mut().for_each(|profile| profile.run.user = Some(users::name_of(self.owner)));
        Ok(profiles)
    }

    /// A folder that one of the owner's files names.
    fn open_named(&self, path: &[u8]) -> Option<Folder> {
        let is_trusted = path == USUAL_SCRATCH.as_bytes() || self.owner == user_id();
        if is_trusted { Folder::open(&path_of(path)) } else { Folder::open_strictly(&path_of(path)) }.ok()
    }

    fn files_in(&self, folder: &Folder, is_named: impl Fn(&str) -> bool) -> Vec<OsString> {
        let is_wanted =
            |name: &OsStr| name.to_str().is_some_and(&is_named) && folder.owner_of(name) == Some(self.owner);
        let entries = folder.entries().into_iter().flatten();
        entries
            .filter(|(name, kind)| *kind == FileType::RegularFile && is_wanted(name))
            .map(|it| it.0)
            .collect()
    }
}

pub fn read_marker(file: &File) -> io::Result<Description> {
    let mut bytes = Vec::new();
    file.take(LARGEST_MARKER).read_to_end(&mut bytes)?;
    let (magic, described) = bytes.split_first_chunk().ok_or(Damage::Truncated)?;
    if *magic != MAGIC.to_ne_bytes() {
        return Err(Damage::Foreign.into());
    }
    let description = postcard::from_bytes::<Description>(described).ok();
    Ok(description.filter(|it| (1..=Run::MOST_RANKS).contains(&it.size)).ok_or(Damage::Inconsistent)?)
}

/// For a job of which only the start is known.
pub fn without_figures(description: &Description) -> Profile {
    Profile { run: Run { user: Some(users::own_name()), ..run_of(description) }, ..Profile::default() }
}
