//! Sorts counter files into jobs, and puts each job's profile together.
#![forbid(unsafe_code)]

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use chrono::TimeDelta;

use super::leftovers::{is_in_use, with_counters};
use super::{Addresses, Counters, Damage, Description, Fate, Observation, Symbols};
use crate::analysis::arithmetic::grouped;
use crate::profile::merge::Merger;
use crate::profile::{Nanos, Profile};

/// The ranks of one job start closer together than this, by their nodes' clocks.
const LONGEST_GAP: TimeDelta = TimeDelta::minutes(1);

/// One rank's counter file, which was sound when it was read.
#[derive(Clone, Debug)]
pub struct Leftover {
    pub path: PathBuf,
    pub description: Description,
    pub fate: Option<Fate>,
    pub is_running: bool,
    /// Both on its node's `CLOCK_MONOTONIC`.
    start: Nanos,
    last_seen: Nanos,
}

impl Leftover {
    pub fn read(path: &Path) -> Result<Self, Damage> {
        // Asked first: what is read of a dead rank is then its last state.
        let is_running = is_in_use(path);
        with_counters(path, |counters| {
            sound_profile(counters, &Symbols::default(), Observation::default())?;
            Ok(Self {
                path: path.into(),
                description: counters.description.clone(),
                fate: counters.fate(),
                is_running,
                start: counters.start(),
                last_seen: counters.last_seen(),
            })
        })
    }
}

fn sound_profile(counters: &Counters, symbols: &Symbols, seen: Observation) -> Result<Profile, Damage> {
    let part = counters.profile(symbols, seen)?;
    part.validate().map(|()| part).map_err(|_| Damage::Inconsistent)
}

#[derive(Debug)]
pub struct Job {
    /// One for each rank that was found, in rank order. There is at least one.
    pub ranks: Vec<Leftover>,
}

impl Job {
    /// The jobs that these files are of, the latest first. Of two copies of a rank, the later is used.
    ///
    /// A job's name is made with no communication, so two jobs can share it.
    pub fn all_among(mut files: Vec<Leftover>) -> Vec<Self> {
        files.sort_by_key(|file| std::cmp::Reverse((file.is_running, file.fate.is_some(), file.last_seen)));
        let mut names = HashSet::new();
        files.retain(|file| names.insert(file.path.file_name().map(ToOwned::to_owned)));
        files.sort_by_key(|file| file.description.run.started);

        let mut unsorted = grouped(files, |Leftover { description, .. }| {
            (description.run.job.clone(), description.run.size, description.destination.folder().to_owned())
        });
        let mut jobs = Vec::new();
        while let Some(mut ranks) = unsorted.pop() {
            if let Some(second_start) = boundary(&ranks) {
                unsorted.extend([ranks.split_off(second_start), ranks]);
            } else {
                ranks.sort_by_key(|file| file.description.rank);
                jobs.push(Self { ranks });
            }
        }
        jobs.sort_by_key(|job| std::cmp::Reverse(job.description().run.started));
        jobs
    }

    /// The lowest rank's.
    pub fn description(&self) -> &Description {
        &self.ranks[0].description
    }

    pub fn is_running(&self) -> bool {
        self.ranks.iter().any(|rank| rank.is_running)
    }

    pub fn has_every_rank(&self) -> bool {
        self.ranks.len() == self.description().run.size as usize
    }

    /// The places in the program that [`Self::profile`] needs names for.
    pub fn addresses(&self) -> Addresses {
        let mut addresses = Addresses::default();
        for rank in &self.ranks {
            addresses.absorb(with_counters(&rank.path, |counters| counters.addresses()).unwrap_or_default());
        }
        addresses
    }

    /// Only one rank's counters are in memory at a time. `now` is this node's `CLOCK_MONOTONIC`, for
    /// ranks that still run. A file that has gone or changed for the worse leaves its rank missing.
    pub fn profile(&self, symbols: &Symbols, now: Nanos) -> Result<Profile, String> {
        let ends = Ends::of(self);
        let mut merger = Merger::default();
        for rank in &self.ranks {
            let at = Some(if rank.is_running { now } else { ends.of_rank(rank) });
            let seen = Observation { running: rank.is_running, at };
            if let Ok(part) = with_counters(&rank.path, |counters| sound_profile(counters, symbols, seen)) {
                merger.absorb(part);
            }
        }
        let mut profile = merger.finish();
        profile.run.complete &= profile.ranks.len() == profile.run.size as usize;
        if profile.ranks.is_empty() {
            return Err("its counters have gone".into());
        }
        profile.validate().map(|()| profile)
    }
}

/// Where a second job begins among files in the order of their starts, if they are not of one job:
/// at the widest gap.
fn boundary(files: &[Leftover]) -> Option<usize> {
    let gap = |at: &usize| files[*at].description.run.started - files[at - 1].description.run.started;
    // Of equal gaps, the middle one keeps the work from growing quadratically.
    let widest = (1..files.len()).max_by_key(|at| (gap(at), (*at).min(files.len() - at)))?;
    let ranks: HashSet<_> = files.iter().map(|file| file.description.rank).collect();
    // Ranks that use sessions may start at any time.
    let has_finished = ranks.len() == files[0].description.run.size as usize
        && files.iter().all(|file| file.fate == Some(Fate::Finalized));
    (ranks.len() < files.len() || (gap(&widest) > LONGEST_GAP && !has_finished)).then_some(widest)
}

/// A launcher kills a job's ranks together, so one that left no word lived until the job's last sign
/// of life. Nodes share no clock, but their ranks leave `MPI_Init` at nearly the same moment.
struct Ends<'a> {
    last_seen: HashMap<&'a str, Nanos>,
    /// The host of the rank that is known to have run longest, and how long that was.
    longest: (&'a str, Nanos),
}

impl<'a> Ends<'a> {
    fn of(job: &'a Job) -> Self {
        let mut ends = Self { last_seen: HashMap::new(), longest: ("", Nanos(0)) };
        for rank in &job.ranks {
            let (host, lived) = (rank.description.host.as_str(), rank.last_seen - rank.start);
            let latest = ends.last_seen.entry(host).or_default();
            *latest = rank.last_seen.max(*latest);
            if lived > ends.longest.1 {
                ends.longest = (host, lived);
            }
        }
        ends
    }

    fn of_rank(&self, rank: &Leftover) -> Nanos {
        let (host, (longest_host, lived)) = (rank.description.host.as_str(), self.longest);
        let on_node = self.last_seen[host];
        if host == longest_host { on_node } else { on_node.max(rank.start + lived) }
    }
}
