//! Stretches of the program that the user has named.

use super::Recorder;
use crate::live::layout::RegionRecord;
use crate::preload::table::key_of;
use crate::preload::{arena, clock};

/// Past this many, a thread's further names count as [`OTHER`].
const MOST_REGIONS: usize = 4096;
const OTHER: &[u8] = b"(other regions)";

impl Recorder {
    /// Only for guarded work. Entering a region that is open already only deepens it.
    pub fn enter_region(&self, name: &[u8]) {
        let region = self.region(name);
        if region.depth.get() == 0 {
            region.visits.add(1);
            self.add_readings(region, u64::wrapping_neg);
        }
        region.depth.add(1);
    }

    /// Only for guarded work. Leaving a region that is not open does nothing.
    pub fn leave_region(&self, name: &[u8]) {
        let known = [name, OTHER].into_iter().find_map(|name| self.regions.get(key_of(name)));
        let Some(region) = known else { return };
        if region.depth.get() == 1 {
            self.add_readings(region, std::convert::identity);
        }
        region.depth.set(region.depth.get().saturating_sub(1));
    }

    fn add_readings(&self, region: &RegionRecord, signed: fn(u64) -> u64) {
        region.ticks.add(signed(arena::header().wall_at(clock::now().0)));
        region
            .amounts
            .each()
            .zip(self.record.totals.each())
            .for_each(|(sum, total)| sum.add(signed(total.get())));
    }

    fn region(&self, name: &[u8]) -> &'static RegionRecord {
        if let Some(known) = self.regions.get(key_of(name)) {
            return known.record;
        }
        let name = if self.regions.len() < MOST_REGIONS { name } else { OTHER };
        let text = arena::text(name);
        let fill = |region: &RegionRecord| {
            region.name.set(text);
            region.thread.set(self.record.id);
        };
        self.regions.get_or_insert_with(key_of(name), || self.store(fill)).record
    }
}
