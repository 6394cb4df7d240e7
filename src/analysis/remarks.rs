//! What a reader must know about a run before trusting or acting on its figures.

use super::network::TcpRemark;
use super::summary::{EffectiveIo, SlowestRank};
use super::{Analysis, RankSet};
use crate::profile::Nanos;

/// The share of the wall time above which I/O is remarked on.
pub const IO_INTENSIVE: f64 = 0.1;

#[derive(Clone, Debug, PartialEq)]
pub enum Remark {
    /// Only some ranks ran under mpiprof.
    PartlyProfiled(RankSet),
    Incomplete,
    MixedModes,
    IoIntensive(EffectiveIo),
    SlowRankIo(SlowestRank),
    Tcp(TcpRemark),
    /// Under `-ios`.
    CommunicationInComputation,
    /// Under `-cblk`.
    BarriersAdded,
    Threads {
        most: u32,
        scaled_ranks: usize,
    },
    /// The longest that any rank had recording paused.
    Paused(Nanos),
}

impl Remark {
    /// Whether it says that the figures cover only a part of the job.
    pub fn limits_the_figures(&self) -> bool {
        matches!(self, Self::PartlyProfiled(_) | Self::Incomplete | Self::MixedModes)
    }

    /// Whether it tells how the run was measured, rather than how it went.
    pub fn is_about_method(&self) -> bool {
        matches!(
            self,
            Self::CommunicationInComputation | Self::BarriersAdded | Self::Threads { .. } | Self::Paused(_)
        )
    }
}

pub(super) fn remarks(analysis: &Analysis) -> Vec<Remark> {
    let Analysis { profile, ranks, summary, coverage, .. } = analysis;
    let scaled_ranks = ranks.iter().filter(|rank| rank.overlap > Nanos(0)).count();
    let paused = profile.ranks.iter().map(|rank| rank.paused).max().unwrap_or_default();
    let remarks = [
        coverage.profiled.clone().map(Remark::PartlyProfiled),
        analysis.incomplete().is_some().then_some(Remark::Incomplete),
        coverage.has_mixed_modes().then_some(Remark::MixedModes),
        (summary.io.share > IO_INTENSIVE).then_some(Remark::IoIntensive(summary.io)),
        summary.slowest_io.filter(|slowest| slowest.share > IO_INTENSIVE).map(Remark::SlowRankIo),
        (!profile.run.mode.records_communication()).then_some(Remark::CommunicationInComputation),
        profile.run.split_collectives.then_some(Remark::BarriersAdded),
        (summary.threads > 1).then_some(Remark::Threads { most: summary.threads, scaled_ranks }),
        (paused > Nanos(0)).then_some(Remark::Paused(paused)),
    ];
    remarks.into_iter().flatten().chain(analysis.network().remarks().map(Remark::Tcp)).collect()
}
