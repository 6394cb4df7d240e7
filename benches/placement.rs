//! Times `mpiprof place` on jobs of 100,000 ranks: `cargo bench --bench placement`.

#[path = "../tests/report/patterns.rs"]
mod patterns;

use std::fs::File;
use std::process::Command;

use mpiprof::profile::Nanos;
use patterns::{Stencil, clustered, job_of, mesh, shuffled};

const RANKS: u32 = 100_000;

/// Processor time, which other work on the machine does not inflate.
fn childrens_seconds() -> f64 {
    // SAFETY: `rusage` is plain integers, so zero is a value of it, and it is valid to write to.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime].iter().map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6).sum()
}

fn main() {
    let stencil = |sizes, reach, cells| {
        shuffled(RANKS, &Stencil { sizes, periodic: [true; 3], reach, cells: [cells; 3] }.transfers(), 0)
    };
    let patterns = [
        ("2-D, 5 points", stencil([400, 250, 1], 1, 32)),
        ("3-D, 7 points", stencil([50, 50, 40], 1, 32)),
        ("3-D, 27 points", stencil([50, 50, 40], 3, 32)),
        ("3-D, 27 equal points", stencil([50, 50, 40], 3, 1)),
        ("unstructured mesh", mesh(RANKS, 0)),
        ("random", clustered(RANKS, 1, 1.0, 0)),
    ];
    let file = tempfile::NamedTempFile::new().unwrap();
    for (name, transfers) in patterns {
        let mut profile = job_of(RANKS, 100, &transfers);
        let mut random = fastrand::Rng::with_seed(0);
        profile.ranks.iter_mut().for_each(|rank| rank.wall = Nanos::from_seconds(1.0 + random.f64()));
        profile.write_json(File::create(&file).unwrap()).unwrap();
        for options in ["--by messages", "--by load", "--by hybrid", "--ranks-per-node 4"] {
            let mut place = Command::new(env!("CARGO_BIN_EXE_mpiprof"));
            let start = childrens_seconds();
            let output = place.arg("place").arg(file.path()).args(options.split(' ')).output().unwrap();
            let (seconds, notes) = (childrens_seconds() - start, String::from_utf8(output.stderr).unwrap());
            let result = notes.lines().find(|line| line.starts_with("suggested")).expect(&notes);
            println!("{name:22}{options:20}{seconds:5.1} s   {result}");
        }
    }
}
