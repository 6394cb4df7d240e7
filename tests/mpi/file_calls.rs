//! Every way in which programs reach files: the bytes count once, on the right file.

use std::fs;

use mpiprof::profile::{Bytes, Layer, Nanos};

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

#[test]
fn what_fortran_units_still_hold_at_the_end_counts() {
    on_each_mpi_that(Mpi::has_fortran, |mpi| {
        let job = mpi.job("unclosed.f90").ranks(1);
        assert_wrote_only(&job.run(), &[("text", 1300), ("records", 80_080)]);
        let locked = job.args(["locked"]).run();
        assert_eq!([locked.read("text").len(), locked.read("records").len()], [1313, 80_080]);
        assert!(locked.profile().run.complete);
    });
}

#[test]
fn what_cxx_streams_still_hold_at_the_end_counts() {
    on_each_mpi(|mpi| {
        let moved = [("moved.0", 101), ("moved.1", 102), ("moved.2", 103)];
        let others = [("early", 53), ("closed", 307), ("swapped", 10_010)];
        assert_wrote_only(&mpi.job("unclosed.cpp").ranks(1).run(), &[moved, others].concat());
    });
}

#[test]
fn a_new_file_costs_two_system_calls_and_its_removal_no_look_up() {
    let run = Mpi::chosen()[0].job("new_files.c").ranks(1).wrapper(["strace", "-o", "trace"]).run();
    let trace = String::from_utf8(run.read("trace")).unwrap();
    let files = Vec::from_iter(trace.split("openat(AT_FDCWD, \"new.").skip(1));
    assert_eq!(files.len(), 1200);
    for of_one_place in files.chunks(400) {
        let mut calls = Vec::from_iter(of_one_place.iter().map(|calls| calls.lines().count()));
        calls.sort_unstable();
        // The program makes five for each. Some files also start a bin of the timeline, or take a sample.
        assert_eq!(calls[40], 5 + 2);
    }
    assert_eq!(trace.matches("\"new.500\"").count(), 3);
    let removals =
        |table| run.csv(table, "removals").iter().map(|it| it.parse::<u64>().unwrap()).sum::<u64>();
    assert_eq!([removals("files"), removals("folders")], [1200, 1]);
}

#[test]
fn stdio_calls_that_do_not_give_their_bytes_count_their_files_sizes() {
    let mpi = Mpi::chosen()[0];
    let job = Job::new(mpi, Program::new("odd_stdio.c").flags(["-O0", "-fno-builtin"]).build(mpi)).ranks(1);
    let strace = ["strace", "-y", "-e", "trace=lseek", "-o", "trace"];
    let run = job.redirect("2>errors").wrapper(strace).run();
    for name in ["nul", "words", "numbers", "wide"] {
        let size = run.read(name).len() as u64;
        assert_eq!(run.file_bytes(name), (size, size), "{name}");
    }
    let errors = String::from_utf8(run.read("errors")).unwrap();
    assert_eq!(run.file_bytes("errors").0 as usize, errors.find("mpiprof:").unwrap());
    // The file takes 100,000 calls of fscanf.
    let seeks = String::from_utf8(run.read("trace")).unwrap().matches("/numbers>").count();
    assert!((1..10).contains(&seeks), "{seeks} seeks");
}

#[test]
fn libaio_and_mappings_count_and_the_kernel_tells_of_the_rest() {
    on_each_mpi(|mpi| {
        let run = Job::new(mpi, Program::new("kernel_io.c").flags(["-laio"]).build(mpi)).ranks(1).run();
        run.assert_matches_own_tally();
        assert_eq!(["first", "second"].map(|name| run.file_bytes(name)), [(1_000_030, 0), (70, 61)]);
        let mapped = &run.files(Layer::Posix)["mapped"];
        assert_eq!((mapped.mapped, mapped.counts.syncs), (Some(Bytes(20_000_003)), 1));
        assert!(run.report().contains("20.000M of files were mapped"));
        // A file system in memory has no storage for the kernel to count.
        let written = run.profile().ranks[0].resources.as_ref().unwrap().disk_written.0;
        assert_eq!(run.summary("unexplained_bytes_written") as u64, written.saturating_sub(1_000_100));
        assert_eq!(
            run.report().contains("Unexplained I/O"),
            mapped.file_system != "tmpfs",
            "{}",
            run.report()
        );
    });
}

#[test]
fn libaio_may_be_unloaded_and_another_library_may_have_its_names() {
    let library =
        |flags: &[&str]| Program::new("own_io_submit.c").flags(flags).shared_library().build_without_mpi();
    let [own, real] = [library(&["-DLIBRARY"]), library(&["-DLIBRARY", "-DLIBAIO", "-laio"])];
    let run = Mpi::chosen()[0].job("own_io_submit.c").ranks(1).args([&own, &real, &own, &real]).run();
    run.assert_matches_own_tally();
}

#[test]
fn a_rate_has_its_own_opens_and_closes() {
    let slow = Program::new("slow_opens.c").shared_library().build_without_mpi();
    let run = Mpi::chosen()[0].job("write_then_read.c").env("LD_PRELOAD", slow).run();
    let (profile, file) = (run.profile(), &run.files(Layer::Posix)["data.1"]);
    let [write, read] = file.slowest_by_direction.unwrap();
    assert_eq!([write.bytes, read.bytes], [Bytes(10_001); 2]);
    // Of its three opens, one served no transfer.
    let open = Nanos::from_seconds(0.099);
    assert!(write.time > open && read.time > open && write.time + read.time + open < file.counts.time());
    let slowest = profile.ranks.iter().map(|rank| rank.data.unwrap()[0].time).max().unwrap();
    assert_eq!(run.summary("write_bytes_per_second"), (20_002.0 / slowest.seconds()).round());
}

#[test]
fn our_slow_paths_are_timed_and_lie_within_the_computation() {
    let job = Mpi::chosen()[0].job("same_sizes.c").ranks(1).options(["-sample", "0"]);
    let run = job.args(["4000"]).run();
    let own = run.profile().ranks[0].own_time.unwrap().seconds();
    // Each new file takes two system calls of ours, and neither takes under 100 ns.
    assert!(4000.0 * 2.0 * 100e-9 < own && own < run.summary("overhead_seconds"));
    assert!(run.rank_figure(0, "own_seconds") < run.summary("compute_seconds") * 1.1);
}
