//! The sections on functions over all ranks.

use std::io;

use super::{note_threads, seconds_for};
use crate::analysis::Analysis;
use crate::analysis::functions::{self, FunctionFigures, Latency};
use crate::profile::{Bytes, SizeCounts, Tag, Tally};
use crate::report::format::{self, duration, percent};
use crate::report::page::Page;
use crate::report::table::{Column, Table};

const NO_CALLS: &str = "No call was recorded.";

pub fn list(analysis: &Analysis, page: &mut Page) -> io::Result<()> {
    let mut table = Table::new(
        [Column::number("No.")].into_iter().chain(["Short", "Function", "Tag", ""].map(Column::text)),
    );
    let mut previous = None;
    for (number, function) in (1..).zip(&analysis.profile.functions) {
        let tag = function.tag;
        let meaning = if previous.replace(tag) == Some(tag) { "" } else { meaning(tag) };
        table.row([
            &format!("{number}"),
            &function.short,
            &function.name,
            &format!("({})", tag.letter()),
            meaning,
        ]);
    }
    if table.is_empty() { page.paragraph(NO_CALLS) } else { page.table(&table) }
}

fn meaning(tag: Tag) -> &'static str {
    match tag {
        Tag::Collective => "collective communication",
        Tag::PointToPoint => "point-to-point and one-sided transfers",
        Tag::Wait => "waits, tests, probes and window synchronisation",
        Tag::Management => "starting MPI; making and freeing communicators and windows",
        Tag::CollectiveIo => "collective MPI-IO: c-mpio",
        Tag::IndependentIo => "non-collective MPI-IO: nc-mpio",
        Tag::Posix => "the program's POSIX and stdio calls: px-io",
        Tag::BeneathCollectiveIo => "POSIX beneath (C): <px-cio",
        Tag::BeneathIndependentIo => "POSIX beneath (N): <px-nio",
    }
}

pub fn summary(analysis: &Analysis, page: &mut Page) -> io::Result<()> {
    let seconds = seconds_for(analysis);
    let numbers = ["Seconds", "Share", "Calls", "Bytes out", "Bytes in", "Median", "99th pct", "Maximum"];
    let mut table = Table::of(&["Group and function"], &numbers, &[]);
    let cells = |name: String, time, share: String, tally: Tally, latency: Option<Latency>| {
        let bytes = [tally.bytes_out, tally.bytes_in].map(format::bytes);
        let latency = latency.into_iter().flat_map(|latency| [latency.median, latency.p99, latency.longest]);
        [name, seconds(time), share, tally.calls.to_string()]
            .into_iter()
            .chain(bytes)
            .chain(latency.map(duration))
    };
    let function_cells = |figures: &FunctionFigures| {
        let share = figures.group.map_or(String::new(), |_| percent(figures.share));
        cells(
            format!("  {}", format::tagged(figures.function)),
            figures.mean_time,
            share,
            figures.tally,
            figures.latency,
        )
    };
    for group in functions::by_group(analysis) {
        if !table.is_empty() {
            table.blank_row();
        }
        table.row(cells(
            format::group(group.group).into(),
            group.mean_time,
            percent(group.share),
            group.tally,
            group.latency,
        ));
        group.functions.iter().for_each(|figures| table.row(function_cells(figures)));
    }
    for (index, init) in analysis.functions().iter().filter(|figures| figures.group.is_none()).enumerate() {
        if index == 0 {
            table.blank_row();
            table.row(["outside the wall time"]);
        }
        table.row(function_cells(init));
    }
    if table.is_empty() {
        return page.paragraph(NO_CALLS);
    }
    page.paragraph("Seconds are the average rank's. Calls and bytes are those of all ranks. The last three time one call.")?;
    page.table(&table)?;
    note_threads(analysis, page, "Seconds")
}

pub fn sizes(analysis: &Analysis, page: &mut Page) -> io::Result<()> {
    let (mode, all) = (analysis.profile.run.mode, analysis.sizes());
    let mut columns: Vec<(&str, &SizeCounts)> = Vec::new();
    if mode.records_communication() {
        columns.extend([("Sends", &all.sends), ("Receives", &all.receives)]);
    }
    columns.extend([("Writes", &all.writes), ("Reads", &all.reads)]);
    let beneath = [("<Writes", &all.writes_beneath), ("<Reads", &all.reads_beneath)];
    let any_beneath = beneath.iter().any(|(_, sizes)| !sizes.0.is_empty());
    columns.extend(beneath.into_iter().filter(|_| any_beneath));

    let headings = ["Bytes from", "to below"].into_iter().chain(columns.iter().map(|column| column.0));
    let mut table = Table::new(headings.map(Column::number));
    for entry in 0..columns.iter().map(|(_, sizes)| sizes.0.len()).max().unwrap_or(0) {
        let counts = columns.iter().map(|(_, sizes)| sizes.0.get(entry).copied().unwrap_or(0));
        if counts.clone().any(|count| count > 0) {
            let (smallest, largest) = functions::size_range(entry);
            let range = [smallest, largest + Bytes(1)].map(format::bytes);
            table.row(range.into_iter().chain(counts.map(|count| count.to_string())));
        }
    }
    if table.is_empty() {
        return page.paragraph("No data was moved.");
    }
    let totals = columns.iter().map(|(_, sizes)| functions::transfers(sizes).to_string());
    table.row(["Total".into(), String::new()].into_iter().chain(totals));
    page.table(&table)?;
    if any_beneath {
        page.paragraph("<Writes and <Reads are the POSIX calls beneath MPI-IO.")
    } else {
        Ok(())
    }
}
