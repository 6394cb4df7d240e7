//! Numbers stay exact where threads, signals, limits or mixed options could spoil them.

use mpiprof::profile::{Bytes, Mode, Traffic, WorldRank};

use super::*;
use crate::harness::{Program, on_each_mpi};

#[test]
fn a_datatype_that_another_thread_frees_during_the_call_keeps_its_size() {
    at_once(with_each_mpi(&["send", "exchange"]), |&(mpi, call)| {
        assert_whole_report(&mpi.job("frees_type.c").args([call]).run());
    });
}

#[test]
fn calls_still_count_after_a_signal_handler_jumped_out_of_our_own_work() {
    // A fortified program jumps through another function of libc.
    at_once(with_each_mpi(&["-U_FORTIFY_SOURCE", "-D_FORTIFY_SOURCE=2"]), |&(mpi, flag)| {
        let scratch = Folder::default();
        let job = Job::new(mpi, Program::new("timer_jumps.c").flags([flag]).build(mpi)).ranks(1);
        let run = with_scratch(job, &scratch).run();
        run.assert_includes("0 MPI_Barrier c 1000 0 0");
        assert_eq!(["same_thread", "other_thread"].map(|name| run.file_bytes(name)), [(10_001, 0); 2]);
    });
}

#[test]
fn threads_and_a_signal_handler_that_meet_a_new_file_at_once_all_count_in_its_one_row() {
    let run = Mpi::chosen()[0].job("racing_files.c").ranks(1).run();
    let files = run.profile().files;
    let counted = files.iter().filter(|file| file.path.contains("/file."));
    let pairs = Vec::from_iter(
        counted.map(|it| (it.counts.write.bytes.0, std::fs::metadata(&it.path).unwrap().len())),
    );
    assert_eq!(pairs.len(), 3000);
    assert!(pairs.iter().any(|&(_, size)| size > 1000), "the handler never ran");
    assert_eq!(Vec::from_iter(pairs.into_iter().filter(|(counted, size)| counted != size)), []);
}

#[test]
fn sends_that_are_cancelled_in_another_thread_are_taken_back_exactly() {
    const SIZE: u64 = 1001;
    on_each_mpi(|mpi| {
        let canceller = Program::new("cancels_in_thread.c").flags(["-DLIBRARY"]).shared_library().build(mpi);
        let run = mpi.job("cancels_in_thread.c").ranks(1).env("LD_PRELOAD", canceller).run();
        assert_whole_report(&run);

        let (profile, messages) = (run.profile(), run.stdout.trim().parse().unwrap());
        let bytes = Bytes(messages * SIZE);
        assert_eq!(profile.ranks[0].messages, [(WorldRank(0), Traffic { messages, bytes })]);
        let sizes = &profile.functions.iter().find(|it| it.name == "MPI_Issend").unwrap().sizes_out.0;
        assert_eq!(*sizes, [vec![0; mpiprof::counters::size_range_of(Bytes(SIZE))], vec![messages]].concat());
    });
}

#[test]
fn communicators_past_1024_names_share_one_row() {
    at_once(with_each_mpi(&["create", "rename"]), |&(mpi, how)| {
        let run = mpi.job("many_names.c").args([how]).run();
        assert_whole_report(&run);
        let rows = run.profile().communicators;
        let named: Vec<_> = rows.iter().filter(|row| row.name.starts_with("solver ")).collect();
        // The MPI's own names, and the empty one, may be among those that are kept.
        assert!((1021..=1024).contains(&named.len()), "{} names are kept", named.len());
        assert!(named.iter().all(|row| row.calls == 2 * 2));
        let others: Vec<_> = rows.iter().filter(|row| row.name == "(other communicators)").collect();
        let [other] = others[..] else { panic!("{others:?}") };
        assert_eq!(other.calls, 2 * 2 * (5000 - named.len() as u64));
        assert!(run.report().contains("(other communicators)"));
    });
}

#[test]
fn the_report_names_the_ranks_that_ran_with_ios() {
    let cases =
        [([(Mode::Default, 1), (Mode::Ios, 2)], "1-2"), ([(Mode::Ios, 2), (Mode::Default, 1)], "0-1")];
    at_once(with_each_mpi(&cases), |&(mpi, (groups, with_ios))| {
        let [first, second] = groups.map(|(mode, ranks)| mpi.job("finalizes.c").mode(mode).ranks(ranks));
        let run = first.and(second).run();
        let (table, report) = (run.table(), run.joined_report());
        assert_eq!((table.total("p").bytes_out.0, table.total("I").bytes_out.0), (10_001, 3));
        let words: Vec<_> =
            report.split(' ').map(|word| word.trim_matches(['`', ',', '.', ':', ';', '(', ')'])).collect();
        assert!(
            words.windows(20).any(|near| near.contains(&"-ios") && near.contains(&with_ios)),
            "{}",
            run.report()
        );
    });
}
