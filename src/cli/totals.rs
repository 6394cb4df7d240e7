//! `mpiprof totals`: I/O totals under Darshan's names.

use std::path::PathBuf;

use super::outcome::Outcome;
use super::progress;
use crate::report::totals;

#[derive(clap::Args)]
pub struct Arguments {
    /// The profile: the .json file beside a report
    profile: PathBuf,
}

impl Arguments {
    pub fn run(self) -> Outcome {
        totals::write(&progress::load(&self.profile)?, &mut std::io::stdout().lock())?;
        Ok(())
    }
}
