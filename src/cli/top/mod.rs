//! `mpiprof top`: what the user's ranks on this node are doing. It only reads their counters.

mod screen;

use std::collections::HashMap;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

use super::leftover_places::Hints;
use super::{Outcome, print};
use crate::live::{Addresses, Job, Leftover, Symbols};
use crate::machine;
use crate::profile::Profile;
use crate::report::{self, format};

/// How far apart the two readings of a snapshot are, and the first two of the live view.
const FIRST_INTERVAL: Duration = Duration::from_millis(300);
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

struct Watch {
    hints: Hints,
    /// The latest first.
    jobs: Vec<Watched>,
}

#[derive(Default)]
struct Watched {
    /// Its lowest rank's counters here.
    file: PathBuf,
    addresses: Addresses,
    symbols: Symbols,
    now: Profile,
    before: Option<Profile>,
}

impl Watch {
    fn read(&mut self) -> Result<(), String> {
        let paths = self.hints.places()?.scratch_files();
        let jobs = Job::all_among(paths.iter().filter_map(|path| Leftover::read(path).ok()).collect());
        let mut known: HashMap<_, _> = self.jobs.drain(..).map(|job| (job.file.clone(), job)).collect();
        for job in jobs.iter().filter(|job| job.is_running()) {
            let file = job.ranks[0].path.clone();
            let mut watched = known.remove(&file).unwrap_or(Watched { file, ..Watched::default() });
            // Reading a program's debug information can take seconds.
            let addresses = job.addresses();
            if addresses != watched.addresses {
                watched.symbols = addresses.clone().resolve();
                watched.addresses = addresses;
            }
            if let Ok(now) = job.profile(&watched.symbols, machine::monotonic()) {
                watched.before = Some(std::mem::replace(&mut watched.now, now));
                self.jobs.push(watched);
            }
        }
        Ok(())
    }

    fn lines(&self, width: usize) -> Vec<String> {
        if self.jobs.is_empty() {
            return vec![format!(
                "You have no ranks under mpiprof on {}.",
                format::visible(&machine::host())
            )];
        }
        let jobs = self.jobs.iter().map(|job| report::top::job(&job.now, job.before.as_ref(), width));
        jobs.collect::<Vec<_>>().join(&String::new())
    }
}
