//! Chooses between the launcher, the reporter and the subcommands.

use std::ffi::OsString;

use clap::{CommandFactory, FromArgMatches};

use super::arguments::{self, Request};
use super::outcome::{AlreadyTold, Outcome, complain, is_closed_pipe, print};
use super::subcommands::Subcommand;
use super::{launch, manual, reporter};
use crate::counters::stream;

/// The exit status for a command line that makes no sense.
const BAD_USAGE: u8 = 2;

/// Returns the exit status, unless it becomes the user's program.
pub fn main() -> u8 {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    if let [switch, rest @ ..] = &arguments[..]
        && switch == stream::SWITCH
    {
        return finish(|| reporter::run(rest));
    }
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
        Ok(subcommand) => finish(|| subcommand.run(manual::generate)),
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
