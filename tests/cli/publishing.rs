//! The report is never lost, torn or mismatched, and writing it never harms the job.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::publisher::UNSAVED;
use crate::sandbox::{Ran, Sandbox};

#[test]
fn the_files_bear_the_programs_name_and_land_where_it_started() {
    let job = Sandbox::new();
    let ran = job.run("umask 027; MPIPROF_PROGRAM=a.out RUN=one $PUBLISHER").succeeds();
    assert_eq!(job.names_in("."), ["a.out_mpiprof_stats.json", "a.out_mpiprof_stats.out"]);
    assert_eq!(job.run_under("a.out_mpiprof_stats"), "one");
    assert_eq!(job.mode("a.out_mpiprof_stats.out"), 0o640);
    ran.says("computation")
        .says(&format!("report is in {}\n", job.path("a.out_mpiprof_stats.out").display()));
}

#[test]
fn odd_names_make_files_and_stay_text() {
    let job = Sandbox::new();
    let script = r"mkdir $'\e[1m\n\xff'; cd $'\e[1m\n\xff'; MPIPROF_PROGRAM=$(printf 'é%.0s' {1..127}) RUN=one $PUBLISHER; ls | wc -l";
    assert_eq!(job.run(script).says(r"/\u{1b}[1m\n\xff/é").out, "2\n");
}

#[test]
fn earlier_runs_move_to_numbered_names() {
    let job = Sandbox::new();
    job.run("for run in one two three; do RUN=$run $PUBLISHER; done").succeeds();
    let runs = ["mpiprof_stats.1", "mpiprof_stats.2", "mpiprof_stats"].map(|stem| job.run_under(stem));
    assert_eq!(runs, ["one", "two", "three"]);
    assert_eq!(job.names_in(".").len(), 6);
}

#[test]
fn a_lone_earlier_file_never_joins_another_runs() {
    let job = Sandbox::new();
    job.write("mpiprof_stats.html", "page");
    job.write("mpiprof_stats.1.json", "profile");
    job.run("RUN=one $PUBLISHER").succeeds();
    assert_eq!([job.read("mpiprof_stats.1.json"), job.read("mpiprof_stats.2.html")], ["profile", "page"]);
    assert_eq!(job.names_in(".").len(), 4);
}

#[test]
fn jobs_that_end_together_each_keep_a_matching_pair() {
    let job = Sandbox::new();
    job.run("for run in {1..24}; do RUN=run$run $PUBLISHER & MPIPROF_OUTPUT=o.out RUN=o$run $PUBLISHER & done; wait");
    let stems = (1..24).map(|number| format!("mpiprof_stats.{number}")).chain(["mpiprof_stats".into()]);
    assert_eq!(stems.map(|stem| job.run_under(&stem)).collect::<BTreeSet<_>>().len(), 24);
    job.run_under("o");
    assert_eq!(job.names_in(".").len(), 50);
}

#[test]
fn a_killed_jobs_lock_is_broken() {
    let job = Sandbox::new();
    job.run("RUN=one $PUBLISHER; touch .mpiprof.lock; RUN=two $PUBLISHER").succeeds();
    assert_eq!([job.run_under("mpiprof_stats.1"), job.run_under("mpiprof_stats")], ["one", "two"]);
    assert_eq!(job.names_in(".").len(), 4);
}

#[test]
fn sigkill_leaves_no_torn_or_temporary_file() {
    for delay in 0..15 {
        let job = Sandbox::new();
        let mut rank = job.shell("FOR_EVER=1 RUN=one exec $PUBLISHER").stderr(Stdio::null()).spawn().unwrap();
        let deadline = Instant::now() + Duration::from_secs(60);
        while job.names_in(".").len() < 2 && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
        }
        std::thread::sleep(Duration::from_micros(1700 * delay));
        rank.kill().unwrap();
        rank.wait().unwrap();
        let names = job.names_in(".");
        assert!(names.len() >= 2, "it published only {names:?}");
        let whole = job.report_of(names.iter().find(|name| name.ends_with(".json")).unwrap());
        for name in &names {
            match name.rsplit('.').next() {
                Some("json") => assert_eq!(job.run_in(name), "one"),
                Some("out") => assert!(job.read(name) == whole, "{name} is torn"),
                _ => assert_eq!(name, ".mpiprof.lock"),
            }
        }
    }
}

