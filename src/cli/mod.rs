//! The launcher and the subcommands.

mod arguments;
mod csv;
mod diff;
mod grid_order;
mod html;
mod install;
mod launch;
mod leftover_places;
mod manual;
mod place;
mod placement_file;
mod progress;
mod recover;
mod report;
mod top;
mod totals;

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use clap::{CommandFactory, FromArgMatches, Parser};

use arguments::Request;

/// What a subcommand returns. An error is printed as one line.
type Outcome = Result<(), Box<dyn std::error::Error>>;

/// A failure whose causes have been printed.
#[derive(Debug, thiserror::Error)]
#[error("see above")]
struct AlreadyTold;

#[derive(Parser)]
#[command(name = "mpiprof", version)]
enum Subcommand {
    /// Print a profile's text report again, whole or in part
    Report(report::Arguments),
    /// Write a profile's report as a page with pictures
    Html(html::Arguments),
    /// Print one table of a profile as CSV
    Csv(csv::Arguments),
    /// Show what changed between two runs, largest first
    Diff(diff::Arguments),
    /// Print a profile's I/O totals under Darshan's names
    Totals(totals::Arguments),
    /// Write the report of a job that crashed, hung or was killed
    Recover(recover::Arguments),
    /// Watch your ranks on this node, and see the call that each is in
    Top(top::Arguments),
    /// Write a rank order that keeps more messages on-node, or evens out the load
    Place(place::Arguments),
    /// Write the rank order for a known grid, with no run
    GridOrder(grid_order::Arguments),
    /// Install the preloaded library at a path of your choice, for always-on use
    InstallLibrary(install::Arguments),
    /// Print the man page, or completions for a shell
    Generate(manual::Arguments),
}

impl Subcommand {
    fn run(self) -> Outcome {
        match self {
            Self::Report(arguments) => arguments.run(),
            Self::Html(arguments) => arguments.run(),
            Self::Csv(arguments) => arguments.run(),
            Self::Diff(arguments) => arguments.run(),
            Self::Totals(arguments) => arguments.run(),
            Self::Recover(arguments) => arguments.run(),
            Self::Top(arguments) => arguments.run(),
            Self::Place(arguments) => arguments.run(),
            Self::GridOrder(arguments) => arguments.run(),
            Self::InstallLibrary(arguments) => arguments.run(),
            Self::Generate(arguments) => arguments.run(),
        }
    }
}

/// The exit status for a command line that makes no sense.
const BAD_USAGE: u8 = 2;

/// Returns the exit status, unless it becomes the user's program.
pub fn main() -> u8 {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    match Request::parse(&arguments) {
        Ok(Request::Launch(launch)) => launch.run(),
        Ok(Request::Subcommand) => run_subcommand(&arguments),
        Ok(Request::Options) => finish(|| print(&manual::options())),
        Ok(Request::Manual) => finish(|| print(manual::MANUAL)),
        Ok(Request::Version) => finish(|| print(&Subcommand::command().render_version())),
        Err(complaint) => launch::Refusal::new(BAD_USAGE, complaint).announce(),
    }
}

fn run_subcommand(arguments: &[OsString]) -> u8 {
    let command = Subcommand::command().no_binary_name(true).bin_name("mpiprof");
    let arguments = arguments::with_usual_dashes(&command, arguments);
    match command.try_get_matches_from(arguments).and_then(|found| Subcommand::from_arg_matches(&found)) {
        Ok(subcommand) => finish(|| subcommand.run()),
        Err(help) if !help.use_stderr() => finish(|| print(&help.to_string())),
        Err(error) => {
            let text = error.to_string();
            let cause: Vec<&str> = text.lines().map(str::trim).take_while(|line| !line.is_empty()).collect();
            complain(cause.join(" ").trim_start_matches("error: "));
            BAD_USAGE
        }
    }
}

fn finish(work: impl FnOnce() -> Outcome) -> u8 {
    for signal in [libc::SIGPIPE, libc::SIGXFSZ] {
        // SAFETY: no handler is installed. A write then fails rather than kills.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
    match work() {
        Ok(()) => 0,
        Err(error) if error.is::<AlreadyTold>() => 1,
        Err(error) if error.downcast_ref().is_some_and(is_closed_pipe) => 0,
        Err(error) => {
            complain(&error.to_string());
            1
        }
    }
}

fn is_closed_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    let identity = |path: &Path| path.metadata().map(|file| (file.dev(), file.ino())).ok();
    identity(one).is_some_and(|it| Some(it) == identity(other))
}

/// Fails where `output` is the profile, under any name.
fn refuse_to_replace(profile: &Path, output: &Path) -> Result<(), String> {
    if is_same_file(profile, output) {
        return Err(format!("-o names the profile itself, {}", crate::publish::shown(profile)));
    }
    Ok(())
}

fn print(text: &str) -> Outcome {
    io::stdout().write_all(text.as_bytes())?;
    Ok(())
}

/// One write, so that the lines of several ranks do not mix.
fn complain(line: &str) {
    let _ = io::stderr().write_all(format!("mpiprof: {line}\n").as_bytes());
}
