//! Tables that `page.js` can sort, by the exact value behind each rounded one.

use maud::{Markup, html};

use super::chart::length;
use super::display;
use crate::profile::{Bytes, Nanos};
use crate::report::format::percent;

/// The most rows in a table.
pub const MOST_ROWS: usize = 200;

pub struct Cell {
    body: Markup,
    /// Absent for text.
    value: Option<String>,
}

impl Cell {
    /// It may be users' text.
    pub fn text(text: &str) -> Self {
        Self::markup(html! { (display::name(text)) })
    }

    /// Users' text that may be long, such as a path.
    pub fn name(name: &str) -> Self {
        Self::markup(html! { span.name { (display::name(name)) } })
    }

    pub fn markup(body: Markup) -> Self {
        Self { body, value: None }
    }

    pub fn number(value: impl ToString, shown: String) -> Self {
        Self { body: html! { (shown) }, value: Some(value.to_string()) }
    }

    /// Where a column of numbers does not apply.
    pub fn blank() -> Self {
        Self::number(-1, String::new())
    }

    pub fn rank(rank: impl ToString + Copy) -> Self {
        Self::number(rank, rank.to_string())
    }

    pub fn count(count: impl Into<u64> + Copy) -> Self {
        Self::number(count.into(), display::count(count.into()))
    }

    pub fn time(time: Nanos) -> Self {
        Self::number(time.0, display::time(time))
    }

    pub fn size(bytes: Bytes) -> Self {
        Self::number(bytes.0, display::size(bytes))
    }

    pub fn percent(share: f64) -> Self {
        Self::number(share, percent(share))
    }

    /// With a bar in the colour of `class`.
    pub fn share(share: f64, class: &str) -> Self {
        Self { body: html! { (percent(share)) (bar(share, class)) }, ..Self::percent(share) }
    }
}

pub fn bar(share: f64, class: &str) -> Markup {
    html! { span.bar { i class=(class) style={ "width:" (length(share)) } {} } }
}

/// The first [`MOST_ROWS`] rows, each cell with its heading. `csv` names the table that has the
/// rest. Absent if there are no rows.
pub fn table<'a, Row: IntoIterator<Item = (&'a str, Cell)>>(
    rows: impl IntoIterator<Item = Row>,
    csv: &str,
) -> Option<Markup> {
    let mut rows = rows.into_iter();
    let shown: Vec<Vec<_>> = rows.by_ref().take(MOST_ROWS).map(Vec::from_iter).collect();
    let (first, rest) = (shown.first()?, rows.count());
    Some(html! {
        div.table {
            table {
                thead { tr { @for (heading, cell) in first { th.number[cell.value.is_some()] scope="col" { (heading) } } } }
                tbody { @for row in &shown { tr { @for (_, cell) in row { td data-value=[&cell.value] { (cell.body) } } } } }
            }
        }
        @if rest > 0 {
            p.note { "The first " (MOST_ROWS) " of " (display::count((MOST_ROWS + rest) as u64)) ". " (see_csv(csv)) }
        }
    })
}

pub fn see_csv(table: &str) -> Markup {
    html! { code { "mpiprof csv " (table) " PROFILE" } " has them all." }
}
