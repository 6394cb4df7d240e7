//! Whether a better rank order would pay.

use super::Job;
use crate::analysis::Analysis;
use crate::profile::Bytes;

/// Reordering pays if it moves this share of the bytes on-node...
const WORTHWHILE_GAIN: f64 = 0.1;
/// ...and communication takes this share of the time.
const WORTHWHILE_TIME: f64 = 0.05;

/// What a better rank order would bring on the same nodes, at the least.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reordering {
    pub measured_share: f64,
    pub possible_share: f64,
    /// The bytes that would no longer leave their nodes.
    pub saved: Bytes,
    /// Of the wall time.
    pub communication_share: f64,
}

impl Reordering {
    /// None if no better order was found. It takes up to a few seconds for a large job.
    pub(in crate::analysis) fn search(analysis: &Analysis) -> Option<Self> {
        let summary = &analysis.summary;
        let has_choice = summary.nodes > 1 && summary.nodes < analysis.ranks.len();
        let job = has_choice.then(|| Job::of(analysis))?.ok()?;
        let better = job.quickly_placed(&job.measured.sizes());
        let saved = job.off_node(&job.measured) - job.off_node(&better);
        (saved > Bytes(0)).then(|| Self {
            measured_share: job.on_node_share(&job.measured),
            possible_share: job.on_node_share(&better),
            saved,
            communication_share: analysis.share(summary.summed.comm),
        })
    }

    pub fn pays(&self) -> bool {
        self.possible_share - self.measured_share >= WORTHWHILE_GAIN
            && self.communication_share >= WORTHWHILE_TIME
    }
}
