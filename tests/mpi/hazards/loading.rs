//! The library's presence changes nothing about what a program loads and finds.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::*;
use crate::harness::{Program, install_library, on_each_mpi, on_each_mpi_that};

/// What a tool of binutils prints about the installed library.
fn about_the_library(tool: &str, options: &[&str]) -> String {
    let folder = Folder::default();
    output_of(Command::new(tool).args(options).arg(install_library(&folder)).env("LC_ALL", "C"))
}

fn needed_libraries(dynamic_section: &str) -> Vec<&str> {
    let needs = dynamic_section.lines().filter(|line| line.contains("(NEEDED)"));
    needs.map(|line| line.split(['[', ']']).nth(1).unwrap()).collect()
}

/// A program without MPI prints this, alone and under mpiprof.
#[track_caller]
fn assert_prints(expected: &str, program: &Path, arguments: &[impl AsRef<OsStr>], preloaded: &[PathBuf]) {
    let preload = std::env::join_paths(preloaded).unwrap();
    let printed = |command: &mut Command| output_of(command.args(arguments).env("LD_PRELOAD", &preload));
    assert_eq!(printed(&mut Command::new(program)), expected, "alone");
    assert_eq!(printed(Command::new(MPIPROF).arg(program)), expected, "under mpiprof");
}

#[test]
fn the_library_needs_only_libc() {
    assert_eq!(needed_libraries(&about_the_library("readelf", &["--dynamic"])), ["libc.so.6"]);
    let undefined = about_the_library("nm", &["--dynamic", "--undefined-only"]);
    assert!(undefined.contains("GLIBC") && !undefined.contains("_Unwind_"), "{undefined}");
}

#[test]
fn the_library_has_at_most_a_megabyte_of_code() {
    // The first figure is of code and constants.
    let sizes = about_the_library("size", &[]);
    let text: u64 = sizes.split_whitespace().find_map(|word| word.parse().ok()).unwrap();
    assert!(text <= 1_000_000, "{sizes}");
}

#[test]
fn a_plugin_gets_the_newer_libgcc_that_it_came_with() {
    let program = Program::new("newer_libgcc.c");
    let library = |flags: &[&str]| program.clone().shared_library().flags(flags);
    let runtime =
        library(&["-DRUNTIME", "-Wl,-soname,libgcc_s.so.1"]).named("libgcc_s.so.1").build_without_mpi();
    let run_path = format!("-Wl,-rpath,{}", runtime.parent().unwrap().display());
    let plugin = library(&["-DPLUGIN", runtime.to_str().unwrap(), &run_path]).build_without_mpi();
    assert_prints("42\n", &program.build_without_mpi(), &[plugin], &[]);
}

#[test]
fn an_exception_passes_through_a_call_in_a_program_with_its_own_unwinder() {
    on_each_mpi_that(Mpi::checks_arguments, |mpi| {
        let flags = ["-static-libgcc", "-static-libstdc++", "-Wl,--as-needed"];
        let program = Program::new("throws_through_mpi.cpp").flags(flags).build(mpi);
        let section = output_of(Command::new("readelf").arg("--dynamic").arg(&program));
        assert!(!section.contains("libgcc_s") && !section.contains("libstdc++"), "{section}");
        assert_whole_report(&Job::new(mpi, program).ranks(1).run());
    });
}

fn outcomes(names: &[&str], outcome: &str) -> String {
    names.iter().map(|name| format!("{name} {outcome} {outcome} {outcome}\n")).collect()
}

#[test]
fn dlsym_finds_no_function_of_a_library_that_is_not_loaded() {
    let program = Program::new("looks_up.c").build_without_mpi();
    let absent =
        ["H5Fopen", "H5Dwrite", "MPI_Init", "PMPI_Init", "MPI_Send", "mpi_init_", "no_such_function"];
    let present = ["open", "fwrite", "dlsym", "strlen"];
    assert_prints(&outcomes(&absent, "missing"), &program, &absent, &[]);
    assert_prints(&outcomes(&present, "found"), &program, &present, &[]);
}

#[test]
fn dlsym_finds_a_function_once_its_library_is_loaded() {
    let program = Program::new("looks_up.c").build_without_mpi();
    for (function, library) in [("H5Fopen", "libhdf5_serial.so"), ("MPI_Init", "libmpich.so")] {
        let expected = outcomes(&[function], "missing") + &outcomes(&[function], "found");
        assert_prints(&expected, &program, &[function, library, function], &[]);
    }
}

#[test]
fn dlsym_in_an_mpi_program_finds_what_it_finds_alone() {
    on_each_mpi(|mpi| {
        let job = Job::new(mpi, Program::new("looks_up.c").flags(["-DWITH_MPI"]).build(mpi)).ranks(1);
        let job = job.args(["H5Fopen", "MPI_Init", "MPI_Session_init", "MPI_Bcast_c", "mpi_send_", "open"]);
        let alone = job.clone().alone().run().stdout;
        assert!(alone.starts_with(&(outcomes(&["H5Fopen"], "missing") + &outcomes(&["MPI_Init"], "found"))));
        assert_eq!(job.run().stdout, alone);
    });
}

#[test]
fn dlsym_still_searches_from_where_it_was_called() {
    let program = Program::new("next_in_line.c");
    let library = |flag: &str| program.clone().shared_library().flags([flag]).build_without_mpi();
    let layers = [r#"-DLAYER="first""#, r#"-DLAYER="second""#].map(library);
    let expected = "program\nfirst\nsecond\nthe plugin finds 1, the program 0\n";
    assert_prints(expected, &program.build_without_mpi(), &[library("-DPLUGIN")], &layers);
}

/// Their runtimes call `dlsym` before any constructor has run, and before they can allocate.
#[test]
fn programs_built_with_a_sanitizer_run() {
    for flags in
        [&["-fsanitize=address"][..], &["-fsanitize=address", "-static-libasan"], &["-fsanitize=thread"]]
    {
        let program = Program::new("looks_up.c").flags(flags).build_without_mpi();
        // Older sanitizers fail by chance where the kernel spreads addresses widely.
        let arguments = ["--addr-no-randomize", program.to_str().unwrap(), "open", "no_such_function"];
        let expected = outcomes(&["open"], "found") + &outcomes(&["no_such_function"], "missing");
        assert_prints(&expected, Path::new("setarch"), &arguments, &[]);
    }
}

const SEVEN_ALLREDUCES: &str = "* MPI_Init m 1 0 0\n* MPI_Allreduce c 7 70007 70007";

#[test]
fn calls_through_the_handle_of_the_mpi_library_count() {
    at_once(with_each_mpi(&["handle", "mixed"]), |&(mpi, how)| {
        mpi.job("through_handle.c").args([how]).run().assert_exactly(SEVEN_ALLREDUCES);
    });
}

#[test]
fn calls_through_ctypes_count() {
    on_each_mpi_that(Mpi::is_open_mpi, |mpi| {
        at_once(["handle", "mixed", "global"], |how| {
            let job = mpi.python_job("through_handle.py").options(["-o", "python_mpiprof_stats.out"]);
            job.args([how]).run().assert_includes(SEVEN_ALLREDUCES);
        });
    });
}
