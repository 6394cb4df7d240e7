//! A table that sizes its columns to their contents and to the page.

use unicode_width::UnicodeWidthStr;

use super::cell::Row;
use super::format::{shortened, visible, wrapped};

pub(super) const GAP: usize = 2;
/// No text column is shortened to less.
const NARROWEST: usize = 12;

#[derive(Clone, Copy, PartialEq)]
enum Align {
    /// Shortened where the page is too narrow.
    Left,
    /// Never shortened.
    Right,
    /// Left, and continued on further lines where the page is too narrow.
    Wrapped,
}

/// For a table of bounded length. A row for every rank goes through `sections::per_rank`.
#[derive(Default)]
pub struct Table {
    columns: Vec<(String, Align)>,
    rows: Vec<Line>,
}

enum Line {
    Cells(Vec<String>),
    /// Runs across all columns.
    Caption(String),
}

impl Table {
    /// Text columns, then number columns, then text columns.
    pub fn of(before: &[&str], numbers: &[&str], after: &[&str]) -> Self {
        let mut table = Self::default();
        for (headings, align) in [(before, Align::Left), (numbers, Align::Right), (after, Align::Left)] {
            table.columns.extend(headings.iter().map(|&heading| (heading.into(), align)));
        }
        table
    }

    /// Has the column with this heading wrap its text rather than shorten it.
    pub fn wrap(&mut self, heading: &str) {
        let columns = self.columns.iter_mut().filter(|column| column.0 == heading);
        columns.for_each(|column| column.1 = Align::Wrapped);
    }

    /// The first such row gives the table its columns. Times get these decimals.
    pub fn headed_row(&mut self, row: Row, decimals: u32) {
        for (heading, cell) in row.iter().skip(self.columns.len()) {
            let align = if cell.is_number() { Align::Right } else { Align::Left };
            self.columns.push((heading.to_string(), align));
        }
        self.row(row.iter().map(|(_, cell)| cell.text(decimals)));
    }

    /// Cells may hold users' text. Those missing at the end are blank.
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        let cells = cells.into_iter().map(|cell| visible(cell.as_ref()).into_owned());
        self.rows.push(Line::Cells(cells.collect()));
    }

    /// A line across all columns, which does not widen them.
    pub fn caption(&mut self, text: &str) {
        self.rows.push(Line::Caption(visible(text).into_owned()));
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
        let underline = |at: usize| "-".repeat(if self.columns[at].0.is_empty() { 0 } else { widths[at] });
        let headings = Line::Cells(self.columns.iter().map(|(heading, _)| heading.clone()).collect());
        let rule = Line::Cells((0..widths.len()).map(underline).collect());
        let block_lines = |block: &Vec<usize>| {
            Vec::from_iter([&headings, &rule].into_iter().chain(&self.rows).flat_map(|row| match row {
                Line::Caption(text) => vec![shortened(text, room).into_owned()],
                Line::Cells(cells) => self.row_lines(cells, block, &widths),
            }))
        };
        blocks(&widths, room).iter().map(block_lines).collect::<Vec<_>>().join(&String::new())
    }

    fn row_lines(&self, cells: &[String], block: &[usize], widths: &[usize]) -> Vec<String> {
        let cell_lines = |&at: &usize| match (cells.get(at).map_or("", String::as_str), self.columns[at].1) {
            (text, Align::Wrapped) => wrapped(text, widths[at], "", "  "),
            (text, _) => vec![shortened(text, widths[at])],
        };
        let cells: Vec<_> = block.iter().map(cell_lines).collect();
        let line = |number: usize| {
            let padded = block.iter().zip(&cells).map(|(&at, lines)| {
                let text = lines.get(number).map_or("", |text| text);
                let padding = " ".repeat(widths[at].saturating_sub(text.width()));
                if self.columns[at].1 == Align::Right { padding + text } else { format!("{text}{padding}") }
            });
            padded.collect::<Vec<_>>().join(&" ".repeat(GAP))
        };
        (0..cells.iter().map(Vec::len).max().unwrap_or(0)).map(line).collect()
    }

    fn widths(&self, room: usize) -> Vec<usize> {
        let mut widths = Vec::from_iter(self.columns.iter().map(|(heading, _)| heading.width().min(room)));
        for row in &self.rows {
            let Line::Cells(cells) = row else { continue };
            widths.iter_mut().zip(cells).for_each(|(width, cell)| *width = cell.width().clamp(*width, room));
        }
        while widths.iter().map(|width| width + GAP).sum::<usize>() > room + GAP {
            let texts = widths.iter_mut().zip(&self.columns).filter(|(_, column)| column.1 != Align::Right);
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
    let used = |block: &[usize]| block.iter().map(|&at| widths[at] + GAP).sum::<usize>();
    for (at, width) in widths.iter().enumerate() {
        match blocks.last_mut() {
            Some(block) if used(block) + width <= room => block.push(at),
            Some(_) => blocks.push(vec![0, at]),
            None => blocks.push(vec![at]),
        }
    }
    blocks
}
