//! What the program asked of one family of files, in the terms that the rules judge.

use crate::analysis::arithmetic::{first_max, mean, portion, ratio, scaled, share, sum};
use crate::analysis::files::{Family, LayerUse};
use crate::analysis::{Analysis, Group};
use crate::profile::{Action, Bytes, FileCounts, Layer, Nanos, RankCost, Site, Tag, Transfers};

/// The bins of sizes that count as small: up to 10 KiB.
const SMALL_BINS: usize = 3;
/// From this size on, neither the order of the pieces nor their merging matters much.
const LARGE: Bytes = Bytes(1 << 20);
/// An MPI-IO open counts as this many calls, as it makes all ranks meet.
const COLLECTIVE_OPEN: u64 = 10;
/// This many POSIX calls for each MPI-IO call show that it is cut to pieces.
const FRAGMENTED: u64 = 4;
const TINY: Bytes = Bytes(1 << 10);
/// A call is taken to cost as much as moving this many bytes.
const BYTES_PER_CALL: u64 = 1 << 16;

/// A family's use through one layer that the program, or its HDF5, calls itself.
#[derive(Clone, Debug, PartialEq)]
pub struct FileWork<'a> {
    pub name: String,
    pub files: usize,
    pub through_hdf5: bool,
    /// It is MPI-IO in a program that sets views, so the offsets are not those in the file.
    pub has_views: bool,
    pub used: LayerUse<'a>,
    /// Reads and writes together.
    pub transfers: Transfers,
    /// The rank that worked longest. Waiting for late ranks in collective calls is left out.
    pub slowest: RankCost,
    /// The average rank's work, among those that used the files.
    pub mean_time: Nanos,
    /// The part of the slowest rank's time in opens, closes, stats and seeks.
    pub metadata_time: Nanos,
    /// The POSIX reads and writes beneath MPI-IO, where they were recorded.
    pub calls_beneath: Option<u64>,
}

pub(super) fn all<'a>(analysis: &Analysis<'a>) -> Vec<FileWork<'a>> {
    let lateness = analysis.balance().as_ref().map(|balance| balance.useful.most.1 - balance.useful.least.1);
    let independent = first_max(&analysis.ranks, |rank| rank.groups[Group::IndependentIo].time)
        .map(|rank| rank.groups[Group::IndependentIo].cost_on(rank.rank));
    let has_views = analysis.profile.functions.iter().any(|function| function.meaning.hides_offsets);
    let mut all = Vec::new();
    for family in analysis.families() {
        let layer = |layer| family.layers.iter().find(|used| used.layer == layer);
        let beneath = layer(Layer::Mpiio).and_then(|used| used.mpi_io.as_ref());
        // The POSIX row includes the calls beneath MPI-IO, which are not the program's to change.
        let is_own = |used: &&LayerUse| match used.layer {
            Layer::Hdf5 => false,
            Layer::Posix if analysis.coverage.beneath.only().is_some() => layer(Layer::Mpiio).is_none(),
            Layer::Posix => beneath.is_none_or(|split| used.slowest.time > split.posix + split.posix),
            Layer::Stdio | Layer::Mpiio => true,
        };
        for used in family.layers.iter().filter(is_own) {
            let mut work = FileWork::new(family, used);
            if used.layer == Layer::Mpiio {
                work.has_views = has_views;
                work.calls_beneath = beneath.and(layer(Layer::Posix)).map(|posix| both(&posix.counts).calls);
                work.leave_out_waiting(analysis, lateness, independent.unwrap_or_default());
            }
            all.push(work);
        }
    }
    all
}

fn both(counts: &FileCounts) -> Transfers {
    let mut both = counts.read.clone();
    both.add(&counts.write);
    both
}

impl<'a> FileWork<'a> {
    fn new(family: &Family, used: &LayerUse<'a>) -> Self {
        Self {
            name: family.name.clone(),
            files: used.members.len(),
            through_hdf5: family.layers.iter().any(|used| used.layer == Layer::Hdf5),
            has_views: false,
            transfers: both(&used.counts),
            slowest: used.slowest,
            mean_time: mean(used.counts.time(), used.ranks.into()),
            metadata_time: scaled(used.slowest.time, used.metadata_share()),
            calls_beneath: None,
            used: used.clone(),
        }
    }

    /// `independent` is the rank that spent longest in independent MPI-IO, over all files.
    fn leave_out_waiting(&mut self, analysis: &Analysis, lateness: Option<Nanos>, independent: RankCost) {
        let fastest = self.used.members.iter().map(|file| file.spread.fastest.time).sum::<Nanos>();
        let work = lateness.map_or(fastest, |late| fastest.max(self.slowest.time - late));
        self.slowest.time = self.slowest.time.min(work);
        self.metadata_time = scaled(self.slowest.time, self.used.metadata_share());
        if self.independent_share() > 0.5 && self.is_shared() {
            // The ranks that finish early wait in MPI_File_close, so the file's own times look even.
            let all = analysis.summary.groups[Group::IndependentIo];
            let time = scaled(independent.time, share(self.transfers.time, all.time));
            let moved = all.bytes().0.max(self.transfers.bytes.0);
            let bytes = Bytes(portion(independent.bytes.0, self.transfers.bytes.0, moved));
            self.metadata_time = self.slowest.time - time;
            self.slowest = RankCost { rank: independent.rank, time: time + self.metadata_time, bytes };
            self.mean_time = mean(self.transfers.time, self.used.ranks.into()) + self.metadata_time;
        }
    }

