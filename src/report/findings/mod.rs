//! The findings in words, which the text report, the CSV table and the page all use.

mod communication;
mod computing;
mod ending;
mod files;
mod folders;
mod language;

use super::format::{self, duration, percent, who};
use crate::analysis::Analysis;
use crate::analysis::arithmetic::share;
use crate::analysis::findings::{Account, Cause, Failure, Finding, LEAST_SHARE, LEAST_TIME};
use crate::profile::{WaitKind, WaitState};

pub(super) use communication::tcp_wording;
pub(super) use computing::other_nodes;
pub(super) use language::Language;

/// Its texts are plain, and may hold users' text.
#[derive(Clone, Debug)]
pub struct Worded<'a> {
    /// The rule, the seconds at stake, the ranks and the call site.
    pub finding: Finding<'a>,
    /// A few words, with no full stop.
    pub title: String,
    /// Sentences with the figures.
    pub evidence: String,
    /// The path of the file concerned, or a pattern of paths.
    pub file: Option<String>,
    /// `MPI_Send at halo.c:88 in exchange`.
    pub call: Option<String>,
    /// `solve.f90:12 in relax`.
    pub code: Option<String>,
    pub next_step: String,
}

/// The title, the evidence and the next step.
type Words = (String, String, String);

fn words(title: impl Into<String>, evidence: String, next_step: impl Into<String>) -> Words {
    (title.into(), evidence, next_step.into())
}

const SENDER_NEED_NOT_WAIT: &str =
    " A sender with other work to do can go on with it after a nonblocking send.";

fn traced(wait: &WaitState) -> String {
    let (time, kind, function) = (duration(wait.time), wait.kind.name(), &wait.call.function);
    let (waiters, causers, cause) =
        (who(&wait.waiters, wait.time), who(&wait.causers, wait.time), format::stretch(&wait.cause));
    format!(
        "The trace has {time} of {kind} waits in {function} on {waiters}, caused by {causers} in {cause}."
    )
}

/// The most seconds first.
pub fn worded<'a>(analysis: &Analysis<'a>) -> Vec<Worded<'a>> {
    let word = |finding: Finding<'a>| {
        let (title, mut evidence, mut next_step) = communication::describe(&finding, analysis);
        if let Some(wait) = finding.wait {
            evidence = format!("{} {}", evidence.trim_end(), traced(wait));
            next_step += if wait.kind == WaitKind::LateReceiver { SENDER_NEED_NOT_WAIT } else { "" };
        }
        let file = match &finding.cause {
            Cause::File { work, .. } => Some(work.name.clone()),
            Cause::Folders(folders, _) => Some(folders.name.clone()),
            _ => None,
        };
        let call = finding.site.map(|site| format::call(analysis.profile, site));
        let code = finding.code.as_ref().map(format::caller);
        Worded { finding, title, evidence: evidence.trim_end().into(), file, call, code, next_step }
    };
    analysis.findings().iter().cloned().map(word).collect()
}

impl Worded<'_> {
    /// `up to 1.25 s, 40.0% of the run`.
    pub fn stake(&self) -> String {
        let (time, share) = (duration(self.finding.at_stake), percent(self.finding.share));
        match self.finding.cause {
            Cause::Failure(Failure::Crash(_) | Failure::Killed) => "the run did not finish".into(),
            Cause::Failure(_) => format!("{time}, {share} of the run"),
            _ => format!("up to {time}, {share} of the run"),
        }
    }

    /// The places to look at, each with its label.
    pub fn places(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let places = [("File", &self.file), ("Code", &self.code), ("Call", &self.call)];
        places.into_iter().filter_map(|(label, place)| Some((label, place.as_deref()?)))
    }
}

/// What the findings leave of the wall time. Absent for a run that did not finish, or is too short.
pub fn remainder(analysis: &Analysis) -> Option<String> {
    let (Account { findings, work, unexplained }, wall) = (analysis.account(), analysis.summary.wall);
    let part = |time| format!("{} ({})", duration(time), percent(share(time, wall)));
    let rest = if findings.is_empty() { "Of the run" } else { "Of the rest" };
    let kind =
        if analysis.coverage.communication.all() { "computation" } else { "computation and communication" };
    let has_waits = analysis.profile.trace.as_ref().is_some_and(|trace| !trace.waits.is_empty());
    let hint = if has_waits && share(*unexplained, wall) >= LEAST_SHARE {
        " See Wait states for who waited for whom."
    } else {
        ""
    };
    (analysis.incomplete().is_none() && wall >= LEAST_TIME).then(|| {
        format!(
            "{rest}, {} is {kind}, and {} is in calls that no finding explains.{hint}",
            part(*work),
            part(*unexplained)
        )
    })
}

/// What to say where there is no finding.
pub fn none_found(analysis: &Analysis) -> String {
    let summary = &analysis.summary;
    if analysis.profile.ranks.iter().any(|rank| rank.unfinished.is_some()) {
        return "No findings so far: the job is still running.".into();
    }
    if summary.wall < LEAST_TIME {
        return format!("No findings: the run is too short to judge, at under {}.", duration(LEAST_TIME));
    }
    let [compute, comm, io] = summary.mean.shares();
    let coverage = &analysis.coverage;
    let hint = if coverage.communication.only().is_some() {
        "Run all ranks without -ios to have the communication judged too."
    } else if io > compute.max(comm) && (coverage.beneath.all() || !summary.has_mpi_io()) {
        "Most of the time is I/O: see Files."
    } else if io > compute.max(comm) {
        "Most of the time is I/O: see Files. -mio looks beneath MPI-IO."
    } else if comm > compute {
        "Most of the time is communication: see Call sites."
    } else if coverage.communication.all() {
        let is_sampled = analysis.profile.ranks.iter().any(|rank| rank.sampling.is_some());
        if is_sampled {
            "Most of the time is computation: see Computation."
        } else {
            "Most of the time is computation."
        }
    } else {
        "Run without -ios to have the communication judged too."
    };
    let (share, time) = (LEAST_SHARE * 100.0, duration(LEAST_TIME));
    format!("No findings: no known cause costs {share:.0}% of the run and {time} or more. {hint}")
}
