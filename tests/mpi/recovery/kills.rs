//! A kill at any moment leaves a whole report or the means to make one, and never a torn file.

use super::*;
use crate::harness::on_each_mpi;

const FILES: [&str; 2] = ["busy_mpiprof_stats.json", "busy_mpiprof_stats.out"];

#[test]
fn a_few_kills_at_random_moments() {
    on_each_mpi(|mpi| _ = kill_at_random(mpi, 5));
}

#[test]
#[ignore = "takes minutes; `make test-all` runs it"]
fn two_hundred_kills_at_random_moments() {
    for mpi in [Mpi::OpenMpi, Mpi::Mpich] {
        let moments = kill_at_random(mpi, 100);
        println!("{}: {moments:?} kills before, during and after the gather and the writing", mpi.name());
        assert!(moments.iter().all(|&kills| kills > 0));
    }
}

/// How many came during the work, before the report was there, and after.
fn kill_at_random(mpi: Mpi, kills: u64) -> [u32; 3] {
    // The two stages' lengths on this machine, now.
    let folders = JobFolders::default();
    let job = start(&folders, mpi);
    let lengths = ["finalizing.0", FILES[1]].map(|mark| {
        let start = Instant::now();
        wait_until(|| folders.folder.join(mark).exists());
        start.elapsed()
    });
    assert!(job.wait().status.success());
    folders.assert_holds_only(&FILES);

    let mut moments = [0; 3];
    for seed in 0..kills {
        println!("kill {seed}");
        let (folders, mut random) = (JobFolders::default(), fastrand::Rng::with_seed(seed));
        let job = start(&folders, mpi);
        let is_there = |name: &str| folders.folder.join(name).exists();
        let delay = match seed % 5 {
            0 => lengths[0].mul_f64(random.f64()),
            // The files get their names, and the counters go, within a moment.
            1 => {
                wait_until(|| is_there(FILES[0]));
                Duration::from_micros(random.u64(0..300))
            }
            _ => {
                wait_until(|| is_there("finalizing.0"));
                lengths[1].mul_f64(random.f64())
            }
        };
        std::thread::sleep(delay);
        let mut victims = process_ids(&job);
        random.shuffle(&mut victims);
        if random.bool() {
            // The kill may then fall into the copying of the counters.
            signal(victims[0], libc::SIGTERM);
            std::thread::sleep(Duration::from_micros(random.u64(0..2000)));
        }
        victims.iter().for_each(|&pid| signal(pid, libc::SIGKILL));
        folders.kill(job);
        moments[usize::from(is_there("finalizing.0")) + usize::from(is_there(FILES[0]))] += 1;

        let had_report = assert_nothing_is_torn(&folders).is_some();
        let told = folders.recover();
        let profile = assert_nothing_is_torn(&folders).unwrap_or_else(|| panic!("no report: {told}"));
        assert!(profile.run.complete || !had_report);
        if had_report {
            // Rank 0 may have ended well, and removed the file that names the scratch folder.
            said(folders.mpiprof(&["recover", "-scratch"]).arg(&*folders.scratch).output().unwrap());
            assert!(assert_nothing_is_torn(&folders).as_ref() == Some(&profile));
        }
        folders.assert_holds_only(&FILES);
        for rank in 0..2 {
            let witness = fs::read(folders.folder.join(format!("witness.{rank}"))).unwrap();
            let finished = u64::from_ne_bytes(witness.try_into().unwrap());
            let counted = Table::of(&profile).get(rank, "MPI_Allreduce", 'c').calls;
            // The program counts a call just after we do.
            assert!([finished, finished + 1].contains(&counted), "{counted} counted of {finished}");
        }
        assert_eq!(profile.ranks.len(), 2);
    }
    moments
}

fn start(folders: &JobFolders, mpi: Mpi) -> Running {
    let mut job = folders.job(mpi, "busy.c").start();
    job.wait_until(|job| process_ids(job).len() == 2);
    job
}

/// The profile, if there is one. A report must be, to the byte, the one that it gives.
fn assert_nothing_is_torn(folders: &JobFolders) -> Option<Profile> {
    let [saved, report] = FILES.map(|name| folders.folder.join(name));
    let profile = saved.exists().then(|| Profile::load(&saved).unwrap());
    if let Ok(report) = fs::read(report) {
        let mut expected = Vec::new();
        mpiprof::report::text(
            &mpiprof::analysis::Analysis::of(profile.as_ref().unwrap()),
            &Default::default(),
            &mut expected,
        )
        .unwrap();
        assert!(report == expected, "the report is not its profile's");
    }
    profile
}
