//! A dying job behaves as it does alone.

use super::*;
use crate::harness::{on_each_mpi, on_each_mpi_that};

/// One rank, with and without mpiprof, each in a folder of its own.
fn both(mpi: Mpi, make: impl Fn(Job) -> Job, program: &Program) -> [(Run, JobFolders); 2] {
    let pair = [JobFolders::default(), JobFolders::default()];
    let job = |folders: &JobFolders| make(job_of(mpi, program).ranks(1).in_folder(&folders.folder));
    let profiled = job(&pair[1]).options(["-scratch".as_ref(), pair[1].scratch.as_os_str()]);
    let [alone, profiled] = [job(&pair[0]).alone().start(), profiled.start()].map(Running::wait);
    let [first, second] = pair;
    [(alone, first), (profiled, second)]
}

/// The rank's own status is printed, since a launcher blurs it.
fn with_status(job: Job, core_limit: &str) -> Job {
    job.wrapper(["sh", "-c", &format!("ulimit -c {core_limit}; \"$@\"; echo \"status $?\""), "sh"])
}

fn dying(mpi: Mpi, how: &str, core_limit: &str) -> [(Run, JobFolders); 2] {
    both(mpi, |job| with_status(job, core_limit).args([how]), &Program::new("dying.c"))
}

fn output(run: &Run) -> Vec<&str> {
    let is_ours = |line: &&str| ["status", "signal", "handled"].iter().any(|start| line.starts_with(start));
    run.stdout.lines().filter(is_ours).collect()
}

#[test]
fn handlers_and_exit_statuses_are_the_programs_own() {
    on_each_mpi(|mpi| {
        let expected: [(&str, &[&str]); 4] = [
            ("graceful", &["status 0"]),
            ("handled", &["handled", "status 143"]),
            ("assert", &["status 134"]),
            ("exit", &["status 3"]),
        ];
        for (how, lines) in expected {
            let [(alone, _), (profiled, folders)] = dying(mpi, how, "0");
            assert_eq!([output(&alone), output(&profiled)], [lines, lines], "{alone}{profiled}");
            assert_eq!(advice_lines(&profiled), usize::from(how != "graceful"), "{profiled}");
            assert!(how != "graceful" || folders.profile().run.complete);
        }
        let [(alone, _), (profiled, _)] = dying(mpi, "dispositions", "0");
        assert_eq!(output(&alone).len(), 32);
        assert_eq!(output(&alone), output(&profiled));
    });
}

/// The frames of a backtrace, without the addresses and process ids that differ from run to run.
fn frames(run: &Run) -> Vec<String> {
    let is_frame = |line: &&str| line.contains("[0x") || line.starts_with('#') || line.starts_with("\tat ");
    let is_steady = |word: &&str| !word.contains("0x") && !word.contains(':') || word.contains(['(', '/']);
    let steady = |line: &str| line.split([' ', '[']).filter(is_steady).collect::<Vec<_>>().join(" ");
    run.stderr.lines().filter(is_frame).map(steady).collect()
}

#[test]
fn a_fault_gives_the_same_backtrace_and_core_dump() {
    on_each_mpi(|mpi| {
        let runs = dying(mpi, "segv", "$(ulimit -H -c)");
        let [(alone, _), (profiled, _)] = &runs;
        assert_eq!(output(alone), output(profiled));
        assert_eq!(frames(alone), frames(profiled));
        if mpi.is_open_mpi() {
            assert_says(&profiled.stderr, "Failing at address: 0x2");
            assert!(frames(profiled).iter().any(|frame| frame.contains("dying(")), "{profiled}");
        }
        // Where a core dump goes is the machine's choice, but the shell tells whether one was made.
        let dumps = |(run, folders): &(Run, JobFolders)| {
            (
                run.stderr.contains("core dumped"),
                names_in(&folders.folder).iter().any(|it| it.starts_with("core")),
            )
        };
        println!("dumped, and into the folder: {:?}", dumps(&runs[0]));
        assert_eq!(dumps(&runs[0]), dumps(&runs[1]));
    });
}

#[test]
fn gfortran_prints_the_same_backtrace() {
    // MPICH 5 would leave segments of its own in /dev/shm.
    on_each_mpi_that(
        |mpi| mpi.has_fortran() && mpi != Mpi::Mpich5,
        |mpi| {
            let program = Program::new("faulting.f90").flags(["-Wno-unused-parameter"]);
            let [(alone, _), (profiled, folders)] = both(mpi, |job| with_status(job, "0"), &program);
            assert_says(&profiled.stderr, &format!("faulting.f90:{}", line_of("faulting.f90", "the fault")));
            assert_eq!(frames(&alone), frames(&profiled));
            assert_eq!([output(&alone), output(&profiled)], [["status 139"]; 2]);
            folders.recover();
            let profile = Profile::load(&folders.folder.join("faulting_mpiprof_stats.json")).unwrap();
            assert_eq!(ending_of(&profile, 0), Ending::Signal(libc::SIGSEGV));
        },
    );
}
