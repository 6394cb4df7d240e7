//! Which site has used which files.
//!
//! A call adds nothing here. A site has a current pair, which takes what the site has gained when the
//! site turns to other files. Files whose paths differ only in their numbers share a pair.

use super::files::{File, FileUse, FileUses};
use super::owner::Owner;
use crate::counters::{FileLayer, PairRecord, SiteRecord};
use crate::preload::ground::{Link, Stored, Table, interruptible};

/// Past this many, a thread's further files share one pair for each site.
const MOST_PAIRS: usize = 1 << 13;

pub struct Pair {
    record: &'static PairRecord,
    family: u64,
}

/// One recorder's.
pub struct Pairs {
    owner: &'static Owner,
    /// By site, and family with layer.
    pairs: Table<Pair>,
}

impl Pairs {
    pub(super) fn new(owner: &'static Owner) -> Self {
        Self { owner, pairs: Table::new() }
    }

    /// Makes the pair of the site and the file the site's `current` one.
    #[inline(always)]
    pub(super) fn turn_to(
        &self,
        (site, current): (&Stored<SiteRecord>, &Link<Pair>),
        uses: &FileUses,
        file: &'static File,
        layer: FileLayer,
    ) -> Option<&'static FileUse> {
        let used = uses.of(file, layer)?;
        let pair = match current.get() {
            Some(pair) if pair.family == family_of(used) => pair,
            _ => self.switch(site, current, used)?,
        };
        if pair.record.path.get() != file.path {
            pair.record.has_several.set(1);
        }
        Some(used)
    }

    #[cold]
    fn switch(
        &self,
        site: &Stored<SiteRecord>,
        current: &Link<Pair>,
        used: &FileUse,
    ) -> Option<&'static Pair> {
        let key = (core::ptr::from_ref(site) as u64, family_of(used));
        let has_room = self.pairs.has_room_for(key, MOST_PAIRS);
        let (key, path) = if has_room { (key, used.file.path) } else { ((key.0, used.layer as u64), 0) };
        let fill = |pair: &PairRecord| {
            pair.site.set(site.id);
            pair.path.set(path);
            pair.layer.set(used.layer as u64);
        };
        let pair = self.pairs.get(key).or_else(|| {
            interruptible(|guard| {
                let record = self.owner.store(guard, fill).record;
                self.pairs.get_or_insert_with(guard, key, || Pair { record, family: key.1 })
            })
        })?;
        if let Some(earlier) = current.get() {
            earlier.record.settle(site);
        }
        current.set(Some(pair));
        pair.record.make_current(site);
        Some(pair)
    }
}

#[inline(always)]
fn family_of(used: &FileUse) -> u64 {
    used.file.family ^ used.layer as u64
}
