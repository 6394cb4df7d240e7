//! Sets of ranks, written as `0-62,70`.

use std::fmt;
use std::str::FromStr;

use crate::profile::WorldRank;

/// Kept as ranges, so its size does not depend on the job's.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RankSet {
    /// Inclusive, rising, and with gaps between them.
    ranges: Vec<(u32, u32)>,
}

impl RankSet {
    /// From inclusive ranges, in any order.
    pub fn from_ranges(mut ranges: Vec<(u32, u32)>) -> Self {
        ranges.sort_unstable();
        ranges.dedup_by(|next, kept| {
            let touches = next.0 <= kept.1.saturating_add(1);
            if touches {
                kept.1 = kept.1.max(next.1);
            }
            touches
        });
        Self { ranges }
    }

    pub fn contains(&self, rank: WorldRank) -> bool {
        let candidate = self.ranges.partition_point(|range| range.1 < rank.0);
        self.ranges.get(candidate).is_some_and(|range| range.0 <= rank.0)
    }

    pub fn len(&self) -> u64 {
        self.ranges.iter().map(|&(first, last)| u64::from(last - first) + 1).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    /// The ranks below `size` that are not in the set.
    pub fn complement(&self, size: u32) -> Self {
        let starts = [0].into_iter().chain(self.ranges.iter().map(|range| range.1.saturating_add(1)));
        let ends = self.ranges.iter().map(|range| range.0.min(size)).chain([size]);
        Self {
            ranges: starts
                .zip(ends)
                .filter(|(start, end)| start < end)
                .map(|(s, end)| (s, end - 1))
                .collect(),
        }
    }
}

impl FromIterator<WorldRank> for RankSet {
    fn from_iter<I: IntoIterator<Item = WorldRank>>(ranks: I) -> Self {
        Self::from_ranges(ranks.into_iter().map(|rank| (rank.0, rank.0)).collect())
    }
}

/// A precision, as in `{:.8}`, is the most ranges to show; the rest are counted.
impl fmt::Display for RankSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (shown, rest) = self.ranges.split_at(f.precision().unwrap_or(usize::MAX).min(self.ranges.len()));
        for (index, (first, last)) in shown.iter().enumerate() {
            let comma = if index == 0 { "" } else { "," };
            if first == last { write!(f, "{comma}{first}") } else { write!(f, "{comma}{first}-{last}") }?;
        }
        if rest.is_empty() { Ok(()) } else { write!(f, " and {} more", Self { ranges: rest.to_vec() }.len()) }
    }
}

impl FromStr for RankSet {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let range = |item: &str| {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            match (first.trim().parse(), last.trim().parse()) {
                (Ok(first), Ok(last)) if first <= last => Ok((first, last)),
                _ => Err(format!("{item:?} is neither a rank nor a rising range of ranks, as in 0-7,64")),
            }
        };
        text.split(',').map(range).collect::<Result<_, _>>().map(Self::from_ranges)
    }
}
