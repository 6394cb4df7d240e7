//! The hash table, against the standard library's.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use proptest::prelude::*;

use crate::ground::guard::{guarded, interruptible};
use crate::ground::table::{Key, Table, key_of};
use crate::seeded::seeded;

fn insert(table: &Table<u64>, key: Key, value: u64) -> &'static u64 {
    guarded(|guard| table.get_or_insert_with(guard, key, || value)).unwrap()
}

/// Few and close together, or spaced as addresses are.
fn any_key() -> impl Strategy<Value = Key> {
    prop_oneof![(0..50_u64, 0..4_u64), (0..5000_u64).prop_map(|page| (page << 12, 0)), any::<Key>()]
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn the_first_value_of_a_key_stays_in_its_place(keys in prop::collection::vec(any_key(), 0..3000), absent in any_key()) {
        let (table, mut model) = (Table::new(), HashMap::new());
        for (value, key) in (0..).zip(keys) {
            let found = insert(&table, key, value);
            let expected = *model.entry(key).or_insert((value, std::ptr::from_ref(found)));
            prop_assert_eq!((*found, std::ptr::from_ref(found)), expected);
        }
        prop_assert_eq!(table.len(), model.len());
        prop_assert!(model.iter().all(|(&key, (value, _))| table.get(key) == Some(value)));
        prop_assert_eq!(table.get(absent).is_some(), model.contains_key(&absent));
        let listed: HashMap<_, _> = table.iter().map(|(key, value)| (key, (*value, std::ptr::from_ref(value)))).collect();
        prop_assert_eq!(listed, model);
    }

    #[test]
    fn names_that_differ_have_keys_that_differ(first: Vec<u8>, more in prop::collection::vec(0..2_u8, 1..9)) {
        prop_assert_ne!(key_of(&first), key_of(&[first, more].concat()));
    }
}

#[test]
fn a_full_table_has_room_only_for_its_own_keys() {
    let table = Table::new();
    (0..3).for_each(|key| _ = insert(&table, (key, 0), key));
    assert_eq!(
        [((2, 0), 3), ((3, 0), 3), ((3, 0), 4)].map(|(key, limit)| table.has_room_for(key, limit)),
        [true, false, true]
    );
}

#[test]
fn a_reader_finds_every_key_while_others_make_the_table_grow() {
    const KEYS: u64 = 40_000;
    let (table, inserted) = (Table::new(), AtomicU64::new(0));
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                for key in 0..KEYS {
                    insert(&table, (key, 7), key);
                    inserted.fetch_max(key + 1, Ordering::Release);
                }
            });
        }
        let mut random = fastrand::Rng::with_seed(1);
        while let known @ ..KEYS = inserted.load(Ordering::Acquire) {
            let key = (known > 0).then(|| random.u64(..known));
            assert!(key.is_none_or(|key| table.get((key, 7)) == Some(&key)));
        }
    });
    assert_eq!(table.len() as u64, KEYS);
}

#[test]
fn threads_that_insert_without_the_lock_lose_no_key_while_the_table_grows() {
    const KEYS: u64 = 300;
    for _ in 0..300 {
        let table = &Table::new();
        let insert =
            |key: Key| *interruptible(|guard| table.get_or_insert_unlocked(guard, key, key)).unwrap();
        // Each key is tried by two threads.
        let insert_all =
            |thread: u64| (0..KEYS).for_each(|key| assert_eq!(insert((key, thread / 2)), (key, thread / 2)));
        std::thread::scope(|scope| (0..4).for_each(|thread| _ = scope.spawn(move || insert_all(thread))));
        assert_eq!([table.len(), table.iter().count()], [2 * KEYS as usize; 2]);
        assert!((0..2 * KEYS).map(|it| (it / 2, it % 2)).all(|key| table.get(key) == Some(&key)));
    }
}
