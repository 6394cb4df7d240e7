//! Tells ranks that are late from ranks that will never come, since they do not run under mpiprof.
//!
//! MPI cannot tell, but every profiled rank has a counter file on its node, and every node with
//! such ranks at work has a notice in the rescue folder. So a rank waits for as long as there is
//! one of those, and a little longer.

use core::time::Duration;

use super::rank::Rank;
use super::{node, notices};
use crate::preload::ground::{Folder, Stopwatch};

/// How long to wait after the last sign of a profiled rank at work. On several nodes it is longer,
/// since the rescue folder may not be shared.
const LAST_WAIT_ON_ONE_NODE: Duration = Duration::from_secs(10);
const LAST_WAIT: Duration = Duration::from_secs(60);
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
/// While another node is at work, thousands may be looking at the shared folder.
const LONGEST_PAUSE: Duration = Duration::from_secs(20);

pub struct RollCall {
    rank: &'static Rank,
    stopwatch: Stopwatch,
    next_look: Duration,
    last_seen_busy: Duration,
    /// The lower rank of this node that decides for this one.
    leader: Option<u32>,
    has_announced: bool,
}

impl RollCall {
    pub fn begin(rank: &'static Rank) -> Self {
        let (stopwatch, last_seen_busy) = (Stopwatch::start(), Duration::ZERO);
        Self {
            rank,
            stopwatch,
            next_look: SHORTEST_PAUSE,
            last_seen_busy,
            leader: None,
            has_announced: false,
        }
    }

    pub fn is_worth_waiting(&mut self) -> bool {
        let waited = self.stopwatch.elapsed();
        if waited < self.next_look {
            return true;
        }
        self.next_look = waited + SHORTEST_PAUSE;
        let leader = node::leader(self.rank);
        if self.leader.is_some_and(|earlier| leader.is_none_or(|leader| leader > earlier)) {
            return false;
        }
        self.leader = leader.filter(|&leader| leader < self.rank.number());
        if self.leader.is_some() || node::is_busy(self.rank) {
            self.last_seen_busy = waited;
            return true;
        }
        if let Some(folder) = Folder::open_own(&self.rank.rescue_folder) {
            if !core::mem::replace(&mut self.has_announced, true) {
                notices::announce_waiting(self.rank, &folder);
            }
            let nodes = notices::nodes_in(&folder);
            if nodes.has_any_left {
                return false;
            }
            if nodes.is_any_running {
                self.last_seen_busy = waited;
                self.next_look = waited + (waited / 8).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            }
        }
        let sees_all = self.rank.is_on_one_node && leader.is_some();
        waited - self.last_seen_busy < if sees_all { LAST_WAIT_ON_ONE_NODE } else { LAST_WAIT }
    }
}
