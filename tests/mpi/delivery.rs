//! The report is not lost, and what is wrong with a job's set-up is said in time.

use std::fs;
use std::process::Command;

use crate::harness::{Folder, Job, MPIPROF, Mpi, PING, Program, Table, load_profile, on_each_mpi};

/// The job without the launcher, with the library that the launcher would preload.
fn preloaded_by_hand(job: Job) -> Job {
    let output = Command::new(MPIPROF).args(["printenv", "LD_PRELOAD"]).env_remove("LD_PRELOAD").output();
    job.alone().env("LD_PRELOAD", String::from_utf8(output.unwrap().stdout).unwrap().trim_end())
}

#[test]
fn a_bad_value_is_refused_by_the_launcher_and_warned_of_once_by_the_library() {
    for (variable, value) in [("MPIPROF_MIO", "perhaps"), ("MPIPROF_CPATH", "-3"), ("MPIPROF_OUTPUT", "")] {
        let job = Mpi::OpenMpi.job("ping.c").env(variable, value);
        let refused = Command::new(MPIPROF).arg("true").env(variable, value).output().unwrap();
        assert!(!refused.status.success() && String::from_utf8(refused.stderr).unwrap().contains(variable));

        let run = preloaded_by_hand(job).run();
        assert_eq!(run.stderr.matches(variable).count(), 1, "{run}");
        Table::of(&load_profile(&run.folder.join("mpiprof_stats.json"))).assert_exactly(PING);
    }
}

#[test]
fn a_missing_or_read_only_output_folder_is_said_at_the_start() {
    // Not even root can make a file in /sys, which a container also mounts read-only.
    let cases: [(_, &[_]); 2] =
        [("missing/report.out", &["No such file"]), ("/sys/report.out", &["denied", "Read-only"])];
    on_each_mpi(|mpi| {
        for (path, causes) in cases {
            let job = mpi.job("gated.c").args(["1"]).env("MPIPROF_OUTPUT", path);
            let mut running = preloaded_by_hand(job).start();
            running.wait_until(|job| {
                job.stderr().contains(path) && causes.iter().any(|cause| job.stderr().contains(cause))
            });
            fs::write(running.folder.join("go"), "").unwrap();
            let run = running.wait();
            assert!(run.status.success(), "{run}");
        }
    });
}

#[test]
fn two_jobs_that_end_together_keep_both_reports() {
    on_each_mpi(|mpi| {
        let folder = Folder::default();
        let mut jobs = ["10001", "20003"]
            .map(|size| mpi.job("gated.c").ranks(1).args([size]).in_folder(&folder).start());
        jobs[0].wait_until(|_| folder.join("10001.ready").exists());
        jobs[1].wait_until(|_| folder.join("20003.ready").exists());
        fs::write(folder.join("go"), "").unwrap();
        let runs = jobs.map(|job| job.wait());
        assert!(runs.iter().all(|run| run.status.success()));

        let mut sizes = Vec::new();
        for name in runs[0].files_ending(".out") {
            let profile = folder.join(&name).with_extension("json");
            let again = Command::new(MPIPROF).arg("report").arg(&profile).output().unwrap();
            assert!(again.stdout == runs[0].read(&name), "{name} is not the report of its profile");
            sizes.push(Table::of(&load_profile(&profile)).total("c").bytes_out.0);
        }
        sizes.sort_unstable();
        assert_eq!(sizes, [10_001, 20_003]);
    });
}

#[test]
fn rank_0_says_what_it_waits_for_when_only_some_ranks_are_profiled() {
    // All start at once, since each must wait ten seconds.
    let start = |mpi: Mpi| {
        let program = Program::new("ping.c").build(mpi);
        mpi.job("ping.c").ranks(1).wrapper(["nice"]).args([":", "-n", "1", "nice"]).args([program]).start()
    };
    for mut job in Mpi::chosen().into_iter().map(start).collect::<Vec<_>>() {
        job.wait_until(|job| {
            job.stderr().lines().any(|line| line.starts_with("mpiprof") && line.contains("wait"))
        });
    }
}
