//! The costliest files layer by layer, and all of them as a table.

use super::table::{bar, table};
use super::{Analysis, Cell, Markup, Nanos, display, format, html, percent};
use crate::analysis::arithmetic::share;
use crate::analysis::files::{Family, LayerUse, MpiIoSplit};
use crate::profile::Layer;
use crate::report::sections::files::{caption, figures};

const MOST_PICTURED: usize = 6;

pub fn render(analysis: &Analysis) -> Option<Markup> {
    let families = analysis.families();
    let longest = families.first()?.cost;
    let row = |family: &Family, used: &LayerUse| {
        let (file, layer) = (Cell::Name(family.name.clone()), Cell::Text(layer(used.layer).into()));
        [vec![("File", file), ("Layer", layer)], figures(used, "Time", "Rate")].concat()
    };
    let rows = families.iter().flat_map(|family| family.layers.iter().map(move |used| row(family, used)));
    Some(html! {
        p.note {
            "Each layer calls the one below it. Times are the slowest rank's, and rates are all ranks' bytes over them. \
             A * stands for numbers."
        }
        @for family in families.iter().take(MOST_PICTURED) { (layers(family, longest)) }
        @if let Some(split) = analysis.mpi_io() { p { "Over all files: " (overhead(split)) } }
        (table(rows, "files")?)
    })
}

fn layer(layer: Layer) -> &'static str {
    match layer {
        Layer::Posix => "POSIX",
        Layer::Stdio => "stdio",
        Layer::Mpiio => "MPI-IO",
        Layer::Hdf5 => "HDF5",
    }
}

fn layers(family: &Family, longest: Nanos) -> Markup {
    html! {
        figure.layers {
            figcaption.name { (display::name(&caption(family))) }
            @for used in &family.layers {
                @let counts = &used.counts;
                @let moved = [("write", &counts.write), ("read", &counts.read)];
                @let moved = moved.iter().filter(|(_, transfers)| transfers.calls > 0).map(|(noun, transfers)| {
                    format!("{} in {}", display::size(transfers.bytes), display::counted(transfers.calls, noun))
                });
                div title=(format!(
                    "All ranks: {} writing, {} reading, {} in metadata",
                    display::time(counts.write.time),
                    display::time(counts.read.time),
                    display::time(counts.metadata_time)
                )) {
                    span { (layer(used.layer)) }
                    (bar(share(used.slowest.time, longest), "io"))
                    b { (display::time(used.slowest.time)) }
                    small { (moved.chain([display::counted(used.ranks.into(), "rank")]).collect::<Vec<_>>().join(" · ")) }
                }
            }
            @for split in family.layers.iter().flat_map(|used| &used.mpi_io) { p.note { (overhead(split)) } }
        }
    }
}

fn overhead(split: &MpiIoSplit) -> String {
    let aggregators = match &split.aggregators {
        ranks if ranks.is_empty() => String::new(),
        ranks => format!(" The data went through {}.", format::ranks(ranks)),
    };
    format!(
        "{} of the time in MPI-IO ({}) was exchange and waiting, rather than the POSIX calls beneath it ({}).{aggregators}",
        percent(split.overhead),
        display::time(split.mpi_io),
        display::time(split.posix),
    )
}
