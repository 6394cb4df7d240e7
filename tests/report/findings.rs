//! What each finding is worth, and that one cause makes one finding.

use mpiprof::analysis::Analysis;
use mpiprof::profile::*;

use crate::jobs::*;

const ALLREDUCE: (&str, Tag) = ("MPI_Allreduce", Tag::Collective);
const WRITE: (&str, Tag) = ("write", Tag::Posix);
const GB: u64 = 1_000_000_000;

/// Each rule with its seconds.
fn found(profile: &Profile) -> Vec<(&'static str, f64)> {
    let rounded = |time: Nanos| (time.seconds() * 100.0).round() / 100.0;
    Analysis::of(profile)
        .findings()
        .iter()
        .map(|found| (found.cause.rule(), rounded(found.at_stake)))
        .collect()
}

fn calls(
    profile: &mut Profile,
    rank: usize,
    (name, tag): (&str, Tag),
    count: u64,
    time: f64,
    bytes: [u64; 2],
) {
    call(profile, rank, (name, tag), time, bytes);
    let id = function(profile, name, tag);
    profile.ranks[rank].functions.iter_mut().find(|entry| entry.0 == id).unwrap().1.calls = count;
}

/// Rank 0 of 4 writes for this long, and the others wait for it.
fn lone_writer(time: f64) -> Profile {
    let mut profile = job(4, 100.0);
    call(&mut profile, 0, WRITE, time, [2 * GB, 0]);
    for rank in 0..4 {
        calls(&mut profile, rank, ALLREDUCE, 1_000_000, if rank == 0 { 0.0 } else { time }, [8, 8]);
    }
    profile.files.push(written("/run/out", Layer::Posix, cost(0, time, 2 * GB)));
    profile
}

#[test]
fn waiting_for_one_ranks_io_is_blamed_on_the_io_alone() {
    assert_eq!(found(&lone_writer(40.0)), [("one-rank-io", 30.0)]);
    insta::assert_snapshot!("one_rank", sections(&lone_writer(40.0), &["findings"]));
}

#[test]
fn a_finding_needs_a_twentieth_of_the_run() {
    assert_eq!(found(&lone_writer(6.8)), [("one-rank-io", 5.1)]);
    assert_eq!(found(&lone_writer(6.6)), []);
}

#[test]
fn a_rank_that_writes_while_the_others_compute_holds_nobody_up() {
    let mut profile = lone_writer(40.0);
    profile.ranks[1..].iter_mut().for_each(|rank| rank.functions.clear());
    assert_eq!(found(&profile), []);
}

#[test]
fn ranks_that_each_write_a_file_of_another_name_work_side_by_side() {
    let mut profile = job(2, 100.0);
    for (rank, path) in [(0, "/run/ocean"), (1, "/run/land")] {
        call(&mut profile, rank, WRITE, 40.0, [GB, 0]);
        profile.files.push(written(path, Layer::Posix, cost(rank as u32, 40.0, GB)));
    }
    assert_eq!(found(&profile), []);
}

#[test]
fn small_writes_to_many_files_add_up_and_a_few_beside_large_ones_do_not_count() {
    let small_writes = |bytes| {
        let mut profile = job(1, 100.0);
        call(&mut profile, 0, WRITE, 20.0, [10 * bytes, 0]);
        for name in 'a'..='j' {
            let mut file = written(&format!("/run/{name}"), Layer::Posix, cost(0, 2.0, bytes));
            (file.counts.write.calls, file.counts.write.sizes[0]) = (1000, 1000);
            profile.files.push(file);
        }
        profile
    };
    assert_eq!(found(&small_writes(8000)), [("small-io", 20.0)]);
    assert!(text(&small_writes(8000)).contains("Likewise 9 other files."));
    assert_eq!(found(&small_writes(GB)), []);
}

#[test]
fn a_collectives_time_is_divided_between_a_late_rank_and_the_collective() {
    let late_by = |late: f64, transfer: f64| {
        let mut profile = job(4, 100.0);
        for rank in 0..4 {
            let waiting = if rank == 2 { 0.0 } else { late };
            calls(&mut profile, rank, ALLREDUCE, 1_000_000, waiting + transfer, [8_000_000; 2]);
        }
        found(&profile)
    };
    assert_eq!(late_by(60.0, 1.0), [("load-imbalance", 45.0)]);
    assert_eq!(late_by(1.0, 60.0), [("dominant-collective", 60.0)]);
    assert_eq!(late_by(20.0, 30.0), [("dominant-collective", 30.0), ("load-imbalance", 15.0)]);
}

#[test]
fn cblk_shows_a_collective_to_be_waiting() {
    let mut profile = job(2, 100.0);
    profile.run.split_collectives = true;
    for rank in 0..2 {
        calls(&mut profile, rank, ALLREDUCE, 1_000_000, 40.0, [8_000_000; 2]);
        profile.ranks[rank].functions[0].1.waiting = seconds(38.0);
    }
    assert_eq!(found(&profile), [("load-imbalance", 38.0)]);
}

#[test]
fn waiting_for_a_late_rank_in_collective_io_is_not_its_overhead() {
    let with_times = |times: [f64; 2]| {
        let mut profile = job(2, 100.0);
        profile.run.mode = Mode::Mio;
        let mut file = written("/run/out", Layer::Mpiio, cost(0, times[0] + times[1], 2 * GB));
        for (rank, time) in times.into_iter().enumerate() {
            call(&mut profile, rank, ("MPI_File_write_all", Tag::CollectiveIo), time, [GB, 0]);
        }
        (file.counts.write.calls, file.counts.write.collective) = (2, 2);
        let (slowest, fastest) = (cost(0, times[0], GB), cost(1, times[1], GB));
        file.spread = Spread { ranks: 2, slowest, fastest, ..Spread::default() };
        file.beneath = Some(Beneath {
            slowest: cost(0, 4.0, 2 * GB),
            aggregators: vec![WorldRank(0)],
            bytes: Vec::new(),
        });
        profile.files.push(file);
        found(&profile)
    };
    assert_eq!(with_times([45.0, 45.0]), [("collective-io-overhead", 41.0)]);
    assert_eq!(with_times([45.0, 5.0]), [("load-imbalance", 20.0)]);
}

