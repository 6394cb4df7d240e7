//! The executable that rank 0 starts to write the report: how it is found, and what its failure costs.

use std::fs;
use std::path::Path;

use mpiprof::profile::Layer;

use super::*;
use crate::harness::{install_library, on_each_mpi};

/// The library installed by hand, and a `PATH` that holds only what the test puts there.
#[derive(Default)]
struct Installation {
    library: Folder,
    path: Folder,
    scratch: Folder,
    /// Each script that runs makes a file of its own name here.
    marks: Folder,
}

impl Installation {
    fn new() -> Self {
        let installation = Self::default();
        install_library(&installation.library);
        installation
    }

    fn job(&self, mpi: Mpi) -> Job {
        // `env` finds the second `env`, which sets `PATH`, on the usual one.
        let path = format!("PATH={}", self.path.display());
        let library = format!("LD_PRELOAD={}", self.library.join("libmpiprof.so").display());
        let job = patient(mpi.job("finalizes.c")).alone().wrapper(["env", &path, &library]);
        with_scratch(job, &self.scratch).env("MPIPROF_OUTPUT", "finalizes_mpiprof_stats.out")
    }

    /// Puts a shell script in the place of whatever is at `path`.
    fn put_script(&self, path: &Path, name: &str, commands: &str) {
        let drafts = Folder::default();
        let script = format!("#!/bin/sh\n: >{}/{name}\nulimit -c 0\n{commands}\n", self.marks.display());
        fs::write(drafts.join("script"), script).unwrap();
        // A file that this process wrote could still be open in another test's fork, and would not run.
        output_of(Command::new("install").arg(drafts.join("script")).arg(path));
    }

    #[track_caller]
    fn assert_reports(&self, job: &Job) {
        let run = job.run();
        assert_whole_report(&run);
        assert_eq!(lines_with(&run, &[ADVICE]), 0, "{run}");
        assert_no_leftovers(&run, &self.scratch);
    }
}

#[test]
fn the_installed_library_needs_nothing_on_the_path() {
    let installation = Installation::new();
    let [current, previous] = ["mpiprof", "mpiprof.previous"].map(|name| installation.library.join(name));
    assert!(current.exists() && !previous.exists(), "{:?}", names_in(&installation.library));
    on_each_mpi(|mpi| installation.assert_reports(&installation.job(mpi)));

    install_library(&installation.library);
    fs::remove_file(current).unwrap();
    assert!(previous.exists());
    on_each_mpi(|mpi| installation.assert_reports(&installation.job(mpi)));
}

#[test]
fn the_reporter_is_the_launcher_or_beside_the_library_or_on_the_path() {
    on_each_mpi(|mpi| {
        let (installation, elsewhere) = (Installation::new(), Folder::default());
        let places = [
            ("launcher", elsewhere.join("launcher")),
            ("beside", installation.library.join("mpiprof")),
            ("previous", installation.library.join("mpiprof.previous")),
            ("path", installation.path.join("mpiprof")),
        ];
        for (name, path) in &places {
            installation.put_script(path, name, &format!(r#"exec {MPIPROF} "$@""#));
        }
        let job = installation.job(mpi).env("MPIPROF_LAUNCHER", &places[0].1);
        for (name, path) in &places {
            installation.assert_reports(&job);
            assert_eq!(names_in(&installation.marks), [*name]);
            fs::remove_file(installation.marks.join(name)).unwrap();
            fs::remove_file(path).unwrap();
        }
    });
}

/// The only reporter is a script of these commands, or there is none.
#[track_caller]
pub fn assert_recovered_after(mpi: Mpi, commands: Option<&str>) {
    let installation = Installation::new();
    let reporter = installation.library.join("mpiprof");
    match commands {
        Some(commands) => installation.put_script(&reporter, "reporter", commands),
        None => fs::remove_file(reporter).expect("the reporter is installed beside the library"),
    }
    let run = run_with_status(&installation.job(mpi).args(["files=3000", "status=3"]), 3);
    assert_eq!(installation.marks.join("reporter").exists(), commands.is_some(), "no reporter ran\n{run}");
    assert_eq!(lines_with(&run, &[ADVICE]), 1, "{run}");
    assert!(!run.profile_path().exists(), "the reporter did not fail\n{run}");
    recover(&run.folder);
    assert_whole_report(&run);
    assert_no_leftovers(&run, &installation.scratch);
}

fn assert_recovered_after_each(scripts: &[String]) {
    at_once(with_each_mpi(scripts), |(mpi, commands)| assert_recovered_after(*mpi, Some(commands)));
}

#[test]
fn with_no_reporter_recover_gives_the_report() {
    at_once(Mpi::chosen(), |&mpi| assert_recovered_after(mpi, None));
}

#[test]
fn after_a_killed_reporter_recover_gives_the_report() {
    // The real one is killed when it has done all but give its first file a name.
    let calls = "'/^(link|rename)'";
    let strace = format!("/usr/bin/strace -f -o /dev/null -e trace={calls} -e inject={calls}:signal=KILL");
    assert_recovered_after_each(&["kill -KILL $$".into(), format!(r#"exec {strace} {MPIPROF} "$@""#)]);
}

#[test]
fn after_a_reporter_ran_out_of_memory_recover_gives_the_report() {
    // Too little to be loaded, and enough to start on the work.
    let limits = ["-v 4000", "-d 1500"];
    assert_recovered_after_each(&limits.map(|limit| format!(r#"ulimit {limit}; exec {MPIPROF} "$@""#)));
}

#[test]
fn another_program_of_the_same_name_does_not_lose_the_counters() {
    assert_recovered_after_each(&["exit 0".into(), "exit 2".into()]);
}

#[test]
fn the_program_gets_no_signal_of_ours_and_is_left_no_child() {
    on_each_mpi(|mpi| {
        for disposition in ["ignore=0", "ignore=1", "reap=1"] {
            let run = mpi.job("childless.c").args([disposition]).run();
            assert_whole_report(&run);
            assert_eq!(lines_with(&run, &[ADVICE]), 0, "{run}");
        }
    });
}

/// Above 128 ranks, inner ranks of the tree start reporters too. MPICH spins, so it cannot run so many here.
#[test]
fn a_job_with_several_reporters_has_exact_counts() {
    let scratch = Folder::default();
    let run = with_scratch(Mpi::OpenMpi.job("finalizes.c"), &scratch).ranks(130).time_limit(300).run();
    assert_whole_report(&run);
    assert_no_leftovers(&run, &scratch);
    let profile = run.profile();
    for (rank, next) in profile.ranks.iter().zip((1..130).chain([0])) {
        let [(peer, traffic)] = rank.messages[..] else { panic!("{rank:?}") };
        assert_eq!((peer.0, traffic.messages, traffic.bytes.0), (next, 1, 10_001));
    }
    let mut sites = profile.sites.iter().filter(|it| profile.function(it.function).name == "MPI_Allreduce");
    let site = sites.next().unwrap();
    assert_eq!((site.tally.calls, site.spread.ranks, sites.count()), (5 * 130, 130, 0));
    assert!(site.frames[0].file.ends_with("known_work.h"), "{site:?}");
    assert_eq!(run.files(Layer::Posix).len(), 130);
}
