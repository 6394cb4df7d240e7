//! The table that compares rank orders.

use super::format::{counted, percent};
use super::table::Table;
use crate::analysis::placement::{Advice, Order, Shape};

/// How the suggestion compares, a line at a time.
pub fn comparison(advice: &Advice) -> Vec<String> {
    let mut table = Table::of(&["Order"], &["Nodes", "On-node", "Off-node bytes", "Busiest node"], &[]);
    for row in &advice.rows {
        let name = match row.order {
            Order::Measured => "measured",
            Order::RoundRobin => "round-robin",
            Order::Smp => "SMP",
            Order::Folded => "folded",
            Order::Compared => "your file",
            Order::Suggested => "suggested",
        };
        let (nodes, bytes) = (row.nodes.to_string(), row.off_node.0.to_string());
        let excess = format!("+{}", percent(row.load_excess));
        table.row([name, &nodes, &percent(row.on_node_share), &bytes, &excess]);
    }
    let unchanged =
        advice.unchanged.then(|| "No order was found that beats the run's own, so the file keeps it.".into());
    advice.grid.iter().map(grid).chain(table.lines(super::page::ROOM)).chain(unchanged).collect()
}

fn grid(shape: &Shape) -> String {
    let mut sizes = shape.sizes.to_vec();
    sizes.sort_by(|a, b| b.cmp(a));
    let sizes: Vec<String> = sizes.iter().filter(|&&size| size > 1).map(usize::to_string).collect();
    let periodic = match shape.periodic.iter().filter(|&&periodic| periodic).count() {
        0 => String::new(),
        axes => format!(", periodic in {}", counted(axes, "dimension")),
    };
    let diagonals = if shape.reach > 1 { ", with diagonals" } else { "" };
    format!("The messages form a {}-D grid of {} ranks{periodic}{diagonals}.", sizes.len(), sizes.join(" x "))
}
