//! Text, CSV and HTML. These lay figures out and compute none.
#![forbid(unsafe_code)]

mod brief;
pub mod csv;
pub mod diff;
pub mod findings;
pub mod format;
pub mod html;
pub mod orders;
pub mod page;
pub mod placement;
pub mod sections;
pub mod table;
pub mod top;
pub mod totals;

use std::io::{self, BufWriter, Write};

use crate::analysis::{Analysis, RankSet};
use page::Page;
use sections::{SECTIONS, Section};

pub use brief::brief;

/// The part of the text report to show. The default is all of it.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub sections: Option<Vec<&'static Section>>,
    /// The rows of the per-rank tables. Every other figure still covers all ranks.
    pub ranks: Option<RankSet>,
}

/// Writes the text report, through a buffer of its own. Gives the sections that had nothing to show.
pub fn text(
    analysis: &Analysis,
    selection: &Selection,
    out: &mut dyn Write,
) -> io::Result<Vec<&'static Section>> {
    let mut empty = Vec::new();
    let mut out = BufWriter::with_capacity(1 << 16, out);
    let mut page = Page::new(&mut out, selection.ranks.as_ref());
    for section in SECTIONS {
        if selection.sections.as_ref().is_none_or(|chosen| chosen.iter().any(|one| one.name == section.name))
        {
            page.begin_section(section.title(analysis.profile.run.mode));
            (section.render)(analysis, &mut page)?;
            empty.extend(page.is_section_empty().then_some(section));
        }
    }
    out.flush().map(|()| empty)
}
