//! Balance, the message matrix, the timeline, pauses and regions.
//!
//! Times are compared with the program's own clock, which it reads on either side of ours.

use mpiprof::profile::Layer;

use crate::harness::{CLOCK_ERROR, Folder, Mpi, Run, Table, assert_between, on_each_mpi, shape};

fn numbers(row: &str) -> Vec<f64> {
    row.split(' ').map(|cell| cell.parse().unwrap()).collect()
}

/// A rank's wall time. The program has timed itself without `MPI_Init` and `MPI_Finalize`, and with them.
#[track_caller]
fn wall_between(run: &Run, rank: u32, inner: f64, outer: f64) -> f64 {
    let wall = run.rank_figure(rank, "wall_seconds");
    assert_between(inner, wall, outer - run.table().get(rank, "MPI_Init", 'm').time.seconds());
    wall
}

#[test]
fn the_late_rank_is_named_and_its_delay_is_waiting() {
    on_each_mpi(|mpi| {
        let run = mpi.job("late_rank.c").options(["-cblk"]).run();
        let (mut own, report) = (run.printed_numbers(), run.report());
        own.sort_by(|a, b| a[0].total_cmp(&b[0]));
        let waited_for = report.lines().find(|line| line.trim().starts_with("Waited for"));
        assert!(waited_for.is_some_and(|line| line.contains(" rank 1;")), "{report}");

        let walls = [0, 1].map(|rank| wall_between(&run, rank as u32, own[rank][1], own[rank][2]));
        let useful = [0, 1].map(|rank| {
            let (in_mpi, around) = (run.rank_figure(rank as u32, "comm_seconds"), own[rank][3]);
            // The program has no clock inside a call, and may lose its core on the way in or out.
            assert_between(around - 0.03 * walls[rank], in_mpi, around);
            walls[rank] - in_mpi
        });
        let (mean, wall) = ((useful[0] + useful[1]) / 2.0, walls[0].max(walls[1]));
        for (key, expected) in [
            ("load_balance", mean / useful[1]),
            ("communication_efficiency", useful[1] / wall),
            ("parallel_efficiency", mean / wall),
        ] {
            let found = run.summary(key);
            assert!((found - expected).abs() < 1e-3, "{key} is {found}, not {expected}");
        }

        run.assert_exactly("* MPI_Allreduce c 10 80 80");
        let early = Table::of(&run.profile()).get(0, "MPI_Allreduce", 'c');
        let delay = useful[1] - useful[0];
        assert!(
            early.waiting.seconds() > 0.7 * delay && early.waiting <= early.time,
            "{early:?} for {delay}"
        );
    });
}

#[test]
fn the_matrix_is_in_world_ranks_whatever_the_communicator() {
    on_each_mpi(|mpi| {
        let run = mpi.job("halo.c").ranks(4).run();
        let (up, down) = (3 * 10001, 3 * 20003);
        let expected = [
            (0, 1, 1, 301),
            (0, 2, 4, down + 101),
            (0, 3, 4, up + 7),
            (1, 0, 1, 301),
            (1, 2, 1, 7),
            (1, 3, 4, down + 101),
            (2, 0, 4, up + 101),
            (2, 1, 1, 7),
            (2, 3, 1, 301),
            (3, 0, 4, down + 7),
            (3, 1, 4, up + 101),
            (3, 2, 1, 301),
        ];
        let expected = expected.map(|(from, to, messages, bytes)| format!("{from} {to} {messages} {bytes}"));
        assert_eq!(run.csv("messages", "source,destination,messages,bytes"), expected);
        assert!(run.report().contains("each rank sends to 3 others"));

        assert_eq!(
            run.csv("communicators", "name,size,ranks,calls"),
            [" 2 4 8", "bridge 2 4 12", "line 4 4 72"]
        );
        let profile = run.profile();
        let on_communicators: u64 = profile.communicators.iter().map(|comm| comm.time.0).sum();
        assert!(on_communicators.abs_diff(Table::of(&profile).total("pw").time.0) < 100);
    });
}

