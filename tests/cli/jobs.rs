//! A refusal under a real `mpiexec` is one line, and ends the whole job.

use crate::sandbox::Sandbox;

const PROGRAM: &str = "#include <mpi.h>\nint main(void) { MPI_Init(0, 0); return MPI_Finalize(); }\n";

fn refusals_end_the_job(mpi: &str, options: &str) {
    let job = Sandbox::new();
    job.write("idle.c", PROGRAM);
    job.run(&format!("mpicc.{mpi} -o idle idle.c")).succeeds();
    for (arguments, status, words) in [
        ("-bogus idle", 2, "unknown option -bogus"),
        ("absent", 127, "absent: not found"),
        // The other ranks start the program, and wait for rank 0 in `MPI_Init`.
        ("-o no/r idle", 1, "no/r: No such file"),
    ] {
        let ran =
            job.run(&format!("timeout 60 mpiexec.{mpi} {options} -np 3 mpiprof {arguments}")).says(words);
        assert_eq!((ran.status, ran.err.matches("mpiprof: ").count()), (Some(status), 1), "{ran:?}");
    }
}

#[test]
fn under_open_mpi() {
    refusals_end_the_job("openmpi", "--allow-run-as-root --oversubscribe --mca odls_base_sigkill_timeout 0");
}

#[test]
fn under_mpich() {
    refusals_end_the_job("mpich", "");
}
