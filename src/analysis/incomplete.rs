//! How the ranks of a run that did not finish ended, and where they were.

use std::collections::{BTreeMap, BTreeSet};

use super::RankSet;
use super::arithmetic::grouped;
use crate::profile::{Ending, Frame, Function, Nanos, OpenCall, Profile, Rank, WorldRank};

/// Ranks in one call are told apart by their peers up to this many. A ring has as many as ranks.
const MOST_PEERS: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct Incomplete<'a> {
    /// Those of which nothing survives.
    pub missing: RankSet,
    /// Those that reached `MPI_Finalize`.
    pub finished: RankSet,
    pub endings: Vec<(RankSet, Ending)>,
    /// Those that did not finish and were in no recorded call.
    pub computing: RankSet,
    /// In the order of their lowest ranks. With threads, a rank may be in several.
    pub stuck: Vec<Stuck<'a>>,
}

/// Ranks that were in the same call.
#[derive(Clone, Debug, PartialEq)]
pub struct Stuck<'a> {
    pub ranks: RankSet,
    pub function: &'a Function,
    pub frame: Option<&'a Frame>,
    pub peers: RankSet,
    pub shortest: Nanos,
    pub longest: Nanos,
}

/// Absent for a complete run.
pub fn incomplete(profile: &Profile) -> Option<Incomplete<'_>> {
    if profile.run.complete {
        return None;
    }
    let ranks_that = |test: fn(&Rank) -> bool| {
        profile.ranks.iter().filter(|r| test(r)).map(|r| r.rank).collect::<RankSet>()
    };
    let unfinished = profile.ranks.iter().filter_map(|rank| Some((rank.rank, rank.unfinished.as_ref()?)));
    let endings = grouped(unfinished.clone(), |(_, state)| state.ending);
    let calls = unfinished.flat_map(|(rank, state)| state.open_calls.iter().map(move |call| (rank, call)));
    let mut stuck = BTreeMap::new();
    for (order, group) in grouped(calls, |(_, call)| (call.function, &call.frame)).into_iter().enumerate() {
        let few_peers = group.iter().map(|(_, call)| call.peer).collect::<BTreeSet<_>>().len() <= MOST_PEERS;
        for (part, calls) in grouped(group, |(_, call)| call.peer.filter(|_| few_peers)).iter().enumerate() {
            stuck.insert((calls[0].0, order, part), Stuck::of(profile, calls));
        }
    }
    Some(Incomplete {
        missing: ranks_that(|_| true).complement(profile.run.size),
        finished: ranks_that(|rank| rank.unfinished.is_none()),
        endings: endings
            .iter()
            .map(|group| (group.iter().map(|rank| rank.0).collect(), group[0].1.ending))
            .collect(),
        computing: ranks_that(|rank| {
            rank.unfinished.as_ref().is_some_and(|state| state.open_calls.is_empty())
        }),
        stuck: stuck.into_values().collect(),
    })
}

impl<'a> Stuck<'a> {
    fn of(profile: &'a Profile, calls: &[(WorldRank, &'a OpenCall)]) -> Self {
        let (first, durations) = (calls[0].1, calls.iter().map(|(_, call)| call.duration));
        Self {
            ranks: calls.iter().map(|&(rank, _)| rank).collect(),
            function: profile.function(first.function),
            frame: first.frame.as_ref(),
            peers: calls.iter().filter_map(|(_, call)| call.peer).collect(),
            shortest: durations.clone().min().unwrap_or_default(),
            longest: durations.max().unwrap_or_default(),
        }
    }
}
