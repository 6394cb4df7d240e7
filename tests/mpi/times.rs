//! Known delays show up in the right rank's right column.

use mpiprof::profile::Mode;

use crate::harness::{Mpi, Program, assert_between, on_each_mpi};

#[test]
fn sleeps_land_in_the_right_ranks_right_column() {
    let slow_disk = Program::new("slow_disk.c").shared_library().build_without_mpi();
    on_each_mpi(|mpi| {
        let run = mpi.job("sleeps.c").mode(Mode::Mio).env("LD_PRELOAD", &slow_disk).run();
        let table = run.table();
        let own_clock = |rank: u32, function: &str| -> f64 {
            let label = format!("{rank} {function} ");
            run.stdout.lines().find_map(|line| line.strip_prefix(&label)).unwrap().parse().unwrap()
        };
        for (rank, function, tag, least, timed_call) in [
            (0, "write", 'I', 0.1, "write"),
            (0, "MPI_File_write_at", 'N', 0.1, "MPI_File_write_at"),
            (0, "write", ':', 0.1, "MPI_File_write_at"),
            (0, "MPI_File_write_at_all", 'C', 0.1, "MPI_File_write_at_all"),
            (1, "MPI_Sendrecv", 'p', 0.5, "MPI_Sendrecv"),
        ] {
            assert_between(least, table.get(rank, function, tag).time.seconds(), own_clock(rank, timed_call));
        }
        assert_between(0.1, table.total("<").time.seconds(), table.total("C").time.seconds());

        let seconds = |rank, kind| run.rank_figure(rank, &format!("{kind}_seconds"));
        assert_between(0.2, seconds(0, "compute"), seconds(0, "wall") - 0.3);
        assert_between(0.3, seconds(0, "io"), seconds(0, "wall") - 0.2);
        assert_between(0.5, seconds(1, "comm"), seconds(1, "wall"));
        assert_eq!(seconds(1, "io"), 0.0);
    });
}

#[test]
fn one_writer_makes_a_run_io_intensive_though_the_average_is_low() {
    let run = Mpi::OpenMpi.job("one_writer.c").ranks(4).run();
    run.assert_matches_own_tally();
    let wall = run.summary("wall_seconds");
    let writing = run.rank_figure(0, "io_seconds");
    assert!(writing / 4.0 < 0.1 * wall, "{writing} s of {wall} s");
    assert_between(writing, run.summary("effective_io_seconds"), writing);
    assert!(run.report().contains("I/O intensive"), "{}", run.report());
}

#[test]
fn with_threads_no_share_leaves_the_wall_time() {
    let run = Mpi::OpenMpi.job("threads.c").run();
    for column in ["compute_seconds", "comm_seconds", "io_seconds"] {
        assert_between(0.0, run.rank_figure(0, column), run.rank_figure(0, "wall_seconds"));
    }
}
