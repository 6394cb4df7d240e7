//! `mpiprof csv`: one table for scripts.

use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser};

use super::outcome::Outcome;
use super::progress;
use crate::report::csv::TABLES;

#[derive(clap::Args)]
pub struct Arguments {
    /// The table to print
    #[arg(value_parser = table_names())]
    table: String,
    /// The profile: the .json file beside a report
    profile: PathBuf,
}

fn table_names() -> PossibleValuesParser {
    TABLES.iter().map(|table| PossibleValue::new(table.name).help(table.about)).into()
}

impl Arguments {
    pub fn run(self) -> Outcome {
        let table = TABLES.iter().find(|table| table.name == self.table).ok_or("there is no such table")?;
        let profile = progress::load(&self.profile)?;
        progress::print(|out| table.write(&profile, out))?;
        Ok(())
    }
}
