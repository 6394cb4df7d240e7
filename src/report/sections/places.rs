//! Call sites, communicators and regions.

use std::io;

use super::{note_rest, note_threads, seconds_for};
use crate::analysis::Analysis;
use crate::analysis::places::{self, Costed};
use crate::profile::Spread;
use crate::report::format::{self, caller, percent};
use crate::report::page::Page;
use crate::report::table::{Column, Table};

const MOST_SITES: usize = 20;
const MOST_COMMUNICATORS: usize = 10;
const MOST_REGIONS: usize = 40;
const COST_HEADINGS: [&str; 5] = ["Share", "Ranks", "Average", "Slowest", "Rank"];
const COST_LEGEND: &str =
    "Average and Slowest are in seconds, among the ranks that were there; Rank is the slowest.";

fn cost_cells<T>(analysis: &Analysis, costed: &Costed<T>, spread: &Spread) -> [String; 5] {
    let (seconds, slowest) = (seconds_for(analysis), spread.slowest);
    let (share, ranks) = (percent(costed.share), spread.ranks.to_string());
    [share, ranks, seconds(costed.mean_time), seconds(slowest.time), slowest.rank.to_string()]
}

pub fn sites(analysis: &Analysis, page: &mut Page) -> io::Result<()> {
    let sites = analysis.sites();
    if sites.is_empty() {
        return Ok(());
    }
    let waiting = analysis.profile.run.split_collectives.then_some("Waiting");
    let numbers = COST_HEADINGS.into_iter().chain(waiting).chain(["Calls", "Bytes"]).map(Column::number);
    let mut table = Table::new(numbers.chain([Column::wrapped("Call")]));
    for costed in sites.iter().take(MOST_SITES) {
        let (site, tally) = (costed.item, costed.item.tally);
        let mut cells = cost_cells(analysis, costed, &site.spread).to_vec();
        cells.extend(
            waiting.map(|_| {
                if tally.waiting.0 > 0 { percent(places::waiting_share(site)) } else { String::new() }
            }),
        );
        cells.extend([tally.calls.to_string(), format::bytes(tally.bytes())]);
        let blanks = vec![String::new(); cells.len()];
        table.row(cells.into_iter().chain([format::call(analysis.profile, site)]));
        for frame in site.frames.iter().skip(1) {
            table.row(blanks.iter().cloned().chain([format!("  from {}", caller(frame))]));
        }
    }
    page.paragraph(&format!("{COST_LEGEND} Bytes are in both directions."))?;
    page.table(&table)?;
    note_rest(page, sites.len(), MOST_SITES, "sites")?;
    let callers = sites.iter().flat_map(|costed| costed.item.frames.first());
    if callers.clone().any(|frame| format::python_name(&frame.symbol).is_some()) {
        page.paragraph("These are places in Python and its compiled modules, not lines of the script.")?;
    } else if callers.clone().all(|frame| frame.file.is_empty()) {
        page.paragraph("Compile the program with -g to see files and lines here.")?;
    }
    note_threads(analysis, page, "Times")
}

pub fn communicators(analysis: &Analysis, page: &mut Page) -> io::Result<()> {
    let communicators = places::communicators(analysis);
    if communicators.is_empty() {
        return Ok(());
    }
    let mut table = Table::of(&["Communicator"], &[&["Size"][..], &COST_HEADINGS, &["Calls"]].concat(), &[]);
    for costed in communicators.iter().take(MOST_COMMUNICATORS) {
        let item = costed.item;
        let name = if item.name.is_empty() { "(unnamed)" } else { &item.name };
        let cells = [name.into(), item.size.to_string()].into_iter().chain(cost_cells(
            analysis,
            costed,
            &item.spread,
        ));
        table.row(cells.chain([item.calls.to_string()]));
    }
    page.paragraph(COST_LEGEND)?;
    page.table(&table)?;
    note_rest(page, communicators.len(), MOST_COMMUNICATORS, "communicators")?;
    note_threads(analysis, page, "Times")
}

pub fn regions(analysis: &Analysis, page: &mut Page) -> io::Result<()> {
    let regions = places::regions(analysis);
    if regions.is_empty() {
        return Ok(());
    }
    let numbers = [&COST_HEADINGS[..], &["Visits", "Compute", "Comm", "I/O", "Messages", "Data"]].concat();
    let mut table = Table::of(&["Region"], &numbers, &[]);
    for costed in regions.iter().take(MOST_REGIONS) {
        let region = costed.item;
        let mut cells = vec![region.name.clone()];
        cells.extend(cost_cells(analysis, costed, &region.spread));
        cells.push(region.visits.to_string());
        cells.extend(places::region_split(region).shares().map(percent));
        cells.extend([region.comm_bytes, region.io_bytes].map(format::bytes));
        table.row(cells);
    }
    page.paragraph(&format!(
        "{COST_LEGEND} A region includes those nested in it. Messages and Data are in bytes."
    ))?;
    page.table(&table)?;
    note_rest(page, regions.len(), MOST_REGIONS, "regions")
}
