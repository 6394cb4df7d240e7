//! The files that a run leaves.

use std::io;
use std::path::{Path, PathBuf};

use super::draft::Contents;
use crate::profile::names_beside;
use crate::trace;

pub const USUAL_MODE: u32 = 0o666;
pub const PRIVATE_MODE: u32 = 0o600;

/// The files of one run. They are named, numbered and moved together.
#[derive(Clone, Copy, PartialEq)]
pub enum DocumentKind {
    Profile,
    Report,
    Page,
    Trace,
}

impl DocumentKind {
    pub const ALL: [Self; 4] = [Self::Profile, Self::Report, Self::Page, Self::Trace];

    pub fn extension(self) -> &'static str {
        ["json", "out", "html", "trace"][self as usize]
    }

    pub fn label(self) -> &'static str {
        ["profile", "report", "page", "trace"][self as usize]
    }

    /// Words near the start of such a file that tell it from one of the user's own.
    pub fn mark(self) -> &'static str {
        ["mpiprof-profile", "==> Findings\n", r#"name="generator" content="mpiprof""#, trace::MARK]
            [self as usize]
    }
}

#[derive(Clone, Copy)]
pub struct Document<'a> {
    pub kind: DocumentKind,
    pub contents: Contents<'a>,
}

pub type Saved = Vec<(DocumentKind, PathBuf)>;

/// A draft of each document, or the first failure. A trace may be too large for the place, and then stays out.
pub fn drafts<D>(
    documents: &[Document],
    mut draft: impl FnMut(&Document) -> io::Result<D>,
) -> io::Result<Vec<(DocumentKind, D)>> {
    let drafts = documents.iter().map(|document| (document.kind, draft(document)));
    let needed = drafts.filter(|(kind, draft)| draft.is_ok() || *kind != DocumentKind::Trace);
    needed.map(|(kind, draft)| Ok((kind, draft?))).collect()
}

/// For `run.json`: `run.trace`, and `run.json.trace` in case that is a file of the user's.
pub fn names_of_trace(profile: &Path) -> [PathBuf; 2] {
    let [replaced, added, _] = names_beside(profile, DocumentKind::Trace.extension());
    [replaced, added]
}
