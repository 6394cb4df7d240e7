//! Samples of the computation, against programs that use known amounts of processor time.

mod cores;
mod hazards;
mod python;
mod scaling;
mod shares;

use std::collections::BTreeMap;

use crate::harness::{Job, Run};

/// As often as the kernel's tick allows.
fn sampled_often(job: Job) -> Job {
    job.options(["-sample", "1000"])
}

/// The seconds in a column of `mpiprof csv computation`, by function.
fn seconds_in(run: &Run, column: &str) -> BTreeMap<String, f64> {
    // Functions of several files may have one name, as each Python file's `<module>` has.
    let mut sums = BTreeMap::new();
    for row in run.csv("computation", &format!("{column},symbol")) {
        let (seconds, symbol) = row.split_once(' ').unwrap();
        *sums.entry(symbol.to_owned()).or_default() += seconds.parse::<f64>().unwrap();
    }
    sums
}

/// The total time of the functions whose names have this part.
fn total_of(run: &Run, name: &str) -> f64 {
    seconds_in(run, "total_seconds").iter().filter(|(symbol, _)| symbol.contains(name)).map(|it| it.1).sum()
}

/// Each function has its percentage of all sampled time, within 3 points.
#[track_caller]
fn assert_shares(run: &Run, column: &str, shares: &[(&str, f64)]) {
    let (seconds, whole) = (seconds_in(run, column), seconds_in(run, "self_seconds").values().sum::<f64>());
    for (symbol, share) in shares {
        let found =
            100.0 * seconds.get(*symbol).unwrap_or_else(|| panic!("no {symbol} in {seconds:?}")) / whole;
        assert!((found - share).abs() <= 3.0, "{symbol} has {found}%, not {share}%: {seconds:?}");
    }
}

#[track_caller]
fn assert_near(found: f64, truth: f64, share: f64) {
    assert!((found - truth).abs() <= share * truth, "{found} is not within {share} of {truth}");
}
