//! A sign of life on a terminal, for work that turns out to take long.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::ProgressBar;

use crate::profile::{LoadError, Profile};

const QUIET_TIME: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);

/// Does work that prints nothing. If it takes over a second and standard error is a terminal, a
/// spinner says what is going on, and is gone afterwards.
pub fn while_doing<T>(doing: &'static str, work: impl FnOnce() -> T) -> T {
    thread::scope(|scope| {
        let (_working, done) = mpsc::channel::<()>();
        // Where no thread can be started, the work goes on without a spinner.
        let _ = thread::Builder::new().spawn_scoped(scope, move || {
            let goes_on = |time| done.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
            if goes_on(QUIET_TIME) {
                let spinner = ProgressBar::new_spinner().with_message(doing);
                while goes_on(TICK) {
                    spinner.tick();
                }
                spinner.finish_and_clear();
            }
        });
        work()
    })
}

/// Writes to standard output. Where that is the terminal, the text itself is the sign of life.
pub fn print<T>(write: impl FnOnce(&mut dyn Write) -> T) -> T {
    let write = || write(&mut io::stdout().lock());
    if io::stdout().is_terminal() { write() } else { while_doing("writing", write) }
}

pub fn load(path: &Path) -> Result<Profile, LoadError> {
    while_doing("reading the profile", || Profile::load(path))
}
