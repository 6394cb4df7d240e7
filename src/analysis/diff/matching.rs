//! Pairs the functions, files or sites of one run with those of another, by ever looser keys.

use std::cmp::Reverse;
use std::hash::Hash;

use super::{Change, Cost};
use crate::analysis::arithmetic::grouped;

pub(super) struct Matching<T> {
    paired: Vec<Change<T>>,
    /// Each with the number of its run, in the order in which they came.
    single: Vec<(usize, Cost<T>)>,
}

impl<T> Matching<T> {
    pub fn of(runs: [Vec<Cost<T>>; 2]) -> Self {
        let numbered = |(run, costs): (usize, Vec<Cost<T>>)| costs.into_iter().map(move |cost| (run, cost));
        Self { paired: Vec::new(), single: runs.into_iter().enumerate().flat_map(numbered).collect() }
    }

    /// Where both runs have equally many single things with one key, they are paired in their order.
    pub fn by<K: Hash + Eq>(mut self, key: impl Fn(&Cost<T>) -> K) -> Self {
        let mut single: Vec<_> = self.single.drain(..).map(Some).collect();
        let keys = single.iter().flatten().enumerate().map(|(at, (run, cost))| (at, *run, key(cost)));
        let keys: Vec<_> = keys.collect();
        for alike in grouped(&keys, |entry| &entry.2) {
            let (before, after) = alike.split_at(alike.partition_point(|entry| entry.1 == 0));
            for (before, after) in before.iter().zip(after).filter(|_| before.len() == after.len()) {
                self.paired
                    .push(Change([before.0, after.0].map(|at| single[at].take().map(|entry| entry.1))));
            }
        }
        self.single.extend(single.into_iter().flatten());
        self
    }

    /// The largest change first.
    pub fn finish(mut self) -> Vec<Change<T>> {
        let alone = |(run, cost)| Change(if run == 0 { [Some(cost), None] } else { [None, Some(cost)] });
        self.paired.extend(self.single.into_iter().map(alone));
        self.paired.sort_by_key(|change| Reverse(change.difference().0));
        self.paired
    }
}
