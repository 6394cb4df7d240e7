//! The files that cost most, and the split of MPI-IO time.

use super::{Analysis, Cell, Page, Row, Table, counted, format, note_rest, percent};
use crate::analysis::files::{Family, LayerUse, MpiIoSplit};

const MOST_FAMILIES: usize = 15;

pub fn costliest(analysis: &Analysis, page: &mut Page) {
    let families = analysis.families();
    if families.is_empty() {
        return;
    }
    let mut table = Table::default();
    for family in families.iter().take(MOST_FAMILIES) {
        table.caption(&caption(family));
        for used in &family.layers {
            let layer = vec![("File and layer", Cell::Text(format!("  {}", format::layer(used.layer))))];
            table.headed_row([layer, figures(used, "Seconds", "Mbytes/sec")].concat(), page.decimals);
        }
    }
    page.paragraph(
        "Seconds are the slowest rank's, and the rate is all ranks' bytes over them. A * stands for numbers.",
    );
    page.table(&table);
    note_rest(page, families.len(), MOST_FAMILIES, "files")
}

/// The cells that follow the names of a file and its layer. `time` and `rate` are headings.
pub fn figures<'a>(used: &LayerUse, time: &'a str, rate: &'a str) -> Row<'a> {
    vec![
        (time, Cell::Time(used.slowest.time)),
        ("Share", Cell::Percent(used.share)),
        ("Slowest", Cell::Rank(used.slowest.rank)),
        ("Ranks", Cell::Count(used.ranks.into())),
        ("Opens", Cell::Count(used.counts.opens)),
        ("Writes", Cell::Count(used.counts.write.calls)),
        ("Written", Cell::Size(used.counts.write.bytes)),
        ("Reads", Cell::Count(used.counts.read.calls)),
        ("Read", Cell::Size(used.counts.read.bytes)),
        (rate, Cell::Rate(used.bandwidth)),
        ("Access", Cell::Text(access(used))),
    ]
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
fn access(used: &LayerUse) -> String {
    if used.metadata_share() > 0.5 {
        return format!("{:.0}% metadata", used.metadata_share() * 100.0);
    }
    let kinds = used.access_pattern().into_iter().flatten().zip(["in order", "strided", "random"]);
    let commonest = kinds.max_by(|a, b| a.0.total_cmp(&b.0));
    commonest.map_or(String::new(), |(share, kind)| format!("{:.0}% {kind}", share * 100.0))
}

pub fn mpi_io(analysis: &Analysis, page: &mut Page) {
    let Some(overall) = analysis.mpi_io() else { return };
    let mut table = Table::of(&["File"], &["MPI-IO (M)", "POSIX (P)", "Overhead"], &["Aggregators"]);
    let mut row = |name: &str, split: &MpiIoSplit| {
        let aggregators =
            if split.aggregators.is_empty() { "none".into() } else { format::ranks(&split.aggregators) };
        let [mpi_io, posix] = [split.mpi_io, split.posix].map(|time| page.seconds(time));
        table.row([name, &mpi_io, &posix, &percent(split.overhead), &aggregators]);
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
    );
    page.table(&table);
    note_rest(page, splits.count(), MOST_FAMILIES, "files")
}
