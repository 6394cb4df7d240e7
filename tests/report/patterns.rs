//! Patterns of messages with known structure, as profiles.

use std::collections::BTreeMap;

use fastrand::Rng;
use mpiprof::profile::*;

/// Source, destination and bytes.
pub type Transfer = (u32, u32, u64);

/// A job in SMP order, whose ranks compute for a second each.
pub fn job_of(ranks: u32, per_node: u32, transfers: &[Transfer]) -> Profile {
    let mut sent = vec![BTreeMap::<WorldRank, Traffic>::new(); ranks as usize];
    for &(from, to, bytes) in transfers {
        *sent[from as usize].entry(WorldRank(to)).or_default() +=
            Traffic { messages: 1, bytes: Bytes(bytes) };
    }
    let rank = |(rank, sent): (u32, BTreeMap<_, _>)| Rank {
        rank: WorldRank(rank),
        host: format!("n{}", rank / per_node),
        wall: Nanos::from_seconds(1.0),
        messages: sent.into_iter().collect(),
        ..Rank::default()
    };
    let run = Run { size: ranks, complete: true, command: vec!["./app".into()], ..Run::default() };
    Profile { run, ranks: (0..).zip(sent).map(rank).collect(), ..Profile::default() }
}

#[derive(Clone, Copy, Debug)]
pub struct Stencil {
    pub sizes: [u32; 3],
    pub periodic: [bool; 3],
    /// 1 for faces, 2 with edges, 3 with corners.
    pub reach: usize,
    /// A rank's cells along each axis. A message is as large as the face, edge or corner that it carries.
    pub cells: [u64; 3],
}

impl Stencil {
    pub fn ranks(&self) -> u32 {
        self.sizes.iter().product()
    }

    pub fn point(&self, rank: u32) -> [u32; 3] {
        let [x, y, _] = self.sizes;
        [rank % x, rank / x % y, rank / x / y]
    }

    pub fn transfers(&self) -> Vec<Transfer> {
        let steps = (0..27).map(|code| [code % 3 - 1, code / 3 % 3 - 1, code / 9 - 1]);
        let steps =
            steps.filter(|step| (1..=self.reach).contains(&step.iter().filter(|&&by| by != 0).count()));
        let transfer = |rank: u32, step: [i64; 3]| {
            let (mut peer, mut bytes) = (0, 8);
            for axis in (0..3).rev() {
                let (size, to) =
                    (i64::from(self.sizes[axis]), i64::from(self.point(rank)[axis]) + step[axis]);
                ((0..size).contains(&to) || self.periodic[axis] && size > 1).then_some(())?;
                peer = peer * size + to.rem_euclid(size);
                bytes *= if step[axis] == 0 { self.cells[axis] } else { 1 };
            }
            Some((rank, peer as u32, bytes))
        };
        steps.flat_map(|step| (0..self.ranks()).filter_map(move |rank| transfer(rank, step))).collect()
    }
}

pub fn shuffled(ranks: u32, transfers: &[Transfer], seed: u64) -> Vec<Transfer> {
    let mut names: Vec<u32> = (0..ranks).collect();
    Rng::with_seed(seed).shuffle(&mut names);
    transfers.iter().map(|&(from, to, bytes)| (names[from as usize], names[to as usize], bytes)).collect()
}

/// An unstructured mesh: points scattered in a square, which talk to those nearby.
pub fn mesh(ranks: u32, seed: u64) -> Vec<Transfer> {
    let (mut random, side) = (Rng::with_seed(seed), f64::from(ranks).sqrt());
    let mut points: Vec<_> =
        (0..ranks).map(|rank| (random.f64() * side, random.f64() * side, rank)).collect();
    points.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut transfers = Vec::new();
    for (at, a) in points.iter().enumerate() {
        let strip = points[at + 1..].iter().take_while(|b| b.0 - a.0 < 1.6);
        let near = strip.filter(|b| (b.0 - a.0).hypot(b.1 - a.1) < 1.6);
        transfers.extend(near.map(|b| (a.2, b.2, random.u64(1..1000))));
    }
    transfers
}

/// Each rank sends to four others: within its `group` of consecutive ranks, but for a `stray` share.
pub fn clustered(ranks: u32, group: u32, stray: f64, seed: u64) -> Vec<Transfer> {
    let mut random = Rng::with_seed(seed);
    let transfer = |from: u32| {
        let near = (from / group * group + random.u32(..group)) % ranks;
        (from, if random.f64() < stray { random.u32(..ranks) } else { near }, random.u64(1..1000))
    };
    let transfers: Vec<_> = (0..ranks).flat_map(|rank| [rank; 4]).map(transfer).collect();
    shuffled(ranks, &transfers, seed)
}
