//! Amounts that are divided up now and then, so that no call has to do it. The reader settles what is left.

use super::{Counter, FileRecord, PairRecord, SiteRecord, TransferRecord};

impl SiteRecord {
    fn amounts(&self) -> [&Counter; 4] {
        [&self.calls, &self.ticks, &self.bytes[0], &self.bytes[1]]
    }
}

impl PairRecord {
    pub fn make_current(&self, site: &SiteRecord) {
        self.since.iter().zip(site.amounts()).for_each(|(since, now)| since.set(now.get()));
        self.is_current.set(1);
    }

    /// Takes what the site has gained while this was its current pair.
    pub fn settle(&self, site: &SiteRecord) {
        if self.is_current.get() != 0 {
            self.is_current.set(0);
            for ((sum, since), now) in self.amounts.iter().zip(&self.since).zip(site.amounts()) {
                sum.add(now.get().saturating_sub(since.get()));
            }
        }
    }
}

impl FileRecord {
    /// Before an open: gives the metadata time since the previous one to the transfers since then. So
    /// the rate of a file's writes includes their own open and close, and not those of a later reading.
    #[inline(always)]
    pub fn settle(&self, transfers: [Option<&TransferRecord>; 2]) {
        let moved =
            transfers.map(|it| it.map_or(0, |it| it.bytes.get().wrapping_sub(it.settled_bytes.get())));
        if moved[0] | moved[1] != 0 {
            self.divide(transfers, moved);
        }
        self.settled_ticks.set(self.metadata_ticks.get());
    }

    #[cold]
    fn divide(&self, transfers: [Option<&TransferRecord>; 2], moved: [u64; 2]) {
        let ticks = self.metadata_ticks.get().saturating_sub(self.settled_ticks.get());
        let all = u128::from(moved[0]) + u128::from(moved[1]);
        for (transfers, moved) in transfers.into_iter().zip(moved) {
            if let Some(transfers) = transfers {
                transfers.metadata_ticks.add((u128::from(ticks) * u128::from(moved) / all) as u64);
                transfers.settled_bytes.set(transfers.bytes.get());
            }
        }
    }
}