#[test]
fn a_ranks_counters_grow_with_its_neighbours_and_not_with_the_job() {
    let [small, large, wider] = [(3, 1), (10, 1), (10, 9)].map(|(ranks, neighbours)| {
        let scratch = Folder::default();
        let job = Mpi::OpenMpi.job("neighbours.c").env("MPIPROF_SCRATCH", &*scratch);
        let run = job.ranks(ranks).args([neighbours.to_string()]).run();
        assert!(run.profile().ranks.iter().all(|rank| rank.messages.len() == neighbours));
        run.printed_numbers()[0][0]
    });
    // The description of the run varies by a few bytes.
    assert!((large - small).abs() <= 16.0, "{small} {large}");
    assert!((8.0 * 16.0..8.0 * 64.0).contains(&(wider - large)), "{large} {wider}");
}

#[test]
fn the_timeline_shows_the_phases_and_adds_up() {
    on_each_mpi(|mpi| {
        let run = mpi.job("phases.c").ranks(1).run();
        let rows = run.csv("timeline", "start_seconds,end_seconds,io_seconds,io_bytes");
        let bins: Vec<_> = rows.iter().map(|row| numbers(row)).collect();
        assert!((32..=64).contains(&bins.len()));
        let own = run.printed_numbers();
        // Our clock starts before the program's, by at most this much.
        let lead = wall_between(&run, 0, own[0][0], own[0][1]) - own[0][0];
        // Each phase's bytes lie in the bins that it touches, and so none lie elsewhere.
        for phase in &own[1..] {
            let end = (phase[1] + lead) * (1.0 + CLOCK_ERROR);
            let touched = bins.iter().filter(|bin| bin[1] > phase[0] && bin[0] < end);
            assert_eq!(touched.clone().map(|bin| bin[3]).sum::<f64>(), phase[2], "{rows:#?}\n{run}");
            assert!(touched.map(|bin| bin[2]).sum::<f64>() > 0.5 * (phase[1] - phase[0]), "{rows:#?}\n{run}");
        }

        let profile = run.profile();
        let (table, timeline) = (Table::of(&profile), &profile.ranks[0].timeline);
        let (io, comm) = (table.total("I"), table.total("c"));
        let times = [&timeline.io_time, &timeline.comm_time].map(|bins| bins.iter().copied().sum());
        let bytes = [&timeline.io_bytes, &timeline.comm_bytes].map(|bins| bins.iter().map(|it| it.0).sum());
        assert_eq!(([io.time, comm.time], [io.bytes_out.0, 6006]), (times, bytes));
    });
}

#[test]
fn pauses_stop_the_counts_and_the_clock_and_regions_have_their_own() {
    on_each_mpi(|mpi| {
        let run = mpi.job("pauses.c").options(["-cblk"]).run();
        // A request's bytes count if the call that posted it did.
        run.assert_exactly(
            "* MPI_Irecv p 1 0 10001
             * MPI_Isend p 1 10001 0
             * MPI_Waitall w 1 0 0
             * MPI_Allreduce c 3 12 12
             * write I 3 21 0
             0 MPI_Barrier c 1 0 0",
        );
        assert_eq!(run.csv("messages", "source,messages,bytes"), ["0 1 10001", "1 1 10001"]);
        assert_eq!(shape(&run.files(Layer::Posix)["out"].counts.write), [6, 42, 4, 2, 0]);

        let profile = run.profile();
        let (first, own) = (&profile.ranks[0], run.printed_numbers());
        wall_between(&run, 0, own[0][0], own[0][1]);
        assert_between(own[1][0], first.paused.seconds(), own[1][1]);

        let regions = run.csv("regions", "name,ranks,visits,comm_bytes,io_bytes");
        assert_eq!(regions, ["'=step 2 6 48 42", "all 2 2 40052 42", "output 2 6 0 42"]);
        let [step, all, output] = &profile.regions[..] else { unreachable!() };
        let table = Table::of(&profile);
        let allreduce = table.sum(|_, function, _| function == "MPI_Allreduce").time;
        assert!(step.comm_time.0.abs_diff(allreduce.0) < 10 && output.comm_time.0 == 0);
        assert!(output.io_time.0.abs_diff(table.total("I").time.0) < 10);
        assert!(step.time.seconds() > 0.119 + allreduce.seconds() && step.time < all.time);
        assert!(all.time <= first.wall + profile.ranks[1].wall);
    });
}
