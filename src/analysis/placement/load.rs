//! Evens out the ranks' computation time over the nodes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;

use super::Placement;

pub fn node_loads(placement: &Placement, loads: &[f64]) -> Vec<f64> {
    placement.members().iter().map(|ranks| ranks.iter().map(|&rank| loads[rank as usize]).sum()).collect()
}

/// How far the busiest node is above the average one, as a share of the average.
pub fn excess(placement: &Placement, loads: &[f64]) -> f64 {
    let nodes = node_loads(placement, loads);
    let (busiest, total) = (nodes.iter().copied().fold(0.0, f64::max), loads.iter().sum::<f64>());
    if total > 0.0 { (busiest * nodes.len() as f64 / total - 1.0).max(0.0) } else { 0.0 }
}

/// Deals the ranks out, the busiest first, each to the idlest node that has room.
pub fn greedy(loads: &[f64], sizes: &[usize]) -> Placement {
    // The bits of floats that are not negative sort as their values do.
    let mut open: BinaryHeap<_> =
        sizes.iter().zip(0..).map(|(&room, node)| Reverse((0, room, node))).collect();
    let mut nodes = vec![0; loads.len()];
    for rank in (0..loads.len()).sorted_by(|&a, &b| loads[b].total_cmp(&loads[a])) {
        let Some(Reverse((load, room, node))) = open.pop() else { break };
        nodes[rank] = node;
        if room > 1 {
            open.push(Reverse(((f64::from_bits(load) + loads[rank]).to_bits(), room - 1, node)));
        }
    }
    Placement(nodes)
}

/// Swaps ranks of the busiest node for idler ones, for as long as that lowers its load.
pub fn refined(mut placement: Placement, loads: &[f64]) -> Placement {
    const BUDGET: usize = 200_000_000;
    const SWAPS_PER_RANK: usize = 4;
    let mut totals = node_loads(&placement, loads);
    for _ in 0..(SWAPS_PER_RANK * loads.len()).min(BUDGET / loads.len().max(1) / 4) {
        let Some(busiest) = totals.iter().copied().position_max_by(f64::total_cmp) else { break };
        let own = placement.0.iter().positions(|&node| node as usize == busiest);
        let own = own.sorted_by(|&a, &b| loads[a].total_cmp(&loads[b])).collect_vec();
        // A gain within the rounding error does not count.
        let (mut best, mut best_gain) = (None, totals[busiest] * 1e-9);
        for (other, &node) in placement.0.iter().enumerate() {
            let gap = totals[busiest] - totals[node as usize];
            if gap / 2.0 <= best_gain {
                continue;
            }
            // The ideal swap moves half of the gap.
            let ideal = own.partition_point(|&rank| loads[rank] < loads[other] + gap / 2.0);
            for &rank in &own[ideal.saturating_sub(1)..own.len().min(ideal + 1)] {
                let moved = loads[rank] - loads[other];
                if moved.min(gap - moved) > best_gain {
                    (best, best_gain) = (Some((rank, other, moved)), moved.min(gap - moved));
                }
            }
        }
        let Some((rank, other, moved)) = best else { break };
        totals[busiest] -= moved;
        totals[placement.0[other] as usize] += moved;
        placement.0.swap(rank, other);
    }
    placement
}
