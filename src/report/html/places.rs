//! The tables of functions, call sites, regions and communicators.

use std::cmp::Reverse;

use maud::{Markup, html};

use super::display;
use super::table::{Cell, table};
use crate::analysis::functions::Latency;
use crate::analysis::places::{self, Costed};
use crate::analysis::{Analysis, Group};
use crate::profile::{Function, Site, Spread};
use crate::report::format::{self, caller};

const COSTS: &str = "Average and Slowest are among the ranks that were there; Rank is the slowest.";

pub fn colour(function: &Function) -> &'static str {
    if function.tag.is_communication() { "comm" } else { "io" }
}

fn explained(analysis: &Analysis, note: &str, table: Markup) -> Markup {
    html! {
        p.note { (note) @if analysis.summary.threads > 1 { " Times are summed over threads." } }
        (table)
    }
}

pub fn functions(analysis: &Analysis) -> Option<Markup> {
    let mut functions = Vec::from_iter(analysis.functions());
    functions.sort_by_key(|figures| Reverse((figures.group.is_some(), figures.tally.time)));
    let rows = functions.iter().map(|figures| {
        let latency = |pick: fn(Latency) -> _| figures.latency.map(pick).map_or_else(Cell::blank, Cell::time);
        let share = figures.group.map(|_| Cell::share(figures.share, colour(figures.function)));
        [
            ("Function", Cell::text(&figures.function.name)),
            ("Share", share.unwrap_or_else(Cell::blank)),
            ("Time", Cell::time(figures.mean_time)),
            ("Group", Cell::text(group(figures.group))),
            ("Calls", Cell::count(figures.tally.calls)),
            ("Bytes out", Cell::size(figures.tally.bytes_out)),
            ("Bytes in", Cell::size(figures.tally.bytes_in)),
            ("Median", latency(|latency| latency.median)),
            ("99th pct", latency(|latency| latency.p99)),
            ("Maximum", latency(|latency| latency.longest)),
        ]
    });
    let note =
        "Time is the average rank's. Calls and bytes are those of all ranks. The last three time one call.";
    Some(explained(analysis, note, table(rows, "functions")?))
}

fn group(group: Option<Group>) -> &'static str {
    match group {
        None => "outside the wall time",
        Some(Group::Communication) => "communication",
        Some(Group::CollectiveIo) => "collective MPI-IO",
        Some(Group::IndependentIo) => "independent MPI-IO",
        Some(Group::Posix) => "POSIX and stdio",
        Some(Group::BeneathCollectiveIo) => "inside collective MPI-IO",
        Some(Group::BeneathIndependentIo) => "inside independent MPI-IO",
    }
}

fn costs<T>(costed: &Costed<T>, spread: &Spread, class: &str) -> [(&'static str, Cell); 5] {
    [
        ("Share", Cell::share(costed.share, class)),
        ("Ranks", Cell::count(spread.ranks)),
        ("Average", Cell::time(costed.mean_time)),
        ("Slowest", Cell::time(spread.slowest.time)),
        ("Rank", Cell::rank(spread.slowest.rank)),
    ]
}

pub fn sites(analysis: &Analysis) -> Option<Markup> {
    let sites = analysis.sites();
    let rows = sites.iter().map(|costed| {
        let (site, function) = (costed.item, analysis.profile.function(costed.item.function));
        let mut row = vec![("Function", Cell::text(&function.name)), ("Called at", Cell::markup(path(site)))];
        row.extend(costs(costed, &site.spread, colour(function)));
        if analysis.profile.run.split_collectives {
            let waited = site.tally.waiting.0 > 0;
            row.push((
                "Waiting",
                if waited { Cell::percent(places::waiting_share(site)) } else { Cell::blank() },
            ));
        }
        let bytes = site.tally.bytes();
        row.extend([("Calls", Cell::count(site.tally.calls)), ("Bytes", Cell::size(bytes))]);
        row
    });
    let has_lines =
        sites.iter().flat_map(|costed| costed.item.frames.first()).any(|frame| !frame.file.is_empty());
    let advice = if has_lines { "" } else { " Compile the program with -g to see files and lines here." };
    Some(explained(analysis, &format!("{COSTS}{advice}"), table(rows, "sites")?))
}

fn path(site: &Site) -> Markup {
    let Some((first, callers)) = site.frames.split_first() else { return html! { (format::OTHER_SITES) } };
    html! {
        span.name title=(display::name(if first.file.is_empty() { &first.module } else { &first.file })) {
            (display::name(&caller(first)))
            @for frame in callers { small { "from " (display::name(&caller(frame))) } }
        }
    }
}

pub fn regions(analysis: &Analysis) -> Option<Markup> {
    let (regions, parts) = (places::regions(analysis), display::parts(analysis));
    let rows = regions.iter().map(|costed| {
        let (region, shares) = (costed.item, places::region_split(costed.item).shares());
        let mut row = vec![("Region", Cell::name(&region.name))];
        row.extend(costs(costed, &region.spread, "compute"));
        row.push(("Visits", Cell::count(region.visits)));
        row.extend(parts.iter().map(|part| (part.name, Cell::percent(shares[part.at]))));
        row.extend([("Messages", Cell::size(region.comm_bytes)), ("Data", Cell::size(region.io_bytes))]);
        row
    });
    Some(html! { p.note { (COSTS) " A region includes those nested in it." } (table(rows, "regions")?) })
}

pub fn communicators(analysis: &Analysis) -> Option<Markup> {
    let communicators = places::communicators(analysis);
    let rows = communicators.iter().map(|costed| {
        let item = costed.item;
        let name = if item.name.is_empty() { "(unnamed)" } else { &item.name };
        [("Communicator", Cell::name(name)), ("Size", Cell::count(item.size))]
            .into_iter()
            .chain(costs(costed, &item.spread, "comm"))
            .chain([("Calls", Cell::count(item.calls))])
    });
    Some(explained(analysis, COSTS, table(rows, "communicators")?))
}
