//! Waiting, with a limit. All of it is safe in a signal handler.

use core::time::Duration;

use rustix::thread::Timespec;

use crate::process::monotonic;

/// A signal may cut it short. It is no point of thread cancellation.
pub fn nap(length: Duration) {
    let _ = rustix::thread::nanosleep(&Timespec::try_from(length).unwrap_or_default());
}

/// Whether `condition` came to hold within `limit`.
pub fn until(limit: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let mut stopwatch = Stopwatch::start();
    while !condition() {
        let waited = stopwatch.elapsed();
        if waited > limit {
            return false;
        }
        nap((waited / 8).clamp(Duration::from_micros(100), Stopwatch::LONGEST_STEP / 2));
    }
    true
}

/// Leaves out the time for which the job was suspended, so that no limit passes meanwhile.
pub struct Stopwatch {
    latest: u64,
    elapsed: Duration,
}

impl Stopwatch {
    /// It must be read more often than this.
    const LONGEST_STEP: Duration = Duration::from_secs(2);

    pub fn start() -> Self {
        Self { latest: monotonic().0, elapsed: Duration::ZERO }
    }

    pub fn elapsed(&mut self) -> Duration {
        let now = monotonic().0;
        self.elapsed += Duration::from_nanos(now - self.latest).min(Self::LONGEST_STEP);
        self.latest = now;
        self.elapsed
    }
}
