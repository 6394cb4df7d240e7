//! The run's phases, as a chart of the average rank.

use super::{Analysis, Bytes, Page, duration, format};
use crate::analysis::arithmetic::ratio;
use crate::analysis::timeline::{Bin, Timelines};

const HEIGHT: usize = 10;
const CHART_WIDTH: usize = 100;
const LABEL_WIDTH: usize = 9;

pub fn render(analysis: &Analysis, page: &mut Page) {
    let Some(Timelines { grid, summed: bins, .. }) = analysis.timelines() else { return };
    let repeat = CHART_WIDTH / grid.bins;
    let strip = |label: &str, mark: &dyn Fn(&Bin) -> char| {
        let marks: String = bins.iter().flat_map(|bin| std::iter::repeat_n(mark(bin), repeat)).collect();
        format!("{label:>LABEL_WIDTH$} |{marks}|")
    };
    let key = if analysis.profile.run.mode.records_communication() {
        "# I/O, = communication, blank computation"
    } else {
        "# I/O, blank computation and communication"
    };
    page.paragraph(&format!("The average rank's time, in bins of {}: {key}.", duration(grid.bin_width)));
    for row in (0..HEIGHT).rev() {
        let label = if row % 5 == 4 { format!("{}%", (row + 1) * 100 / HEIGHT) } else { String::new() };
        page.line(&strip(&label, &|bin| mark(bin, (row as f64 + 0.5) / HEIGHT as f64)));
    }
    let width = repeat * grid.bins;
    page.line(&format!("{:LABEL_WIDTH$} +{}+", "", "-".repeat(width)));
    let (middle, end) = (grid.bins / 2, duration(grid.end));
    let middle = if middle > 0 {
        format!("{:1$}{2}", "0", middle * repeat + 1, duration(grid.edge(middle)))
    } else {
        "0".into()
    };
    page.line(&format!("{:LABEL_WIDTH$} {middle}{end:>1$}", "", (width + 2).saturating_sub(middle.len())));

    let volumes = [("messages", (|bin| bin.comm_bytes) as fn(&Bin) -> Bytes), ("data", |bin| bin.io_bytes)];
    let mut scales = Vec::new();
    for (label, bytes) in volumes {
        let Some(peak) = bins.iter().map(bytes).max().filter(|&peak| peak > Bytes(0)) else { continue };
        page.line(&strip(label, &|bin| {
            b" 123456789"[(ratio(bytes(bin).0, peak.0) * 9.0).ceil() as usize].into()
        }));
        scales.push(format!("{} of {label}", format::bytes(peak)));
    }
    if !scales.is_empty() {
        let scales = scales.join(" and ");
        page.paragraph(&format!("Digits give the bytes that all ranks moved in a bin; 9 is {scales}."));
    }
}

/// What fills a bin at a height from 0 to 1.
fn mark(bin: &Bin, height: f64) -> char {
    let [_, comm, io] = bin.split.shares();
    match height {
        _ if height < io => '#',
        _ if height < io + comm => '=',
        _ => ' ',
    }
}
