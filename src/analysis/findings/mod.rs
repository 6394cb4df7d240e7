//! What limits the job: rules that each weigh one cause in seconds of wall time.
//!
//! No time counts towards two findings. A file goes to the first rule that fits it, and communication
//! time is shared out from one budget. `doc/findings.md` gives the rules and their thresholds.

mod communication;
mod file_rules;
mod file_work;
mod pools;

use std::cmp::Reverse;

use super::arithmetic::share;
use super::binding::BindingRemark;
use super::network::TcpRemark;
use super::placement::Reordering;
use super::{Analysis, RankSet};
use crate::profile::{Bytes, Function, Nanos, Site, WorldRank};

pub use file_work::FileWork;

/// A finding is shown if this share of the wall time is at stake...
pub const LEAST_SHARE: f64 = 0.05;
/// ...and this much time, below which one brief stall of the machine would make a finding.
pub const LEAST_TIME: Nanos = Nanos(100_000_000);

#[derive(Clone, Debug, PartialEq)]
pub struct Finding<'a> {
    /// The most that fixing it would take off the wall time. It is an estimate.
    pub at_stake: Nanos,
    /// Of the job's wall time.
    pub share: f64,
    /// Empty where no rank stands out.
    pub ranks: RankSet,
    /// The call to look at. A profile does not tie calls to files, so for a file it is the best match.
    pub site: Option<&'a Site>,
    pub cause: Cause<'a>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cause<'a> {
    /// The costliest of the files that break the rule, and the number of the other files.
    File(FileRule, Box<FileWork<'a>>, usize),
    Imbalance(Imbalance),
    /// Calls and their time are the average rank's.
    SmallMessages {
        messages: u64,
        share_of_messages: f64,
        time: Nanos,
    },
    /// The calls and the time of the rank that polled longest.
    Polling {
        calls: u64,
        time: Nanos,
        waited_for: RankSet,
    },
    /// Calls and their time are those of the average rank that took part.
    Collective {
        function: &'a Function,
        calls: u64,
        time: Nanos,
        bytes_per_call: Bytes,
    },
    /// With the bytes that TCP carried.
    Tcp(TcpRemark, Bytes),
    Binding(BindingRemark<'a>),
    /// Something else had the ranks' cores. With the average rank's processor time.
    Starved(Nanos),
    Placement(Reordering),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileRule {
    /// A storm among the system's files, as from Python's imports.
    Loading,
    MetadataStorm,
    SameFileRead,
    CollectiveOverhead,
    IndependentIo,
    RandomAccess,
    SmallIo,
    OneRankIo,
    Straggler,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Imbalance {
    /// The finding's ranks compute longer than the rest.
    Busy { most: (WorldRank, Nanos), mean: Nanos },
    /// Most ranks are busy, and one computes far less.
    Idle { least: (WorldRank, Nanos), mean: Nanos },
    /// The totals are even, but ranks take turns at being late.
    Shifting { waiting: Nanos, measured: bool },
}

impl Cause<'_> {
    /// Whether `-ios` hides it.
    pub fn needs_communication(&self) -> bool {
        !matches!(self, Self::File(..) | Self::Binding(_))
    }

    /// The rule's name, which scripts may rely on.
    pub fn rule(&self) -> &'static str {
        match self {
            Self::File(FileRule::Loading | FileRule::MetadataStorm, ..) => "metadata-storm",
            Self::File(FileRule::SameFileRead, ..) => "same-file-read",
            Self::File(FileRule::CollectiveOverhead, ..) => "collective-io-overhead",
            Self::File(FileRule::IndependentIo, ..) => "independent-io",
            Self::File(FileRule::RandomAccess, ..) => "random-access",
            Self::File(FileRule::SmallIo, ..) => "small-io",
            Self::File(FileRule::OneRankIo, ..) => "one-rank-io",
            Self::File(FileRule::Straggler, ..) => "io-straggler",
            Self::Imbalance(_) => "load-imbalance",
            Self::SmallMessages { .. } => "small-messages",
            Self::Polling { .. } => "busy-polling",
            Self::Collective { .. } => "dominant-collective",
            Self::Tcp(..) => "tcp",
            Self::Binding(_) | Self::Starved(_) => "binding",
            Self::Placement(_) => "placement",
        }
    }
}

impl<'a> Finding<'a> {
    /// None if too little is at stake.
    fn new(analysis: &Analysis, at_stake: Nanos, cause: Cause<'a>) -> Option<Self> {
        let wall = analysis.summary.wall;
        matters(analysis, at_stake).then(|| Self {
            at_stake: at_stake.min(wall),
            share: share(at_stake, wall),
            ranks: RankSet::default(),
            site: None,
            cause,
        })
    }
}

fn matters(analysis: &Analysis, time: Nanos) -> bool {
    time.min(analysis.summary.wall) >= LEAST_TIME && share(time, analysis.summary.wall) >= LEAST_SHARE
}

/// The most seconds first.
pub(super) fn findings<'a>(analysis: &Analysis<'a>) -> Vec<Finding<'a>> {
    let mut found = file_rules::findings(analysis);
    found.extend(communication::findings(analysis));
    found.sort_by_key(|finding| Reverse(finding.at_stake));
    found
}
