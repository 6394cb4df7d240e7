//! Keeps a thread's totals by time, in a fixed number of bins that widen as the run grows.
//!
//! A call only adds to the totals. What they gained is moved to a bin when a call ends past it.

use crate::counters::{Class, Counter, TIMELINE_BINS, ThreadRecord};
use crate::preload::ground::{ARENA, Ticks, clock, interruptible};

/// Some tens of microseconds.
const FIRST_SHIFT: u64 = 16;
/// From bins of about a second on, the file's age is kept up to date.
const TOUCHING_SHIFT: u64 = 32;

pub(super) fn prepare(record: &ThreadRecord) {
    record.bin_shift.set(FIRST_SHIFT);
}

/// For a call that has been added to the totals, and has ended past `bin_end`. Its time is spread
/// over the bins that it spans.
#[cold]
pub(super) fn advance(record: &ThreadRecord, bin_end: &Counter, class: Class, end: Ticks, elapsed: Ticks) {
    interruptible(|guard| {
        guard.hold_signals();
        let header = ARENA.header();
        let (from, to) = (header.wall_at(end.since(elapsed).0), header.wall_at(end.0));
        close_bin(record, class, elapsed);
        while to >> record.bin_shift.get() >= TIMELINE_BINS as u64 {
            widen(record);
        }
        let shift = record.bin_shift.get();
        for bin in from >> shift..=to >> shift {
            let overlap = to.min((bin + 1) << shift) - from.max(bin << shift);
            record.bins[bin as usize].ticks[class as usize].add(overlap);
        }
        record.open_bin.set(to >> shift);
        bin_end.set(end.0 + (((to >> shift) + 1) << shift) - to);
        // A rank that is killed cannot do these at its end.
        clock::calibrate(header);
        if shift >= TOUCHING_SHIFT {
            ARENA.keep_fresh(guard);
        }
    });
}

/// Gives the open bin all that the totals gained before the latest call.
fn close_bin(record: &ThreadRecord, class: Class, latest: Ticks) {
    let open = &record.bins[record.open_bin.get() as usize];
    for (column, (total, amount)) in record.totals.each().zip(open.each()).enumerate() {
        let binned: u64 =
            record.bins.iter().filter_map(|bin| bin.each().nth(column)).map(|it| it.get()).sum();
        let not_yet = if column == class as usize { latest.0 } else { 0 };
        amount.add(total.get().saturating_sub(binned + not_yet));
    }
}

fn widen(record: &ThreadRecord) {
    for (index, bin) in record.bins.iter().enumerate().skip(1) {
        for (amount, wider) in bin.each().zip(record.bins[index / 2].each()) {
            let moved = amount.get();
            amount.set(0);
            wider.add(moved);
        }
    }
    record.bin_shift.add(1);
}
