//! Real applications and libraries give the results that they give alone.

use mpiprof::profile::Mode;

use crate::harness::{Job, MODES, Mpi, Program, Run, source};

#[test]
fn lammps_writes_the_same_files_and_the_profile_has_their_sizes() {
    let job = Job::new(Mpi::OpenMpi, "lmp").ranks(4).args(["-in".into(), source("melt.lammps")]);
    let (run, alone) = (job.clone().mode(Mode::Mio).run(), job.alone().run());
    for name in ["dump.mpiio", "dump.text", "melt.restart"] {
        assert!(run.read(name) == alone.read(name), "{name} differs");
    }
    let size = |name| run.read(name).len() as u64;
    let table = run.table();
    assert_eq!(table.total("CN").bytes_out.0, size("dump.mpiio"));
    assert_eq!(table.total("I").bytes_out.0, size("dump.text") + size("melt.restart") + size("log.lammps"));
    for name in ["dump.mpiio", "dump.text", "melt.restart", "log.lammps"] {
        assert_eq!(run.file_bytes(name).0, size(name), "{name}");
    }
    let messages = table.total("p");
    assert!(messages.bytes_out.0 > 0 && messages.bytes_out == messages.bytes_in, "{messages:?}");
}

/// Each of two ranks writes 100003 ints to `output` and reads as many.
fn assert_same_output_in_every_mode(source: &str, package: &str) {
    let job = Job::new(Mpi::OpenMpi, Program::new(source).using(package).build(Mpi::OpenMpi));
    let alone = job.clone().alone().run().read("output");
    for mode in MODES {
        let run = job.clone().mode(mode).run();
        assert!(run.read("output") == alone, "the file differs under {mode:?}");
        run.assert_includes(
            "* MPI_File_write_at_all C 1 400012 0
             * MPI_File_read_at_all C 1 0 400012
             * MPI_File_close C 1 0 0",
        );
    }
}

#[test]
fn parallel_hdf5_writes_the_same_file() {
    assert_same_output_in_every_mode("parallel_hdf5.c", "hdf5-openmpi");
}

#[test]
fn pnetcdf_writes_the_same_file() {
    assert_same_output_in_every_mode("parallel_netcdf.c", "pnetcdf");
}

/// Each benchmark's name and the first column of its table, which is free of timings but for a barrier's.
fn benchmarks_run(run: &Run) -> Vec<&str> {
    let is_count = |word: &&str| word.parse::<u64>().is_ok();
    let lines = run.stdout.lines();
    let steps: Vec<_> = lines
        .filter_map(|line| {
            line.strip_prefix("# Benchmarking").or(line.split_whitespace().next().filter(is_count))
        })
        .collect();
    assert!(steps.len() > 20 && run.stdout.contains("All processes entering MPI_Finalize"), "{run}");
    steps
}

#[test]
#[ignore = "needs Intel MPI; `make test-all` runs it"]
fn the_intel_mpi_benchmarks_run_as_alone() {
    for (suite, function, tag) in
        [("IMB-MPI1", "MPI_Sendrecv", 'p'), ("IMB-NBC", "MPI_Ialltoall", 'c'), ("IMB-RMA", "MPI_Put", 'p')]
    {
        let job = Job::new(Mpi::Intel, Mpi::Intel.tool(suite)).args(["-msglog", "2:4", "-iter", "2"]);
        let alone = job.clone().alone().run();
        for mode in MODES {
            let run = job.clone().mode(mode).run();
            assert_eq!(benchmarks_run(&run), benchmarks_run(&alone));
            assert_eq!(run.table().get(0, function, tag).bytes_out.0 > 0, mode.records_communication());
            if suite == "IMB-MPI1" {
                assert_eq!(run.table().total("p").bytes_out, run.table().total("p").bytes_in);
            }
        }
    }
}
