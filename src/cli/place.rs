//! `mpiprof place`: a better rank order, from a profile.

use std::error::Error;
use std::fs::File;
use std::io::Read;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use super::outcome::Outcome;
use super::placement_file::FileOptions;
use crate::analysis::Analysis;
use crate::analysis::placement::{Advice, Job, JobError, Objective, node_sizes, parse_order};
use crate::publish::{cause, shown};
use crate::report::orders::comparison;

#[derive(clap::Args)]
pub struct Arguments {
    /// The profile: the .json file beside a report
    profile: PathBuf,
    /// Fill each node with this many ranks, and the last with the rest [default: as in the run]
    #[arg(long, value_name = "N")]
    ranks_per_node: Option<NonZeroUsize>,
    /// What to aim for
    #[arg(long, value_enum, default_value = "messages")]
    by: Objective,
    /// Add your own MPICH_RANK_ORDER file to the comparison
    #[arg(long, value_name = "FILE")]
    compare: Option<PathBuf>,
    #[command(flatten)]
    file: FileOptions,
}

impl Arguments {
    pub fn run(self) -> Outcome {
        if let Some(output) = &self.file.output {
            super::outcome::refuse_to_replace(&self.profile, output)?;
        }
        let profile = super::progress::load(&self.profile)?;
        let job = Job::of(&Analysis::of(&profile))?;
        if self.by != Objective::Load && job.graph.edges().next().is_none() {
            let recorded = profile.run.mode.records_communication();
            return Err(if recorded { JobError::NoMessages } else { JobError::NotRecorded }.into());
        }
        let ranks = job.graph.ranks();
        let read = |path| read_order(path, ranks).map_err(|why| format!("{}: {why}", shown(path)));
        let compared = self.compare.as_deref().map(read).transpose()?;
        let sizes =
            self.ranks_per_node.map_or_else(|| job.measured.sizes(), |each| node_sizes(ranks, each.get()));

        let advice =
            super::progress::while_doing("placing the ranks", || Advice::on(&job, &sizes, self.by, compared));
        let mut findings = comparison(&advice);
        if self.ranks_per_node.is_none() && sizes.len() == 1 {
            findings.push("The run had one node. To plan for several, give --ranks-per-node.".into());
        }
        self.file.deliver(&advice.placement, Some(&profile.run), &job.hosts, findings)
    }
}

fn read_order(path: &Path, ranks: usize) -> Result<Vec<u32>, Box<dyn Error>> {
    // Ample for spaces and comments.
    let limit = 10_000_000 + 100 * ranks;
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes))
        .map_err(|e| cause(&e))?;
    if bytes.len() > limit {
        return Err(format!("it is longer than {limit} bytes, too long for an order of {ranks} ranks").into());
    }
    Ok(parse_order(&encoding_rs::UTF_8.decode(&bytes).0, ranks)?)
}
