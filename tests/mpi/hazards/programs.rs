//! Programs that work alone, though they do something rare, work under mpiprof too.

use std::path::PathBuf;

use super::*;
use crate::harness::{Program, on_each_mpi};
use crate::installed::installed;

#[test]
fn a_call_with_a_bad_pointer_fails_as_it_does_alone() {
    on_each_mpi(|mpi| {
        let job = mpi.job("bad_pointers.c").ranks(1);
        let alone = job.clone().alone().run().stdout;
        assert!(alone.contains(&format!("unlink(bad) = -1, errno {}", libc::EFAULT)), "{alone}");
        let scratch = Folder::default();
        let run = with_scratch(job, &scratch).run();
        assert_eq!(run.stdout, alone);
        assert!(run.profile().run.complete, "{run}");
        run.assert_includes("0 MPI_Barrier c 1 0 0");
        assert_eq!(run.file_bytes("data"), (101, 0));
    });
}

#[test]
fn a_child_may_use_hdf5_though_the_loaders_lock_was_held_at_the_fork() {
    at_once(Mpi::chosen(), |&mpi| {
        let job = Job::new(mpi, Program::new("forks_under_lock.c").using("hdf5-serial").build(mpi)).ranks(1);
        let expected = "before MPI: status 0\nbefore HDF5: status 0\nafter HDF5: status 0\n";
        assert_eq!(job.clone().alone().run().stdout, expected, "alone");
        let scratch = Folder::default();
        let run = with_scratch(job, &scratch).run();
        assert_eq!(run.stdout, expected);
        run.assert_includes("0 MPI_Barrier c 1 0 0");
    });
}

/// MPICH 5 waits for either kind of receive, and MPICH 4.0 for a persistent one.
#[test]
fn a_communicator_can_be_disconnected_after_an_active_receive_was_freed() {
    at_once(with_each_mpi(&["plain", "persistent"]), |&(mpi, receive)| {
        let scratch = Folder::default();
        let run = with_scratch(mpi.job("disconnects.c"), &scratch).args([receive]).run();
        assert!(run.profile().run.complete, "{run}");
        run.assert_includes("* MPI_Comm_disconnect m 1 0 0\n* MPI_Barrier c 2 0 0\n1 MPI_Ssend p 1 4 0");
        assert_eq!(run.table().total("p").bytes_in.0, 4);
    });
}

/// Debian's MPICH crashes when a session follows the end of the last one.
fn between_sessions() -> Job {
    Mpi::Mpich5.job("between_sessions.c").ranks(1)
}

#[test]
#[ignore = "needs MPICH 5; `make test-all` runs it"]
fn files_that_change_between_two_sessions_keep_their_own_bytes() {
    let run = between_sessions().run();
    let names = ["first.dat", "first.txt", "dropped.txt", "second.dat", "second.txt"];
    assert_eq!(names.map(|name| run.read(name).len()), [100, 6, 4, 777, 13]);
    assert_eq!(names.map(|name| run.file_bytes(name).0), [100, 6, 4, 777, 13]);
}

#[test]
#[ignore = "needs MPICH 5; `make test-all` runs it"]
fn a_stream_that_was_closed_between_two_sessions_is_not_read() {
    let valgrind = installed(PathBuf::from("/usr/bin/valgrind"));
    // The MPI's own uses of undefined bytes would have our shim in their stacks.
    let options = ["--trace-children=yes", "--undef-value-errors=no", "--xml=yes", "--xml-file=%p.xml"];
    let job = between_sessions().wrapper([valgrind]).wrapper(options).wrapper(["--show-leak-kinds=none"]);
    let run = job.time_limit(300).run();
    assert!(run.profile().run.complete, "{run}");
    let logs: Vec<_> = run.files_ending(".xml").iter().map(|name| run.read(name)).collect();
    let logs = String::from_utf8_lossy(&logs.concat()).into_owned();
    assert!(logs.contains("between_sessions</exe>"), "valgrind did not follow the program\n{logs}");
    // Only the first stack is of the access. Later ones tell where the memory was allocated and freed.
    let mut accesses = logs.split("<error>").skip(1).filter_map(|error| error.split("</stack>").next());
    if let Some(access) = accesses.find(|access| access.contains("libmpiprof")) {
        panic!("{access}");
    }
}

const FALSEHOODS: [&str; 6] = ["above", "below", "circle", "null", "garbage", "unreadable"];

fn wrong_tables() -> Program {
    Program::new("wrong_tables.c").flags(["-fomit-frame-pointer"])
}

fn assert_survives_wrong_tables(job: &Job) {
    at_once(FALSEHOODS, |falsehood| {
        let scratch = Folder::default();
        assert_whole_report(&with_scratch(job.clone(), &scratch).ranks(1).args([falsehood]).run());
    });
}

#[test]
fn wrong_unwind_tables_end_a_call_path() {
    on_each_mpi(|mpi| {
        assert_survives_wrong_tables(&Job::new(mpi, wrong_tables().build(mpi)).options(["-cpath", "8"]))
    });
}

#[test]
fn wrong_unwind_tables_in_a_runtime_library_end_the_search_for_its_caller() {
    on_each_mpi(|mpi| {
        // The name makes it one of Open MPI's components, whose frames are passed over.
        let library = wrong_tables().flags(["-DLIBRARY"]).shared_library().named("mca_wrong.so").build(mpi);
        let program = wrong_tables().flags(["-DPROGRAM", library.to_str().unwrap()]).build(mpi);
        assert_survives_wrong_tables(&Job::new(mpi, program));
    });
}
