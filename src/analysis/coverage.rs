//! Which ranks recorded what. Each rank has its own options, so the ranks of one job may differ.

use super::RankSet;
use super::arithmetic::grouped;
use crate::profile::{Mode, Profile, Rank};

#[derive(Clone, Debug, PartialEq)]
pub struct Coverage {
    /// The ranks that ran under mpiprof, where others did not.
    pub profiled: Option<RankSet>,
    /// Each mode with its ranks, in the order of their lowest ranks.
    pub modes: Vec<(Mode, RankSet)>,
    pub communication: RecordedBy,
    /// The POSIX calls beneath MPI-IO.
    pub beneath: RecordedBy,
}

/// Among the ranks in the profile. Ranks may be compared only by what `All` recorded.
#[derive(Clone, Debug, PartialEq)]
pub enum RecordedBy {
    All,
    Only(RankSet),
    NoRank,
}

impl RecordedBy {
    pub fn all(&self) -> bool {
        *self == Self::All
    }

    pub fn only(&self) -> Option<&RankSet> {
        if let Self::Only(ranks) = self { Some(ranks) } else { None }
    }
}

impl Coverage {
    pub(super) fn of(profile: &Profile) -> Self {
        let mode_of = |rank: &&Rank| rank.mode.unwrap_or(profile.run.mode);
        let recorded_by = |records: fn(Mode) -> bool| {
            let ranks = RankSet::of(profile.ranks.iter().filter(|rank| records(mode_of(rank))));
            if ranks.len() == profile.ranks.len() as u64 && records(profile.run.mode) {
                RecordedBy::All
            } else if ranks.is_empty() {
                RecordedBy::NoRank
            } else {
                RecordedBy::Only(ranks)
            }
        };
        let with_mode = |ranks: Vec<&Rank>| (mode_of(&ranks[0]), RankSet::of(ranks));
        Self {
            profiled: profile.run.partly_profiled.then(|| RankSet::of(&profile.ranks)),
            modes: grouped(&profile.ranks, |rank| mode_of(rank) as u8).into_iter().map(with_mode).collect(),
            communication: recorded_by(Mode::records_communication),
            beneath: recorded_by(Mode::records_beneath),
        }
    }

    pub fn has_mixed_modes(&self) -> bool {
        self.modes.len() > 1
    }
}
