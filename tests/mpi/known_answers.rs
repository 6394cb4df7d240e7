//! Exact calls and bytes for every tag, in every mode.

use crate::harness::on_each_mpi;

#[test]
fn one_message_is_counted_at_both_ends() {
    on_each_mpi(|mpi| {
        let run = mpi.job("ping.c").run();
        assert_eq!(run.stdout.trim(), "received");
        run.assert_exactly(
            "* MPI_Init m 1 0 0
             0 MPI_Send p 1 10001 0
             1 MPI_Recv p 1 0 10001",
        );
    });
}
