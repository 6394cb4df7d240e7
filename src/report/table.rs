//! A table that sizes its columns to their contents and to the page.

use unicode_width::UnicodeWidthStr;

use super::format::{shortened, visible, wrapped};

pub(super) const GAP: usize = 2;
/// No text column is shortened to less.
const NARROWEST: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Align {
    Left,
    Right,
    Wrapped,
}

#[derive(Clone, Debug)]
pub struct Column {
    heading: String,
    align: Align,
}

impl Column {
    /// Aligned left, and shortened where the page is too narrow.
    pub fn text(heading: &str) -> Self {
        Self { heading: heading.into(), align: Align::Left }
    }

    /// Aligned left, and continued on further lines where the page is too narrow.
    pub fn wrapped(heading: &str) -> Self {
        Self { heading: heading.into(), align: Align::Wrapped }
    }

    /// Aligned right, and never shortened.
    pub fn number(heading: &str) -> Self {
        Self { heading: heading.into(), align: Align::Right }
    }
}

/// For a table of bounded length. A row for every rank goes through `sections::per_rank`.
#[derive(Clone, Debug)]
pub struct Table {
    columns: Vec<Column>,
    rows: Vec<Row>,
}

#[derive(Clone, Debug)]
enum Row {
    Cells(Vec<String>),
    /// Runs across all columns.
    Caption(String),
}

impl Table {
    pub fn new(columns: impl IntoIterator<Item = Column>) -> Self {
        Self { columns: columns.into_iter().collect(), rows: Vec::new() }
    }

    /// Text columns, then number columns, then text columns, which is how most tables are.
    pub fn of(before: &[&str], numbers: &[&str], after: &[&str]) -> Self {
        let columns = |headings: &[&str], make: fn(&str) -> Column| {
            headings.iter().map(|h| make(h)).collect::<Vec<_>>()
        };
        Self::new(
            [columns(before, Column::text), columns(numbers, Column::number), columns(after, Column::text)]
                .concat(),
        )
    }

    /// Cells may hold users' text. Those missing at the end are blank.
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        self.rows
            .push(Row::Cells(cells.into_iter().map(|cell| visible(cell.as_ref()).into_owned()).collect()));
    }

    /// A line across all columns, which does not widen them.
    pub fn caption(&mut self, text: &str) {
        self.rows.push(Row::Caption(visible(text).into_owned()));
    }

    pub fn blank_row(&mut self) {
        self.caption("");
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The headings, a rule and the rows. Columns that cannot fit in `room` follow in a further
    /// block, beside the first column again.
    pub(super) fn lines(&self, room: usize) -> Vec<String> {
        let widths = self.widths(room);
        let headings = Row::Cells(self.columns.iter().map(|column| column.heading.clone()).collect());
        let underline =
            |(column, &width): (&Column, _)| "-".repeat(if column.heading.is_empty() { 0 } else { width });
        let rule = Row::Cells(self.columns.iter().zip(&widths).map(underline).collect());
        let row_lines = |row: &Row, block: &[usize]| match row {
            Row::Caption(text) => vec![shortened(text, room).into_owned()],
            Row::Cells(cells) => self.row_lines(cells, block, &widths),
        };
        let rows = [&headings, &rule].into_iter().chain(&self.rows);
        let lines =
            |block: &Vec<usize>| rows.clone().flat_map(|row| row_lines(row, block)).collect::<Vec<_>>();
        blocks(&widths, room).iter().map(lines).collect::<Vec<_>>().join(&String::new())
    }

    fn row_lines(&self, cells: &[String], block: &[usize], widths: &[usize]) -> Vec<String> {
        let cell_lines =
            |&at: &usize| match (cells.get(at).map_or("", String::as_str), self.columns[at].align) {
                (text, Align::Wrapped) => wrapped(text, widths[at], "", "  "),
                (text, _) => vec![shortened(text, widths[at])],
            };
        let cells: Vec<_> = block.iter().map(cell_lines).collect();
        let line = |number: usize| {
            let padded = block.iter().zip(&cells).map(|(&at, lines)| {
                let text = lines.get(number).map_or("", |text| text);
                let padding = " ".repeat(widths[at].saturating_sub(text.width()));
                if self.columns[at].align == Align::Right {
                    padding + text
                } else {
                    format!("{text}{padding}")
                }
            });
            padded.collect::<Vec<_>>().join(&" ".repeat(GAP))
        };
        (0..cells.iter().map(Vec::len).max().unwrap_or(0)).map(line).collect()
    }

    fn widths(&self, room: usize) -> Vec<usize> {
        let natural = |(at, column): (usize, &Column)| {
            let cells = self
                .rows
                .iter()
                .filter_map(|row| if let Row::Cells(cells) = row { cells.get(at) } else { None });
            cells.chain([&column.heading]).map(|cell| cell.width()).max().unwrap_or(0).min(room)
        };
        let mut widths: Vec<usize> = self.columns.iter().enumerate().map(natural).collect();
        while widths.iter().map(|width| width + GAP).sum::<usize>() > room + GAP {
            let texts =
                widths.iter_mut().zip(&self.columns).filter(|(_, column)| column.align != Align::Right);
            match texts.map(|(width, _)| width).max() {
                Some(widest) if *widest > NARROWEST => *widest -= 1,
                _ => break,
            }
        }
        widths
    }
}

fn blocks(widths: &[usize], room: usize) -> Vec<Vec<usize>> {
    let mut blocks: Vec<Vec<usize>> = Vec::new();
    for (at, width) in widths.iter().enumerate() {
        match blocks.last_mut() {
            Some(block) if block.iter().map(|&kept| widths[kept] + GAP).sum::<usize>() + width <= room => {
                block.push(at)
            }
            Some(_) => blocks.push(vec![0, at]),
            None => blocks.push(vec![at]),
        }
    }
    blocks
}
