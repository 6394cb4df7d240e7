//! Sets of ranks, written as `0-62,70`.

use std::fmt;
use std::str::FromStr;

use rangemap::RangeSet;

use crate::profile::{Rank, WorldRank};

/// Kept as ranges, so its size does not depend on the job's.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RankSet(RangeSet<u64>);

impl RankSet {
    pub fn of<'a>(ranks: impl IntoIterator<Item = &'a Rank>) -> Self {
        ranks.into_iter().map(|rank| rank.rank).collect()
    }

    pub fn contains(&self, rank: WorldRank) -> bool {
        self.0.contains(&rank.0.into())
    }

    pub fn len(&self) -> u64 {
        self.0.iter().map(|range| range.end - range.start).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The ranks below `size` that are not in the set.
    pub fn complement(&self, size: u32) -> Self {
        Self(self.0.gaps(&(0..size.into())).collect())
    }
}

impl FromIterator<WorldRank> for RankSet {
    fn from_iter<I: IntoIterator<Item = WorldRank>>(ranks: I) -> Self {
        Self(ranks.into_iter().map(|rank| u64::from(rank.0)).map(|rank| rank..rank + 1).collect())
    }
}

/// A precision, as in `{:.8}`, is the most ranges to show; the rest are counted.
impl fmt::Display for RankSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut ranges = self.0.iter();
        for (index, range) in ranges.by_ref().take(f.precision().unwrap_or(usize::MAX)).enumerate() {
            let (comma, first, last) = (if index == 0 { "" } else { "," }, range.start, range.end - 1);
            if first == last { write!(f, "{comma}{first}") } else { write!(f, "{comma}{first}-{last}") }?;
        }
        let rest = Self(ranges.cloned().collect());
        if rest.is_empty() { Ok(()) } else { write!(f, " and {} more", rest.len()) }
    }
}

impl FromStr for RankSet {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let range = |item: &str| {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            match [first, last].map(|end| end.trim().parse::<u32>().map(u64::from)) {
                [Ok(first), Ok(last)] if first <= last => Ok(first..last + 1),
                _ => Err(format!("{item:?} is neither a rank nor a rising range of ranks, as in 0-7,64")),
            }
        };
        text.split(',').map(range).collect::<Result<_, _>>().map(Self)
    }
}
