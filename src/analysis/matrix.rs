//! Point-to-point traffic between bands of ranks.

use std::collections::BTreeMap;

use super::arithmetic::ratio;
use super::bands::Bands;
use super::messages::pairs;
use crate::profile::{Bytes, Profile, Traffic, WorldRank};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cell {
    pub traffic: Traffic,
    /// The messages whose two ends are known to be on one node.
    pub on_node: Traffic,
}

impl Cell {
    /// By bytes, or by messages where all were empty.
    pub fn on_node_share(&self) -> f64 {
        match self.traffic.bytes {
            Bytes(0) => ratio(self.on_node.messages, self.traffic.messages),
            bytes => ratio(self.on_node.bytes.0, bytes.0),
        }
    }
}

/// The cells that had any message, by the sender's band and the receiver's.
pub fn matrix(profile: &Profile, bands: Bands) -> BTreeMap<(usize, usize), Cell> {
    let host = |rank: WorldRank| {
        profile.ranks.binary_search_by_key(&rank, |known| known.rank).ok().map(|at| &profile.ranks[at].host)
    };
    let mut cells = BTreeMap::<_, Cell>::new();
    for pair in pairs(profile).filter(|pair| pair.traffic.messages > 0) {
        if let Some(place) = bands.band_of(pair.source).zip(bands.band_of(pair.destination)) {
            let cell = cells.entry(place).or_default();
            cell.traffic += pair.traffic;
            if host(pair.source) == host(pair.destination) {
                cell.on_node += pair.traffic;
            }
        }
    }
    cells
}
