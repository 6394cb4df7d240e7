//! Exact calls and bytes for each family of functions. The programs note their own answers.

use mpiprof::profile::{Bytes, Mode, Traffic, WorldRank};

use crate::harness::{Job, MODES, Mpi, Program, Table, load_profile, on_each_mpi, on_each_mpi_that};

/// The program, and where the MPI has them, the same through the `_c` functions.
fn in_both_count_sizes(mpi: Mpi, source: &str) -> Vec<Job> {
    let large = || Job::new(mpi, Program::new(source).flags(["-DLARGE_COUNTS"]).build(mpi));
    [mpi.job(source)].into_iter().chain(mpi.has_large_counts().then(large)).collect()
}

fn assert_exact(source: &str) {
    on_each_mpi(|mpi| {
        in_both_count_sizes(mpi, source).iter().for_each(|job| job.run().assert_matches_own_tally())
    });
}

fn assert_collectives_exact(mpi: Mpi, form: &str) {
    for job in in_both_count_sizes(mpi, "collectives.c") {
        job.ranks(3).args([form]).run().assert_matches_own_tally();
    }
}

#[test]
fn every_send_receive_probe_wait_and_test_counts_what_moved() {
    assert_exact("point_to_point.c");
}

#[test]
fn persistent_partitioned_cancelled_freed_and_shared_requests_count_what_moved() {
    assert_exact("requests.c");
}

#[test]
fn a_send_that_is_cancelled_is_taken_back_from_its_function_and_its_peer() {
    on_each_mpi(|mpi| {
        let canceller = Program::new("cancels_sends.c").shared_library().build(mpi);
        let [sent, cancelled] =
            [mpi.job("requests.c").run(), mpi.job("requests.c").env("LD_PRELOAD", canceller).run()];
        cancelled.assert_matches_own_tally();
        sent.assert_includes("* MPI_Issend p 1 30013 0");
        cancelled.assert_includes("* MPI_Issend p 1 0 0");
        for (with, without) in sent.profile().ranks.iter().zip(cancelled.profile().ranks) {
            let [(peer, Traffic { messages, bytes })] = with.messages[..] else { panic!("{with:?}") };
            let fewer = Traffic { messages: messages - 1, bytes: bytes - Bytes(30_013) };
            assert_eq!(without.messages, [(peer, fewer)]);
        }
    });
}

#[test]
fn waits_for_many_receives_give_each_call_site_its_bytes() {
    let expected = [("post_even", 0), ("post_odd", 1)].map(|(site, first)| {
        let sizes = [33, 1000, 40].into_iter().flat_map(|count| (count + first..2 * count).step_by(2));
        format!("{site} {} {}", 2 * sizes.clone().count(), 2 * sizes.sum::<u64>())
    });
    on_each_mpi(|mpi| {
        // A job for each, so that each is the one to outgrow the room.
        for form in ["Waitall", "Waitany", "Testany", "Waitsome"] {
            for threads in ["single", "multiple"] {
                let run = mpi.job("many_receives.c").args([form, threads]).run();
                run.assert_matches_own_tally();
                let mut sites = run.csv("sites", "symbol,calls,bytes_in");
                sites.retain(|row| row.starts_with("post_"));
                sites.sort();
                assert_eq!(sites, expected, "{form}, {threads}");
            }
        }
    });
}

#[test]
fn blocking_collectives_follow_the_byte_rules() {
    on_each_mpi(|mpi| assert_collectives_exact(mpi, "blocking"));
}

#[test]
fn nonblocking_collectives_follow_the_byte_rules() {
    on_each_mpi(|mpi| assert_collectives_exact(mpi, "nonblocking"));
}

#[test]
fn persistent_collectives_count_each_start() {
    on_each_mpi_that(Mpi::has_mpi_4, |mpi| assert_collectives_exact(mpi, "persistent"));
}

#[test]
fn making_a_communicator_is_one_call() {
    on_each_mpi(|mpi| mpi.job("communicators.c").run().assert_matches_own_tally());
}

#[test]
fn one_sided_transfers_count_at_the_origin() {
    assert_exact("one_sided.c");
}

#[test]
fn every_mpi_io_transfer_counts_once_in_every_mode() {
    on_each_mpi(|mpi| {
        for job in in_both_count_sizes(mpi, "mpi_io.c") {
            for mode in MODES {
                job.clone().mode(mode).run().assert_matches_own_tally();
            }
        }
    });
}

#[test]
fn what_the_library_does_for_itself_is_not_the_programs() {
    let job =
        Mpi::OpenMpi.job("random_operations.c").args(["8"]).mode(Mode::Mio).env("OMPI_MCA_io", "romio321");
    job.env("OMPI_MCA_btl", "self,tcp")
        .env("OMPI_MCA_btl_tcp_if_include", "lo")
        .run()
        .assert_matches_own_tally();
}

#[test]
fn asynchronous_io_beneath_mpi_io_counts_once() {
    on_each_mpi(|mpi| {
        let run = mpi.job("async_io.c").ranks(1).mode(Mode::Mio).run();
        run.assert_matches_own_tally();
        run.assert_includes("0 write : * 20000003 0\n0 read : * 0 30011");
        assert_eq!(run.file_bytes("data"), (20_000_003 + 100_003, 30_011));
    });
}

#[test]
fn a_reused_handle_has_no_stale_size_rank_or_file() {
    on_each_mpi(|mpi| {
        let run = mpi.job("reused_handles.c").run();
        run.assert_matches_own_tally();
        let to = |rank, bytes| (WorldRank(rank), Traffic { messages: 2, bytes: Bytes(bytes) });
        for rank in run.profile().ranks {
            assert_eq!(rank.messages, [to(0, 1001 + 3001), to(1, 2001 + 4001)]);
        }
    });
}

#[test]
fn totals_have_64_bits() {
    on_each_mpi(|mpi| mpi.job("huge.c").run().assert_matches_own_tally());
}

#[test]
fn threads_lose_no_count() {
    on_each_mpi(|mpi| mpi.job("threads.c").run().assert_matches_own_tally());
}

#[test]
fn a_job_with_sessions_alone_gets_its_report() {
    on_each_mpi_that(Mpi::has_mpi_4, |mpi| {
        let run = mpi.job("sessions.c").run();
        run.assert_matches_own_tally();
        assert!(run.profile().run.complete);
        assert_eq!(run.files_ending(".out").len(), 1);
    });
}

#[test]
fn a_spawned_job_gets_a_report_of_its_own() {
    // MPICH cannot spawn over UCX.
    on_each_mpi_that(Mpi::is_open_mpi, |mpi| {
        let job = mpi.job("spawn.c").ranks(1);
        let run =
            job.mpiexec_options(["--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo"]).run();
        let mut profiles: Vec<_> =
            run.files_ending(".json").iter().map(|name| load_profile(&run.folder.join(name))).collect();
        profiles.sort_by_key(|profile| profile.run.size);
        assert_eq!((profiles.len(), run.files_ending(".out").len()), (2, 2), "{run}");
        Table::of(&profiles[0]).assert_exactly(&run.own_tally(".parent"));
        Table::of(&profiles[1]).assert_exactly(&run.own_tally(".child"));
    });
}
