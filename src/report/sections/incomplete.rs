//! How a run that did not finish ended, and where its ranks were.

use std::io;

use crate::analysis::Analysis;
use crate::analysis::incomplete::{Incomplete, Stuck, incomplete};
use crate::profile::{Function, Tag};
use crate::report::format::{self, duration};
use crate::report::page::Page;

pub const MOST_LINES: usize = 40;
pub const OPEN_CALLS: &str = "The time of a call that never returned counts in its rank's communication or I/O time, but not in the \
         figures of its function, site or file.";

pub fn render(analysis: &Analysis, page: &mut Page) -> io::Result<()> {
    let Some(run) = incomplete(analysis.profile) else { return Ok(()) };
    if !run.missing.is_empty() {
        page.field("Missing", &format!("{:.200}: nothing of them is in this report", run.missing))?;
    }
    list(page, "Endings", &endings(&run))?;
    list(page, "Last seen", &whereabouts(&run))?;
    if run.stuck.is_empty() {
        return Ok(());
    }
    page.paragraph(OPEN_CALLS)
}

/// The gist, for the top of the report.
pub fn remark(analysis: &Analysis) -> String {
    const MOST_STATES: usize = 4;
    let mut text = String::from("Incomplete run: the figures go as far as each rank got.");
    let Some(run) = incomplete(analysis.profile) else { return text };
    if run.missing.is_empty() && run.endings.is_empty() {
        return "Incomplete run: every rank finished, but the profiler could not record all of it.".into();
    }
    if !run.missing.is_empty() {
        text += &format!(" Missing: {}.", format::ranks(&run.missing));
    }
    let states = whereabouts(&run);
    if !states.is_empty() {
        let (shown, rest) = states.split_at(states.len().min(MOST_STATES));
        text +=
            &format!(" Last seen: {}{}.", shown.join("; "), if rest.is_empty() { "" } else { "; and more" });
    }
    text
}

fn list(page: &mut Page, label: &str, lines: &[String]) -> io::Result<()> {
    for (index, line) in lines.iter().take(MOST_LINES).enumerate() {
        page.field(if index == 0 { label } else { "" }, line)?;
    }
    super::note_rest(page, lines.len(), MOST_LINES, "ranks")
}

/// Such as `3 killed by signal 9 (SIGKILL)`, for each way that ranks ended.
pub fn endings(run: &Incomplete) -> Vec<String> {
    let endings =
        run.endings.iter().map(|(ranks, ending)| format!("{ranks:.12} {}", format::ending(*ending)));
    let finished = (!run.finished.is_empty()).then(|| format!("{:.12} reached MPI_Finalize", run.finished));
    endings.chain(finished).collect()
}

/// Such as `0-62 in MPI_Allreduce at solve.f90:88 for 41 min`, for each state that ranks were in.
pub fn whereabouts(run: &Incomplete) -> Vec<String> {
    let computing = (!run.computing.is_empty()).then(|| format!("{:.12} in no recorded call", run.computing));
    run.stuck.iter().map(state).chain(computing).collect()
}

fn state(stuck: &Stuck) -> String {
    let mut text = format!("{:.12} in {}", stuck.ranks, stuck.function.name);
    if !stuck.peers.is_empty() {
        let among = if stuck.peers.len() > 1 { "one of " } else { "" };
        text += &format!(" {} {among}{:.12}", relation(stuck.function), stuck.peers);
    }
    if let Some(frame) = stuck.frame {
        text += &format!(" at {}", format::place(frame));
    }
    match (duration(stuck.shortest), duration(stuck.longest)) {
        (shortest, longest) if shortest == longest => format!("{text} for {longest}"),
        (shortest, longest) => format!("{text} for {shortest} to {longest}"),
    }
}

fn relation(function: &Function) -> &'static str {
    let name = function.name.to_lowercase();
    match (name.contains("send"), name.contains("recv") || name.contains("probe")) {
        _ if function.tag == Tag::Collective => "with root",
        (true, false) => "to",
        (false, true) => "from",
        _ => "with",
    }
}
