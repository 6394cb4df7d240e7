//! Chooses the places for a run's files, and tells the user of them.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::analysed::Analysed;
use super::document::{Document, DocumentKind, PRIVATE_MODE, Saved, USUAL_MODE, names_of_trace};
use super::draft::{Draft, folder_of};
use super::log;
use super::named::Named;
use super::series::Series;
use super::system::path_of;
use super::wording::{cause, shortened, shown};
use crate::counters::Description;
use crate::process::user_id;
use crate::profile::{Profile, USUAL_STEM};
use crate::report;
use crate::trace::Trace;

/// Where a run's files go.
#[derive(Clone)]
pub struct Destination {
    /// Where the job started.
    pub folder: PathBuf,
    pub(super) output: Option<PathBuf>,
    pub(super) log_dir: Option<PathBuf>,
    pub(super) spawned: bool,
    html: bool,
    program: Option<String>,
    batch_job: Option<String>,
    pub(super) trace: Option<Rc<Trace>>,
    /// Its name in the log.
    marker: Option<String>,
}

impl Destination {
    pub fn of(description: &Description) -> Self {
        let Description { settings, was_spawned, batch_job, .. } = description;
        Self {
            folder: path_of(settings.job_folder()),
            output: settings.output.as_deref().map(path_of),
            log_dir: settings.log_dir.as_deref().map(path_of),
            spawned: *was_spawned,
            html: settings.html,
            program: settings.program.clone(),
            batch_job: batch_job.clone(),
            trace: None,
            marker: description.marker(user_id()),
        }
    }

    /// The same for a job's folder that has been moved or copied to `folder`.
    pub fn moved_to(self, folder: &Path) -> Self {
        let moved = |path: PathBuf| folder.join(path.strip_prefix(&self.folder).unwrap_or(&path));
        Self {
            output: self.output.map(moved),
            log_dir: self.log_dir.map(moved),
            folder: folder.into(),
            ..self
        }
    }

    /// It goes wherever the profile does.
    pub fn with_trace(self, trace: Option<Trace>) -> Self {
        Self { trace: trace.map(Rc::new), ..self }
    }

    /// A run that has a report keeps its trace beside that.
    pub(super) fn log_trace(&self, logged_profile: &Path) {
        let (Some(trace), true, [path, _]) = (&self.trace, self.is_silent(), names_of_trace(logged_profile))
        else {
            return;
        };
        let saved = Draft::write(folder_of(&path), PRIVATE_MODE, &|to| trace.write(to))
            .and_then(|mut it| it.replace(&path));
        if let Err(error) = saved {
            let _ = writeln!(io::stderr(), "mpiprof: {}", cannot_write(DocumentKind::Trace, &path)(error));
        }
    }

    /// The same with no report. None unless the run is logged.
    pub fn only_in_log(self) -> Option<Self> {
        self.log_dir.is_some().then_some(Self { output: None, ..self })
    }

    /// For a run whose profile is in the log now.
    pub(super) fn remove_marker(&self) {
        if let Some((root, marker)) = self.log_dir.as_ref().zip(self.marker.as_ref()) {
            let _ = std::fs::remove_file(root.join(marker));
        }
    }

    /// Whether the run is only logged for the site, with nothing printed and nothing in its folder.
    pub fn is_silent(&self) -> bool {
        self.log_dir.is_some() && self.output.is_none()
    }

    /// Tries the place out, and leaves no file there. An error names the path and the cause.
    pub fn check(&self) -> Result<(), String> {
        match (&self.output, &self.log_dir) {
            (Some(output), _) => {
                Named::at(output).check().map_err(cannot_write(DocumentKind::Report, output))
            }
            (None, Some(root)) => log::check(root).map_err(cannot_write(DocumentKind::Profile, root)),
            (None, None) => {
                let folder = &self.folder;
                Draft::empty(folder, USUAL_MODE).map(drop).map_err(cannot_write(DocumentKind::Report, folder))
            }
        }
    }

    /// Writes the run's files, and says on standard error how the time was split and where they
    /// are. False if the profile could be saved nowhere.
    pub fn publish(&self, profile: &Profile) -> bool {
        let analysis = Analysed::new(profile);
        let mut notes = Notes::default();
        let logged = self.log_dir.as_ref().is_some_and(|root| self.log(root, &analysis, &mut notes));
        let saved = !self.is_silent() && self.report(&analysis, &mut notes);
        // One write, so that other ranks' output cannot come between the lines.
        let _ = io::stderr().write_all(notes.0.as_bytes());
        logged || saved
    }

    fn log(&self, root: &Path, analysed: &Analysed, notes: &mut Notes) -> bool {
        let (profile, contents) = (analysed.profile, analysed.for_log());
        let json = Document { kind: DocumentKind::Profile, contents: &contents };
        let executable = self.program.as_deref().or(profile.run.program()).unwrap_or("unknown");
        let stem = log::stem(executable, self.batch_job.as_deref(), profile.run.started);
        let saved = log::save(root, profile.run.started, &stem, json.contents);
        let Err(error) = saved.map(|path| self.log_trace(&path)) else {
            self.remove_marker();
            return true;
        };
        notes.say(cannot_write(DocumentKind::Profile, root)(error));
        let spare =
            Series { folder: &std::env::temp_dir(), stem: &stem, mode: PRIVATE_MODE, yield_since: None };
        self.is_silent() && notes.outcome(spare.save(&[json]), DocumentKind::Profile, spare.folder)
    }

