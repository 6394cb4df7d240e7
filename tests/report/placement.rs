//! How good the suggested placements are, against brute force and against `gpmetis`.

mod mapping;
mod networks;
mod topology_files;

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use fastrand::Rng;
use mpiprof::analysis::Analysis;
use mpiprof::analysis::placement::{Advice, Job, Lattice, Objective, Order, Placement, Row, node_sizes};
use mpiprof::profile::{Nanos, Profile};

use crate::patterns::*;

fn advice(profile: &Profile, sizes: &[usize], objective: Objective) -> Advice {
    Advice::on(&Job::of(&Analysis::of(profile)).unwrap(), sizes, objective, None, None)
}

fn row(advice: &Advice, order: Order) -> Row {
    *advice.rows.iter().find(|row| row.order == order).unwrap()
}

fn off_node<N: PartialEq>(transfers: &[Transfer], node_of: impl Fn(u32) -> N) -> u64 {
    transfers.iter().filter(|&&(from, to, _)| node_of(from) != node_of(to)).map(|sent| sent.2).sum()
}

/// Tries every cell that tiles the grid.
fn best_blocks(stencil: &Stencil, per_node: u32) -> u64 {
    let widths = |axis: usize| (1..=per_node).filter(move |&width| stencil.sizes[axis].is_multiple_of(width));
    let cells = widths(0).flat_map(|x| widths(1).flat_map(move |y| widths(2).map(move |z| [x, y, z])));
    let transfers = stencil.transfers();
    let cost =
        |cell: [u32; 3]| off_node(&transfers, |rank| [0, 1, 2].map(|a| stencil.point(rank)[a] / cell[a]));
    cells.filter(|cell| cell.iter().product::<u32>() == per_node).map(cost).min().unwrap()
}

#[test]
fn the_built_in_orders_are_crays_for_14_ranks_on_4_nodes_of_4() {
    let round_robin: [&[u32]; 4] = [&[0, 4, 8, 12], &[1, 5, 9, 13], &[2, 6, 10], &[3, 7, 11]];
    let smp: [&[u32]; 4] = [&[0, 1, 2, 3], &[4, 5, 6, 7], &[8, 9, 10, 11], &[12, 13]];
    let folded: [&[u32]; 4] = [&[0, 7, 8], &[1, 6, 9], &[2, 5, 10, 13], &[3, 4, 11, 12]];
    assert_eq!(Placement::round_robin(14, 4).members(), round_robin);
    assert_eq!(Placement::smp(&node_sizes(14, 4)).members(), smp);
    assert_eq!(Placement::folded(14, 4).members(), folded);
}

#[test]
fn any_stencil_is_detected_and_cut_into_its_best_blocks_even_by_the_quick_search() {
    let mut random = Rng::with_seed(1);
    for seed in 0..150 {
        let depth = if seed % 2 == 0 { 1 } else { random.u32(2..=6) };
        let stencil = Stencil {
            sizes: [random.u32(2..=10), random.u32(2..=8), depth],
            periodic: [(); 3].map(|()| seed % 3 == 0 || random.bool()),
            reach: random.usize(1..=3),
            cells: if random.bool() { [1; 3] } else { [(); 3].map(|()| random.u64(8..64)) },
        };
        let ranks = stencil.ranks();
        let divisors: Vec<u32> = (2..ranks).filter(|&size| ranks.is_multiple_of(size)).collect();
        let per_node = random.choice(divisors).unwrap();
        let transfers = shuffled(ranks, &stencil.transfers(), seed);
        let profile = job_of(ranks, per_node, &transfers);
        let job = Job::of(&Analysis::of(&profile)).unwrap();
        assert!(Lattice::detect(&job.graph).is_some(), "{stencil:?}");
        let placed = job.quickly_placed(&job.measured.sizes());
        let (ours, blocks) =
            (off_node(&transfers, |rank| placed.node_of(rank)), best_blocks(&stencil, per_node));
        assert!(ours <= blocks, "{ours} > {blocks} for {per_node} a node on {stencil:?}");
    }
}

#[test]
fn long_grids_are_detected_with_their_sizes() {
    for (sizes, reach) in
        [([25, 40, 1], 1), ([30, 31, 1], 2), ([7, 11, 20], 1), ([5, 12, 13], 2), ([5, 9, 16], 3)]
    {
        for periodic in [[false; 3], [true; 3], [false, true, false]] {
            let stencil = Stencil { sizes, periodic, reach, cells: [1; 3] };
            let profile = job_of(stencil.ranks(), 1, &shuffled(stencil.ranks(), &stencil.transfers(), 5));
            let found = Lattice::detect(&Job::of(&Analysis::of(&profile)).unwrap().graph);
            let found = found.map(|lattice| BTreeSet::from(lattice.shape.sizes.map(|size| size as u32)));
            assert_eq!(found, Some(sizes.into()), "{stencil:?}");
        }
    }
}

#[test]
fn stencils_in_order_or_shuffled_get_the_bytes_of_their_best_blocks() {
    for (sizes, periodic, per_node) in
        [([16, 8, 1], false, 16), ([8, 4, 4], true, 32), ([8, 6, 4], false, 24)]
    {
        let stencil = Stencil { sizes, periodic: [periodic; 3], reach: 1, cells: [10; 3] };
        let ranks = stencil.ranks();
        for transfers in [stencil.transfers(), shuffled(ranks, &stencil.transfers(), 7)] {
            let sizes = node_sizes(ranks as usize, per_node as usize);
            let advice = advice(&job_of(ranks, per_node, &transfers), &sizes, Objective::Messages);
            let ours = off_node(&transfers, |rank| advice.placement.node_of(rank));
            assert_eq!(
                [ours, row(&advice, Order::Suggested).off_node.0],
                [best_blocks(&stencil, per_node); 2]
            );
        }
    }
}

