//! The files that a run leaves.

use std::path::PathBuf;

use super::draft::Contents;

pub const USUAL_STEM: &str = "mpiprof_stats";
pub const USUAL_MODE: u32 = 0o666;
pub const PRIVATE_MODE: u32 = 0o600;

/// The files of one run. They are named, numbered and moved together.
#[derive(Clone, Copy, PartialEq)]
pub enum DocumentKind {
    Profile,
    Report,
    Page,
}

impl DocumentKind {
    pub const ALL: [Self; 3] = [Self::Profile, Self::Report, Self::Page];

    pub fn extension(self) -> &'static str {
        ["json", "out", "html"][self as usize]
    }

    pub fn label(self) -> &'static str {
        ["profile", "report", "page"][self as usize]
    }

    /// Words near the start of such a file that tell it from one of the user's own.
    pub fn mark(self) -> &'static str {
        ["mpiprof-profile", "==> Findings\n", r#"name="generator" content="mpiprof""#][self as usize]
    }
}

#[derive(Clone, Copy)]
pub struct Document<'a> {
    pub kind: DocumentKind,
    pub contents: Contents<'a>,
}

pub type Saved = Vec<(DocumentKind, PathBuf)>;
