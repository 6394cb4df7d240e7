//! Who waits for whom, and who sends to whom.

use std::io;

use super::{note_rest, seconds_for};
use crate::analysis::balance::{Balance, POOR_EFFICIENCY};
use crate::analysis::{Analysis, functions, messages};
use crate::profile::Traffic;
use crate::report::format::{self, counted, duration, percent};
use crate::report::page::Page;
use crate::report::table::Table;

const MOST_PAIRS: usize = 10;

pub fn balance(analysis: &Analysis, page: &mut Page) -> io::Result<()> {
    let Some(balance) = analysis.balance() else { return Ok(()) };
    page.table(&efficiency_table(balance))?;
    let [least, most] = [balance.useful.least, balance.useful.most]
        .map(|(rank, time)| format!("{} (rank {rank})", duration(time)));
    page.field(
        "Outside MPI",
        &format!("{} on average, from {least} to {most}", duration(balance.useful.mean)),
    )?;
    if !balance.waited_for.is_empty() {
        let (ranks, saving) = (format::ranks(&balance.waited_for), duration(balance.useful.excess));
        page.field("Waited for", &format!("{ranks}; even work would save up to {saving}"))?;
    }
    let seconds = seconds_for(analysis);
    let mut table =
        Table::of(&["Collective (-cblk)"], &["Waiting seconds", "Transfer seconds", "Waiting"], &[]);
    for split in functions::collective_splits(analysis) {
        table.row([
            &split.function.name,
            &seconds(split.waiting),
            &seconds(split.transfer),
            &percent(split.waiting_share),
        ]);
    }
    page.table(&table)
}

/// Names, values and meanings. The first is the product of the others.
pub fn efficiencies(balance: &Balance) -> [(&'static str, f64, &'static str); 3] {
    [
        ("Parallel efficiency", balance.parallel_efficiency, "the product of the next two"),
        (
            "Load balance",
            balance.load_balance,
            "time outside MPI: the average rank's over the busiest rank's",
        ),
        (
            "Communication efficiency",
            balance.communication_efficiency,
            "the busiest rank's time outside MPI, over the wall time",
        ),
    ]
}

fn efficiency_table(balance: &Balance) -> Table {
    let mut table = Table::of(&["Efficiency"], &["Value"], &["", "Meaning"]);
    for (indent, (name, value, meaning)) in ["", "  ", "  "].into_iter().zip(efficiencies(balance)) {
        let name: &str = &format!("{indent}{name}");
        table.row([name, &percent(value), if value < POOR_EFFICIENCY { "low" } else { "" }, meaning]);
    }
    table
}

pub fn messages(analysis: &Analysis, page: &mut Page) -> io::Result<()> {
    let messages = analysis.messages();
    if messages.total.messages == 0 {
        return Ok(());
    }
    let amount = |traffic: Traffic| {
        format!("{}, {} bytes", counted(traffic.messages, "message"), format::bytes(traffic.bytes))
    };
    page.field("Sent", &format!("{}, in {}", amount(messages.total), counted(messages.pairs, "pair")))?;
    if messages.other.messages > 0 {
        page.field(
            "In no pair",
            &format!("{}: to another job, or past the limit on peers", amount(messages.other)),
        )?;
    }
    page.field("Neighbours", &neighbours(messages))?;
    let mut table =
        Table::of(&[], &["Source", "Destination", "Messages", "Bytes", "Share", "Mean size"], &[]);
    for (pair, share) in messages.heaviest.iter().take(MOST_PAIRS) {
        let counts = [pair.source.0.into(), pair.destination.0.into(), pair.traffic.messages]
            .map(|n: u64| n.to_string());
        let sizes = [format::bytes(pair.traffic.bytes), percent(*share), format::bytes(pair.mean_size())];
        table.row(counts.into_iter().chain(sizes));
    }
    page.table(&table)?;
    note_rest(page, messages.pairs, MOST_PAIRS, "messages")
}

pub fn neighbours(messages: &messages::Messages) -> String {
    let (fewest, most) = (messages.neighbours.minimum, messages.neighbours.maximum);
    if fewest == most {
        format!("each rank sends to {}", counted(most, "other"))
    } else {
        format!(
            "a rank sends to between {fewest} and {most} others, {:.1} on average",
            messages.neighbours.average
        )
    }
}
