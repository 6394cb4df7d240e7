//! Each function and each group over all ranks, and the sizes of what they moved.

use std::cmp::Reverse;

use hdrhistogram::Histogram;
use itertools::Itertools;

use super::arithmetic::{share, sum};
use super::{Analysis, Group};
use crate::profile::{Bytes, Function, Nanos, SizeCounts, Tally};

#[derive(Clone, Debug, PartialEq)]
pub struct FunctionFigures<'a> {
    pub function: &'a Function,
    pub group: Option<Group>,
    /// Summed over ranks and threads.
    pub tally: Tally,
    /// For the average rank of the job.
    pub mean_time: Nanos,
    /// Of the ranks' wall times. 0 for `MPI_Init`, which lies outside them.
    pub share: f64,
    /// Absent where no call was timed.
    pub latency: Option<Latency>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct GroupFigures<'a> {
    pub group: Group,
    pub tally: Tally,
    pub mean_time: Nanos,
    pub share: f64,
    pub latency: Option<Latency>,
    /// The costliest first.
    pub functions: Vec<FunctionFigures<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Latency {
    pub median: Nanos,
    pub p99: Nanos,
    pub longest: Nanos,
}

impl Latency {
    fn of<'a>(functions: impl Iterator<Item = &'a Function> + Clone) -> Option<Self> {
        let longest = functions.clone().map(|function| function.longest).max()?;
        let bins = functions.flat_map(|function| &function.latency);
        // The histogram adds its counts unchecked. Only a damaged profile comes near this bound.
        let most_calls = u64::MAX / 2 / (bins.clone().count() as u64).max(1);
        let mut histogram = Histogram::<u64>::new(3).ok()?;
        for &(time, calls) in bins.filter(|bin| bin.1 > 0) {
            histogram.record_n(time.0.min(u64::MAX / 4), calls.min(most_calls)).ok()?;
        }
        // A bin's time is approximate, and may lie past the exact longest.
        let at =
            |quantile| Nanos(histogram.median_equivalent(histogram.value_at_quantile(quantile))).min(longest);
        (!histogram.is_empty()).then(|| Self { median: at(0.5), p99: at(0.99), longest })
    }
}

/// In the order of the profile's functions.
pub(super) fn by_function<'a>(analysis: &Analysis<'a>) -> Vec<FunctionFigures<'a>> {
    let profile = analysis.profile;
    let mut sums = vec![Tally::default(); profile.functions.len()];
    for &(id, tally) in profile.ranks.iter().flat_map(|rank| &rank.functions) {
        sums[usize::from(id.0)] += tally;
    }
    let figures = profile.functions.iter().zip(sums).map(|(function, tally)| FunctionFigures {
        function,
        group: Group::of(function),
        tally,
        mean_time: analysis.per_rank(tally.time),
        share: if function.is_init() { 0.0 } else { analysis.share(tally.time) },
        latency: Latency::of([function].into_iter()),
    });
    figures.collect()
}

/// The groups that were called, in the order of [`Group::ALL`].
pub fn by_group<'a>(analysis: &Analysis<'a>) -> Vec<GroupFigures<'a>> {
    let figures = Group::ALL.into_iter().map(|group| {
        let members = analysis.functions().iter().filter(|figures| figures.group == Some(group));
        let functions = members.cloned().sorted_by_key(|figures| Reverse(figures.tally.time)).collect_vec();
        let tally = analysis.summary.groups[group];
        let latency = Latency::of(functions.iter().map(|figures| figures.function));
        let (mean_time, share) = (analysis.per_rank(tally.time), analysis.share(tally.time));
        GroupFigures { group, tally, mean_time, share, latency, functions }
    });
    figures.filter(|figures| !figures.functions.is_empty()).collect()
}

/// Under `-cblk`, a blocking collective's time on the average rank.
#[derive(Clone, Debug, PartialEq)]
pub struct CollectiveSplit<'a> {
    pub function: &'a Function,
    pub waiting: Nanos,
    pub transfer: Nanos,
    /// Of the function's time.
    pub waiting_share: f64,
}

/// The longest wait first.
pub fn collective_splits<'a>(analysis: &Analysis<'a>) -> Vec<CollectiveSplit<'a>> {
    let waited = analysis.functions().iter().filter(|figures| figures.tally.waiting > Nanos(0));
    let splits = waited.map(|&FunctionFigures { function, tally, .. }| CollectiveSplit {
        function,
        waiting: analysis.per_rank(tally.waiting),
        transfer: analysis.per_rank(tally.time - tally.waiting),
        waiting_share: share(tally.waiting, tally.time),
    });
    splits.sorted_by_key(|split| Reverse(split.waiting)).collect()
}

/// Transfers by size in the program's own calls, and in those beneath MPI-IO.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SizeHistograms {
    pub sends: SizeCounts,
    pub receives: SizeCounts,
    pub writes: SizeCounts,
    pub reads: SizeCounts,
    pub writes_beneath: SizeCounts,
    pub reads_beneath: SizeCounts,
}

pub(super) fn size_histograms(analysis: &Analysis) -> SizeHistograms {
    let mut all = SizeHistograms::default();
    for function in &analysis.profile.functions {
        let (out, into) = match function.tag {
            tag if tag.is_communication() => (&mut all.sends, &mut all.receives),
            tag if tag.is_beneath() => (&mut all.writes_beneath, &mut all.reads_beneath),
            _ => (&mut all.writes, &mut all.reads),
        };
        out.add(&function.sizes_out.0);
        into.add(&function.sizes_in.0);
    }
    all
}

/// The smallest and the largest size that an entry of [`SizeCounts`] holds.
pub fn size_range(entry: usize) -> (Bytes, Bytes) {
    let largest = u64::MAX.checked_shr(u64::BITS.saturating_sub(entry as u32)).unwrap_or(0);
    (Bytes(largest.div_ceil(2)), Bytes(largest))
}

pub fn transfers(sizes: &SizeCounts) -> u64 {
    sum(sizes.0.iter().copied())
}
