//! Real MPI programs with known answers, run under the built `mpiprof`.
//!
//! `tests/install.sh` installs what they need. `MPIPROF_TEST_MPIS` chooses the MPIs: see [`harness::Mpi`].

pub mod harness;

mod conformance;
mod known_answers;
mod network;
mod own_bugs;
