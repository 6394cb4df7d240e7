//! Figures derived from a profile. Pure functions: no MPI, no files, no layout.
//!
//! [`Analysis`] holds the figures that nearly everything needs. Each module derives one more
//! topic from it, as plain structs.
#![forbid(unsafe_code)]

pub mod balance;
pub mod bands;
pub mod binding;
pub mod diff;
pub mod file_names;
pub mod files;
pub mod findings;
pub mod functions;
pub mod hosts;
pub mod incomplete;
pub mod latency;
pub mod matrix;
pub mod messages;
pub mod network;
pub mod placement;
pub mod places;
pub mod rank_set;
pub mod rank_tables;
pub mod ranks;
pub mod remarks;
pub mod resources;
pub mod summary;
pub mod timeline;
pub mod top;
pub mod totals;

use std::cell::OnceCell;

use crate::profile::{Nanos, Profile};

pub use crate::profile::{Group, Split, arithmetic};
pub use rank_set::RankSet;
pub use ranks::RankFigures;
pub use summary::Summary;

pub struct Analysis<'a> {
    pub profile: &'a Profile,
    /// In the order of [`Profile::ranks`].
    pub ranks: Vec<RankFigures>,
    pub summary: Summary,
    /// The findings and the network section both need this search.
    reordering: OnceCell<Option<placement::Reordering>>,
}

impl<'a> Analysis<'a> {
    pub fn of(profile: &'a Profile) -> Self {
        let ranks = Vec::from_iter(profile.ranks.iter().map(|rank| RankFigures::of(rank, profile)));
        let summary = Summary::of(profile, &ranks);
        Self { profile, ranks, summary, reordering: OnceCell::new() }
    }

    /// The time of some calls, summed over ranks and threads, as a share of the run from 0 to 1.
    /// Such shares never add up past 1.
    pub fn share(&self, summed: Nanos) -> f64 {
        arithmetic::share(summed, self.summary.summed.wall + self.summary.overlap)
    }

    /// A time summed over ranks, for the average rank.
    pub fn per_rank(&self, summed: Nanos) -> Nanos {
        arithmetic::mean(summed, self.ranks.len() as u64)
    }
}
