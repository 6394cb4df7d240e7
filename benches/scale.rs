//! Rank 0's work at the end of a large job, and each subcommand on its profile.
//!
//! `cargo bench --bench scale [-- RANKS...]`. The ranks are synthetic, but they go through the real
//! tree of merges, the real wire format and the real publishing. Rank 0 is a process of its own,
//! so that its peak memory is not that of the others.

#[path = "../tests/common/synthetic.rs"]
#[expect(dead_code, reason = "the bench merges parts")]
mod synthetic;

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use mpiprof::profile::Profile;
use mpiprof::profile::merge::{Merger, children_of};
use mpiprof::publish::Destination;
use mpiprof::settings::Settings;

const PROFILE: &str = "mpiprof_stats.json";
const SUBCOMMANDS: [&[&str]; 7] = [
    &["report", PROFILE],
    &["csv", "functions", PROFILE],
    &["csv", "files", PROFILE],
    &["totals", PROFILE],
    &["place", PROFILE],
    &["html", PROFILE],
    &["diff", PROFILE, PROFILE],
];

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    if let [role, size] = &arguments[..]
        && role == "rank-0"
    {
        return be_rank_0(size.parse().expect("a number of ranks"));
    }
    let sizes: Vec<u32> = arguments.iter().map(|word| word.parse().expect("a number of ranks")).collect();
    for size in if sizes.is_empty() { vec![10_000, 100_000] } else { sizes } {
        let folder = tempfile::tempdir().expect("a temporary folder");
        println!("{size} ranks");
        let start = Instant::now();
        for child in children_of(0, size) {
            fs::write(folder.path().join(child.to_string()), sent_by(child, size)).expect("room for a part");
        }
        println!("  {:34} {:7.2} s", "all other ranks, one after another", start.elapsed().as_secs_f64());
        let this = std::env::current_exe().expect("this program's path");
        measure("rank 0: merge, profile and report", &this, &["rank-0", &size.to_string()], folder.path());
        for arguments in SUBCOMMANDS {
            let name =
                arguments.iter().filter(|word| **word != PROFILE).copied().collect::<Vec<_>>().join(" ");
            measure(
                &format!("mpiprof {name}"),
                env!("CARGO_BIN_EXE_mpiprof").as_ref(),
                arguments,
                folder.path(),
            );
        }
    }
}

fn merged(rank: u32, size: u32, receive: impl Fn(u32) -> Vec<u8>) -> Profile {
    let mut merger = Merger::default();
    merger.absorb(synthetic::part(rank..rank + 1, size));
    for child in children_of(rank, size) {
        let part = postcard::from_bytes(&receive(child)).expect("a whole part");
        merger.absorb(part);
    }
    merger.finish()
}

fn sent_by(rank: u32, size: u32) -> Vec<u8> {
    postcard::to_stdvec(&merged(rank, size, |child| sent_by(child, size))).expect("a profile can be sent")
}

fn be_rank_0(size: u32) {
    let profile = merged(0, size, |child| fs::read(child.to_string()).expect("a child's part"));
    assert_eq!(profile.ranks.len(), size as usize);
    assert!(Destination::new(&Settings::default(), Path::new("."), false).publish(&profile));
}

/// Prints a command's time and peak memory. GNU time measures it, because a child of this large
/// process would inherit its peak.
fn measure(name: &str, program: &Path, arguments: &[&str], folder: &Path) {
    let mut command = Command::new("time");
    command.args(["--format", "%e %M", "--output", "usage"]).arg(program).args(arguments).current_dir(folder);
    let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status().expect("GNU time is installed");
    assert!(status.success(), "{name} failed");
    let usage = fs::read_to_string(folder.join("usage")).expect("GNU time's figures");
    let figures: Vec<f64> =
        usage.split_whitespace().map(|figure| figure.parse().expect("a number")).collect();
    println!("  {name:34} {:7.2} s {:6.0} MB", figures[0], figures[1] * 1024.0 / 1e6);
}
