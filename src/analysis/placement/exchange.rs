//! Improves a placement by exchanging ranks between two nodes at a time, in the manner of
//! Kernighan and Lin. No node changes its size.
//!
//! Effort is counted in steps and never in time, so a profile always gives the same result.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use itertools::Itertools;

use super::Placement;
use super::graph::{Graph, Parts, Weight, summed_by_key};

/// The price of uneven load: a node costs `bytes` times the square of its load.
#[derive(Clone, Copy)]
pub struct LoadPrice<'a> {
    /// By rank.
    pub loads: &'a [f64],
    pub bytes: f64,
}

/// A graph in two halves.
pub struct Halves<'a> {
    graph: &'a Graph,
    price: Option<LoadPrice<'a>>,
    pub in_second: Vec<bool>,
    /// How much the cut would shrink if each rank changed sides.
    gains: Vec<Weight>,
    /// How many ranks the second half holds beyond its target.
    surplus: isize,
    /// The second half's load less the first's.
    load_gap: f64,
    pub steps: usize,
}

impl<'a> Halves<'a> {
    /// Takes the halves as given, then moves the cheapest ranks until the second has `target` of them.
    pub fn new(graph: &'a Graph, price: Option<LoadPrice<'a>>, in_second: Vec<bool>, target: usize) -> Self {
        let gain = |(rank, side): (u32, &bool)| {
            let links = graph.links(rank).iter();
            links.map(|&(peer, bytes)| if in_second[peer as usize] == *side { -bytes } else { bytes }).sum()
        };
        let gains = (0..).zip(&in_second).map(gain).collect();
        let surplus = in_second.iter().filter(|&&second| second).count() as isize - target as isize;
        let loads = price.iter().flat_map(|price| price.loads).zip(&in_second);
        let load_gap = loads.map(|(load, &second)| if second { *load } else { -load }).sum();
        let mut halves = Self { graph, price, in_second, gains, surplus, load_gap, steps: graph.steps() };
        while halves.surplus != 0 {
            // After a large repair, gains that are a little stale do little harm.
            let mut movable: Vec<_> = (0..graph.ranks()).filter(|&rank| halves.may_move(rank)).collect();
            let batch = halves.surplus.unsigned_abs().div_ceil(8);
            movable.select_nth_unstable_by_key(batch - 1, |&rank| (Reverse(halves.gains[rank]), rank));
            movable[..batch].iter().for_each(|&rank| halves.flip(rank));
        }
        halves
    }

    fn may_move(&self, rank: usize) -> bool {
        self.surplus == 0 || self.in_second[rank] == (self.surplus > 0)
    }

    /// How moving `rank` would change the load gap.
    fn gap_change(&self, rank: usize) -> f64 {
        self.price.map_or(0.0, |price| price.loads[rank] * if self.in_second[rank] { -2.0 } else { 2.0 })
    }

    fn gain(&self, rank: usize) -> Weight {
        let Some(price) = self.price else { return self.gains[rank] };
        let gap = self.load_gap + self.gap_change(rank);
        self.gains[rank].saturating_add((price.bytes * (self.load_gap.powi(2) - gap.powi(2)) / 2.0) as Weight)
    }

    fn flip(&mut self, rank: usize) {
        self.load_gap += self.gap_change(rank);
        let side = !self.in_second[rank];
        self.in_second[rank] = side;
        self.surplus += if side { 1 } else { -1 };
        self.gains[rank] *= -1;
        for &(peer, bytes) in self.graph.links(rank as u32) {
            self.gains[peer as usize] +=
                if self.in_second[peer as usize] == side { -2 * bytes } else { 2 * bytes };
        }
    }

    /// Moves the most promising ranks, even at a loss, and keeps the best balanced state on the
    /// way. Says whether that is better than the start.
    pub fn improve(&mut self) -> bool {
        const FRUITLESS_MOVES: usize = 40;
        const MOST_MOVES: usize = 1000;
        let mut free: Vec<usize> = (0..self.graph.ranks()).collect();
        let (mut moved, mut gained) = (Vec::new(), 0i128);
        let (mut best_moves, mut best_gain) = (0, 0);
        while moved.len() < MOST_MOVES.min(best_moves + FRUITLESS_MOVES) {
            let movable = (0..free.len()).filter(|&index| self.may_move(free[index]));
            let Some(index) = movable.max_by_key(|&index| self.gain(free[index])) else { break };
            let rank = free.swap_remove(index);
            gained += i128::from(self.gain(rank));
            self.flip(rank);
            moved.push(rank);
            self.steps += free.len();
            // Gains with a load price are rounded, so a gain within the rounding error does not count.
            let rounding = if self.price.is_some() { moved.len() as i128 } else { 0 };
            if self.surplus == 0 && gained > best_gain + rounding {
                (best_moves, best_gain) = (moved.len(), gained);
            }
        }
        moved[best_moves..].iter().for_each(|&rank| self.flip(rank));
        best_moves > 0
    }
}