#[test]
fn ranks_that_read_their_own_parts_do_not_read_the_same_data() {
    let with_skips = |skips| {
        let mut profile = job(4, 100.0);
        (0..4).for_each(|rank| call(&mut profile, rank, ("read", Tag::Posix), 40.0, [0, GB]));
        let mut file = written("/scratch/mesh", Layer::Posix, cost(0, 40.0, GB));
        let (bytes, time) = (Bytes(4 * GB), seconds(160.0));
        file.counts.read = Transfers { calls: 4, bytes, time, sequential: skips, ..Transfers::default() };
        (file.counts.write, file.spread.ranks) = (Transfers::default(), 4);
        profile.files.push(file);
        found(&profile)
    };
    assert_eq!(with_skips(0), [("same-file-read", 30.0)]);
    assert_eq!(with_skips(3), []);
}

#[test]
fn a_hang_is_no_load_imbalance() {
    let mut profile = job(2, 100.0);
    profile.run.complete = false;
    let function = function(&mut profile, "MPI_Recv", Tag::PointToPoint);
    let open_calls =
        vec![OpenCall { is_beside: false, function, frame: None, peer: None, duration: seconds(90.0) }];
    profile.ranks[0].unfinished =
        Some(Unfinished { last_seen: None, ending: Ending::Signal(15), open_calls });
    assert_eq!(found(&profile), [("hang", 90.0)]);
}

#[test]
fn ranks_that_spin_in_a_killed_job_are_stuck_and_not_busy() {
    let mut profile = job(144, 600.0);
    profile.run.complete = false;
    let function = function(&mut profile, ALLREDUCE.0, ALLREDUCE.1);
    for rank in &mut profile.ranks {
        let waiting =
            OpenCall { is_beside: false, function, frame: None, peer: None, duration: seconds(599.0) };
        let open_calls = if rank.rank.0 < 64 { vec![waiting] } else { Vec::new() };
        rank.unfinished = Some(Unfinished { last_seen: None, ending: Ending::Signal(15), open_calls });
    }
    assert_eq!(found(&profile), [("hang", 599.0)]);
    assert!(brief(&profile).contains("ranks 64-143 never came to the next call"), "{}", brief(&profile));
}

/// Random writes for 0.97 s, and then one `unlink` of 3 s.
#[test]
fn a_slow_removal_is_not_charged_to_the_writes() {
    let mut profile = job(1, 4.0);
    let mut file = written("/run/out", Layer::Posix, cost(0, 3.97, 4096 * 30_000));
    (file.counts.removals, file.counts.metadata_time) = (1, seconds(3.0));
    file.counts.write = Transfers { calls: 30_000, random: 15_000, time: seconds(0.97), ..file.counts.write };
    profile.files.push(file);
    for (name, time) in [("write", 0.97), ("unlink", 3.0)] {
        call(&mut profile, 0, (name, Tag::Posix), time, [0, 0]);
        let function = function(&mut profile, name, Tag::Posix);
        profile.file_sites.push(FileSite {
            folded: None,
            function,
            frames: Vec::new(),
            path: "/run/out".into(),
            layer: Some(Layer::Posix),
            tally: Tally { calls: 1, time: seconds(time), ..Tally::default() },
            spread: Spread::default(),
        });
    }
    assert_eq!(found(&profile), [("slow-removal", 3.0), ("random-access", 0.97)]);
}

#[test]
fn the_brief_and_the_table_give_the_top_finding() {
    let profile = lone_writer(40.0);
    let brief = brief(&profile);
    assert!(
        brief.contains("Top finding: One rank does the writing: up to 30.0 s, 30.0% of the run."),
        "{brief}"
    );
    assert!(
        csv(&profile, "findings")
            .contains("\none-rank-io,30.000000000,0.3,One rank does the writing,/run/out,")
    );
}

#[test]
fn time_that_no_finding_explains_points_to_the_wait_states_of_a_trace() {
    let hint = |time| {
        let mut profile = job(4, 100.0);
        for (rank, name) in (0..4).flat_map(|rank| ["MPI_Bcast", "MPI_Scan"].map(|name| (rank, name))) {
            calls(&mut profile, rank, (name, Tag::Collective), 1, time, [GB, GB]);
        }
        let untraced = text(&profile).contains("See Wait states");
        profile.trace = Some(crate::traces::analysis::taking_turns().seal().2);
        (untraced, Vec::from_iter(text(&profile).split_whitespace()).join(" ").contains("See Wait states"))
    };
    assert_eq!([hint(1.0), hint(4.0)], [(false, false), (false, true)]);
}

#[test]
fn waiting_that_no_ranks_work_explains_is_blamed_on_the_cores() {
    let mut profile = job(2, 100.0);
    for rank in 0..2 {
        calls(&mut profile, rank, ALLREDUCE, 1000, 98.0, [0, 0]);
        let used = Resources { user_time: seconds(3.0), involuntary_switches: 9000, ..Resources::default() };
        profile.ranks[rank].resources = Some(used);
    }
    assert_eq!(found(&profile), [("binding", 95.0)]);
}
