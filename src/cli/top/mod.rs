//! `mpiprof top`: what the user's ranks on this node are doing. It only reads their counters.

mod screen;
mod watch;

use std::io::IsTerminal;

use super::leftover_places::Hints;
use super::outcome::{Outcome, print};
use watch::{FIRST_INTERVAL, Watch};

const SNAPSHOT_WIDTH: usize = 160;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print one plain snapshot, as when the output is no terminal
    #[arg(long)]
    once: bool,
    #[command(flatten)]
    hints: Hints,
}

impl Arguments {
    pub fn run(self) -> Outcome {
        let mut watch = Watch { hints: self.hints, jobs: Vec::new() };
        watch.read()?;
        let is_terminal = std::io::stdout().is_terminal();
        if is_terminal && std::io::stdin().is_terminal() && !self.once {
            return screen::show(&mut watch);
        }
        if !watch.jobs.is_empty() {
            std::thread::sleep(FIRST_INTERVAL);
            watch.read()?;
        }
        let width = if is_terminal { screen::size().0 } else { SNAPSHOT_WIDTH };
        print(&(watch.lines(width).join("\n") + "\n"))
    }
}