#[test]
fn without_unnamed_files_the_result_is_the_same() {
    let job = Sandbox::new();
    let runs = "for run in one two; do RUN=$run $PUBLISHER; MPIPROF_OUTPUT=o.out RUN=$run $PUBLISHER; done";
    job.run_with_mounts(&format!("mount -t tmpfs none /proc; {runs}")).succeeds();
    assert_eq!(
        ["mpiprof_stats.1", "mpiprof_stats", "o"].map(|stem| job.run_under(stem)),
        ["one", "two", "two"]
    );
    assert_eq!(job.names_in(".").len(), 6);
}

#[test]
fn a_named_report_is_replaced_and_keeps_its_permissions() {
    let job = Sandbox::new();
    job.run("export MPIPROF_OUTPUT=r.txt; RUN=one $PUBLISHER; chmod 604 r.txt; RUN=two $PUBLISHER")
        .succeeds();
    assert_eq!(job.names_in("."), ["r.json", "r.txt"]);
    assert_eq!((job.run_in_pair("r.txt", "r.json"), job.mode("r.txt")), ("two".into(), 0o604));
}

#[test]
fn no_file_that_the_user_did_not_name_is_replaced() {
    let job = Sandbox::new();
    job.write("case.json", r#"{"input": 1}"#);
    job.write("run.out", "the job's output");
    job.run("MPIPROF_OUTPUT=case.out RUN=one $PUBLISHER; MPIPROF_OUTPUT=run.json RUN=two $PUBLISHER")
        .succeeds();
    assert_eq!(job.run_in_pair("case.out", "case_mpiprof_stats.json"), "one");
    assert_eq!(job.run_in_pair("run_mpiprof_stats.out", "run.json"), "two");
    assert_eq!([job.read("case.json"), job.read("run.out")], [r#"{"input": 1}"#, "the job's output"]);
}

#[test]
fn reports_that_differ_only_after_a_dot_each_keep_a_profile() {
    let job = Sandbox::new();
    job.write("run.sh", "mpiexec mpiprof -o run.1 a.out");
    job.run("for round in a b; do for o in run.1 run.2 run; do MPIPROF_OUTPUT=$o RUN=$round$o $PUBLISHER; done; done")
        .succeeds();
    for (report, profile) in
        [("run.1", "run.json"), ("run.2", "run.2.json"), ("run", "run_mpiprof_stats.json")]
    {
        assert_eq!(job.run_in_pair(report, profile), format!("b{report}"));
    }
    assert_eq!(job.names_in(".").len(), 7);
}

#[test]
fn such_reports_keep_their_profiles_when_the_jobs_end_together() {
    let job = Sandbox::new();
    job.run("for n in 1 2 3 4 5 6; do MPIPROF_OUTPUT=run.$n RUN=$n $PUBLISHER & done; wait").succeeds();
    for n in 1..=6 {
        let own = format!("run.{n}.json");
        let profile = if job.path(&own).exists() { &own } else { "run.json" };
        assert_eq!(job.run_in_pair(&format!("run.{n}"), profile), n.to_string());
    }
}

#[test]
fn a_named_report_leaves_no_page_of_an_earlier_run() {
    let job = Sandbox::new();
    job.run(
        "export MPIPROF_OUTPUT=r.txt; MPIPROF_HTML=1 RUN=earlier-run $PUBLISHER; RUN=later-run $PUBLISHER",
    )
    .succeeds();
    assert!(job.read("r.html").contains("later-run") && !job.read("r.html").contains("earlier-run"));
}

#[test]
fn a_link_is_written_through() {
    let job = Sandbox::new();
    job.run("mkdir far; ln -s far/real link.out; MPIPROF_OUTPUT=link.out RUN=one $PUBLISHER").succeeds();
    assert!(job.path("link.out").is_symlink());
    assert_eq!(job.run_in_pair("far/real", "link.json"), "one");
}

#[test]
fn dev_null_keeps_nothing() {
    let job = Sandbox::new();
    job.run("MPIPROF_OUTPUT=/dev/null RUN=one $PUBLISHER && test -c /dev/null")
        .succeeds()
        .says("computation");
    assert!(job.names_in(".").is_empty());
}

#[test]
fn standard_output_gets_the_report_between_the_programs_lines() {
    let job = Sandbox::new();
    job.run("{ echo before; MPIPROF_OUTPUT=/dev/stdout RUN=one $PUBLISHER; echo after; } > log").succeeds();
    assert_eq!(job.read("log"), format!("before\n{}after\n", job.report_of("mpiprof_stats.json")));
    assert_eq!(job.names_in("."), ["log", "mpiprof_stats.json"]);
}

#[test]
fn a_fifo_gets_the_report_if_it_has_a_reader() {
    let job = Sandbox::new();
    let read = "exec 3<>pipe 4<pipe 3>&-; MPIPROF_OUTPUT=pipe RUN=one $PUBLISHER; cat <&4";
    assert_eq!(job.run(&format!("mkfifo pipe; {read}")).out, job.report_of("mpiprof_stats.json"));
    job.run("MPIPROF_OUTPUT=pipe RUN=two $PUBLISHER && test -p pipe")
        .succeeds()
        .says("cannot write the report");
    assert_eq!(job.run_under("mpiprof_stats"), "two");
}

#[test]
fn a_spawned_job_displaces_older_reports_but_not_its_parents() {
    let job = Sandbox::new();
    job.run(
        "export MPIPROF_OUTPUT=mpiprof_stats.out; RUN=parent $PUBLISHER
             SPAWNED=1 STARTED=2001-01-01T00:00:00Z RUN=child $PUBLISHER",
    );
    assert_eq!([job.run_under("mpiprof_stats"), job.run_under("mpiprof_stats.1")], ["parent", "child"]);
    job.run("touch -d yesterday *; SPAWNED=1 RUN=later $PUBLISHER");
    assert_eq!([job.run_under("mpiprof_stats"), job.run_under("mpiprof_stats.2")], ["later", "parent"]);
}

#[test]
fn the_check_names_the_path_and_the_cause_and_leaves_nothing() {
    let job = Sandbox::new();
    assert_eq!(job.run("export CHECK=1 RUN=one; $PUBLISHER; MPIPROF_OUTPUT=r $PUBLISHER").quiet(), "");
    assert!(job.names_in(".").is_empty());
    let missing =
        format!("cannot write the report to {}: No such file or directory", job.path("no/r").display());
    assert_eq!(job.run("MPIPROF_OUTPUT=no/r CHECK=1 RUN=one $PUBLISHER").quiet(), missing);
    let read_only = job.run_unprivileged("chmod a-w .; CHECK=1 RUN=one $PUBLISHER").quiet();
    assert!(read_only.ends_with("/job: Permission denied"), "{read_only}");
}

#[test]
fn a_full_disk_sends_the_report_home_and_keeps_the_earlier_one() {
    let job = Sandbox::new();
    let ran = job.run_with_mounts(
        "mkdir full; mount -t tmpfs -o size=8k none full; cd full; echo old > mpiprof_stats.out; echo old > r
         RUN=one $PUBLISHER; MPIPROF_OUTPUT=r RUN=two $PUBLISHER; ls -A; cat *",
    );
    let ran = ran.succeeds().says("/full: No space left on device").says("/home/mpiprof_stats.out");
    assert_eq!(ran.out, "mpiprof_stats.out\nr\nold\nold\n");
    assert_eq!(
        [job.run_under("../home/mpiprof_stats.1"), job.run_under("../home/mpiprof_stats")],
        ["one", "two"]
    );
}

#[test]
fn past_the_file_size_limit_the_report_goes_to_standard_error() {
    let job = Sandbox::new();
    let ran =
        job.run("ulimit -f 1; RUN=one $PUBLISHER").says("File too large").says("==> Summary of this run");
    assert_eq!(ran.status, Some(UNSAVED));
    assert!([".", "../home", "../tmp"].iter().all(|folder| job.names_in(folder).is_empty()));
}

#[test]
fn a_closed_or_broken_standard_error_does_no_harm() {
    let job = Sandbox::new();
    job.run("RUN=one $PUBLISHER 2>&-").succeeds();
    let (_, broken) = std::io::pipe().unwrap();
    Ran::of(job.shell("RUN=two $PUBLISHER").stderr(broken)).succeeds();
    assert_eq!([job.run_under("mpiprof_stats.1"), job.run_under("mpiprof_stats")], ["one", "two"]);
}

#[test]
fn the_page_goes_with_its_report_and_is_that_of_the_profile() {
    let job = Sandbox::new();
    job.run("export MPIPROF_HTML=1; RUN=one $PUBLISHER; RUN=two $PUBLISHER")
        .succeeds()
        .says("the page is in");
    job.run("MPIPROF_OUTPUT=named.html RUN=three $PUBLISHER").succeeds();
    for (stem, run) in [("mpiprof_stats.1", "one"), ("mpiprof_stats", "two"), ("named", "three")] {
        assert_eq!(job.run_in(&format!("{stem}.json")), run);
        job.run(&format!("mpiprof html {stem}.json -o - | cmp - {stem}.html")).quiet();
    }
}
