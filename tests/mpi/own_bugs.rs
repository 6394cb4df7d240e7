//! A panic of ours costs at most a part of the profile. A debug build panics where it is asked to.

use crate::harness::{Run, on_each_mpi};

fn assert_unharmed(run: &Run, ranks_that_warn: usize) {
    assert_eq!(run.stdout.trim(), "received");
    assert_eq!(run.stderr.matches("a bug in mpiprof").count(), ranks_that_warn, "{}", run.stderr);
    assert!(!run.stderr.contains("panicked"), "{}", run.stderr);
}

#[test]
fn a_panic_while_recording_leaves_the_job_whole_and_the_profile_marked() {
    on_each_mpi(|mpi| {
        let run = mpi.job("ping.c").env("MPIPROF_TEST_PANIC", "site").run();
        assert_unharmed(&run, 2);
        assert!(!run.profile().run.complete);
    });
}

#[test]
fn a_panic_at_the_start_or_the_end_leaves_no_rank_waiting() {
    on_each_mpi(|mpi| {
        for (place, ranks_that_warn) in [("start", 2), ("gather", 2), ("report", 1)] {
            let scratch = tempfile::tempdir().unwrap();
            let job = mpi.job("ping.c").env("MPIPROF_SCRATCH", scratch.path());
            assert_unharmed(&job.env("MPIPROF_TEST_PANIC", place).run(), ranks_that_warn);
        }
    });
}
