//! Beside another PMPI tool, both work and each call counts once.

use crate::harness::{Job, Mpi, PING, Program, Run, on_each_mpi, source};

/// One forwards to `PMPI_x`; the other defines that name too, and forwards through `dlsym`.
const STYLES: [&str; 2] = ["-UBOTH_NAMES", "-DBOTH_NAMES"];

fn tool(mpi: Mpi, style: &str) -> String {
    let tool = Program::new("other_tool.c").flags([style, "-Wl,--no-as-needed"]).shared_library();
    tool.build(mpi).display().to_string()
}

#[track_caller]
fn assert_tool_worked(run: &Run) {
    assert_eq!(run.read("tool.log"), b"1 sends\n");
}

#[test]
fn a_preloaded_tools_own_traffic_is_not_counted() {
    on_each_mpi(|mpi| {
        for style in STYLES {
            let run = mpi.job("ping.c").env("LD_PRELOAD", tool(mpi, style)).run();
            assert_tool_worked(&run);
            run.assert_exactly(PING);
        }
    });
}

#[test]
fn a_tool_may_be_linked_in() {
    on_each_mpi(|mpi| {
        for style in STYLES {
            for linked in [tool(mpi, style), source("other_tool.c").display().to_string()] {
                let program = Program::new("ping.c").flags([style, &linked, "-Wl,--no-as-needed"]);
                let run = Job::new(mpi, program.build(mpi)).run();
                assert_tool_worked(&run);
                run.assert_includes(PING);
            }
        }
    });
}

#[test]
fn a_preloaded_tool_still_sees_fortran_through_the_pmpi_names() {
    let mpi = Mpi::OpenMpi;
    let run = mpi.job("every_tag.F90").env("LD_PRELOAD", tool(mpi, "-DBOTH_NAMES")).run();
    assert_tool_worked(&run);
    run.assert_includes("0 MPI_Send p 1 40004 0\n* MPI_Barrier c 1 0 0\n* MPI_Reduce c 0 0 0");
}
