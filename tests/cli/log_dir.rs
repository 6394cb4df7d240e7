//! Always-on use by a site.

use crate::sandbox::Sandbox;

const SITE: &str =
    "mkdir -p -m 1777 ../logs; umask 077; export MPIPROF_LOG_DIR=../logs STARTED=2031-02-03T04:05:06+09:00";
const DAY: &str = "../logs/2031/02/03";

#[test]
fn each_run_is_filed_by_date_in_silence_for_its_owner_only() {
    let job = Sandbox::new();
    let runs = "for run in 1 2 3; do SLURM_JOB_ID=77 RUN=/bin/wrf.exe $PUBLISHER & done; wait; id -un";
    let user = job.run(&format!("{SITE}; {runs}")).quiet();
    let names = [".1", ".2", ""].map(|number| format!("{}_wrf.exe_77_040506{number}.json", user.trim()));
    assert_eq!(job.names_in(DAY), names);
    for path in names.map(|name| format!("{DAY}/{name}")) {
        assert_eq!((job.run_in(&path), job.mode(&path)), ("/bin/wrf.exe".into(), 0o600));
    }
    assert!(job.names_in(".").is_empty());
    assert_eq!(job.names_in("../logs"), ["2031"]);
}

#[test]
fn the_dated_folders_serve_the_next_user_too() {
    let job = Sandbox::new();
    job.run(&format!("{SITE}; RUN=first $PUBLISHER")).quiet();
    assert_eq!(["../logs/2031", "../logs/2031/02", DAY].map(|folder| job.mode(folder)), [0o1777; 3]);
    job.run_unprivileged(&format!("{SITE}; RUN=second $PUBLISHER")).quiet();
    assert_eq!(job.names_in(DAY).len(), 2);
}

#[test]
fn a_job_id_cannot_leave_the_folder() {
    let job = Sandbox::new();
    job.run(&format!("{SITE}; SLURM_JOB_ID='../1[2].a b' RUN=x $PUBLISHER")).quiet();
    assert!(job.names_in(DAY)[0].ends_with("_x_..-1-2-.a-b_040506.json"));
}

#[test]
fn a_user_who_names_a_report_gets_it_and_is_still_logged() {
    let job = Sandbox::new();
    job.run(&format!("{SITE}; MPIPROF_OUTPUT=r.out RUN=one $PUBLISHER")).succeeds().says("r.out");
    assert_eq!((job.run_under("r"), job.names_in(DAY).len()), ("one".into(), 1));
}

#[test]
fn a_broken_log_folder_costs_no_profile_and_spares_the_users_folder() {
    let job = Sandbox::new();
    job.run("MPIPROF_LOG_DIR=/dev/null/logs RUN=one $PUBLISHER")
        .succeeds()
        .says("/dev/null/logs: Not a directory");
    assert_eq!(job.run_in(&format!("../tmp/{}", job.names_in("../tmp")[0])), "one");
    assert!(job.names_in(".").is_empty());
}
