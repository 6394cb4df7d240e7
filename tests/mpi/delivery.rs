//! The report is not lost, and what is wrong with a job's set-up is said in time.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use crate::harness::{Folder, Job, MPIPROF, Mpi, PING, Table, install_library, load_profile, on_each_mpi};

/// The job without the launcher, with the library installed in that folder.
fn preloaded_by_hand(job: Job, installed: &Folder) -> Job {
    job.alone().env("LD_PRELOAD", install_library(installed))
}

#[test]
fn a_bad_value_is_refused_by_the_launcher_and_warned_of_once_by_the_library() {
    let installed = Folder::default();
    for (variable, value) in [("MPIPROF_MIO", "perhaps"), ("MPIPROF_CPATH", "-3"), ("MPIPROF_OUTPUT", "")] {
        let job = Mpi::OpenMpi.job("ping.c").env(variable, value);
        let refused = Command::new(MPIPROF).arg("true").env(variable, value).output().unwrap();
        assert!(!refused.status.success() && String::from_utf8(refused.stderr).unwrap().contains(variable));

        let run = preloaded_by_hand(job, &installed).run();
        assert_eq!(run.stderr.matches(variable).count(), 1, "{run}");
        Table::of(&load_profile(&run.folder.join("mpiprof_stats.json"))).assert_exactly(PING);
    }
}

#[test]
fn a_missing_or_read_only_output_folder_is_said_at_the_start() {
    // Not even root can make a file in /sys, which a container also mounts read-only.
    let cases: [(_, &[_]); 2] =
        [("missing/report.out", &["No such file"]), ("/sys/report.out", &["denied", "Read-only"])];
    let installed = Folder::default();
    on_each_mpi(|mpi| {
        for (path, causes) in cases {
            let job = mpi.job("gated.c").args(["1"]).env("MPIPROF_OUTPUT", path);
            let mut running = preloaded_by_hand(job, &installed).start();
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
fn a_site_logs_each_job_in_silence() {
    let installed = Folder::default();
    on_each_mpi(|mpi| {
        let logs = Folder::default();
        let job = preloaded_by_hand(mpi.job("ping.c"), &installed).env("MPIPROF_LOG_DIR", &*logs);
        let job = job.env("SLURM_JOB_ID", "4711").wrapper(["sh", "-c", "\"$0\"; true"]);
        for run in [job.run(), job.run()] {
            assert_eq!((&*run.stdout, &*run.stderr, run.files_ending("")), ("received\n", "", vec![]));
        }
        let children = |path: PathBuf| fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path());
        let days = children(logs.to_path_buf()).flat_map(children).flat_map(children);
        let saved: Vec<_> = days.flat_map(children).collect();
        assert_eq!(saved.len(), 2, "{saved:?}");
        for path in saved {
            let run = load_profile(&path).run;
            assert!(path.starts_with(logs.join(run.started.format("%Y/%m/%d").to_string())) && run.complete);
            assert!(path.to_str().unwrap().contains("_ping_4711_"), "{path:?}");
            assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        }
    });
}
