//! Whose leftovers are whose, where their report goes, and when they are cleared.
//!
//! Little of this depends on the MPI, so it uses MPICH, which ends a job soonest.

use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::time::SystemTime;

use mpiprof::live::leftovers::KEPT_FOR;

use super::*;
use crate::harness::on_each_mpi;

const MPI: Mpi = Mpi::Mpich;

fn load(folders: &JobFolders, name: &str) -> Profile {
    Profile::load(&folders.folder.join(name)).unwrap()
}

fn make_old(path: &Path) {
    File::open(path).unwrap().set_modified(SystemTime::now() - KEPT_FOR - Duration::from_secs(60)).unwrap();
}

#[test]
fn with_nothing_to_recover_it_says_so() {
    let folders = JobFolders::default();
    assert_says(&folders.recover(), "nothing to recover on");
    folders.assert_holds_only(&[]);
    let refused = folders.mpiprof(&["recover", "-scratch", "absent"]).output().unwrap();
    assert_eq!(refused.status.code(), Some(1));
    assert_eq!(refused.stderr, b"mpiprof: cannot read absent: No such file or directory\n");
}

#[test]
fn running_jobs_and_those_of_other_folders_are_left_alone() {
    let folders = JobFolders::default();
    let other = JobFolders { scratch: folders.scratch.clone(), ..JobFolders::default() };
    other.kill_outright(&other.dying(MPI, "deadlock"));
    folders.dying(MPI, "abort").start().wait();
    folders.dying(MPI, "exit").start().wait();
    let running = folders.start_hanging(&folders.dying(MPI, "poll"));

    assert_says(&folders.recover(), "is still running, and is left alone");
    assert_eq!(ending_of(&folders.profile(), 0), Ending::Exit(3));
    assert_eq!(ending_of(&load(&folders, "dying_mpiprof_stats.1.json"), 0), Ending::Abort(7));
    assert_eq!(files_in(&folders.scratch).len(), 4);
    folders.kill(running);
    folders.recover();
    assert_eq!(folders.ours().len(), 6);
    assert_eq!(ending_of(&folders.profile(), 0), Ending::Unknown);
    other.recover();
    assert_has_the_work(&other.profile(), 2);
    other.assert_holds_only(&REPORT_AND_PROFILE);
}

#[test]
fn jobs_that_the_launcher_names_alike_are_kept_apart() {
    let folders = JobFolders::default();
    // As for a launcher whose process id repeats.
    let named = |how| folders.dying(MPI, how).env("PMIX_NAMESPACE", "same").wrapper(HIDE_HYDRA);
    const HIDE_HYDRA: [&str; 5] = ["env", "-u", "HYDI_CONTROL_FD", "-u", "MPI_LOCALRANKID"];
    named("graceful").run();
    for (how, files) in [("abort", 2), ("exit", 4)] {
        assert_eq!(advice_lines(&named(how).start().wait()), 1);
        let rescued = mpiprof::live::leftovers::rescue_folders_in(&folders.folder);
        assert_eq!(rescued.iter().map(|folder| ranks_in(folder)).collect::<Vec<_>>(), [files]);
    }
    folders.recover();
    let profiles =
        ["", ".2", ".1"].map(|number| load(&folders, &format!("dying_mpiprof_stats{number}.json")));
    assert!(profiles.iter().all(|profile| profile.run.job == profiles[0].run.job));
    assert_eq!([0, 1].map(|at| ending_of(&profiles[at], 0)), [Ending::Exit(3), Ending::Abort(7)]);
    profiles[..2].iter().for_each(|profile| assert_has_the_work(profile, 2));
    assert!(profiles[2].run.complete);
    assert_eq!(folders.ours().len(), 6);
}

#[test]
fn a_whole_report_outlives_its_jobs_leftovers() {
    let folders = JobFolders::default();
    let kept = Folder::default();
    // A second name keeps rank 1's counters, as if it had been killed just before removing them.
    let mut job = folders.job(MPI, "gated.c").args(["1"]).options(["-o", "run.txt"]).start();
    job.wait_until(|_| files_in(&folders.scratch).len() == 2);
    let counters = files_in(&folders.scratch).pop().unwrap();
    fs::hard_link(&counters, kept.join("link")).unwrap();
    fs::write(folders.folder.join("go"), "").unwrap();
    let run = job.wait();
    fs::rename(kept.join("link"), counters).unwrap();

    let before = ["run.txt", "run.json"].map(|name| run.read(name));
    let told =
        said(folders.mpiprof(&["recover"]).env("MPIPROF_SCRATCH", &*folders.scratch).output().unwrap());
    assert_says(&told, "already has a fuller report");
    assert!(["run.txt", "run.json"].map(|name| run.read(name)) == before);
    folders.assert_holds_only(&[]);
}

