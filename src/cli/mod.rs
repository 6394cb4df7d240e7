//! The launcher and the subcommands.

use std::process::ExitCode;

use clap::Parser;

/// What a subcommand returns. An error is printed as one line.
type Outcome = Result<ExitCode, Box<dyn std::error::Error>>;

#[derive(Parser)]
#[command(name = "mpiprof", version)]
enum Subcommand {}

impl Subcommand {
    fn run(self) -> Outcome {
        match self {}
    }
}

pub fn main() -> ExitCode {
    Subcommand::try_parse().map_err(Into::into).and_then(Subcommand::run).unwrap_or_else(|error| {
        eprintln!("mpiprof: {error}");
        ExitCode::FAILURE
    })
}
