//! Who talks to whom, and how much.

use std::cmp::Reverse;

use itertools::Itertools;

use super::Placement;

/// Bytes in both directions. Signed, because the searches work with differences.
pub type Weight = i64;

/// An undirected graph of ranks, without loops. Each rank's links are in rising order of peer.
#[derive(Clone, Debug)]
pub struct Graph {
    starts: Vec<usize>,
    links: Vec<(u32, Weight)>,
}

impl Graph {
    /// The most bytes that a graph may hold, so that no sum of gains overflows.
    pub const MOST_BYTES: u64 = 1 << 60;

    /// Adds up `(source, destination, bytes)` by pair.
    pub fn new(ranks: usize, transfers: impl IntoIterator<Item = (u32, u32, Weight)>) -> Self {
        let transfers = transfers.into_iter().filter(|&(from, to, bytes)| from != to && bytes > 0);
        // One list goes back to the system when it is freed, which a small list for each rank does not.
        let mut links = Vec::from_iter(transfers.flat_map(|(a, b, bytes)| [(a, b, bytes), (b, a, bytes)]));
        links.sort_unstable_by_key(|link| link.0);
        let start = |rank: usize| links.partition_point(|link| (link.0 as usize) < rank);
        let row = |rank| links[start(rank)..start(rank + 1)].iter().map(|link| (link.1, link.2)).collect();
        Self::of_rows((0..ranks).map(row).map(summed_by_key))
    }

    fn of_rows(rows: impl Iterator<Item = impl IntoIterator<Item = (u32, Weight)>>) -> Self {
        let mut graph = Self { starts: vec![0], links: Vec::new() };
        for row in rows {
            graph.links.extend(row);
            graph.starts.push(graph.links.len());
        }
        graph
    }

    pub fn ranks(&self) -> usize {
        self.starts.len() - 1
    }

    /// What one pass over the graph costs, in the steps that the searches' budgets count.
    pub fn steps(&self) -> usize {
        self.ranks() + self.links.len()
    }

    pub fn links(&self, rank: u32) -> &[(u32, Weight)] {
        &self.links[self.starts[rank as usize]..self.starts[rank as usize + 1]]
    }

    /// Each pair once.
    pub fn edges(&self) -> impl Iterator<Item = (u32, u32, Weight)> {
        let links_of = |rank| self.links(rank).iter().map(move |&(peer, bytes)| (rank, peer, bytes));
        (0..self.ranks() as u32).flat_map(links_of).filter(|&(rank, peer, _)| peer > rank)
    }

    /// Each pair once, the most bytes first.
    pub fn heaviest_edges(&self) -> Vec<(u32, u32, Weight)> {
        self.edges().sorted_by_key(|edge| Reverse(edge.2)).collect()
    }

    /// The bytes between ranks on different nodes.
    pub fn cut(&self, placement: &Placement) -> Weight {
        let crossing = self.edges().filter(|&(a, b, _)| placement.node_of(a) != placement.node_of(b));
        crossing.map(|edge| edge.2).sum()
    }

    /// The first of the placements with the smallest cut. There must be one.
    pub fn best_of(&self, placements: impl IntoIterator<Item = Placement>) -> Placement {
        placements.into_iter().min_by_key(|placement| self.cut(placement)).expect("there is a placement")
    }
}

/// Cuts parts out of one graph, each in time that depends on the part alone.
pub struct Parts<'a> {
    whole: &'a Graph,
    index_in_part: Vec<Option<u32>>,
}

impl<'a> Parts<'a> {
    pub fn of(whole: &'a Graph) -> Self {
        Self { whole, index_in_part: vec![None; whole.ranks()] }
    }

    /// The graph among `ranks`, which must be in rising order. They are numbered by their position.
    pub fn among(&mut self, ranks: &[u32]) -> Graph {
        (0..).zip(ranks).for_each(|(index, &rank)| self.index_in_part[rank as usize] = Some(index));
        let inside = |&(peer, bytes): &(u32, Weight)| Some((self.index_in_part[peer as usize]?, bytes));
        let part = Graph::of_rows(ranks.iter().map(|&rank| self.whole.links(rank).iter().filter_map(inside)));
        ranks.iter().for_each(|&rank| self.index_in_part[rank as usize] = None);
        part
    }
}

/// One entry for each key, in rising order of keys.
pub fn summed_by_key(entries: Vec<(u32, Weight)>) -> impl Iterator<Item = (u32, Weight)> {
    let sorted = entries.into_iter().sorted_unstable_by_key(|entry| entry.0);
    sorted.coalesce(|a, b| if a.0 == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) })
}
