//! Every way in which programs reach files: the bytes count once, on the right file.

use std::fs;

use crate::harness::{Folder, Job, Mpi, Program, Run, on_each_mpi, on_each_mpi_that};

#[test]
fn every_posix_variant_is_seen_and_only_files_are_io() {
    on_each_mpi(|mpi| mpi.job("posix.c").ranks(1).run().assert_matches_own_tally());
}

#[test]
fn every_stdio_variant_is_seen_also_on_redirected_standard_streams() {
    let c23 = Program::new("c23_scanf.c").shared_library().build_without_mpi();
    on_each_mpi(|mpi| {
        let folder = Folder::default();
        fs::write(folder.join("input"), "12345 67\n").unwrap();
        let job = Job::new(mpi, Program::new("stdio.c").flags(["-O0", "-fno-builtin"]).build(mpi));
        let run = job.ranks(1).env("LD_PRELOAD", &c23).in_folder(&folder).redirect("<input >output").run();
        run.assert_matches_own_tally();
        assert_eq!(run.file_bytes("output"), (run.read("output").len() as u64, 0));
    });
}

#[test]
fn inlined_characters_count_as_the_calls_that_they_stand_for() {
    let mpi = Mpi::chosen()[0];
    let run = Job::new(mpi, Program::new("inlined_stdio.c").flags(["-O2"]).build(mpi)).ranks(1).run();
    run.assert_matches_own_tally();
    assert_eq!([run.read("text").len(), run.read("left_open").len()], [10_001, 307]);
    assert_eq!([run.file_bytes("text"), run.file_bytes("left_open")], [(10_001, 10_001), (307, 0)]);
}

#[test]
fn the_run_lasts_from_init_through_the_clean_up_callbacks() {
    on_each_mpi(|mpi| {
        let run = mpi.job("edges_of_the_run.c").run();
        run.assert_matches_own_tally();
        assert_eq!(run.file_bytes("early"), (2 * (10_001 + 3001), 0));
        assert!(run.profile().ranks.iter().all(|rank| rank.wall.seconds() > 0.099));
    });
}

#[test]
fn streams_duplicates_links_and_renames_keep_their_file() {
    on_each_mpi(|mpi| {
        let folder = Folder::default();
        fs::create_dir(folder.join("folder")).unwrap();
        let run = mpi.job("descriptors.cpp").ranks(1).in_folder(&folder).run();
        let temporary = run.files_ending("").into_iter().find(|name| name.starts_with("temporary")).unwrap();
        let written = [
            ("stream", 50_021),
            ("duplicated", 3 * 1001),
            ("replaced", 2003),
            ("replacement", 2 * 2011),
            (&temporary, 3001),
            ("folder/inside", 4001),
            ("appended", 2 * 5003),
            ("target", 6007),
            ("renamed", 7001),
            ("deleted", 8009),
        ];
        assert_eq!(written.map(|(name, _)| (name, run.file_bytes(name).0)), written);
        let total = run.table().total("I");
        assert_eq!(total.bytes_out.0, written.iter().map(|(_, bytes)| bytes).sum::<u64>());
        assert_eq!((total.bytes_in.0, run.file_bytes("stream").1), (50_021, 50_021));
    });
}

#[track_caller]
fn assert_wrote_only(run: &Run, files: &[(&str, u64)]) {
    for &(name, size) in files {
        assert_eq!((run.read(name).len() as u64, run.file_bytes(name).0), (size, size), "{name}");
    }
    assert_eq!(run.table().total("I").bytes_out.0, files.iter().map(|(_, size)| size).sum::<u64>());
}

#[test]
fn fortran_units_count_their_files_sizes() {
    on_each_mpi_that(Mpi::has_fortran, |mpi| {
        let run = mpi.job("units.f90").ranks(1).run();
        assert_wrote_only(&run, &[("formatted", 100_010), ("sequential", 40_012), ("direct", 1212)]);
    });
}

#[test]
fn numpy_save_counts_its_files_size() {
    on_each_mpi_that(Mpi::has_mpi4py, |mpi| {
        assert_wrote_only(&mpi.python_job("numpy_save.py").ranks(1).run(), &[("array.npy", 128 + 80_008)]);
    });
}
