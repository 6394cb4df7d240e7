//! Takes an amount back from a counter, as for a send that was cancelled after it was counted.
//!
//! Only a counter's own thread may change it. What others take back is kept beside it.

use super::owner::Owner;
use crate::counters::{CorrectionRecord, Counter};
use crate::preload::ground::{ARENA, Key, Stored, Table, guarded};

static CORRECTIONS: Table<Stored<CorrectionRecord>> = Table::new();

fn key_of(counter: &Counter) -> Key {
    (core::ptr::from_ref(counter) as u64, 0)
}

/// For any thread.
pub fn take_back(counter: &Counter, amount: u64) {
    let Some(offset) = ARENA.offset_of(counter) else { return };
    guarded(|guard| {
        let store = || ARENA.store(guard, |record: &CorrectionRecord| record.target.set(offset));
        CORRECTIONS.get_or_insert_with(guard, key_of(counter), store).amount.add_atomically(amount);
    });
}

/// A thread's totals, as the reader will see them.
pub(super) fn corrected_totals(owner: &Owner) -> impl Iterator<Item = u64> {
    let taken_back = |counter| CORRECTIONS.get(key_of(counter)).map_or(0, |record| record.amount.get());
    owner.thread.totals.each().map(move |counter| counter.get().wrapping_sub(taken_back(counter)))
}
