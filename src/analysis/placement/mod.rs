//! Which ranks should share a node.
//!
//! Several searches each offer a placement, and the best by the user's objective wins. The run's
//! own placement is among the offers and wins ties, so the advice is never a step back.
//! `doc/placement.md` describes the searches.

#[cfg(feature = "cli")]
mod advice;
mod blocks;
mod exchange;
mod graph;
mod grow;
mod job;
mod known_grid;
mod lattice;
pub mod load;
mod order_file;
mod orders;
#[cfg(feature = "cli")]
mod partition;
mod reordering;

#[cfg(feature = "cli")]
pub use advice::{Advice, Objective, Order, Row};
pub use graph::{Graph, Weight};
pub use job::{Job, JobError};
pub use known_grid::{GridError, Numbering, grid_order};
pub use lattice::{Lattice, Shape};
pub use order_file::{OrderError, parse_order};
pub use orders::{Placement, node_sizes};
pub use reordering::Reordering;

use exchange::Exchange;

/// A good placement in little time and without METIS, as rank 0 needs for its report. `known` are
/// placements to beat.
pub fn quick(graph: &Graph, lattice: Option<&Lattice>, sizes: &[usize], known: Vec<Placement>) -> Placement {
    const BUDGET: usize = 10_000_000;
    let blocks = lattice.and_then(|lattice| blocks::best_blocks(graph, lattice, sizes));
    let offers = known.into_iter().chain(blocks).chain([Placement::smp(sizes), grow::grown(graph, sizes)]);
    let mut exchange = Exchange::new(graph, fewest_bytes(graph, offers));
    exchange.settle(None, BUDGET);
    exchange.placement
}

/// The first of the offers with the fewest bytes between nodes. There must be one.
fn fewest_bytes(graph: &Graph, offers: impl IntoIterator<Item = Placement>) -> Placement {
    offers.into_iter().min_by_key(|offer| graph.cut(offer)).expect("there is an offer")
}
