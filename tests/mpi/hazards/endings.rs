//! What the end of a job must leave alone, and how little it may leave behind.

use std::fs;
use std::ops::RangeInclusive;

use mpiprof::profile::Ending;

use super::*;
use crate::harness::{Hosts, Running, Table, load_profile, on_each_mpi, signal};

#[test]
fn a_pending_wildcard_receive_gets_none_of_our_messages() {
    on_each_mpi(|mpi| assert_whole_report(&mpi.job("pending_wildcard.c").run()));
}

#[test]
fn a_file_that_took_the_place_of_standard_error_gets_none_of_our_lines() {
    on_each_mpi(|mpi| {
        at_once(["fclose", "dup2", "freopen", "early", "unfinished"], |&how| {
            let scratch = Folder::default();
            let run = with_scratch(mpi.job("reuses_stderr.c"), &scratch).ranks(1).args([how]).start().wait();
            assert_eq!(run.status.success(), how != "unfinished", "{run}");
            assert_eq!(String::from_utf8(run.read("results.txt")).unwrap(), "42\n");
            if how == "unfinished" {
                recover(&run.folder);
            }
            run.assert_includes("0 MPI_Barrier c 1 0 0");
        });
    });
}

/// Of the ranks of `dying.c` that have done their work.
fn process_ids(job: &Running) -> Vec<i32> {
    let id = |line: &str| line.strip_suffix('\n')?.split_once(" is process ")?.1.parse().ok();
    job.stdout().split_inclusive('\n').filter_map(id).collect()
}

/// Sends SIGTERM to four ranks as a scheduler does, and recovers the job from a machine that ran none of them.
fn assert_sigterm_leaves(files: RangeInclusive<usize>, ranks_per_host: u32, mpi: Mpi) {
    let job = per_host(mpi, ranks_per_host, mpi.job("dying.c").ranks(4).args(["deadlock"]));
    let hosts = Hosts::with_slots(ranks_per_host);
    let mut job = job.across(&hosts).start();
    job.wait_until(|job| process_ids(job).len() == 4);
    let (ranks, folder) = (process_ids(&job), job.folder.clone());
    // The launcher stays stopped, or it would kill the other ranks outright when the first one dies.
    job.processes().into_iter().for_each(|pid| signal(pid, libc::SIGSTOP));
    for number in [libc::SIGTERM, libc::SIGCONT] {
        ranks.iter().for_each(|&pid| signal(pid, number));
    }
    job.wait_until(|job| !job.processes().iter().any(|pid| ranks.contains(pid)));
    drop(job);

    let [unfinished] = &leftovers_in(&folder)[..] else { panic!("{:?}", names_in(&folder)) };
    assert!(unfinished.starts_with("mpiprof_unfinished_"));
    let saved = names_in(&folder.join(unfinished));
    assert!(files.contains(&saved.len()), "{saved:?}");
    assert!(saved.iter().all(|name| fs::metadata(folder.join(unfinished).join(name)).unwrap().is_file()));

    recover(&folder);
    let profile = load_profile(&folder.join("dying_mpiprof_stats.json"));
    let endings: Vec<_> = profile.ranks.iter().map(|rank| rank.unfinished.as_ref().unwrap().ending).collect();
    assert_eq!(endings, [Ending::Signal(libc::SIGTERM); 4]);
    Table::of(&profile).assert_includes("* MPI_Allreduce c 5 40 40\n* write I 1 20003 0");
}

#[test]
fn sigterm_to_the_ranks_of_one_node_leaves_one_file() {
    on_each_mpi(|mpi| assert_sigterm_leaves(1..=1, 4, mpi));
}

#[test]
fn sigterm_to_the_ranks_of_two_nodes_leaves_a_file_for_each_and_at_most_one_more() {
    on_each_mpi(|mpi| assert_sigterm_leaves(2..=3, 2, mpi));
}
