//! Partitions any pattern with METIS, to exact node sizes.
//!
//! METIS only comes near the sizes that it is asked for, and a k-way result is hard to repair. So it
//! is asked for one bisection at a time, and each is made exact before its halves are split again.

use std::sync::{Mutex, PoisonError};

use fastrand::Rng;
use metis::Idx;

use super::Placement;
use super::exchange::{Exchange, Halves};
use super::graph::{Graph, Parts, Weight};

/// What a step in METIS costs, in the steps of [`Exchange`].
const METIS_STEP: usize = 30;

pub struct Partitioner {
    random: Rng,
    steps: usize,
}

impl Partitioner {
    pub fn with_seed(seed: u64) -> Self {
        Self { random: Rng::with_seed(seed), steps: 0 }
    }

    /// Partitions a few neighbouring nodes afresh, again and again, and keeps what is no worse.
    pub fn repartition_groups(&mut self, graph: &Graph, placement: Placement, budget: usize) -> Placement {
        const MOST_NODES: usize = 8;
        const TRIES_PER_NODE: usize = 40;
        let limit = self.steps + budget;
        let mut whole = Exchange::new(graph, placement);
        let count = whole.members.len();
        for first in (0..count as u32).cycle().take(count * TRIES_PER_NODE) {
            if self.steps + whole.steps >= limit {
                break;
            }
            let mut nodes = vec![first];
            for _ in 1..self.random.usize(2..=MOST_NODES) {
                let mut partners = whole.partners(nodes[self.random.usize(..nodes.len())]);
                partners.retain(|partner| !nodes.contains(&partner.0));
                let among = self.random.usize(1..=MOST_NODES).min(partners.len());
                nodes.extend(self.random.choice(&partners[..among]).map(|partner| partner.0));
            }
            let (ranks, part) = whole.extract(&nodes);
            let sizes: Vec<_> = nodes.iter().map(|&node| whole.members[node as usize].len()).collect();
            let before = Placement(ranks.iter().map(|&rank| whole.placement.node_of(rank)).collect());
            let after = self.partition(&part, &sizes, budget);
            if part.cut(&after) <= part.cut(&before) {
                whole.reassign(&nodes, &ranks, after.0.iter().map(|&node| node as usize));
            }
        }
        whole.refine(None, budget / 4);
        whole.placement
    }

    /// One partition, refined for up to `budget` steps.
    pub fn partition(&mut self, graph: &Graph, sizes: &[usize], budget: usize) -> Placement {
        let mut exchange = Exchange::new(graph, Placement::filled(self.order(graph, sizes), sizes));
        exchange.refine(None, budget);
        self.steps += exchange.steps;
        exchange.placement
    }

    /// The ranks in the order in which they fill the nodes.
    fn order(&mut self, graph: &Graph, sizes: &[usize]) -> Vec<u32> {
        let ranks = 0..graph.ranks() as u32;
        if sizes.len() < 2 || sizes.len() == graph.ranks() || graph.edges().next().is_none() {
            return ranks.collect();
        }
        let (first, second) = sizes.split_at(sizes.len() / 2);
        let target = second.iter().sum();
        let mut halves = Halves::new(graph, None, self.bisect(graph, target), target);
        // A second pass is for a start that was random.
        let _ = halves.improve() && halves.improve();
        self.steps += halves.steps;
        let (mut parts, mut order) = (Parts::of(graph), Vec::new());
        for (side, sizes) in [(false, first), (true, second)] {
            let half: Vec<u32> =
                ranks.clone().filter(|&rank| halves.in_second[rank as usize] == side).collect();
            let within = self.order(&parts.among(&half), sizes);
            order.extend(within.into_iter().map(|index| half[index as usize]));
        }
        order
    }

    /// Whether each rank is in the second half, which has about `target` of them.
    fn bisect(&mut self, graph: &Graph, target: usize) -> Vec<bool> {
        /// METIS draws from the C library's one random sequence.
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        /// Up to here, exchanges from a random start do as well in less time.
        const FEW_RANKS: usize = 24;
        if graph.ranks() <= FEW_RANKS {
            let mut sides: Vec<bool> = (0..graph.ranks()).map(|rank| rank < target).collect();
            self.random.shuffle(&mut sides);
            return sides;
        }
        // Its weights and their sums must fit in 32 bits.
        let scale = graph.edges().map(|edge| edge.2).sum::<Weight>() / (1 << 28) + 1;
        let (mut starts, mut peers, mut weights) = (vec![0], Vec::new(), Vec::new());
        for links in (0..graph.ranks() as u32).map(|rank| graph.links(rank)) {
            peers.extend(links.iter().map(|link| link.0 as Idx));
            weights.extend(links.iter().map(|link| (link.1 / scale).max(1) as Idx));
            starts.push(peers.len() as Idx);
        }
        let share = target as metis::Real / graph.ranks() as metis::Real;
        let (shares, mut sides) = ([1.0 - share, share], vec![0; graph.ranks()]);
        self.steps += METIS_STEP * (graph.steps() + 100);

        let _lock = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
        metis::Graph::new(1, 2, &starts, &peers)
            .expect("the graph is well formed")
            .set_adjwgt(&weights)
            .set_tpwgts(&shares)
            .set_option(metis::option::Seed(self.random.i32(0..)))
            // Some slack lets it move whole clusters.
            .set_option(metis::option::UFactor(self.random.i32(1..=30)))
            .part_recursive(&mut sides)
            .expect("METIS fails only for want of memory");
        sides.into_iter().map(|side| side == 1).collect()
    }
}
