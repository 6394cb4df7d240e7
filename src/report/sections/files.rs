//! The files that cost most, and the split of MPI-IO time.

use std::io;

use super::{note_rest, seconds_for};
use crate::analysis::Analysis;
use crate::analysis::files::{Family, LayerUse, MpiIoSplit};
use crate::report::format::{self, counted, mbytes, percent};
use crate::report::page::Page;
use crate::report::table::Table;

const MOST_FAMILIES: usize = 15;

pub fn costliest(analysis: &Analysis, page: &mut Page) -> io::Result<()> {
    let (families, seconds) = (analysis.families(), seconds_for(analysis));
    if families.is_empty() {
        return Ok(());
    }
    let numbers =
        ["Seconds", "Share", "Slowest", "Ranks", "Opens", "Writes", "Written", "Reads", "Read", "Mbytes/sec"];
    let mut table = Table::of(&["File and layer"], &numbers, &["Access"]);
    for family in families.iter().take(MOST_FAMILIES) {
        table.caption(&caption(family));
        for used in &family.layers {
            let (read, write) = (&used.counts.read, &used.counts.write);
            table.row([
                format!("  {}", format::layer(used.layer)),
                seconds(used.slowest.time),
                percent(used.share),
                used.slowest.rank.to_string(),
                used.ranks.to_string(),
                used.counts.opens.to_string(),
                write.calls.to_string(),
                format::bytes(write.bytes),
                read.calls.to_string(),
                format::bytes(read.bytes),
                mbytes(used.bandwidth),
                access(used),
            ]);
        }
    }
    page.paragraph(
        "Seconds are the slowest rank's, and the rate is all ranks' bytes over them. A * stands for numbers.",
    )?;
    page.table(&table)?;
    note_rest(page, families.len(), MOST_FAMILIES, "files")
}

pub fn caption(family: &Family) -> String {
    let files = (family.files > 1).then(|| counted(family.files, "file"));
    let system = (!family.file_system.is_empty()).then(|| family.file_system.to_owned());
    match files.into_iter().chain(system).collect::<Vec<_>>() {
        facts if facts.is_empty() => family.name.clone(),
        facts => format!("{}  [{}]", family.name, facts.join(", ")),
    }
}

/// The commonest kind of access, or else why the rate is low.
pub fn access(used: &LayerUse) -> String {
    if used.metadata_share() > 0.5 {
        return format!("{:.0}% metadata", used.metadata_share() * 100.0);
    }
    let kinds = used.access_pattern().into_iter().flatten().zip(["in order", "strided", "random"]);
    kinds
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map_or(String::new(), |(share, kind)| format!("{:.0}% {kind}", share * 100.0))
}

pub fn mpi_io(analysis: &Analysis, page: &mut Page) -> io::Result<()> {
    let Some(overall) = analysis.mpi_io() else { return Ok(()) };
    let seconds = seconds_for(analysis);
    let mut table = Table::of(&["File"], &["MPI-IO (M)", "POSIX (P)", "Overhead"], &["Aggregators"]);
    let mut row = |name: &str, split: &MpiIoSplit| {
        let aggregators =
            if split.aggregators.is_empty() { "none".into() } else { format::ranks(&split.aggregators) };
        table.row([
            name,
            &seconds(split.mpi_io),
            &seconds(split.posix),
            &percent(split.overhead),
            &aggregators,
        ]);
    };
    row("All files", overall);
    let families = analysis.families();
    let splits = families
        .iter()
        .filter_map(|family| Some((family, family.layers.iter().find_map(|l| l.mpi_io.as_ref())?)));
    splits.clone().take(MOST_FAMILIES).for_each(|(family, split)| row(&family.name, split));
    page.paragraph(
        "M is the most seconds of any rank in MPI-IO, and P the most of any rank in the POSIX calls beneath it. \
         The overhead, (M - P) / M, is what MPI-IO spent opening, exchanging data and waiting. Aggregators are the ranks \
         that read or wrote the file.",
    )?;
    page.table(&table)?;
    note_rest(page, splits.count(), MOST_FAMILIES, "files")
}
