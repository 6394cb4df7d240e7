//! `mpiprof html`: the report as a page with pictures.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::outcome::{Outcome, complain, is_closed_pipe};
use super::progress;
use crate::analysis::Analysis;
use crate::publish::{cause, is_free_for_page, shown, write_file};
use crate::report::html;

#[derive(clap::Args)]
pub struct Arguments {
    /// The profile: the .json file beside a report
    profile: PathBuf,
    /// Write the page to this file, or with - to standard output [default: the profile's name, with .html]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Arguments {
    pub fn run(self) -> Outcome {
        let path = match &self.output {
            Some(path) if path == Path::new("-") => "/dev/stdout".into(),
            Some(path) => path.clone(),
            None => self.profile.with_extension("html"),
        };
        if self.output.is_some() {
            super::outcome::refuse_to_replace(&self.profile, &path)?;
        }
        let profile = progress::load(&self.profile)?;
        if self.output.is_none() {
            if !self.profile.is_file() || self.profile.parent() == Some(Path::new("/dev")) {
                return Err("the profile is no file to put the page beside; name the page with -o".into());
            }
            if path == self.profile || !is_free_for_page(&path) {
                return Err(format!(
                    "{} is not an earlier page, and stays; name the page with -o",
                    shown(&path)
                )
                .into());
            }
        }
        let mut page = Vec::new();
        progress::while_doing("drawing the page", || html::write(&Analysis::of(&profile), &mut page))?;
        match write_file(&path, &|to: &mut dyn Write| to.write_all(&page)) {
            Err(error) if !is_closed_pipe(&error) => {
                return Err(format!("cannot write the page to {}: {}", shown(&path), cause(&error)).into());
            }
            _ if self.output.is_none() => complain(&format!("the page is in {}", shown(&path))),
            _ => {}
        }
        Ok(())
    }
}
