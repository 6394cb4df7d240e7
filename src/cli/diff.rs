//! `mpiprof diff`: what changed between two runs.

use std::path::PathBuf;

use super::outcome::{Outcome, is_closed_pipe};
use super::progress;
use crate::analysis::Analysis;
use crate::analysis::diff::Diff;
use crate::report::{self, format};

#[derive(clap::Args)]
pub struct Arguments {
    /// The profile of the earlier run, or the baseline
    a: PathBuf,
    /// The profile of the later run
    b: PathBuf,
    /// Fail if B's wall time is more than this many percent above A's, or if either run is incomplete
    #[arg(long, value_name = "PERCENT", value_parser = percent, allow_negative_numbers = true)]
    fail_above: Option<f64>,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').trim_end().parse().ok();
    number
        .filter(|number: &f64| number.is_finite() && *number >= 0.0)
        .ok_or("give a number from 0 up, such as 2.5")
}

impl Arguments {
    pub fn run(self) -> Outcome {
        let profiles = [progress::load(&self.a)?, progress::load(&self.b)?];
        let runs = profiles.each_ref().map(Analysis::of);
        let diff = progress::while_doing("comparing", || Diff::of(runs.each_ref()));
        let names = [&self.a, &self.b].map(|path| path.to_string_lossy());
        let names = names.each_ref().map(|name| &**name);
        match report::diff::write(names, runs.each_ref(), &diff, &mut std::io::stdout().lock()) {
            // A reader that stops early must not turn a failed check into a pass.
            Err(error) if !is_closed_pipe(&error) => return Err(error.into()),
            _ => {}
        }
        let Some(limit) = self.fail_above else { return Ok(()) };
        if let Some((name, profile)) = names.iter().zip(&profiles).find(|(_, profile)| !profile.run.complete)
        {
            let run = if profile.run.partly_profiled { "a partly profiled run" } else { "an incomplete run" };
            return Err(format!("{name:?} is of {run}, so --fail-above cannot pass").into());
        }
        let [before, after] = diff.wall.map(format::duration);
        match diff.scaling {
            None => Err("a run has no wall time, so --fail-above cannot pass".into()),
            Some(scaling) if scaling.growth > limit / 100.0 => {
                let growth = format::percent(scaling.growth);
                Err(format!(
                    "the wall time grew by {growth}, from {before} to {after}; the limit is {limit}%"
                )
                .into())
            }
            Some(_) => Ok(()),
        }
    }
}
