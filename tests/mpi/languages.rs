//! One program gives the same calls and bytes in every language, for every tag, in every mode.

use crate::harness::{Job, MODES, Mpi, Program, on_each_mpi, on_each_mpi_that};

/// A language's own library may look at a file and seek in it as it likes.
const ANSWERS: &str = "
    * MPI_Init m 1 0 0
    * MPI_Comm_dup m 1 0 0
    * MPI_Comm_free m 1 0 0
    0 MPI_Send p 1 40004 0
    1 MPI_Recv p 1 0 40004
    0 MPI_Isend p 1 8012 0
    1 MPI_Isend p 1 8016 0
    0 MPI_Irecv p 1 0 8016
    1 MPI_Irecv p 1 0 8012
    * MPI_Sendrecv p 1 0 0
    * MPI_Waitall w 1 0 0
    * MPI_Wait w 1 0 0
    0 MPI_Bcast c 1 1204 0
    1 MPI_Bcast c 1 0 1204
    * MPI_Allreduce c 1 1604 1604
    * MPI_Allgather c 1 2012 4024
    * MPI_Ialltoall c 1 4808 4808
    * MPI_Barrier c 1 0 0
    * MPI_File_open C 1 0 0
    * MPI_File_write_at_all C 1 28004 0
    * MPI_File_read_at_all C 1 0 28004
    * MPI_File_close C 1 0 0
    * MPI_File_write_at N 1 3236 0
    * MPI_File_read_at N 1 0 2836
    * write : 1 3236 0
    * read : 1 0 2836
    * open I 2 0 0
    * write I 1 3628 0
    * read I 1 0 3628
    * close I 2 0 0
    * stat I * 0 0
    * lseek I * 0 0";

fn assert_same_answers(job: &Job) {
    for mode in MODES {
        let run = job.clone().mode(mode).run();
        assert_eq!(run.profile().run.mode, mode);
        run.assert_exactly(ANSWERS);
        if mode.records_beneath() {
            // The library chooses which ranks serve a collective call, and may keep a small file of its own.
            let beneath = run.table().total("<");
            for bytes in [beneath.bytes_out, beneath.bytes_in] {
                assert!((56_008..56_008 + 256).contains(&bytes.0), "{beneath:?}");
            }
            assert_eq!(run.file_bytes("shared.dat"), (2 * (28_004 + 3236), 2 * (28_004 + 2836)));
        }
    }
}

fn fortran(mpi: Mpi, flags: &[&str]) -> Job {
    Job::new(mpi, Program::new("every_tag.F90").flags(flags).build(mpi))
}

#[test]
fn c() {
    on_each_mpi(|mpi| assert_same_answers(&mpi.job("every_tag.c")));
}

#[test]
fn c_plus_plus() {
    on_each_mpi(|mpi| assert_same_answers(&mpi.job("every_tag.cpp")));
}

#[test]
fn fortran_with_mpif_h() {
    on_each_mpi_that(Mpi::has_fortran, |mpi| assert_same_answers(&fortran(mpi, &[])));
}

#[test]
fn fortran_with_use_mpi() {
    on_each_mpi_that(Mpi::has_fortran_modules, |mpi| assert_same_answers(&fortran(mpi, &["-DUSE_MPI"])));
}

#[test]
fn fortran_with_use_mpi_f08() {
    on_each_mpi_that(Mpi::has_fortran_modules, |mpi| assert_same_answers(&fortran(mpi, &["-DUSE_MPI_F08"])));
}

#[test]
fn fortran_and_c_mixed() {
    on_each_mpi_that(Mpi::has_fortran, |mpi| {
        let c_half = Program::new("wait_in_c.c").shared_library().build(mpi);
        fortran(mpi, &["-DMIXED", c_half.to_str().unwrap()]).run().assert_exactly(ANSWERS);
    });
}

#[test]
fn python_with_the_mpi4py_wheel() {
    on_each_mpi_that(Mpi::has_mpi4py, |mpi| assert_same_answers(&mpi.python_job("every_tag.py")));
}