    fn report(&self, analysed: &Analysed, notes: &mut Notes) -> bool {
        let (profile, contents) = (analysed.profile, analysed.whole());
        let json = Document { kind: DocumentKind::Profile, contents: &contents };
        notes.0 += &analysed.attempt(report::brief).unwrap_or_default();
        let write_text = |to: &mut dyn Write| {
            (analysed.attempt(|analysis| report::text(analysis, &Default::default(), to).map(drop)))
                .unwrap_or_else(|| {
                    writeln!(to, "\nA bug in mpiprof ended this report. The profile is whole.")
                })
        };
        let write_page = |to: &mut dyn Write| {
            (analysed.attempt(|analysis| report::html::write(analysis, to)))
                .unwrap_or_else(|| writeln!(to, "A bug in mpiprof cost this page. The profile is whole."))
        };
        let mut documents = vec![json, Document { kind: DocumentKind::Report, contents: &write_text }];
        let named = self.output.as_deref().map(|output| (output, Named::at(output)));
        if self.html || matches!(&named, Some((_, Named::File(file))) if file.needs_page()) {
            documents.push(Document { kind: DocumentKind::Page, contents: &write_page });
        }

        let write_trace = |to: &mut dyn Write| {
            let outcome = self.trace.iter().try_for_each(|trace| trace.write(to));
            outcome.inspect_err(|error| {
                _ = writeln!(io::stderr(), "mpiprof: the trace is lost: {}", cause(error))
            })
        };
        documents.extend(
            self.trace.as_ref().map(|_| Document { kind: DocumentKind::Trace, contents: &write_trace }),
        );
        if let Some((output, named)) = named {
            match named {
                Named::Nowhere => return true,
                Named::File(file) if notes.outcome(file.save(&documents), DocumentKind::Report, output) => {
                    if profile.trace.is_none() {
                        file.remove_trace();
                    }
                    return true;
                }
                Named::File(_) => {}
                Named::Stream(stream) => {
                    let written =
                        stream.write(&write_text).map(|()| vec![(DocumentKind::Report, output.into())]);
                    if notes.outcome(written, DocumentKind::Report, output) {
                        documents.retain(|document| document.kind != DocumentKind::Report);
                    }
                }
            }
        }
        let saved = self.save_under_usual_names(profile, &documents, notes);
        if !saved && documents.iter().any(|document| document.kind == DocumentKind::Report) {
            notes.say("the report follows here instead".into());
            let mut text = Vec::new();
            let _ = write_text(&mut text);
            notes.0 += &String::from_utf8_lossy(&text);
        }
        saved
    }

    pub(super) fn usual_stem(&self) -> String {
        match &self.program {
            Some(program) => format!("{}_{USUAL_STEM}", shortened(program, 200).replace('/', "-")),
            None => USUAL_STEM.into(),
        }
    }

    fn save_under_usual_names(&self, profile: &Profile, documents: &[Document], notes: &mut Notes) -> bool {
        let stem = self.usual_stem();
        let yield_since = self.spawned.then(|| profile.run.started.into());
        // The home folder comes before the temporary one, which many clusters clear after each job.
        let home = std::env::var_os("HOME").map(PathBuf::from).filter(|home| home.is_absolute());
        let mut places = vec![(self.folder.clone(), USUAL_MODE)];
        places.extend(home.into_iter().chain([std::env::temp_dir()]).map(|spare| (spare, PRIVATE_MODE)));
        places.dedup_by(|one, other| one.0 == other.0);
        let kind = documents.iter().map(|document| document.kind).find(|&kind| kind == DocumentKind::Report);
        places.iter().any(|(folder, mode)| {
            let series = Series { folder, stem: &stem, mode: *mode, yield_since };
            notes.outcome(series.save(documents), kind.unwrap_or(DocumentKind::Profile), folder)
        })
    }
}

/// What the user is told at the end.
#[derive(Default)]
pub(super) struct Notes(pub String);

impl Notes {
    fn say(&mut self, line: String) {
        self.0 += &format!("mpiprof: {line}\n");
    }

    /// Says where the files are, or why they are not at `place`. True if they were saved.
    pub fn outcome(&mut self, result: io::Result<Saved>, kind: DocumentKind, place: &Path) -> bool {
        let saved = result.map_err(|error| self.say(cannot_write(kind, place)(error)));
        for (kind, path) in saved.iter().flatten().rev() {
            self.say(format!("the {} is in {}", kind.label(), shown(path)));
        }
        saved.is_ok()
    }
}

fn cannot_write(kind: DocumentKind, place: &Path) -> impl Fn(io::Error) -> String {
    move |error| format!("cannot write the {} to {}: {}", kind.label(), shown(place), cause(&error))
}
