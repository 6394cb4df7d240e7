//! The data model: all that is known about one run. Every report is a pure function of it.
//!
//! The same types travel between ranks in a format that is not self-describing, so serde
//! attributes that skip or flatten fields must not be used here.
#![forbid(unsafe_code)]

pub mod arithmetic;
mod command;
mod computation;
mod datasets;
pub mod file_names;
mod files;
mod folders;
mod functions;
mod groups;
mod head;
mod meaning;
pub mod merge;
mod merge_computation;
mod names;
mod nesting;
mod ranks;
mod saved;
mod sites;
mod traced;
mod usage;
mod validate;

use chrono::{DateTime, FixedOffset};
use serde::{Deserialize, Serialize};

pub use computation::*;
pub use datasets::*;
pub use files::*;
pub use folders::*;
pub use functions::*;
pub use groups::*;
pub use head::{Head, Totals};
pub use meaning::*;
pub use merge_computation::ComputationMerger;
pub use names::{USUAL_STEM, names_beside};
pub use ranks::*;
pub use saved::{FileTables, LoadCause, LoadError};
pub use sites::*;
pub use traced::*;
pub use usage::*;

pub use crate::counters::{
    Bytes, Ending, FabricPort, Mode, Nanos, Node, Obstacle, Resources, SIZE_BIN_EDGES, SIZE_BINS, Tag,
    TcpTraffic, TraceStop, WorldRank, text_of,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub run: Run,
    /// The functions that were called. A [`FunctionId`] is an index here.
    pub functions: Vec<Function>,
    /// In rank order. A recovered or partly profiled run may lack some.
    pub ranks: Vec<Rank>,
    /// In the order of their lowest ranks.
    pub nodes: Vec<Node>,
    pub files: Vec<FileUse>,
    pub sites: Vec<Site>,
    pub communicators: Vec<Communicator>,
    pub regions: Vec<Region>,
    #[serde(default)]
    pub computation: Computation,
    #[serde(default)]
    pub folders: Vec<FolderUse>,
    #[serde(default)]
    pub file_sites: Vec<FileSite>,
    #[serde(default)]
    pub datasets: Vec<Dataset>,
    #[serde(default)]
    pub printing: Vec<PrintSite>,
    /// Present under `-trace`.
    #[serde(default)]
    pub trace: Option<TraceSummary>,
}

impl Profile {
    pub fn function(&self, id: FunctionId) -> &Function {
        &self.functions[usize::from(id.0)]
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub mpiprof_version: String,
    /// Tells this job from others, as its launcher does.
    pub job: String,
    /// The lowest rank's command line.
    pub command: Vec<String>,
    pub started: DateTime<FixedOffset>,
    /// The MPI library's name and version, as one line.
    pub mpi: String,
    /// The size of `MPI_COMM_WORLD`.
    pub size: u32,
    /// All that any rank recorded. [`Rank::mode`] tells each rank's part.
    pub mode: Mode,
    /// Whether `-cblk` filled in the `waiting` fields.
    pub split_collectives: bool,
    /// Whether every rank reached the end of MPI and is here.
    pub complete: bool,
    /// Whether the ranks that the profile lacks did not run under mpiprof. It is then not `complete`.
    #[serde(default)]
    pub partly_profiled: bool,
    /// Whether file calls came from an HDF5 that is linked into the program, and so has no layer.
    #[serde(default)]
    pub has_static_hdf5: bool,
    /// The login name, or the number where there is none.
    #[serde(default)]
    pub user: Option<String>,
    /// The batch system's id for the job.
    #[serde(default)]
    pub batch_job: Option<String>,
    #[serde(default)]
    pub account: Option<String>,
    /// Or queue.
    #[serde(default)]
    pub partition: Option<String>,
}

impl Run {
    /// The most ranks that a profile or a placement may have.
    pub const MOST_RANKS: u32 = 1 << 24;
}
