//! What carried the messages, and what the ranks and the nodes used.

use maud::{Markup, html};

use super::opening::tile;
use super::table::{Cell, MOST_ROWS, table};
use super::{facts, notices, spell};
use crate::analysis::Analysis;
use crate::analysis::network::Network;
use crate::analysis::placement::Reordering;
use crate::analysis::rank_tables::{RankColumn, Unit};
use crate::analysis::resources::ResourceUse;
use crate::profile::{Bytes, Nanos};
use crate::report::format::percent;
use crate::report::sections::{network, resources};

pub fn network(analysis: &Analysis) -> Option<Markup> {
    let found = Network::of(analysis);
    let (pays, small): (Vec<_>, Vec<_>) = Reordering::of(analysis).into_iter().partition(Reordering::pays);
    let known = [
        ("MPI", analysis.profile.run.mpi.clone()),
        ("Fabric", network::fabric(&found, analysis)),
        ("On-node", network::transport(&found.on_node)),
        ("Off-node", network::transport(&found.off_node)),
    ];
    Some(html! {
        (notices(network::advice(&found, &pays)))
        @if analysis.profile.run.mode.records_communication() {
            dl.tiles {
                @for (label, route) in [("Within a node", found.on_node), ("Between nodes", found.off_node)] {
                    (tile(label, &spell::size(route.bytes), &format!("{} of the point-to-point bytes", percent(route.share))))
                }
                (tile("Route unknown", &spell::size(found.unattributed), "collective, or to an unknown node"))
            }
        }
        (facts(known.into_iter().chain(small.iter().map(|small| ("Rank order", network::small_gain(small))))))
    })
}

pub fn resources(analysis: &Analysis) -> Option<Markup> {
    let used = ResourceUse::of(analysis.profile);
    let spread = used.by_rank.iter().filter(|_| !used.ranks.is_empty()).map(|column| {
        [
            ("Per rank", Cell::text(heading(column))),
            ("Minimum", cell(column, column.minimum)),
            ("Average", cell(column, column.average.round() as u64)),
            ("Maximum", cell(column, column.maximum)),
        ]
    });
    let nodes = used.nodes.iter().enumerate().map(|(at, node)| {
        let cores = if node.cores == 0 { Cell::blank() } else { Cell::count(node.cores as u64) };
        [("Node", Cell::text(node.host)), ("Ranks", Cell::count(node.ranks as u64)), ("Cores", cores)]
            .into_iter()
            .chain(cells(&used.by_node, at))
    });
    let ranks = used.ranks.iter().enumerate().map(|(at, (rank, resources))| {
        [
            ("Rank", Cell::rank(rank.rank)),
            ("Bound to", Cell::text(&resources::processors(&resources.processors))),
        ]
        .into_iter()
        .chain(cells(&used.by_rank, at))
    });
    Some(html! {
        (notices(used.remarks.iter().map(resources::wording)))
        (table(spread, "resources")?)
        details { summary { "By node" } (table(nodes, "resources")?) }
        @if used.ranks.len() <= MOST_ROWS { details { summary { "By rank" } (table(ranks, "resources")?) } }
    })
}

fn cells(columns: &[RankColumn], at: usize) -> impl Iterator<Item = (&str, Cell)> {
    columns.iter().map(move |column| (heading(column), cell(column, column.values[at])))
}

fn cell(column: &RankColumn, value: u64) -> Cell {
    match column.unit {
        Unit::Nanos => Cell::time(Nanos(value)),
        Unit::Bytes => Cell::size(Bytes(value)),
        _ => Cell::count(value),
    }
}

/// The page has room for whole words.
fn heading(column: &RankColumn) -> &str {
    match column.name.as_str() {
        "user" => "User time",
        "system" => "System time",
        "memory" => "Peak memory",
        "disk in" => "Read from disk",
        "disk out" => "Written to disk",
        "vol sw" => "Voluntary switches",
        "invol sw" => "Involuntary switches",
        "min flt" => "Minor page faults",
        "maj flt" => "Major page faults",
        other => other,
    }
}