#[test]
fn light_traffic_beside_a_stencil_does_not_hide_it() {
    let stencil =
        Stencil { sizes: [12, 9, 5], periodic: [true, false, false], reach: 1, cells: [10, 20, 30] };
    let to_root = (1..540).map(|rank| (rank, 0, 16));
    let transfers = shuffled(540, &[stencil.transfers(), to_root.collect()].concat(), 3);
    let profile = job_of(540, 36, &transfers);
    let shape = Lattice::detect(&Job::of(&Analysis::of(&profile)).unwrap().graph).unwrap().shape;
    let axes: BTreeMap<_, _> = shape.sizes.into_iter().zip(shape.periodic).collect();
    assert_eq!(axes, BTreeMap::from([(5, false), (9, false), (12, true)]));
    let irregular = job_of(540, 36, &mesh(540, 0));
    assert!(Lattice::detect(&Job::of(&Analysis::of(&irregular)).unwrap().graph).is_none());
}

/// The node that `gpmetis` gives each rank.
fn gpmetis(ranks: u32, transfers: &[Transfer], nodes: usize, method: &str) -> Vec<usize> {
    let mut rows = vec![BTreeMap::<u32, u64>::new(); ranks as usize];
    for &(a, b, bytes) in transfers.iter().filter(|sent| sent.0 != sent.1) {
        *rows[a as usize].entry(b + 1).or_default() += bytes;
        *rows[b as usize].entry(a + 1).or_default() += bytes;
    }
    let mut text = format!("{ranks} {} 001\n", rows.iter().map(BTreeMap::len).sum::<usize>() / 2);
    for row in rows {
        text.extend(row.iter().map(|(peer, bytes)| format!("{peer} {bytes} ")).chain(["\n".into()]));
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("graph"), text).unwrap();
    let arguments = [method, "-ufactor=1", "-ncuts=4", "graph", &nodes.to_string()];
    let output = Command::new("gpmetis").args(arguments).current_dir(&folder).output();
    assert!(output.expect("gpmetis is missing: run tests/install.sh").status.success());
    let parts = std::fs::read_to_string(folder.path().join(format!("graph.part.{nodes}"))).unwrap();
    parts.lines().map(|line| line.parse().unwrap()).collect()
}

#[test]
#[ignore = "is slow; `make test-all` runs it"]
fn irregular_patterns_do_no_worse_than_gpmetis_with_the_same_node_sizes() {
    for transfers in [mesh(256, 1), clustered(256, 20, 0.2, 2), clustered(256, 1, 1.0, 3)] {
        for method in ["-ptype=rb", "-ptype=kway"] {
            let theirs = gpmetis(256, &transfers, 8, method);
            let sizes: Vec<_> = (0..8).map(|node| theirs.iter().filter(|&&of| of == node).count()).collect();
            let ours = advice(&job_of(256, 16, &transfers), &sizes, Objective::Messages).placement;
            assert_eq!(ours.sizes(), sizes);
            let ours = off_node(&transfers, |rank| ours.node_of(rank));
            let theirs = off_node(&transfers, |rank| theirs[rank as usize]);
            assert!(ours <= theirs, "{ours} > {theirs} of gpmetis {method}");
        }
    }
}

#[test]
fn each_objective_fills_the_nodes_exactly_and_is_never_worse_than_the_run() {
    let mut random = Rng::with_seed(2);
    for seed in 0..20 {
        let (ranks, per_node) = (random.u32(1..30), random.u32(1..9));
        let mut profile = job_of(ranks, per_node, &clustered(ranks, 3, 0.3, seed));
        profile.ranks.iter_mut().for_each(|rank| rank.wall = Nanos(random.u64(..5) * 1_000_000));
        let sizes = node_sizes(ranks as usize, per_node as usize);
        let weights =
            [(Objective::Messages, 1.0, 0.0), (Objective::Load, 0.0, 1.0), (Objective::Hybrid, 1.0, 1.0)];
        for (objective, of_bytes, of_load) in weights {
            let cost = |row: Row| of_load * row.load_excess - of_bytes * row.on_node_share;
            let advice = advice(&profile, &sizes, objective);
            assert_eq!(advice.placement.sizes(), sizes);
            let [ours, measured] = [Order::Suggested, Order::Measured].map(|order| cost(row(&advice, order)));
            assert!(ours <= measured + 1e-6, "{objective:?}, seed {seed}");
        }
    }
}

#[test]
fn hybrid_evens_out_the_load_and_keeps_the_pairs_that_talk() {
    // Pairs talk much and a chain joins them. The first half of the ranks computes twice as long.
    let chain: Vec<_> = (0..15).map(|rank| (rank, rank + 1, if rank % 2 == 0 { 1000 } else { 10 })).collect();
    let mut profile = job_of(16, 4, &chain);
    profile.ranks[..8].iter_mut().for_each(|rank| rank.wall = Nanos::from_seconds(2.0));
    let [messages, load, hybrid] = [Objective::Messages, Objective::Load, Objective::Hybrid]
        .map(|objective| row(&advice(&profile, &[4; 4], objective), Order::Suggested));
    assert_eq!(messages.off_node.0, 30);
    assert!((messages.load_excess - 1.0 / 3.0).abs() < 1e-9);
    assert_eq!([load.load_excess, hybrid.load_excess], [0.0; 2]);
    assert!(hybrid.off_node.0 <= 70, "{hybrid:?}");
}
