//! Puts a run's report and profile where they belong, for rank 0 and for `recover`.
//!
//! This runs inside the user's job, so no failure here may end it, and the run cannot be repeated,
//! so no failure may lose the report: each place that fails hands over to the next.

#[cfg(feature = "cli")]
pub mod again;
pub(crate) mod draft;
mod lock;
mod log;
mod named;
mod series;
pub(crate) mod system;

use std::cell::LazyCell;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::analysis::Analysis;
use crate::profile::{Profile, text_of};
use crate::report;
use crate::settings::Settings;
use draft::{Contents, Draft};
#[cfg(feature = "cli")]
pub use lock::in_turn;
use named::Named;
pub use named::{is_free_for_page, write_file};
use series::Series;
use system::HarmlessWrites;

const USUAL_STEM: &str = "mpiprof_stats";
const USUAL_MODE: u32 = 0o666;
const PRIVATE_MODE: u32 = 0o600;

/// The files of one run. They are named, numbered and moved together.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Profile,
    Report,
    Page,
}

impl Kind {
    const ALL: [Self; 3] = [Self::Profile, Self::Report, Self::Page];

    fn extension(self) -> &'static str {
        ["json", "out", "html"][self as usize]
    }

    fn label(self) -> &'static str {
        ["profile", "report", "page"][self as usize]
    }

    /// Words near the start of such a file that tell it from one of the user's own.
    fn mark(self) -> &'static str {
        ["mpiprof-profile", "==> Findings\n", r#"name="generator" content="mpiprof""#][self as usize]
    }
}

#[derive(Clone, Copy)]
struct Document<'a> {
    kind: Kind,
    contents: Contents<'a>,
}

type Saved = Vec<(Kind, PathBuf)>;

/// Where a run's files go. It is fixed at the start, so a later change of folder has no effect.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Destination {
    /// With `folder` filled in, and absolute paths.
    settings: Settings,
    spawned: bool,
    batch_job: Option<String>,
}

