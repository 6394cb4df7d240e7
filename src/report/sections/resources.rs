//! The section on what the ranks and the nodes used.

use super::{Analysis, Cell, Page, Table, counted, format};
use crate::analysis::binding::{BindingRemark, Fault, Occupancy};
use crate::analysis::rank_tables::RankColumn;
use crate::report::findings::other_nodes;

pub fn render(analysis: &Analysis, page: &mut Page) {
    let used = analysis.resources();
    if used.ranks.is_empty() {
        return;
    }
    page.list("Remarks", analysis.binding().iter().map(wording));

    let ranks_and_cores = |node: &Occupancy| match node.cores {
        0 => node.ranks.to_string(),
        cores => format!("{}/{cores}", node.ranks),
    };
    let nodes = used.nodes.iter().enumerate().map(|(at, node)| (at, node.host.into(), ranks_and_cores(node)));
    page.table(&table(page, ["Node", "ranks/cores"], &used.by_node, nodes));

    let ranks = used.ranks.iter().enumerate().filter(|(_, (rank, _))| page.shows(rank.rank));
    let ranks = ranks.map(|(at, (rank, used))| (at, rank.rank.to_string(), processors(&used.processors)));
    page.table(&table(page, ["Rank", "bound to"], &used.by_rank, ranks));
    page.paragraph(
        "Times are in seconds and memory is the peak; a node has the sums of its ranks. sw counts voluntary and \
         involuntary context switches, flt minor and major page faults. Ranks are bound to processors, \
         numbered as taskset does.",
    )
}

/// Each row is its position in the columns, its label and the text that ends it.
fn table(
    page: &Page,
    [first, last]: [&str; 2],
    columns: &[RankColumn],
    rows: impl Iterator<Item = (usize, String, String)>,
) -> Table {
    let headings: Vec<&str> = columns.iter().map(|column| column.name.as_str()).collect();
    let mut table = Table::of(&[first], &headings, &[last]);
    let cells = |label: String, value: &dyn Fn(&RankColumn) -> u64, end: String| {
        let figures = columns.iter().map(|column| Cell::of(column.unit, value(column)).text(page.decimals));
        [label].into_iter().chain(figures).chain([end]).collect::<Vec<_>>()
    };
    rows.for_each(|(at, label, end)| table.row(cells(label, &|column| column.values[at], end)));
    if columns[0].values.len() > 1 {
        table.blank_row();
        table.row(cells("Minimum".into(), &|column| column.minimum, String::new()));
        table.row(cells("Maximum".into(), &|column| column.maximum, String::new()));
        table.row(cells("Average".into(), &|column| column.average.round() as u64, String::new()));
    }
    table
}

pub fn processors(ranges: &[(u32, u32)]) -> String {
    if ranges.is_empty() { "unknown".into() } else { format::ranges(ranges) }
}

pub fn wording(remark: &BindingRemark) -> String {
    const BIND: &str =
        "Bind each rank to cores of its own: mpiexec --bind-to core, or srun --cpu-bind=cores.";
    let Occupancy { host, ranks: count, cores, idle_cores } = remark.example;
    let ranks = format::ranks(&remark.ranks);
    let others = other_nodes(remark);
    let idle = format!("while {host} has {} with no rank.{others} {BIND}", counted(idle_cores, "core"));
    match remark.fault {
        Fault::Outnumbered => format!(
            "Ranks outnumber the cores: {host} has {count} ranks on {}.{others} Ranks that share a core \
             slow each other down; run fewer on each node.",
            counted(cores, "core"),
        ),
        Fault::SharedCore => format!("Ranks share a core: {ranks} take turns, {idle}"),
        Fault::SharedThreads => format!("Ranks share a core's hardware threads: {ranks} do so, {idle}"),
        Fault::Unbound => format!(
            "Ranks are unbound: {ranks} may run on any core, and so lose their caches and their nearest \
             memory. {BIND}"
        ),
    }
}
