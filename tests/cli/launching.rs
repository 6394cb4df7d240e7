//! The program starts as it would alone, or one line says why not.

use crate::sandbox::Sandbox;

const BUILD: &str = "echo 'int puts(const char *); int main(void) { puts(\"ran\"); }' | gcc -x c -";

#[test]
fn arguments_input_and_exit_status_are_the_programs_own() {
    let job = Sandbox::new();
    assert_eq!(
        job.run(r"mpiprof printf '[%s]' -h -mio -- '' 'a b' report").quiet(),
        "[-h][-mio][--][][a b][report]"
    );
    assert_eq!(job.run(r"mpiprof printf %s $'\xff' | mpiprof od -An -tx1").quiet(), " ff\n");
    assert_eq!(job.run("mpiprof cat /proc/self/cmdline").quiet(), "cat\0/proc/self/cmdline\0");
    assert_eq!(job.run("mpiprof sh -c 'exit 42'").status, Some(42));
    assert_eq!(job.run("exec mpiprof sh -c 'kill -TERM $$'").status, None);
    assert!(job.names_in(".").is_empty());
}

#[test]
fn signals_and_descriptors_arrive_as_they_came() {
    let job = Sandbox::new();
    for template in [
        "% grep -E '^Sig(Blk|Ign)' /proc/self/status",
        "env --ignore-signal=PIPE,HUP --block-signal=USR1,XFSZ % grep -E '^Sig(Blk|Ign)' /proc/self/status",
        "% ls /proc/self/fd <&- 2>&- 7</dev/null",
    ] {
        // A new temporary folder makes the launcher unpack, which touches signals and descriptors.
        let profiled = job.run(&format!("export TMPDIR=$(mktemp -d); {}", template.replace('%', "mpiprof")));
        assert_eq!(profiled.quiet(), job.run(&template.replace('%', "")).quiet());
    }
}

#[test]
fn a_bare_name_is_sought_on_path_and_then_here() {
    let job = Sandbox::new();
    job.run("mkdir bin; for name in both bin/both here generate; do echo \"echo $name\" > $name; chmod +x $name; done; touch bin/here");
    let found =
        job.run("PATH=$PWD/bin:$PATH; mpiprof both; mpiprof here; mpiprof ./generate; mpiprof -- generate");
    assert_eq!(found.quiet(), "bin/both\nhere\ngenerate\ngenerate\n");
}

#[test]
fn the_library_learns_the_programs_name_and_folder() {
    let job = Sandbox::new();
    let told = job.run("mpiprof /usr/bin/env -C / printenv MPIPROF_PROGRAM MPIPROF_FOLDER").quiet();
    assert_eq!(told, format!("env\n{}\n", job.path("../job").display()));
}

#[test]
fn we_go_first_and_only_once_in_ld_preload() {
    let job = Sandbox::new();
    let script = "site=$(mpiprof install-library lib); LD_PRELOAD=\"libm.so.6 $site:libdl.so.2\" mpiprof mpiprof printenv LD_PRELOAD";
    let list = job.run(script).quiet();
    let (first, others) = list.split_once(':').unwrap();
    assert!(first.contains("/tmp/mpiprof-lib-"), "{list}");
    assert_eq!(others, "libm.so.6:libdl.so.2\n");
}

#[test]
fn a_program_that_cannot_run_gets_one_line() {
    let job = Sandbox::new();
    job.run(r"touch plain; mkdir folder; printf '#!/bin/sh\r\n' > dos; echo '#! /no/python -u' > orphan; chmod +x dos orphan");
    for (program, status, words) in [
        ("absent", 127, "absent: not found on PATH or in the current folder"),
        ("./absent", 127, "./absent: No such file"),
        ("plain", 126, "plain: not executable"),
        ("./folder", 126, "Is a directory"),
        ("dos", 127, "CR LF"),
        ("orphan", 127, "interpreter /no/python was not found"),
    ] {
        job.run(&format!("mpiprof {program}")).refuses(status, words);
    }
}

#[test]
fn a_program_that_takes_no_preload_is_refused_unless_it_was_spawned() {
    let job = Sandbox::new();
    job.run(&format!(
        r"{BUILD} -static -o static; {BUILD} -static-pie -o static-pie; {BUILD} -c -o object; chmod +x object
          cp static foreign; printf '\2\0' | dd of=foreign bs=1 seek=18 conv=notrunc"
    ))
    .succeeds();
    job.run("mpiprof ./static").refuses(126, "statically linked");
    job.run("mpiprof ./static-pie").refuses(126, "statically linked");
    job.run("mpiprof ./foreign").refuses(126, "another processor");
    job.run("mpiprof ./object").refuses(126, "not a linked program");
    job.run_unprivileged("mpiprof su --version").refuses(126, "set-uid");
    assert_eq!(job.run("mpiprof -spawned -- ./static").succeeds().says("runs unprofiled").out, "ran\n");
    assert_eq!(job.run("mpiprof env ./static").quiet(), "ran\n");
}

#[test]
fn unusual_programs_that_do_take_a_preload_run() {
    let job = Sandbox::new();
    let script = format!(
        r"{BUILD} -fsanitize=address -o asan; {BUILD} -o own; chmod u+s own
          ASAN_OPTIONS=detect_leaks=0 mpiprof ./asan; mpiprof ./own; mpiprof $(ldd own | grep -o '/.*/ld-[^ ]*') ./own"
    );
    assert_eq!(job.run(&script).quiet(), "ran\nran\nran\n");
}

#[test]
fn an_output_that_cannot_be_written_stops_rank_0_only() {
    let job = Sandbox::new();
    job.run("mpiprof -o no/r echo ran").refuses(1, "/job/no/r: No such file or directory");
    job.run("mpiprof -o . echo ran").refuses(1, "Is a directory");
    job.run("mpiprof -o new/ echo ran").refuses(1, "Is a directory");
    job.run("cp /bin/echo .; mpiprof -o echo ./echo ran").refuses(1, "would replace the program");
    job.run_unprivileged("touch kept; chmod a-w kept; mpiprof -o kept echo ran")
        .refuses(1, "Permission denied");
    assert_eq!(job.run("SLURM_PROCID=0 PMI_RANK=5 mpiprof -o no/r echo ran").quiet(), "ran\n");
}
