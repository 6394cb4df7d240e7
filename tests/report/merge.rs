//! Joining the ranks' parts gives the profile of the whole job, however they are grouped.

use mpiprof::counters::stream::{children_of, parent_of};
use mpiprof::profile::merge::Merger;
use mpiprof::profile::{Profile, Spread};
use proptest::prelude::*;

use crate::seeded::seeded;
use crate::synthetic;

fn joined(parts: impl IntoIterator<Item = Profile>) -> Profile {
    let mut merger = Merger::default();
    parts.into_iter().for_each(|part| merger.absorb(part));
    merger.finish()
}

fn subtree(rank: u32, size: u32) -> Profile {
    let own = synthetic::part(rank..rank + 1, size);
    joined(std::iter::once(own).chain(children_of(rank, size).map(|child| subtree(child, size))))
}

fn spreads(profile: &mut Profile) -> impl Iterator<Item = &mut Spread> {
    let of_sites = profile.sites.iter_mut().map(|site| &mut site.spread);
    let of_communicators = profile.communicators.iter_mut().map(|communicator| &mut communicator.spread);
    profile.files.iter_mut().map(|file| &mut file.spread).chain(of_sites).chain(of_communicators)
}

/// Variances are floats, whose last digits depend on the order of the sums.
fn assert_same(mut found: Profile, mut expected: Profile) {
    found.validate().unwrap();
    for (found, expected) in spreads(&mut found).zip(spreads(&mut expected)) {
        assert!(
            (found.time_variance - expected.time_variance).abs() <= 1e-9 * expected.time_variance + 1e-18
        );
        found.time_variance = expected.time_variance;
    }
    assert_eq!(found.ranks, expected.ranks);
    assert_eq!(found.files, expected.files);
    assert_eq!(found.sites, expected.sites);
    assert_eq!(found.communicators, expected.communicators);
    assert_eq!(found.functions, expected.functions);
    assert_eq!(found.nodes, expected.nodes);
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn the_tree_of_any_size_gives_the_whole_job(size in 1u32..400) {
        assert_same(subtree(0, size), joined([synthetic::profile(size)]));
    }

    #[test]
    fn the_tree_visits_each_rank_once_and_in_order(size in 1u32..40_000) {
        fn visit(rank: u32, size: u32, visited: &mut Vec<u32>) {
            visited.push(rank);
            for child in children_of(rank, size) {
                assert_eq!(parent_of(child), Some(rank));
                visit(child, size, visited);
            }
        }
        let mut visited = Vec::new();
        visit(0, size, &mut visited);
        prop_assert!(visited.into_iter().eq(0..size) && parent_of(0).is_none());
    }

    #[test]
    fn any_split_gives_the_whole_job(first in 1u32..40, second in 1u32..40) {
        let size = first + second;
        let parts = [0..first, first..size].map(|ranks| synthetic::part(ranks, size));
        assert_same(joined(parts), joined([synthetic::profile(size)]));
    }
}
