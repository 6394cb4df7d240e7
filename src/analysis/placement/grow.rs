//! A quick placement for any pattern: each node takes the ranks that talk most to those it has.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Placement;
use super::graph::{Graph, Weight};

pub fn grown(graph: &Graph, sizes: &[usize]) -> Placement {
    let mut placed = vec![false; graph.ranks()];
    // A free rank's bytes with the node that is being filled.
    let mut pull: Vec<Weight> = vec![0; graph.ranks()];
    let mut frontier: BinaryHeap<(Weight, Reverse<usize>, u32)> = BinaryHeap::new();
    let (mut order, mut in_turn) = (Vec::new(), 0..graph.ranks() as u32);
    for &size in sizes {
        for seat in 0..size {
            let free = |&rank: &u32| !placed[rank as usize];
            let strongest = std::iter::from_fn(|| frontier.pop()).map(|entry| entry.2).find(free);
            let Some(rank) = strongest.or_else(|| in_turn.find(free)) else { break };
            if seat == 0 {
                // A node starts where the one before it would have gone on.
                frontier.drain().for_each(|entry| pull[entry.2 as usize] = 0);
            }
            placed[rank as usize] = true;
            order.push(rank);
            for &(peer, bytes) in graph.links(rank).iter().filter(|link| !placed[link.0 as usize]) {
                pull[peer as usize] += bytes;
                // Among equals the oldest wins, which keeps the node compact.
                frontier.push((pull[peer as usize], Reverse(order.len()), peer));
            }
        }
    }
    Placement::filled(order, sizes)
}
