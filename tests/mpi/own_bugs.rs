//! A panic of ours costs at most a part of the profile. A debug build panics where it is asked to.

use crate::harness::{Job, Run, on_each_mpi};

/// Runs `ping.c` with an exit status of its own, which must come through.
fn run_unharmed(job: Job, place: &str, ranks_that_warn: usize) -> Run {
    // Each rank prints it, since a launcher kills the others at the first failure.
    let job = job.wrapper(["sh", "-c", "\"$@\"; echo \"status $?\"", "sh"]);
    let run = job.args(["3"]).env("MPIPROF_TEST_PANIC", place).run();
    assert_eq!(["received", "status 3"].map(|words| run.stdout.matches(words).count()), [1, 2], "{run}");
    assert_eq!(run.stderr.matches("a bug in mpiprof").count(), ranks_that_warn, "{}", run.stderr);
    assert!(!run.stderr.contains("panicked"), "{}", run.stderr);
    run
}

#[test]
fn a_panic_while_recording_leaves_the_job_whole_and_the_profile_marked() {
    on_each_mpi(|mpi| {
        let run = run_unharmed(mpi.job("ping.c"), "site", 2);
        assert!(!run.profile().run.complete);
    });
}

#[test]
fn a_panic_at_the_start_or_the_end_leaves_no_rank_waiting() {
    on_each_mpi(|mpi| {
        for (place, ranks_that_warn) in [("start", 2), ("gather", 2), ("report", 1)] {
            let scratch = tempfile::tempdir().unwrap();
            let job = mpi.job("ping.c").env("MPIPROF_SCRATCH", scratch.path());
            run_unharmed(job, place, ranks_that_warn);
        }
    });
}
