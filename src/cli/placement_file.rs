//! What `place` and `grid-order` share: the options for a placement file, and writing it.

use std::collections::HashSet;
use std::error::Error;
use std::io::{self, Write};
use std::num::NonZeroU16;
use std::path::PathBuf;

use super::outcome::Outcome;
use crate::analysis::binding::Occupancy;
use crate::analysis::hosts::Host;
use crate::analysis::placement::Placement;
use crate::profile::Run;
use crate::publish::{cause, shown, write_file};
use crate::report::format::counted;
use crate::report::placement::{Format, Plan, is_open_mpi_5};

#[derive(clap::Args)]
pub struct FileOptions {
    /// The launcher that will read the file [default: cray; for place, that of the run's MPI]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// Write the placement to this file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// The nodes' names, separated by commas or spaces [default for place: the run's]
    #[arg(long, value_name = "NAMES")]
    hosts: Option<String>,
    /// For openmpi: call the nodes +n0, +n1 and so on, to suit any batch job [default with Open MPI 5]
    #[arg(long, conflicts_with = "hosts")]
    relative_hosts: bool,
    /// The cores that a node's ranks divide among them, for openmpi [default: one a rank; for place, the run's]
    #[arg(long, value_name = "N")]
    cores_per_node: Option<NonZeroU16>,
}

impl FileOptions {
    /// Writes the file, and then `findings` and the launch line to standard error. `run` and its
    /// `hosts` are what the placement was made from, if anything.
    pub fn deliver(
        &self,
        placement: &Placement,
        run: Option<&Run>,
        hosts: &[Host],
        findings: Vec<String>,
    ) -> Outcome {
        let sizes = placement.sizes();
        let format = self.format.or(run.map(|run| Format::for_mpi(&run.mpi))).unwrap_or(Format::Cray);
        // A run on fewer nodes says nothing about those that the placement is for.
        let hosts = hosts.get(..sizes.len()).unwrap_or_default();
        let mpi = run.map_or("", |run| &run.mpi);
        let is_named = match format {
            Format::Cray => false,
            Format::Openmpi => self.hosts.is_some() || !(self.relative_hosts || is_open_mpi_5(mpi)),
            Format::Slurm | Format::Hydra => true,
        };
        let command = run.map_or(vec!["./a.out".into()], |run| run.command.clone());
        let plan = Plan {
            placement,
            format,
            hosts: if is_named { self.host_names(hosts, sizes.len())? } else { None },
            cores: (0..sizes.len()).map(|node| self.cores(hosts.get(node), sizes[node])).collect(),
            mpi,
            command: &command,
        };
        let mut notes = findings;
        notes.extend(plan.caveats().map(String::from));
        let file = match &self.output {
            Some(path) => {
                write_file(path, &|to| plan.write_file(to))
                    .map_err(|error| format!("cannot write {}: {}", shown(path), cause(&error)))?;
                notes.push("Launch with:".into());
                path.to_string_lossy()
            }
            None => {
                plan.write_file(&mut io::stdout().lock())?;
                notes.push(format!("Save the placement as {}, and launch with:", format.usual_name()));
                format.usual_name().into()
            }
        };
        notes.push(plan.launch_line(&file));
        notes.iter().try_for_each(|line| writeln!(io::stderr(), "{}", line.trim_end()))?;
        Ok(())
    }

    fn host_names(&self, run_had: &[Host], nodes: usize) -> Result<Option<Vec<String>>, Box<dyn Error>> {
        let mut names: Vec<&str> = match &self.hosts {
            Some(list) => {
                list.split(|c: char| c == ',' || c.is_whitespace()).filter(|name| !name.is_empty()).collect()
            }
            None if run_had.is_empty() => return Ok(None),
            None => run_had.iter().map(|host| host.name).collect(),
        };
        // PBS lists a host once for each of its cores.
        let mut seen = HashSet::new();
        names.retain(|&name| seen.insert(name));
        let is_plain = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        if let Some(odd) = names.iter().find(|name| name.is_empty() || !is_plain(name)) {
            return Err(
                format!("{odd:?} is not a plain host name; list the names one by one with --hosts").into()
            );
        }
        if names.len() < nodes {
            return Err(format!(
                "--hosts names {}, but the placement needs {nodes}",
                counted(names.len(), "host")
            )
            .into());
        }
        Ok(Some(names.into_iter().map(String::from).collect()))
    }

    /// Those that the run used, and more if the ranks need them and the node has them.
    fn cores(&self, host: Option<&Host>, ranks: usize) -> usize {
        match (self.cores_per_node, host.map(Occupancy::of).filter(|occupancy| occupancy.cores > 0)) {
            (Some(cores), _) => cores.get().into(),
            (None, Some(run)) => (run.cores - run.idle_cores).max(ranks.min(run.cores)),
            (None, None) => ranks,
        }
    }
}
