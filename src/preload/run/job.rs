//! What tells one job from another, with no communication: its launcher's own name for it.

use std::env::var;
use std::fs;
use std::sync::OnceLock;
use std::time::{Duration, UNIX_EPOCH};

use crate::preload::table::hash_of;

/// For each launcher, the variable that shows it is in use, and others that tell jobs apart.
const NAMES: [&[&str]; 5] = [
    &["PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"],
    &["I_MPI_HYDRA_UUID", "HYDRA_BSTRAP_PGID"],
    &["PALS_APID"],
    &["FLUX_JOB_ID"],
    &["SLURM_STEP_ID", "SLURM_JOB_ID"],
];

/// When this process was loaded, since 1970. No rank leaves `MPI_Init` before the others have entered
/// it, so whatever a rank did earlier than this, it did in another job.
pub fn loaded() -> Duration {
    static LOADED: OnceLock<Duration> = OnceLock::new();
    *LOADED.get_or_init(|| UNIX_EPOCH.elapsed().unwrap_or_default())
}

/// Twelve hexadecimal digits, the same on every rank.
pub fn identity(size: i32) -> String {
    let launchers = || {
        let names = NAMES.iter().find(|names| var(names[0]).is_ok())?;
        Some(format!("{:?}", names.iter().map(var).collect::<Vec<_>>()))
    };
    let own =
        || format!("{} {} {:?}", crate::machine::host(), std::process::id(), std::time::SystemTime::now());
    // Without a known launcher, the ranks of one node at least share a parent.
    let parents = || format!("{} {}", crate::machine::host(), std::os::unix::process::parent_id());
    let name = if size == 1 { own() } else { hydra_connection().or_else(launchers).unwrap_or_else(parents) };
    // Two users who share a folder must not share a rescue folder.
    let seed = u64::from(crate::publish::system::user_id()) << 32 | size as u64;
    format!("{:012x}", hash_of(seed, name.as_bytes()) >> 16)
}

/// MPICH's launcher names the job only on its proxy's command line: by the port it listens on.
fn hydra_connection() -> Option<String> {
    var("HYDI_CONTROL_FD").or_else(|_| var("MPI_LOCALRANKID")).ok()?;
    let parent_of = |process: &u32| {
        let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
        status.lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok())
    };
    std::iter::successors(Some(std::os::unix::process::parent_id()), parent_of).take(8).find_map(|process| {
        let command = fs::read_to_string(format!("/proc/{process}/cmdline")).ok()?;
        let value_of = |option| command.split('\0').skip_while(move |word| *word != option).nth(1);
        Some(format!("{} {}", value_of("--control-port")?, value_of("--pgid")?))
    })
}
