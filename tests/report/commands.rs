//! `mpiprof report`, `csv` and `totals`, as users run them.

use std::io::Read;
use std::process::{Command, Stdio};

use mpiprof::profile::Profile;
use tempfile::TempDir;

use crate::jobs::*;
use crate::ran::{MPIPROF, Ran};
use crate::synthetic;

pub fn folder_with(profile: &Profile) -> TempDir {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("a.json"), json(profile)).unwrap();
    folder
}

pub fn mpiprof(folder: &TempDir, arguments: &str) -> Command {
    let mut command = Command::new(MPIPROF);
    command.current_dir(folder).args(arguments.split(' '));
    command
}

pub fn run(folder: &TempDir, arguments: &str) -> Ran {
    Ran::of(&mut mpiprof(folder, arguments))
}

#[track_caller]
fn output(folder: &TempDir, arguments: &str) -> String {
    run(folder, arguments).quiet()
}

#[test]
fn report_prints_the_runs_text_again_or_a_part_of_it() {
    let profile = everything();
    let folder = folder_with(&profile);
    assert_eq!(output(&folder, "report a.json"), text(&profile));
    assert_eq!(
        output(&folder, "report a.json --sections files,summary"),
        sections(&profile, &["summary", "files"])
    );
    let rows = output(&folder, "report -sections rank-time -ranks 1,3 a.json");
    let ranks: Vec<u32> =
        rows.lines().filter_map(|line| line.split_whitespace().next()?.parse().ok()).collect();
    assert_eq!(ranks, [1, 3]);
    assert!(output(&folder, "totals a.json").contains("total_MPIIO_BYTES_READ: 16000000\n"));
}

#[test]
fn the_fixed_columns_come_first() {
    let folder = folder_with(&everything());
    for (table, start) in [
        ("summary", "key,value\nranks,6\nwall_seconds,100.000000000\neffective_io_seconds,"),
        ("ranks", "rank,host,wall_seconds,compute_seconds,comm_seconds,io_seconds"),
        ("functions", "rank,function,tag,calls,seconds,bytes_out,bytes_in"),
        ("files", "path,layer,reads,writes,bytes_read,bytes_written,slowest_rank,slowest_seconds"),
        ("sites", "function,file,line,symbol,calls,seconds"),
        ("messages", "source,destination,messages,bytes"),
    ] {
        assert!(output(&folder, &format!("csv {table} a.json")).starts_with(start), "{table}");
    }
}

#[test]
fn bad_input_gets_one_line_and_a_failure() {
    let folder = folder_with(&everything());
    std::fs::write(folder.path().join("a.out"), text(&everything())).unwrap();
    for (report, profile) in [("c.txt", "c_mpiprof_stats.json"), ("d.1", "d.1.json")] {
        for (name, contents) in [(report, text(&everything())), (profile, String::new())] {
            std::fs::write(folder.path().join(name), contents).unwrap();
        }
    }
    for (arguments, status, cause) in [
        ("report c.txt", 1, "beside it, \"c_mpiprof_stats.json\""),
        ("report d.1", 1, "beside it, \"d.1.json\""),
        ("report a.out", 1, "it is a text report; give the profile saved beside it, \"a.json\""),
        ("totals b.json", 1, "No such file"),
        ("a.json", 126, "mpiprof report FILE"),
        ("totals .", 1, "Is a directory"),
        ("csv rank a.json", 2, "ranks"),
        ("report a.json --sections file", 2, "files"),
        ("report a.json --ranks 3-1", 2, "rising range"),
        ("report a.json --ranks 6-9", 1, "names no rank"),
    ] {
        run(&folder, arguments).refuses(status, cause);
    }
}

#[test]
fn help_takes_a_commands_name() {
    let folder = TempDir::new().unwrap();
    assert_eq!(output(&folder, "help csv"), output(&folder, "csv --help"));
}

#[test]
fn a_profile_past_a_limit_is_refused_in_little_memory() {
    let folder = TempDir::new().unwrap();
    let start = r#"{"format":"mpiprof-profile","version":1,"later":"#;
    for (input, cause) in [
        ("truncate -s 5G big.json; \"$0\" report big.json", "larger than the limit of 4 GB"),
        ("{ echo \"$1\"; yes [; } | \"$0\" report /dev/stdin", "deeper than the limit of 32 levels"),
        (
            "{ echo \"$1\"; yes '{\"a\":'; } | \"$0\" csv ranks /dev/stdin",
            "deeper than the limit of 32 levels",
        ),
    ] {
        let script = format!("ulimit -d 40000; {input}");
        let arguments = ["-c", &script, env!("CARGO_BIN_EXE_mpiprof"), start];
        let output = Command::new("sh").args(arguments).current_dir(&folder).output().unwrap();
        assert!(
            output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains(cause),
            "{output:?}"
        );
    }
}

#[test]
fn a_closed_pipe_is_no_error_and_a_full_disk_is_one() {
    let folder = folder_with(&synthetic::profile(200));
    for arguments in ["report a.json", "csv functions a.json"] {
        let mut child =
            mpiprof(&folder, arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");

        let full = std::fs::OpenOptions::new().write(true).open("/dev/full").unwrap();
        Ran::of(mpiprof(&folder, arguments).stdout(full)).refuses(1, "No space");
    }
}

#[test]
fn html_writes_the_page_beside_the_profile_or_where_it_is_told() {
    let profile = everything();
    let (folder, page) = (folder_with(&profile), page(&profile));
    let read = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
    // The second run replaces the first one's page.
    for _ in 0..2 {
        assert_eq!(run(&folder, "html a.json").succeeds().err, "mpiprof: the page is in a.html\n");
    }
    output(&folder, "html a.json -o b");
    assert!(
        [read("a.html"), read("b"), output(&folder, "html a.json -o -")].iter().all(|text| *text == page)
    );
}

#[test]
fn html_replaces_neither_the_profile_nor_a_file_of_the_users() {
    let folder = folder_with(&everything());
    let path = |name| folder.path().join(name);
    std::fs::write(path("a.html"), "<h1>My notes on mpiprof</h1>").unwrap();
    std::fs::hard_link(path("a.json"), path("same.html")).unwrap();
    std::os::unix::fs::symlink("a.json", path("link")).unwrap();
    for (arguments, cause) in [
        ("html a.json -o ./a.json", "the profile itself"),
        ("html a.json -o link", "the profile itself"),
        ("html a.json -o same.html", "the profile itself"),
        ("html same.html", "same.html is not an earlier page"),
        ("html a.json", "a.html is not an earlier page"),
        ("html a.json -o no/page.html", "no/page.html: No such file"),
        ("html a.json -o .", "Is a directory"),
        ("html a.json -o /dev/full", "No space"),
    ] {
        run(&folder, arguments).refuses(1, cause);
    }
    assert!(std::fs::read(path("a.json")).unwrap() == json(&everything()));
    assert_eq!(std::fs::read_to_string(path("a.html")).unwrap(), "<h1>My notes on mpiprof</h1>");
}
