//! Random operations, against the program's own tally and against `strace`.

use mpiprof::profile::Mode;

use crate::harness::{MODES, Run, on_each_mpi};

#[test]
fn random_operations_match_their_own_tally() {
    on_each_mpi(|mpi| {
        let ranks = if mpi.is_open_mpi() { 4 } else { 2 };
        for (seed, mode) in (1..=6).zip(MODES.into_iter().cycle()) {
            println!("seed {seed}");
            let job = mpi.job("random_operations.c").ranks(ranks).mode(mode);
            job.args([seed.to_string()]).run().assert_matches_own_tally();
        }
    });
}

/// What the traced calls whose names contain `verb` returned for the files whose names end so.
fn traced_bytes(run: &Run, verb: &str, suffix: &str) -> u64 {
    let traces = run.files_ending("").into_iter().filter(|name| name.starts_with("trace."));
    let text = String::from_utf8(traces.flat_map(|name| run.read(name)).collect()).unwrap();
    let returned = |line: &str| {
        let (call, rest) = line.split_once('(')?;
        let chosen = call.contains(verb) && rest.split_once('>')?.0.ends_with(suffix);
        chosen.then(|| line.rsplit_once("= ").unwrap().1.parse::<u64>().unwrap())
    };
    let sum = text.lines().filter_map(returned).sum();
    assert!(sum > 0, "strace saw no {verb} of {suffix}");
    sum
}

#[test]
fn posix_bytes_agree_with_strace() {
    let calls = "trace=read,write,pread64,pwrite64,readv,writev,preadv,pwritev,preadv2,pwritev2";
    let strace = ["strace", "--seccomp-bpf", "-f", "-ff", "-y", "-s0", "-e", calls, "-o", "trace"];
    on_each_mpi(|mpi| {
        let run = mpi.job("random_operations.c").mode(Mode::Mio).args(["7"]).wrapper(strace).run();
        let traced = |verb, suffix| traced_bytes(&run, verb, suffix);
        let own = run.table().total("I");
        assert_eq!(own.bytes_out.0, traced("write", ".posix") + traced("write", ".stdio"));
        assert_eq!(own.bytes_in.0, traced("read", ".posix"));
        assert_eq!(run.file_bytes("shared.mpiio"), (traced("write", ".mpiio"), traced("read", ".mpiio")));
    });
}
