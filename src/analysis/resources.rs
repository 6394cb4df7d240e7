//! What the ranks and the nodes used.

use super::Analysis;
use super::arithmetic::sum;
use super::binding::Occupancy;
use super::rank_tables::{RankColumn, Unit};
use crate::profile::{Rank, Resources};

type Measure = (&'static str, Unit, fn(&Resources) -> u64);

const MEASURES: [Measure; 9] = [
    ("user", Unit::Nanos, |used| used.user_time.0),
    ("system", Unit::Nanos, |used| used.system_time.0),
    ("memory", Unit::Bytes, |used| used.peak_memory.0),
    ("disk in", Unit::Bytes, |used| used.disk_read.0),
    ("disk out", Unit::Bytes, |used| used.disk_written.0),
    ("vol sw", Unit::Count, |used| used.voluntary_switches),
    ("invol sw", Unit::Count, |used| used.involuntary_switches),
    ("min flt", Unit::Count, |used| used.minor_faults),
    ("maj flt", Unit::Count, |used| used.major_faults),
];

/// It covers the ranks that reached their ends, and their nodes.
#[derive(Clone, Debug)]
pub struct ResourceUse<'a> {
    pub ranks: Vec<(&'a Rank, &'a Resources)>,
    /// Their values are in the order of `ranks`.
    pub by_rank: Vec<RankColumn>,
    pub nodes: Vec<Occupancy<'a>>,
    /// Sums over each node's ranks, in the order of `nodes`.
    pub by_node: Vec<RankColumn>,
}

impl<'a> ResourceUse<'a> {
    pub(super) fn of(analysis: &Analysis<'a>) -> Self {
        let ranks: Vec<_> =
            analysis.profile.ranks.iter().filter_map(|rank| Some((rank, rank.resources.as_ref()?))).collect();
        let mut hosts = Vec::from_iter(analysis.hosts());
        hosts.retain(|host| host.ranks.iter().any(|rank| rank.resources.is_some()));
        let of_ranks = |(name, unit, figure): Measure| {
            RankColumn::new(name, unit, ranks.iter().map(|(_, used)| figure(used)))
        };
        let of_nodes = |(name, unit, figure): Measure| {
            let total = |ranks: &[&Rank]| sum(ranks.iter().flat_map(|rank| &rank.resources).map(figure));
            RankColumn::new(name, unit, hosts.iter().map(|host| total(&host.ranks)))
        };
        Self {
            by_rank: MEASURES.map(of_ranks).into(),
            ranks,
            nodes: hosts.iter().map(|host| Occupancy::of(host)).collect(),
            by_node: MEASURES.map(of_nodes).into(),
        }
    }
}