/// A placement that is being refined.
pub struct Exchange<'a> {
    graph: &'a Graph,
    parts: Parts<'a>,
    pub placement: Placement,
    pub members: Vec<Vec<u32>>,
    pub steps: usize,
}

impl<'a> Exchange<'a> {
    pub fn new(graph: &'a Graph, placement: Placement) -> Self {
        Self { graph, parts: Parts::of(graph), members: placement.members(), placement, steps: 0 }
    }

    /// Exchanges ranks between nodes that talk, until nothing is gained or `budget` steps are spent.
    pub fn refine(&mut self, price: Option<LoadPrice>, budget: usize) {
        const PARTNERS: usize = 16;
        let limit = self.steps + budget;
        let mut changed: BTreeSet<u32> = (0..self.members.len() as u32).collect();
        while !changed.is_empty() {
            let mut pairs = BTreeSet::new();
            for node in std::mem::take(&mut changed) {
                for (other, bytes) in self.partners(node).into_iter().take(PARTNERS) {
                    pairs.insert((Reverse(bytes), [node.min(other), node.max(other)]));
                }
            }
            let opposites = price.map(|price| self.opposites(price.loads)).unwrap_or_default();
            for pair in opposites.into_iter().chain(pairs.into_iter().map(|(_, pair)| pair)) {
                if self.steps >= limit {
                    return;
                }
                if self.improve_pair(pair, price) {
                    changed.extend(pair);
                }
            }
        }
    }

    /// The nodes that `node` talks to, the most bytes first.
    pub fn partners(&mut self, node: u32) -> Vec<(u32, Weight)> {
        let links = self.members[node as usize].iter().flat_map(|&rank| self.graph.links(rank));
        let by_node = links.map(|&(peer, bytes)| (self.placement.node_of(peer), bytes));
        let outside: Vec<_> = by_node.filter(|link| link.0 != node).collect();
        self.steps += outside.len();
        summed_by_key(outside).sorted_by_key(|partner| Reverse(partner.1)).collect()
    }

    /// The busiest node with the idlest, the second busiest with the second idlest, and so on.
    fn opposites(&self, loads: &[f64]) -> Vec<[u32; 2]> {
        let totals = super::load::node_loads(&self.placement, loads);
        let nodes = (0..).zip(totals).sorted_by(|a, b| a.1.total_cmp(&b.1)).map(|node| node.0);
        nodes.clone().zip(nodes.rev()).take(self.members.len() / 2).map(<[u32; 2]>::from).collect()
    }

    /// The ranks of `nodes` in rising order, and the graph among them.
    pub fn extract(&mut self, nodes: &[u32]) -> (Vec<u32>, Graph) {
        let ranks =
            nodes.iter().flat_map(|&node| &self.members[node as usize]).copied().sorted().collect_vec();
        self.steps += ranks.iter().map(|&rank| 1 + self.graph.links(rank).len()).sum::<usize>();
        let part = self.parts.among(&ranks);
        (ranks, part)
    }

    /// Gives `nodes` the `ranks` that [`Self::extract`] took from them, each to `nodes[its choice]`.
    pub fn reassign(&mut self, nodes: &[u32], ranks: &[u32], choices: impl Iterator<Item = usize>) {
        nodes.iter().for_each(|&node| self.members[node as usize].clear());
        for (&rank, choice) in ranks.iter().zip(choices) {
            self.placement.0[rank as usize] = nodes[choice];
            self.members[nodes[choice] as usize].push(rank);
        }
    }

    fn improve_pair(&mut self, pair: [u32; 2], price: Option<LoadPrice>) -> bool {
        let (ranks, part) = self.extract(&pair);
        let loads: Vec<f64> =
            price.iter().flat_map(|price| ranks.iter().map(|&r| price.loads[r as usize])).collect();
        let price = price.map(|price| LoadPrice { loads: &loads, ..price });
        let in_second = ranks.iter().map(|&rank| self.placement.node_of(rank) == pair[1]).collect();
        let mut halves = Halves::new(&part, price, in_second, self.members[pair[1] as usize].len());
        let improved = halves.improve();
        self.steps += halves.steps;
        self.reassign(&pair, &ranks, halves.in_second.into_iter().map(usize::from));
        improved
    }
}
