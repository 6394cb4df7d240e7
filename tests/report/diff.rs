//! The comparison of two runs.

use mpiprof::analysis::Analysis;
use mpiprof::analysis::diff::{Change, Diff};
use mpiprof::profile::*;

use crate::commands::{folder_with, mpiprof};
use crate::jobs::*;

pub fn compared(a: &Profile, b: &Profile) -> String {
    let (a, b, mut text) = (Analysis::of(a), Analysis::of(b), Vec::new());
    mpiprof::report::diff::write(["a.json", "b.json"], [&a, &b], &Diff::of([&a, &b]), &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

fn diff<'a>(a: &'a Profile, b: &'a Profile) -> Diff<'a> {
    Diff::of([&Analysis::of(a), &Analysis::of(b)])
}

/// The times on both sides, sorted. They identify what was paired.
fn pairs<T>(changes: &[Change<T>]) -> Vec<[u64; 2]> {
    let mut pairs: Vec<_> =
        changes.iter().map(|change| change.times().map(|time| time.seconds() as u64)).collect();
    pairs.sort();
    pairs
}

fn with_files(files: &[(&str, f64)]) -> Profile {
    let files = files.iter().map(|&(path, time)| written(path, Layer::Posix, cost(0, time, 1)));
    Profile { files: files.collect(), ..job(1, 100.0) }
}

/// Sends, each with its caller, calls and seconds.
fn with_sites(sites: &[(Frame, u64, f64)]) -> Profile {
    let mut profile = job(1, 100.0);
    let function = function(&mut profile, "MPI_Send", Tag::PointToPoint);
    profile.sites.extend(sites.iter().map(|(frame, calls, time)| Site {
        function,
        frames: vec![frame.clone()],
        tally: Tally { calls: *calls, time: seconds(*time), ..Tally::default() },
        spread: Spread::of_one(cost(0, *time, 0)),
    }));
    profile
}

#[test]
fn more_ranks_give_a_speed_up_and_an_efficiency() {
    let run = |size: u32, wall, waiting, path: &str, line| {
        let mut profile = with_sites(&[(frame("halo", "/src/halo.c", line), 9, waiting * f64::from(size))]);
        profile.ranks = job(size, wall).ranks;
        profile.run.size = size;
        (0..size as usize)
            .for_each(|rank| call(&mut profile, rank, ("MPI_Send", Tag::PointToPoint), waiting, [8, 0]));
        profile.files = with_files(&[(path, 1.0)]).files;
        profile
    };
    let (few, many) = (run(2, 120.0, 10.0, "/a/out", 10), run(8, 40.0, 15.0, "/b/out", 12));
    let scaling = diff(&few, &many).scaling.unwrap();
    assert_eq!((scaling.speed_up, scaling.efficiency), (3.0, 0.75));
    insta::assert_snapshot!("scaled", compared(&few, &many));
}

#[test]
fn a_run_differs_from_itself_in_nothing() {
    let profile = everything();
    let same = diff(&profile, &profile);
    let all = [pairs(&same.groups), pairs(&same.functions), pairs(&same.files), pairs(&same.sites)];
    assert!(all.iter().all(|pairs| !pairs.is_empty() && pairs.iter().all(|[a, b]| a == b)), "{all:?}");
}

#[test]
fn files_are_found_again_in_another_folder_and_under_other_numbers() {
    let a =
        with_files(&[("/old/in/data", 1.0), ("/old/out/data", 2.0), ("/old/log.0", 3.0), ("/old/gone", 4.0)]);
    let b = with_files(&[
        ("/x/new/in/data", 11.0),
        ("/x/new/out/data", 12.0),
        ("/x/new/log.1", 6.0),
        ("/x/new/log.2", 7.0),
        ("/x/new/aux/data", 15.0),
    ]);
    assert_eq!(pairs(&diff(&a, &b).files), [[0, 15], [1, 11], [2, 12], [3, 13], [4, 0]]);
}

#[test]
fn sites_are_found_again_when_their_lines_move() {
    let at = |line| frame("halo", "/src/halo.c", line);
    let moved = |line| frame("halo", "/other/halo.c", line);
    let a = with_sites(&[(at(10), 5, 1.0), (at(20), 6, 2.0)]);
    let paired = |sites: &[_]| pairs(&diff(&a, &with_sites(sites)).sites);
    assert_eq!(paired(&[(moved(20), 50, 11.0), (moved(30), 60, 12.0)]), [[1, 11], [2, 12]]);
    assert_eq!(
        paired(&[(at(12), 5, 11.0), (at(20), 7, 13.0), (at(25), 6, 12.0)]),
        [[0, 13], [1, 11], [2, 12]]
    );
    assert_eq!(paired(&[(at(20), 60, 12.0)]), [[1, 0], [2, 12]]);

    let stripped = |offsets: [&str; 2], first| {
        let site = |offset, time| (frame(&format!("app+0x{offset}"), "", 0), 1, time);
        with_sites(&[site(offsets[0], first), site(offsets[1], first + 1.0)])
    };
    let (a, b) = (stripped(["f00", "f80"], 1.0), stripped(["fa0", "1020"], 11.0));
    assert_eq!(pairs(&diff(&a, &b).sites), [[1, 11], [2, 12]]);
}

#[test]
fn what_only_one_mode_records_is_no_change() {
    let (mut default, mut ios) = (job(1, 10.0), job(1, 10.0));
    ios.run.mode = Mode::Ios;
    call(&mut default, 0, ("MPI_Barrier", Tag::Collective), 4.0, [0, 0]);
    call(&mut ios, 0, ("write", Tag::BeneathCollectiveIo), 1.0, [9, 0]);
    for profile in [&mut default, &mut ios] {
        call(profile, 0, ("MPI_File_write_all", Tag::CollectiveIo), 2.0, [9, 0]);
    }
    let changes = diff(&default, &ios);
    assert_eq!((pairs(&changes.groups), pairs(&changes.functions)), (vec![[2, 2], [8, 8]], vec![[2, 2]]));
    assert!(compared(&default, &ios).contains("A alone recorded communication"));
}

#[test]
fn fail_above_checks_the_wall_time() {
    let folder = folder_with(&job(2, 100.0));
    let mut killed = job(2, 1.0);
    killed.run.complete = false;
    std::fs::write(folder.path().join("b.json"), json(&job(2, 110.0))).unwrap();
    std::fs::write(folder.path().join("killed.json"), json(&killed)).unwrap();
    for (arguments, status, says) in [
        ("a.json b.json", 0, ""),
        ("a.json b.json --fail-above 10", 0, ""),
        ("b.json a.json --fail-above 0", 0, ""),
        ("a.json killed.json", 0, ""),
        ("a.json b.json -fail-above 9.9%", 1, "grew by 10.0%"),
        ("a.json killed.json --fail-above 10", 1, "incomplete"),
        ("a.json c.json", 1, "No such file"),
        ("a.json b.json --fail-above nan", 2, "a number from 0 up"),
        ("a.json b.json --fail-above -5", 2, "a number from 0 up"),
    ] {
        let output = mpiprof(&folder, &format!("diff {arguments}")).output().unwrap();
        let complaint = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(status), "{arguments}: {complaint}");
        assert!(
            complaint.contains(says) && complaint.lines().count() == usize::from(status > 0),
            "{complaint}"
        );
    }
    let (reader, closed) = std::io::pipe().unwrap();
    drop(reader);
    let output = mpiprof(&folder, "diff a.json b.json --fail-above 5").stdout(closed).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
}
