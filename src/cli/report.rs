//! `mpiprof report`: the text report again, whole or in part.

use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser};

use super::outcome::{Outcome, complain};
use super::progress;
use crate::analysis::{Analysis, RankSet};
use crate::profile::{Mode, WorldRank};
use crate::report::sections::SECTIONS;
use crate::report::{self, Selection};

#[derive(clap::Args)]
pub struct Arguments {
    /// The profile: the .json file beside a report
    profile: PathBuf,
    /// Show only these sections, separated by commas
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = section_names())]
    sections: Option<Vec<String>>,
    /// Show only these ranks' rows in the per-rank tables, as in 0-7,64
    #[arg(long, value_name = "RANKS")]
    ranks: Option<RankSet>,
}

fn section_names() -> PossibleValuesParser {
    SECTIONS.iter().map(|section| PossibleValue::new(section.name).help(section.title(Mode::Default))).into()
}

impl Arguments {
    pub fn run(self) -> Outcome {
        let profile = progress::load(&self.profile)?;
        if let Some(chosen) =
            self.ranks.as_ref().filter(|set| !(0..profile.run.size).any(|r| set.contains(WorldRank(r))))
        {
            return Err(format!(
                "--ranks {chosen} names no rank of this run, whose size is {}",
                profile.run.size
            )
            .into());
        }
        let named = |names: Vec<String>| {
            SECTIONS.iter().filter(|s| names.iter().any(|name| name == s.name)).collect()
        };
        let selection = Selection { sections: self.sections.map(named), ranks: self.ranks };
        let empty = progress::print(|out| report::text(&Analysis::of(&profile), &selection, out))?;
        for section in empty.iter().filter(|_| selection.sections.is_some()) {
            complain(&format!("this run recorded nothing for the section {}", section.name));
        }
        Ok(())
    }
}
