//! Publishing after the job's end, when the same job or a later one may have published already.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use chrono::TimeDelta;

use super::analysed::Analysed;
use super::destination::{Destination, Notes};
use super::document::{DocumentKind, PRIVATE_MODE};
use super::draft::{Draft, folder_of};
use super::named::paths_in;
use crate::profile::{Head, Profile, Run, USUAL_STEM, names_beside};

/// A saved profile, and whether it is in the site's log.
pub struct Earlier {
    pub profile: Profile,
    pub path: PathBuf,
    is_logged: bool,
}

impl Destination {
    /// The profiles that bear this job's name. Another job may share it.
    pub fn profiles_named_as(&self, run: &Run) -> Vec<Earlier> {
        let is_usual =
            |path: &PathBuf| path.file_name().is_some_and(|it| it.to_string_lossy().contains(USUAL_STEM));
        let mut reported: Vec<_> = profiles_in(&self.folder).filter(is_usual).collect();
        reported.extend(self.profiles_beside_output());
        reported.sort();
        reported.dedup();
        // The lowest rank that was found gave the date, and ranks may start on both sides of midnight.
        let mut days = [-1, 1]
            .map(|side| (run.started + TimeDelta::minutes(side)).format("%Y/%m/%d").to_string())
            .to_vec();
        days.dedup();
        let logged = self.log_dir.iter().flat_map(|root| days.iter().map(|day| root.join(day)));
        let logged = logged.flat_map(|folder| profiles_in(&folder)).map(|path| (path, true));

        let paths = reported.into_iter().map(|path| (path, false)).chain(logged);
        paths
            .filter(|(path, _)| {
                Head::load(path).is_ok_and(|it| it.run.job == run.job && it.run.size == run.size)
            })
            .filter_map(|(path, is_logged)| {
                Some(Earlier { profile: Profile::load(&path).ok()?, path, is_logged })
            })
            .collect()
    }

    /// As [`Self::publish`], but in place of the `earlier` profiles of this job and their reports,
    /// and never in place of a later job's.
    pub fn publish_again(&self, profile: &Profile, earlier: &[Earlier]) -> bool {
        let find =
            |is_logged| earlier.iter().find(|it| it.is_logged == is_logged).map(|it| it.path.as_path());
        let mut destination = self.clone();
        let relogged = find(true).is_some_and(|path| replace_in_log(path, profile));
        if relogged {
            find(true).into_iter().for_each(|path| self.log_trace(path));
            self.remove_marker();
            if self.is_silent() {
                return true;
            }
            destination.log_dir = None;
        }
        if let Some(path) = find(false) {
            if !self.profiles_beside_output().any(|beside| beside == path) {
                destination.output = Some(path.with_extension(DocumentKind::Report.extension()));
            }
            return destination.publish(profile) || relogged;
        }
        if self.is_silent() {
            return self.publish(profile);
        }
        let holder = self.profiles_beside_output().find_map(|path| Profile::load(&path).ok());
        let is_overtaken = holder.as_ref().is_some_and(|holder| holder.run.started > profile.run.started);
        if self.output.is_some() && !is_overtaken {
            // Dead jobs that share a name are recovered in any order, and each keeps its report.
            if let Some(holder) = holder.filter(|holder| !holder.run.complete) {
                self.publish_in_series(&holder);
            }
            return destination.publish(profile) || relogged;
        }
        // Without `-o`, this only files it in the log.
        destination.output = None;
        let logged = destination.is_silent() && destination.publish(profile);
        self.publish_in_series(profile) || logged || relogged
    }

    /// Under the usual names, or numbered ones if a later job has those.
    fn publish_in_series(&self, profile: &Profile) -> bool {
        let latest = self.folder.join(format!("{}.{}", self.usual_stem(), DocumentKind::Profile.extension()));
        let is_overtaken = Head::load(&latest).is_ok_and(|latest| latest.run.started > profile.run.started);
        let mut destination = self.clone();
        (destination.output, destination.log_dir) = (None, None);
        destination.trace = destination.trace.filter(|trace| trace.head.is_of(&profile.run));
        // It yields to a newer report just as a spawned job does.
        destination.spawned |= is_overtaken;
        destination.publish(profile)
    }

    /// Where `-o` may have put a profile.
    fn profiles_beside_output(&self) -> impl Iterator<Item = PathBuf> {
        let names =
            self.output.iter().flat_map(|output| names_beside(output, DocumentKind::Profile.extension()));
        names.filter(|path| path.is_file())
    }
}

fn profiles_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    // Opening a FIFO would wait for ever.
    paths_in(folder).filter(|path| {
        path.is_file() && path.extension().is_some_and(|it| it == DocumentKind::Profile.extension())
    })
}

fn replace_in_log(path: &Path, profile: &Profile) -> bool {
    let replaced = Draft::write(folder_of(path), PRIVATE_MODE, &Analysed::new(profile).for_log())
        .and_then(|mut draft| draft.replace(path));
    let mut notes = Notes::default();
    let is_saved = notes.outcome(replaced.map(|()| Vec::new()), DocumentKind::Profile, path);
    let _ = io::stderr().write_all(notes.0.as_bytes());
    is_saved
}