    /// The part of the slowest rank's time in reads, writes and syncs.
    pub fn transfer_time(&self) -> Nanos {
        self.slowest.time - self.metadata_time
    }

    pub fn is_system(&self) -> bool {
        self.name == Family::SYSTEM
    }

    /// Whether several ranks used one and the same file.
    pub fn is_shared(&self) -> bool {
        self.used.members.iter().all(|file| file.spread.ranks > 1)
    }

    pub fn is_mostly_read(&self) -> bool {
        self.used.counts.read.time > self.used.counts.write.time
    }

    pub fn mean_size(&self) -> Bytes {
        Bytes(self.transfers.bytes.0 / self.transfers.calls.max(1))
    }

    pub fn has_large_calls(&self) -> bool {
        self.mean_size() >= LARGE
    }

    /// Whether MPI-IO turned each call into many small ones.
    pub fn is_fragmented(&self) -> bool {
        let Transfers { calls, bytes, .. } = self.transfers;
        self.calls_beneath
            .is_some_and(|beneath| beneath / FRAGMENTED >= calls && beneath > bytes.0 / BYTES_PER_CALL)
    }

    /// Whether the parts of the file that a rank moves are so short that merging them is slow too.
    pub fn has_tiny_pieces(&self) -> bool {
        self.transfers.bytes.0 / self.transfers.calls.max(self.calls_beneath.unwrap_or(0)).max(1) < TINY.0
    }

    pub fn small_calls(&self) -> u64 {
        sum(self.transfers.sizes[..SMALL_BINS].iter().copied())
    }

    /// The estimated share of the transfers' time that small calls cost, beyond moving their bytes.
    pub fn small_share(&self) -> f64 {
        ratio(self.small_calls(), sum([self.transfers.calls, self.transfers.bytes.0 / BYTES_PER_CALL]))
    }

    /// Opens, stats and removals. A collective open has a fixed weight, however many ranks take part.
    pub fn metadata_calls(&self) -> u64 {
        let counts = &self.used.counts;
        let together = portion(counts.collective_opens, COLLECTIVE_OPEN, self.used.ranks.into());
        sum([counts.opens.saturating_sub(counts.collective_opens), together, counts.stats, counts.removals])
    }

    pub fn collective_share(&self) -> f64 {
        ratio(sum([self.transfers.collective, self.transfers.split]), self.transfers.calls)
    }

    /// Of MPI-IO calls. Those that return a request may be of either kind, and count as neither.
    pub fn independent_share(&self) -> f64 {
        ratio(self.transfers.independent(), self.transfers.calls)
    }

    /// The slowest rank's bytes, as a share of all ranks'.
    pub fn slowest_share_of_bytes(&self) -> f64 {
        ratio(self.slowest.bytes.0, self.transfers.bytes.0).min(1.0)
    }

    /// Whether the slowest rank moved half as much again as the average rank.
    pub fn slowest_moved_more(&self) -> bool {
        self.slowest_share_of_bytes() * f64::from(self.used.ranks) >= 1.5
    }

    /// The call site that looks most like this work: the same layer, direction and size.
    pub(super) fn site(&self, analysis: &Analysis<'a>, of_metadata: bool) -> Option<&'a Site> {
        let counts = &self.used.counts;
        let way = if self.is_mostly_read() { &counts.read } else { &counts.write };
        let likeness = |site: &Site| {
            let (function, tally) = (analysis.profile.function(site.function), site.tally);
            let in_layer = match function.tag {
                Tag::CollectiveIo | Tag::IndependentIo => self.used.layer == Layer::Mpiio,
                Tag::Posix if function.meaning.stdio => self.used.layer == Layer::Stdio,
                Tag::Posix => self.used.layer == Layer::Posix,
                _ => false,
            };
            let bytes = if self.is_mostly_read() { tally.bytes_in } else { tally.bytes_out };
            let (ours, theirs) = (way.bytes.0 / way.calls.max(1), bytes.0 / tally.calls.max(1));
            if !in_layer {
                0.0
            } else if of_metadata {
                if function.meaning.action == Action::Lookup { tally.time.seconds() } else { 0.0 }
            } else {
                ratio(ours.min(theirs), ours.max(theirs)) * ratio(bytes.0, way.bytes.0).min(1.0)
            }
        };
        let sites = analysis.profile.sites.iter().filter(|site| !site.frames.is_empty());
        let scored = sites.map(|site| (likeness(site), site)).filter(|(score, _)| *score > 0.0);
        scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, site)| site)
    }
}
