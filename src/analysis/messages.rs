//! Who sends point-to-point messages to whom.

use std::cmp::Reverse;

use itertools::Itertools;

use super::Analysis;
use super::arithmetic::ratio;
use super::rank_tables::{RankColumn, Unit};
use crate::profile::{Bytes, Profile, Traffic, WorldRank};

const MOST_PAIRS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pair {
    pub source: WorldRank,
    pub destination: WorldRank,
    pub traffic: Traffic,
}

impl Pair {
    pub fn mean_size(&self) -> Bytes {
        Bytes(self.traffic.bytes.0 / self.traffic.messages.max(1))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Messages {
    pub total: Traffic,
    /// The part of `total` that is in no pair.
    pub other: Traffic,
    pub pairs: usize,
    /// The first few by bytes, each with its share of all bytes.
    pub heaviest: Vec<(Pair, f64)>,
    /// How many other ranks each rank sends to, for those that recorded it.
    pub neighbours: RankColumn,
}

/// By source, and then by destination.
pub fn pairs(profile: &Profile) -> impl Iterator<Item = Pair> {
    profile.ranks.iter().flat_map(|rank| {
        rank.messages.iter().map(|&(destination, traffic)| Pair { source: rank.rank, destination, traffic })
    })
}

pub(super) fn messages(analysis: &Analysis) -> Messages {
    let profile = analysis.profile;
    let mut other = Traffic::default();
    profile.ranks.iter().for_each(|rank| other += rank.other_messages);
    let mut total = other;
    pairs(profile).for_each(|pair| total += pair.traffic);
    let heaviest = pairs(profile).k_smallest_by_key(MOST_PAIRS, |pair| {
        (Reverse((pair.traffic.bytes, pair.traffic.messages)), pair.source, pair.destination)
    });
    let only = analysis.coverage.communication.only();
    let recording = profile.ranks.iter().filter(|rank| only.is_none_or(|only| only.contains(rank.rank)));
    let neighbours = recording.map(|rank| rank.messages.iter().filter(|to| to.0 != rank.rank).count() as u64);
    Messages {
        total,
        other,
        pairs: pairs(profile).count(),
        heaviest: heaviest.map(|pair| (pair, ratio(pair.traffic.bytes.0, total.bytes.0))).collect(),
        neighbours: RankColumn::new("neighbours", Unit::Count, neighbours),
    }
}
