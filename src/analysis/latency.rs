//! A function's calls by how long they took, on a logarithmic scale.

use std::collections::BTreeMap;

use super::arithmetic::{ratio, sum};
use crate::profile::{Function, Nanos};

pub const BINS_PER_DECADE: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LatencyBin {
    pub calls: u64,
    /// Of the function's timed calls, and of their time. A few slow calls may hold most of it.
    pub call_share: f64,
    pub time_share: f64,
}

/// Where a bin starts, which is where the one before it ends. The first also holds calls of 0 ns.
pub fn edge(bin: usize) -> Nanos {
    Nanos(10f64.powf(bin as f64 / BINS_PER_DECADE as f64).round() as u64)
}

/// The bins that have any call.
pub fn histogram(function: &Function) -> BTreeMap<usize, LatencyBin> {
    let timed = function.latency.iter().filter(|entry| entry.1 > 0);
    let weight = |&(time, calls): &(Nanos, u64)| time.0 as f64 * calls as f64;
    let (all_calls, all_time) =
        (sum(timed.clone().map(|entry| entry.1)), timed.clone().map(weight).sum::<f64>().max(1.0));
    let mut bins = BTreeMap::<_, LatencyBin>::new();
    for entry in timed {
        let place = (entry.0.0.max(1) as f64).log10() * BINS_PER_DECADE as f64;
        let bin = bins.entry(place as usize).or_default();
        bin.calls = bin.calls.saturating_add(entry.1);
        bin.call_share = ratio(bin.calls, all_calls);
        bin.time_share += weight(entry) / all_time;
    }
    bins
}
