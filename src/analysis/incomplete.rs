//! How the ranks of a run that did not finish ended, and where they were.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::arithmetic::grouped;
use super::{Analysis, RankSet};
use crate::profile::{Action, Ending, Frame, Function, Nanos, OpenCall, Profile, Rank, Tag, WorldRank};

/// Ranks in one call are told apart by their peers up to this many. A ring has as many as ranks.
const MOST_PEERS: usize = 8;
/// Ranks that have waited for each other for less may just have a message under way.
const SHORTEST_DEADLOCK: Nanos = Nanos(1_000_000_000);

#[derive(Clone, Debug, PartialEq)]
pub struct Incomplete<'a> {
    /// Those that ran under mpiprof and left no counters.
    pub missing: RankSet,
    /// Those that reached `MPI_Finalize`.
    pub finished: RankSet,
    pub endings: Vec<(RankSet, Ending)>,
    /// Those that did not finish and were in no recorded call.
    pub computing: RankSet,
    /// In the order of their lowest ranks. With threads, a rank may be in several.
    pub stuck: Vec<Stuck<'a>>,
    /// Ranks that each wait for the next, and the last for the first. Each starts with its lowest.
    pub circles: Vec<Vec<WorldRank>>,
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
    /// It is unknown when some of the ranks ended, so the times are only lower bounds.
    pub is_lower_bound: bool,
}

/// What a call does with the peer that it names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Relation {
    Root,
    Sends,
    Receives,
    Other,
}

impl Relation {
    pub fn of(function: &Function) -> Self {
        match function.meaning.action {
            _ if function.tag == Tag::Collective => Self::Root,
            Action::Send => Self::Sends,
            Action::Receive | Action::Probe => Self::Receives,
            _ => Self::Other,
        }
    }
}

/// Absent for a complete run, and for a partly profiled one whose ranks all finished.
pub(super) fn incomplete<'a>(analysis: &Analysis<'a>) -> Option<Incomplete<'a>> {
    let profile = analysis.profile;
    let is_partly_profiled = profile.run.partly_profiled;
    if profile.run.complete
        || (is_partly_profiled && profile.ranks.iter().all(|rank| rank.unfinished.is_none()))
    {
        return None;
    }
    let ranks_that = |test: fn(&Rank) -> bool| {
        profile.ranks.iter().filter(|r| test(r)).map(|r| r.rank).collect::<RankSet>()
    };
    let unfinished = profile.ranks.iter().filter_map(|rank| Some((rank.rank, rank.unfinished.as_ref()?)));
    let endings = grouped(unfinished.clone(), |(_, state)| state.ending);
    let calls = unfinished.flat_map(|(rank, state)| state.open_calls.iter().map(move |call| (rank, call)));
    let unknown_endings =
        ranks_that(|rank| rank.unfinished.as_ref().is_some_and(|state| state.ending == Ending::Unknown));
    let mut stuck = BTreeMap::new();
    for (order, group) in grouped(calls, |(_, call)| (call.function, &call.frame)).into_iter().enumerate() {
        let few_peers = group.iter().map(|(_, call)| call.peer).collect::<BTreeSet<_>>().len() <= MOST_PEERS;
        for (part, calls) in grouped(group, |(_, call)| call.peer.filter(|_| few_peers)).iter().enumerate() {
            stuck.insert((calls[0].0, order, part), Stuck::of(profile, calls, &unknown_endings));
        }
    }
    Some(Incomplete {
        missing: if is_partly_profiled {
            RankSet::default()
        } else {
            ranks_that(|_| true).complement(profile.run.size)
        },
        finished: ranks_that(|rank| rank.unfinished.is_none()),
        endings: endings
            .iter()
            .map(|group| (group.iter().map(|rank| rank.0).collect(), group[0].1.ending))
            .collect(),
        computing: ranks_that(|rank| {
            rank.unfinished.as_ref().is_some_and(|state| state.open_calls.is_empty())
        }),
        stuck: stuck.into_values().collect(),
        circles: circles(profile),
    })
}

fn circles(profile: &Profile) -> Vec<Vec<WorldRank>> {
    // Another thread could still end the wait.
    let wait_of = |rank: &Rank| {
        let state =
            rank.unfinished.as_ref().filter(|state| state.open_calls.len() == rank.threads as usize)?;
        let [call] = &state.open_calls[..] else { return None };
        let relation = Relation::of(profile.function(call.function));
        (call.duration >= SHORTEST_DEADLOCK && relation != Relation::Root)
            .then_some((rank.rank, (call.peer?, relation)))
    };
    let mut waits: BTreeMap<_, _> = profile.ranks.iter().filter_map(wait_of).collect();
    let mut circles = Vec::new();
    while let Some((&first, _)) = waits.first_key_value() {
        let (mut path, mut places, mut rank) = (Vec::new(), HashMap::new(), first);
        while let Some((peer, relation)) = waits.remove(&rank) {
            places.insert(rank, path.len());
            path.push((rank, relation));
            rank = peer;
        }
        let circle = places.get(&rank).map_or(&[][..], |&start| &path[start..]);
        let is_transfer = matches!(
            circle,
            [(_, Relation::Sends), (_, Relation::Receives)] | [(_, Relation::Receives), (_, Relation::Sends)]
        );
        if let Some(lowest) = (0..circle.len()).min_by_key(|&at| circle[at].0).filter(|_| !is_transfer) {
            circles.push(circle[lowest..].iter().chain(&circle[..lowest]).map(|&(rank, _)| rank).collect());
        }
    }
    circles.sort();
    circles
}

impl<'a> Stuck<'a> {
    pub(super) fn of(
        profile: &'a Profile,
        calls: &[(WorldRank, &'a OpenCall)],
        unknown_endings: &RankSet,
    ) -> Self {
        let (first, durations) = (calls[0].1, calls.iter().map(|(_, call)| call.duration));
        Self {
            ranks: calls.iter().map(|&(rank, _)| rank).collect(),
            function: profile.function(first.function),
            frame: first.frame.as_ref(),
            peers: calls.iter().filter_map(|(_, call)| call.peer).collect(),
            shortest: durations.clone().min().unwrap_or_default(),
            longest: durations.max().unwrap_or_default(),
            is_lower_bound: calls.iter().any(|&(rank, _)| unknown_endings.contains(rank)),
        }
    }
}
