//! Ends a job that cannot start with one line, however many ranks found the same fault.

use std::io::Write;
use std::time::Duration;

use crate::cli::outcome::complain;
use crate::process::is_first_rank;
use crate::publish::system;

/// How long the other ranks leave it to rank 0 to speak and end the job.
const FIRST_RANKS_TURN: Duration = Duration::from_secs(3);

pub struct Refusal {
    status: u8,
    line: String,
}

impl Refusal {
    pub fn new(status: u8, line: String) -> Self {
        Self { status, line }
    }

    pub fn warn(self, consequence: &str) {
        if is_first_rank() {
            complain(&format!("{}; {consequence}", self.line));
        }
    }

    /// Returns the exit status.
    pub fn announce(self) -> u8 {
        if !is_first_rank() {
            // Still alive after this, the rank has a fault of its own, such as a missing mount.
            std::thread::sleep(FIRST_RANKS_TURN);
        }
        complain(&self.line);
        abort_hydra_job(self.status);
        self.status
    }
}

/// MPICH's and Intel's launcher ignores a rank that exits before it has spoken to it, and the
/// others would wait in `MPI_Init` for ever.
fn abort_hydra_job(status: u8) -> Option<()> {
    let mut launcher = system::duplicate(std::env::var("PMI_FD").ok()?.parse().ok()?).ok()?;
    // A script between the launcher and us may want to go on.
    if Some(rustix::net::sockopt::socket_peercred(&launcher).ok()?.pid) != rustix::process::getppid() {
        return None;
    }
    // It drops output that it has not yet passed on.
    std::thread::sleep(Duration::from_millis(100));
    launcher.write_all(format!("cmd=abort exitcode={status}\n").as_bytes()).ok()
}
