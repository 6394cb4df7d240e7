//! Who waits for whom, and who sends to whom.

use super::{Analysis, Cell, Page, Row, Table, counted, duration, format, note_rest, percent};
use crate::analysis::balance::{Balance, POOR_EFFICIENCY};
use crate::analysis::rank_tables::RankColumn;
use crate::analysis::{functions, messages};
use crate::profile::{Nanos, Traffic};

const MOST_PAIRS: usize = 10;

pub fn balance(analysis: &Analysis, page: &mut Page) {
    let Some(balance) = analysis.balance() else { return };
    let mut table = Table::of(&["Efficiency"], &["Value"], &["", "Meaning"]);
    for (indent, (name, value, meaning)) in ["", "  ", "  "].into_iter().zip(efficiencies(balance)) {
        let name: &str = &format!("{indent}{name}");
        table.row([name, &percent(value), if value < POOR_EFFICIENCY { "low" } else { "" }, meaning]);
    }
    page.table(&table);
    let range = useful_range(balance, duration);
    page.field("Outside MPI", &format!("{} on average, {range}", duration(balance.useful.mean)));
    if !balance.waited_for.is_empty() {
        let (ranks, saving) = (format::ranks(&balance.waited_for), duration(balance.useful.excess));
        page.field("Waited for", &format!("{ranks}; even work would save up to {saving}"));
    }
    page.rows(waits(analysis, ["Collective (-cblk)", "Waiting seconds", "Transfer seconds", "Waiting"]));
}

/// `from 1.00 s (rank 3) to 2.00 s (rank 0)`: the least and the most time outside MPI.
pub fn useful_range(balance: &Balance, show: fn(Nanos) -> String) -> String {
    let end = |(rank, time)| format!("{} (rank {rank})", show(time));
    format!("from {} to {}", end(balance.useful.least), end(balance.useful.most))
}

/// Each collective that `-cblk` split: its name, its waiting and transfer times, and the share of waiting.
pub fn waits(analysis: &Analysis, headings: [&'static str; 4]) -> impl Iterator<Item = Row<'static>> {
    functions::collective_splits(analysis).into_iter().map(move |split| {
        let [waiting, transfer] = [split.waiting, split.transfer].map(Cell::Time);
        let name = Cell::Text(split.function.name.clone());
        headings
            .into_iter()
            .zip([name, waiting, transfer, Cell::Share(split.waiting_share, "comm")])
            .collect()
    })
}

/// Names, values and meanings. The first is the product of the others.
pub fn efficiencies(balance: &Balance) -> [(&'static str, f64, &'static str); 3] {
    let load = "time outside MPI: the average rank's over the busiest rank's";
    let communication = "the busiest rank's time outside MPI, over the wall time";
    [
        ("Parallel efficiency", balance.parallel_efficiency, "the product of the next two"),
        ("Load balance", balance.load_balance, load),
        ("Communication efficiency", balance.communication_efficiency, communication),
    ]
}

pub fn messages(analysis: &Analysis, page: &mut Page) {
    let messages = analysis.messages();
    if messages.total.messages == 0 {
        return;
    }
    let amount = |traffic: Traffic| {
        format!("{}, {} bytes", counted(traffic.messages, "message"), format::bytes(traffic.bytes))
    };
    page.field("Sent", &format!("{}, in {}", amount(messages.total), counted(messages.pairs, "pair")));
    if messages.other.messages > 0 {
        let other = amount(messages.other);
        page.field("In no pair", &format!("{other}: to another job, or past the limit on peers"));
    }
    page.field("Neighbours", &neighbours(messages));
    let mut table =
        Table::of(&[], &["Source", "Destination", "Messages", "Bytes", "Share", "Mean size"], &[]);
    for (pair, share) in messages.heaviest.iter().take(MOST_PAIRS) {
        let counts = [pair.source.0.into(), pair.destination.0.into(), pair.traffic.messages]
            .map(|n: u64| n.to_string());
        let sizes = [format::bytes(pair.traffic.bytes), percent(*share), format::bytes(pair.mean_size())];
        table.row(counts.into_iter().chain(sizes));
    }
    page.table(&table);
    note_rest(page, messages.pairs, MOST_PAIRS, "messages")
}

pub fn neighbours(messages: &messages::Messages) -> String {
    let RankColumn { minimum, maximum, average, .. } = messages.neighbours;
    if minimum == maximum {
        format!("each rank sends to {}", counted(maximum, "other"))
    } else {
        format!("a rank sends to between {minimum} and {maximum} others, {average:.1} on average")
    }
}
