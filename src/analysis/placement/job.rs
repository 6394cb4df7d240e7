//! What a profile says about placement.

use super::{Graph, Lattice, Placement, Weight};
use crate::analysis::Analysis;
use crate::analysis::arithmetic::ratio;
use crate::analysis::hosts::{Host, hosts};
use crate::profile::Bytes;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum JobError {
    #[error("the profile holds only {present} of the job's {size} ranks, so they cannot be placed")]
    Incomplete { present: usize, size: u32 },
    #[error("the profile's messages add up to more than 2^60 bytes, which is the limit")]
    TooManyBytes,
    #[error("the profile has no messages, as it was recorded with -ios; run again without -ios")]
    NotRecorded,
    #[error(
        "the profile has no point-to-point messages that carry bytes between ranks; --by load needs none"
    )]
    NoMessages,
}

pub struct Job<'a> {
    pub graph: Graph,
    /// Of all point-to-point messages, with those that ranks sent to themselves.
    pub bytes: Bytes,
    /// The computation time of each rank, in seconds.
    pub loads: Vec<f64>,
    /// In the order that the launcher most likely had them in.
    pub hosts: Vec<Host<'a>>,
    pub measured: Placement,
}

impl<'a> Job<'a> {
    pub fn of(analysis: &Analysis<'a>) -> Result<Self, JobError> {
        let (ranks, size) = (&analysis.profile.ranks, analysis.profile.run.size);
        if ranks.len() != size as usize || ranks.is_empty() {
            return Err(JobError::Incomplete { present: ranks.len(), size });
        }
        let transfers = || {
            ranks
                .iter()
                .flat_map(|from| from.messages.iter().map(|(to, sent)| (from.rank.0, to.0, sent.bytes)))
        };
        let bytes: Bytes = transfers().map(|transfer| transfer.2).sum();
        if bytes.0 > Graph::MOST_BYTES {
            return Err(JobError::TooManyBytes);
        }
        let mut hosts = hosts(analysis.profile);
        let in_order = |hosts: &[Host]| -> Vec<u32> {
            hosts.iter().flat_map(|host| &host.ranks).map(|rank| rank.rank.0).collect()
        };
        if !in_order(&hosts).is_sorted() {
            // Rank 0 need not have been on the first host, but launchers fill the first hosts first.
            hosts.sort_by_key(|host| std::cmp::Reverse(host.ranks.len()));
        }
        let sizes: Vec<usize> = hosts.iter().map(|host| host.ranks.len()).collect();
        Ok(Self {
            graph: Graph::new(
                ranks.len(),
                transfers().map(|(from, to, bytes)| (from, to, bytes.0 as Weight)),
            ),
            bytes,
            loads: analysis.ranks.iter().map(|rank| rank.split.compute.seconds()).collect(),
            measured: Placement::filled(in_order(&hosts), &sizes),
            hosts,
        })
    }

    pub fn off_node(&self, placement: &Placement) -> Bytes {
        Bytes(self.graph.cut(placement) as u64)
    }

    pub fn on_node_share(&self, placement: &Placement) -> f64 {
        ratio((self.bytes - self.off_node(placement)).0, self.bytes.0)
    }

    /// A quick placement on the run's own nodes. `mpiprof place` does at least as well.
    pub fn quickly_placed(&self) -> Placement {
        let lattice = Lattice::detect(&self.graph);
        super::quick(&self.graph, lattice.as_ref(), &self.measured.sizes(), vec![self.measured.clone()])
    }
}
