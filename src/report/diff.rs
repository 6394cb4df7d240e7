//! The comparison of two runs, as text.

use std::io::{self, BufWriter, Write};

use super::format::{self, Seconds, counted, duration, percent};
use super::page::Page;
use super::table::{Column, Table};
use crate::analysis::diff::{Change, Cost, Diff};
use crate::analysis::{Analysis, Group};
use crate::profile::{Frame, Function, Mode, Nanos};

const MOST_ROWS: usize = 15;
const ABSENT: &str = "-";

/// Writes it through a buffer of its own. `names` are those of the profiles.
pub fn write(names: [&str; 2], runs: [&Analysis; 2], diff: &Diff, out: &mut dyn Write) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    let page = &mut Page::new(&mut out, None);
    page.begin_section("From A to B");
    for (label, (name, run)) in ["A", "B"].into_iter().zip(names.into_iter().zip(runs)) {
        let described = &run.profile.run;
        let mode = match described.mode {
            _ if run.coverage.has_mixed_modes() => ", mixed modes",
            Mode::Default => "",
            Mode::Mio => ", -mio",
            Mode::Ios => ", -ios",
        };
        let ranks = format!("{} on {}", counted(described.size, "rank"), counted(run.summary.nodes, "node"));
        page.field(label, &format!("{name}: {}, {ranks}{mode}", format::command(&described.command)))?;
    }
    verdict(runs, diff, page)?;
    page.list("Remarks", notes(runs, diff))?;
    let decimals = Seconds::decimals_for(diff.wall[0].max(diff.wall[1]));
    page.begin_section("Findings, by the seconds at stake");
    table(page, decimals, "Rule", &diff.findings, |change| change.subject().to_string())?;
    page.begin_section("Groups, in the average rank's seconds");
    table(page, decimals, "Group", &diff.groups, |change| group(*change.subject(), diff).into())?;
    page.begin_section("Functions, in the average rank's seconds");
    table(page, decimals, "Function", &diff.functions, |change| format::tagged(change.subject()))?;
    page.begin_section("Files, in the slowest rank's seconds");
    table(page, decimals, "File", &diff.files, |change| change.subject().clone())?;
    page.begin_section("Call sites, in the average rank's seconds");
    table(page, decimals, "Call", &diff.sites, site)?;
    out.flush()
}

fn verdict(runs: [&Analysis; 2], diff: &Diff, page: &mut Page) -> io::Result<()> {
    let [before, after] = diff.wall.map(duration);
    let Some(scaling) = diff.scaling else { return page.field("Wall time", &format!("{before} to {after}")) };
    page.field("Wall time", &format!("{before} to {after}, {}", signed_percent(scaling.growth)))?;
    page.field("Speed-up", &format!("{:.2}", scaling.speed_up))?;
    let [from, to] = runs.map(|run| run.profile.run.size);
    if from != to {
        let [strong, weak] = [scaling.efficiency, scaling.speed_up].map(percent);
        page.field(
            "Efficiency",
            &format!("{strong} from {from} to {to} ranks if the problem is the same; {weak} if it is the same per rank"),
        )?;
    }
    Ok(())
}

fn notes(runs: [&Analysis; 2], diff: &Diff) -> Vec<String> {
    let mut notes = Vec::new();
    let [first, second] = runs.map(|run| &run.profile.run);
    for (label, analysis, other) in [("A", runs[0], second), ("B", runs[1], first)] {
        let (run, coverage) = (&analysis.profile.run, &analysis.coverage);
        let facts = [
            (run.partly_profiled, "had only some ranks under mpiprof, so there is no speed-up."),
            (
                coverage.has_mixed_modes(),
                "has ranks in different modes, so only what all recorded is compared.",
            ),
            (
                analysis.incomplete().is_some(),
                "is incomplete: its figures cover a part of a run, so there is no speed-up.",
            ),
            (
                coverage.communication.all() && !diff.has_communication,
                "alone recorded communication, so it counts as computation on both sides.",
            ),
            (
                coverage.beneath.all() && !diff.has_beneath,
                "alone recorded the POSIX calls beneath MPI-IO, so they are left out.",
            ),
            (run.split_collectives && !other.split_collectives, "alone ran with -cblk, which adds barriers."),
        ];
        notes.extend(facts.iter().filter(|fact| fact.0).map(|fact| format!("{label} {}", fact.1)));
    }
    if first.mpi != second.mpi {
        notes.push(format!("The MPI changed from {} to {}.", first.mpi, second.mpi));
    }
    notes
}

fn group(group: Option<Group>, diff: &Diff) -> &'static str {
    match group {
        Some(group) => format::group(group),
        None if diff.has_communication => "computation",
        None => "computation and communication",
    }
}

fn site(change: &Change<(&Function, Option<&Frame>)>) -> String {
    let &(function, frame) = change.subject();
    let earlier = change.0[0].as_ref().and_then(|cost| cost.of.1).map(format::place);
    let moved = earlier.filter(|earlier| Some(earlier) != frame.map(format::place).as_ref());
    format!(
        "{}{}",
        format::call_at(function, frame),
        moved.map_or(String::new(), |place| format!(", was {place}"))
    )
}

fn signed_percent(growth: f64) -> String {
    format!("{:+.1}%", growth * 100.0)
}

fn table<T>(
    page: &mut Page,
    decimals: u32,
    heading: &str,
    changes: &[Change<T>],
    name: impl Fn(&Change<T>) -> String,
) -> io::Result<()> {
    let seconds = |time: Nanos| Seconds(time, decimals).to_string();
    let has_calls = changes.iter().flat_map(|change| change.0.iter().flatten()).any(|cost| cost.calls > 0);
    let amounts = ["Calls A", "Calls B", "Bytes A", "Bytes B"].into_iter().filter(|_| has_calls);
    let numbers = ["Change", "", "A", "B"].into_iter().chain(amounts).map(Column::number);
    let mut table = Table::new(numbers.chain([Column::wrapped(heading)]));
    for change in changes.iter().take(MOST_ROWS) {
        let sides = |cell: &dyn Fn(&Cost<T>) -> String| {
            change.0.each_ref().map(|cost| cost.as_ref().map_or(ABSENT.into(), cell))
        };
        let (difference, grew) = change.difference();
        let sign = match (difference, grew) {
            (Nanos(0), _) => "",
            (_, true) => "+",
            (_, false) => "-",
        };
        let growth = match change.0 {
            [None, _] => "new".into(),
            [_, None] => "gone".into(),
            _ => change.growth().map_or(String::new(), signed_percent),
        };
        let mut cells = vec![format!("{sign}{}", seconds(difference)), growth];
        cells.extend(sides(&|cost| seconds(cost.time)));
        if has_calls {
            let is_called = change.0.iter().flatten().any(|cost| cost.calls > 0);
            let amounts = [sides(&|cost| cost.calls.to_string()), sides(&|cost| format::bytes(cost.bytes))];
            cells.extend(
                amounts.into_iter().flatten().map(|cell| if is_called { cell } else { String::new() }),
            );
        }
        table.row(cells.into_iter().chain([name(change)]));
    }
    page.table(&table)?;
    match changes.get(MOST_ROWS) {
        Some(next) => page.paragraph(&format!(
            "{} more, of which none changed by over {}.",
            changes.len() - MOST_ROWS,
            duration(next.difference().0)
        )),
        None => Ok(()),
    }
}