#[test]
fn of_two_jobs_with_one_output_the_later_gets_it_whichever_is_recovered_first() {
    for hidden in [0, 1] {
        let folders = JobFolders::default();
        let mut rescued = Vec::new();
        let apart = JobFolders { folder: folders.folder.clone(), ..JobFolders::default() };
        for (own, how) in [(&apart, "abort"), (&folders, "exit")] {
            own.dying(MPI, how).options(["-o", "run.txt", "-html"]).start().wait();
            rescued.extend(folders.ours().into_iter().find(|name| !rescued.contains(name)));
        }
        let (folder, aside) = (folders.folder.join(&rescued[hidden]), folders.folder.join("aside"));
        fs::rename(&folder, &aside).unwrap();
        folders.recover();
        fs::rename(aside, folder).unwrap();
        folders.recover();

        assert_eq!(ending_of(&load(&folders, "run.json"), 0), Ending::Exit(3));
        for name in ["run.txt", "run.html"] {
            assert_says(&fs::read_to_string(folders.folder.join(name)).unwrap(), "exited with status 3");
        }
        assert_eq!(ending_of(&folders.profile(), 0), Ending::Abort(7));
        folders.assert_holds_only(&[
            "dying_mpiprof_stats.html",
            REPORT_AND_PROFILE[0],
            REPORT_AND_PROFILE[1],
        ]);
    }
}

#[test]
fn a_logged_job_stays_silent_and_is_recovered_into_the_log() {
    let (folders, log) = (JobFolders::default(), Folder::default());
    let job = folders.dying(MPI, "abort").options(["-log-dir".as_ref(), log.as_os_str()]);
    assert!(!job.start().wait().stderr.contains("mpiprof:"));
    assert_eq!(folders.ours(), [""; 0]);
    // The scratch folder stands in for /dev/shm, which is searched unasked.
    let told =
        said(folders.mpiprof(&["recover"]).env("MPIPROF_SCRATCH", &*folders.scratch).output().unwrap());
    let path = told.lines().find_map(|line| line.strip_prefix("mpiprof: the profile is in ")).expect(&told);
    assert!(Path::new(path).starts_with(&*log));
    assert_has_the_work(&Profile::load(Path::new(path)).unwrap(), 2);
    assert_eq!(names_in(&log).len(), 1);
    folders.assert_holds_only(&[]);
}

#[test]
fn a_folder_that_was_moved_gets_the_report() {
    let (folders, parent) = (JobFolders::default(), Folder::default());
    folders.dying(MPI, "abort").options(["-o", "run.txt"]).start().wait();
    fs::rename(&*folders.folder, parent.join("moved")).unwrap();
    said(Command::new(MPIPROF).arg("recover").current_dir(parent.join("moved")).output().unwrap());
    assert_has_the_work(&Profile::load(&parent.join("moved/run.json")).unwrap(), 2);
}

#[test]
fn many_runs_at_once_on_one_node_give_one_report() {
    let folders = JobFolders::default();
    folders.kill_outright(&folders.dying(MPI, "deadlock"));
    std::thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(|| folders.recover())));
    assert_has_the_work(&folders.profile(), 2);
    assert_says(&folders.report(), "Incomplete run");
    folders.assert_holds_only(&REPORT_AND_PROFILE);
}

#[test]
fn leftovers_are_private_and_expire() {
    let folders = JobFolders::default();
    folders.kill_outright(&folders.dying(MPI, "deadlock"));
    let (files, folder) = (files_in(&folders.scratch), folders.folder.join(&folders.ours()[0]));
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([mode(&files[0]), mode(&files[1]), mode(&folder)], [0o600, 0o600, 0o700]);

    make_old(&files[0]);
    JobFolders { scratch: folders.scratch.clone(), ..JobFolders::default() }.job(MPI, "ping.c").run();
    assert_eq!(files_in(&folders.scratch), files[1..]);

    // Rank 0 is awaited for as long as its counters would be kept.
    assert_says(&folders.recover(), "to add rank 0");
    make_old(&folder.join("reported"));
    folders.recover();
    assert_eq!(folders.profile().ranks.len(), 1);
    folders.assert_holds_only(&REPORT_AND_PROFILE);
}

#[test]
fn a_missing_scratch_folder_costs_one_warning() {
    on_each_mpi(|mpi| {
        let run = mpi.job("ping.c").options(["-scratch", "absent"]).run();
        assert_eq!(run.stderr.matches("cannot keep counters in").count(), 1, "{run}");
        assert!(run.profile().run.complete);
        assert_eq!(run.files_ending("").len(), 2);
    });
}
