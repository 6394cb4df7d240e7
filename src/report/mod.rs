//! Text, CSV and HTML. These lay figures out and compute none.
#![forbid(unsafe_code)]

#[cfg(feature = "cli")]
pub mod csv;
#[cfg(feature = "cli")]
pub mod diff;
pub mod findings;
pub mod format;
pub mod html;
pub mod page;
#[cfg(feature = "cli")]
pub mod placement;
pub mod sections;
pub mod table;
#[cfg(feature = "cli")]
pub mod top;
pub mod totals;

use std::io::{self, BufWriter, Write};

use crate::analysis::{Analysis, RankSet};
use crate::profile::Profile;
use page::Page;
use sections::{SECTIONS, Section};

pub use sections::summary::brief;

/// The part of the text report to show. The default is all of it.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub sections: Option<Vec<&'static Section>>,
    /// The rows of the per-rank tables. Every other figure still covers all ranks.
    pub ranks: Option<RankSet>,
}

/// Writes the text report, through a buffer of its own.
pub fn text(profile: &Profile, selection: &Selection, out: &mut dyn Write) -> io::Result<()> {
    let analysis = Analysis::of(profile);
    let mut out = BufWriter::with_capacity(1 << 16, out);
    let mut page = Page::new(&mut out, selection.ranks.as_ref());
    for section in SECTIONS {
        if selection.sections.as_ref().is_none_or(|chosen| chosen.iter().any(|one| one.name == section.name))
        {
            page.begin_section(section.title(profile.run.mode));
            (section.render)(&analysis, &mut page)?;
        }
    }
    out.flush()
}