impl Destination {
    /// `folder` is where the process started. The launcher's folder, if there was one, comes first.
    pub fn new(settings: &Settings, folder: &Path, spawned: bool) -> Self {
        let folder = settings.folder.as_deref().unwrap_or(folder);
        let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.into());
        let settings = Settings {
            // A spawned job may inherit its parent's `-o` through the environment.
            output: settings.output.as_ref().filter(|_| !spawned).map(|path| folder.join(path)),
            log_dir: settings.log_dir.as_ref().map(|path| folder.join(path)),
            folder: Some(folder),
            ..settings.clone()
        };
        Self { settings, spawned, batch_job: log::batch_job() }
    }

    /// The folder in which the job started.
    pub fn folder(&self) -> &Path {
        self.settings.folder.as_deref().unwrap_or(Path::new("."))
    }

    /// Whether the run is only logged for the site, with nothing printed and nothing in its folder.
    pub fn is_silent(&self) -> bool {
        self.settings.log_dir.is_some() && self.settings.output.is_none()
    }

    /// Where a dying job leaves its counters.
    pub fn place_for_leftovers(&self) -> &Path {
        self.settings.log_dir.as_deref().filter(|_| self.is_silent()).unwrap_or(self.folder())
    }

    /// Tries the place out, and leaves no file there. An error names the path and the cause.
    pub fn check(&self) -> Result<(), String> {
        match (&self.settings.output, &self.settings.log_dir) {
            (Some(output), _) => Named::at(output).check().map_err(cannot_write(Kind::Report, output)),
            (None, Some(root)) => log::check(root).map_err(cannot_write(Kind::Profile, root)),
            (None, None) => {
                let folder = self.folder();
                Draft::empty(folder, USUAL_MODE).map(drop).map_err(cannot_write(Kind::Report, folder))
            }
        }
    }

    /// Writes the run's files, and says on standard error how the time was split and where they
    /// are. False if the profile could be saved nowhere.
    pub fn publish(&self, profile: &Profile) -> bool {
        let _harmless = HarmlessWrites::begin();
        let json = |to: &mut dyn Write| profile.write_json(to);
        let json = Document { kind: Kind::Profile, contents: &json };
        let mut notes = Notes::default();
        let logged =
            self.settings.log_dir.as_ref().is_some_and(|root| self.log(root, profile, json, &mut notes));
        let saved = !self.is_silent() && self.report(profile, json, &mut notes);
        // One write, so that other ranks' output cannot come between the lines.
        let _ = io::stderr().write_all(notes.0.as_bytes());
        logged || saved
    }

    fn log(&self, root: &Path, profile: &Profile, json: Document, notes: &mut Notes) -> bool {
        let executable = self.settings.program.as_deref().or(profile.run.program()).unwrap_or("unknown");
        let stem = log::stem(executable, self.batch_job.as_deref(), profile.run.started);
        let Err(error) = log::save(root, profile.run.started, &stem, json.contents) else { return true };
        notes.say(cannot_write(Kind::Profile, root)(error));
        let spare =
            Series { folder: &std::env::temp_dir(), stem: &stem, mode: PRIVATE_MODE, yield_since: None };
        self.is_silent() && notes.outcome(spare.save(&[json]), Kind::Profile, spare.folder)
    }

    fn report(&self, profile: &Profile, json: Document, notes: &mut Notes) -> bool {
        // A bug in the analysis or the layout must not cost the profile, which is saved with the report.
        let analysis = AssertUnwindSafe(LazyCell::new(|| Analysis::of(profile)));
        notes.0 += &catch_unwind(|| report::brief(&analysis)).unwrap_or_default();
        let write_text = |to: &mut dyn Write| {
            catch_unwind(AssertUnwindSafe(|| report::text(&analysis, &Default::default(), to).map(drop)))
                .unwrap_or_else(|_| {
                    writeln!(to, "\nA bug in mpiprof ended this report. The profile is whole.")
                })
        };
        let write_page = |to: &mut dyn Write| {
            catch_unwind(AssertUnwindSafe(|| report::html::write(&analysis, to)))
                .unwrap_or_else(|_| writeln!(to, "A bug in mpiprof cost this page. The profile is whole."))
        };
        let mut documents = vec![json, Document { kind: Kind::Report, contents: &write_text }];
        let named = self.settings.output.as_deref().map(|output| (output, Named::at(output)));
        if self.settings.html || matches!(&named, Some((_, Named::File(file))) if file.needs_page()) {
            documents.push(Document { kind: Kind::Page, contents: &write_page });
        }

        if let Some((output, named)) = named {
            match named {
                Named::Nowhere => return true,
                Named::File(file) if notes.outcome(file.save(&documents), Kind::Report, output) => {
                    return true;
                }
                Named::File(_) => {}
                Named::Stream(stream) => {
                    let written = stream.write(&write_text).map(|()| vec![(Kind::Report, output.into())]);
                    if notes.outcome(written, Kind::Report, output) {
                        documents.retain(|document| document.kind != Kind::Report);
                    }
                }
            }
        }
        let saved = self.save_under_usual_names(profile, &documents, notes);
        if !saved && documents.iter().any(|document| document.kind == Kind::Report) {
            notes.say("the report follows here instead".into());
            let mut text = Vec::new();
            let _ = write_text(&mut text);
            notes.0 += &String::from_utf8_lossy(&text);
        }
        saved
    }

    fn usual_stem(&self) -> String {
        match &self.settings.program {
            Some(program) => format!("{}_{USUAL_STEM}", shortened(program, 200).replace('/', "-")),
            None => USUAL_STEM.into(),
        }
    }

    fn save_under_usual_names(&self, profile: &Profile, documents: &[Document], notes: &mut Notes) -> bool {
        let stem = self.usual_stem();
        let yield_since = self.spawned.then(|| profile.run.started.into());
        // The home folder comes before the temporary one, which many clusters clear after each job.
        let home = std::env::var_os("HOME").map(PathBuf::from).filter(|home| home.is_absolute());
        let mut places = vec![(self.folder().to_owned(), USUAL_MODE)];
        places.extend(home.into_iter().chain([std::env::temp_dir()]).map(|spare| (spare, PRIVATE_MODE)));
        places.dedup_by(|one, other| one.0 == other.0);
        let kind = documents.iter().map(|document| document.kind).find(|&kind| kind == Kind::Report);
        places.iter().any(|(folder, mode)| {
            let series = Series { folder, stem: &stem, mode: *mode, yield_since };
            notes.outcome(series.save(documents), kind.unwrap_or(Kind::Profile), folder)
        })
    }
}

/// What the user is told at the end.
#[derive(Default)]
struct Notes(String);

impl Notes {
    fn say(&mut self, line: String) {
        self.0 += &format!("mpiprof: {line}\n");
    }

    /// Says where the files are, or why they are not at `place`. True if they were saved.
    fn outcome(&mut self, result: io::Result<Saved>, kind: Kind, place: &Path) -> bool {
        let saved = result.map_err(|error| self.say(cannot_write(kind, place)(error)));
        for (kind, path) in saved.iter().flatten().rev() {
            self.say(format!("the {} is in {}", kind.label(), shown(path)));
        }
        saved.is_ok()
    }
}

fn cannot_write(kind: Kind, place: &Path) -> impl Fn(io::Error) -> String {
    move |error| format!("cannot write the {} to {}: {}", kind.label(), shown(place), cause(&error))
}

/// A path as one line of plain text.
pub fn shown(path: impl AsRef<Path>) -> String {
    report::format::visible(&text_of(path.as_ref().as_os_str().as_bytes())).into()
}

/// The system's words for an error, without its number.
pub fn cause(error: &io::Error) -> String {
    error.to_string().split(" (os error").next().unwrap_or_default().into()
}

/// At most `most` bytes of `text`, so that a name made of it fits the file system.
fn shortened(text: &str, most: usize) -> &str {
    (0..=most).rev().find_map(|end| text.get(..end)).unwrap_or_default()
}
