//! A rank's messages, by their destinations.

use std::collections::BTreeMap;

use super::counters::Counters;
use crate::counters::{Counter, PeerRecord};
use crate::profile::{Bytes, Traffic, WorldRank};

/// The message matrix holds about this many pairs, so that an all-to-all pattern cannot make a
/// profile quadratic. Each rank keeps its share of them, but never fewer than [`FEWEST_PEERS`].
const MOST_PAIRS: usize = 1 << 22;
const FEWEST_PEERS: usize = 32;

/// In rising order of destination, and those in no pair.
type Messages = (Vec<(WorldRank, Traffic)>, Traffic);

impl Counters {
    pub(super) fn peer(&self, rank_plus_one: &Counter) -> Option<WorldRank> {
        let rank = u32::try_from(rank_plus_one.get().checked_sub(1)?).ok();
        rank.filter(|&rank| rank < self.description.size).map(WorldRank)
    }

    pub(super) fn messages(&self) -> Messages {
        let mut by_peer = BTreeMap::<Option<WorldRank>, Traffic>::new();
        for (_, peer) in self.all::<PeerRecord>().filter(|(_, peer)| peer.messages.get() > 0) {
            let traffic = Traffic { messages: peer.messages.get(), bytes: Bytes(peer.bytes.get()) };
            *by_peer.entry(self.peer(&peer.rank)).or_default() += traffic;
        }
        heaviest(by_peer, self.description.size)
    }
}

/// A rank's share of the pairs, in a job of `size`.
fn heaviest(mut by_peer: BTreeMap<Option<WorldRank>, Traffic>, size: u32) -> Messages {
    let mut other = by_peer.remove(&None).unwrap_or_default();
    let mut kept: Vec<_> = by_peer.into_iter().filter_map(|(rank, traffic)| Some((rank?, traffic))).collect();
    let most = (MOST_PAIRS / size as usize).max(FEWEST_PEERS);
    if kept.len() > most {
        kept.sort_by_key(|(_, traffic)| std::cmp::Reverse(traffic.bytes));
        kept.drain(most..).for_each(|(_, traffic)| other += traffic);
        kept.sort_by_key(|(rank, _)| *rank);
        kept.shrink_to_fit();
    }
    (kept, other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_to_all_keeps_the_heaviest_peers_and_exact_totals() {
        let traffic = |bytes| Traffic { messages: 2, bytes: Bytes(bytes) };
        for (size, kept) in [(2048, 2048), (10_000, 419), (100_000, 41), (1 << 18, 32)] {
            let all = (0..size).map(|rank| (Some(WorldRank(rank)), traffic(rank.into())));
            let (pairs, other) = heaviest(all.chain([(None, traffic(7))]).collect(), size);
            let first = size - kept;
            assert!(pairs.into_iter().eq((first..size).map(|rank| (WorldRank(rank), traffic(rank.into())))));
            let dropped = u64::from(first);
            assert_eq!(
                other,
                Traffic { messages: 2 + 2 * dropped, bytes: Bytes(7 + (0..dropped).sum::<u64>()) }
            );
        }
    }
}
