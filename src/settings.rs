//! What the user asked of a run. The launcher hands it to the library as `MPIPROF_*` variables.
#![forbid(unsafe_code)]

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::profile::{Mode, text_of};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub mode: Mode,
    /// `-o`: the report's name. That file is replaced.
    #[serde(with = "path_bytes")]
    pub output: Option<PathBuf>,
    /// `-cpath`: how many frames make a call site.
    pub call_depth: u8,
    /// `-cblk`: time a barrier before each blocking collective.
    pub split_collectives: bool,
    /// `-html`: write the page beside the report.
    pub html: bool,
    /// `-log-dir`: file the profile there by date, and print nothing.
    #[serde(with = "path_bytes")]
    pub log_dir: Option<PathBuf>,
    /// `-scratch`: the node-local folder for the live counters.
    #[serde(with = "path_bytes")]
    pub scratch: Option<PathBuf>,
    /// The program's name as the launcher got it, without its folder.
    pub program: Option<String>,
    /// The folder in which the launcher started.
    #[serde(with = "path_bytes")]
    pub folder: Option<PathBuf>,
    /// The launcher's own path, to start spawned jobs with.
    #[serde(with = "path_bytes")]
    pub launcher: Option<PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            mode: Mode::Default,
            output: None,
            call_depth: 1,
            split_collectives: false,
            html: false,
            log_dir: None,
            scratch: None,
            program: None,
            folder: None,
            launcher: None,
        }
    }
}

/// One setting, as the command line and the environment spell it.
pub struct Setting {
    /// The option without its dash.
    pub name: &'static str,
    pub variable: &'static str,
    /// What `-h` calls its value. A switch has none.
    pub value: Option<&'static str>,
    pub help: &'static str,
    /// An error says what was expected.
    set: fn(&mut Settings, &OsStr) -> Result<(), &'static str>,
    /// `None` for the default.
    get: fn(&Settings) -> Option<OsString>,
}

pub const OPTIONS: [Setting; 8] = [
    Setting {
        name: "mio",
        variable: "MPIPROF_MIO",
        value: None,
        help: "Also record the POSIX calls beneath MPI-IO",
        set: |settings, value| settings.switch_mode(Mode::Mio, value),
        get: |settings| when_on(settings.mode == Mode::Mio),
    },
    Setting {
        name: "ios",
        variable: "MPIPROF_IOS",
        value: None,
        help: "Record I/O only, with the POSIX calls beneath MPI-IO",
        set: |settings, value| settings.switch_mode(Mode::Ios, value),
        get: |settings| when_on(settings.mode == Mode::Ios),
    },
    Setting {
        name: "o",
        variable: "MPIPROF_OUTPUT",
        value: Some("FILE"),
        help: "Write the report to FILE, replacing it",
        set: |settings, value| path(value).map(|path| settings.output = path),
        get: |settings| settings.output.clone().map(Into::into),
    },
    Setting {
        name: "cpath",
        variable: "MPIPROF_CPATH",
        value: Some("N"),
        help: "Record N frames of each call site, 1 to 16 (default 1)",
        set: |settings, value| call_depth(value).map(|depth| settings.call_depth = depth),
        get: |settings| (settings.call_depth > 1).then(|| settings.call_depth.to_string().into()),
    },
    Setting {
        name: "cblk",
        variable: "MPIPROF_CBLK",
        value: None,
        help: "Split blocking collectives into waiting and transfer",
        set: |settings, value| switch(value).map(|on| settings.split_collectives = on),
        get: |settings| when_on(settings.split_collectives),
    },
    Setting {
        name: "html",
        variable: "MPIPROF_HTML",
        value: None,
        help: "Also write the report as a page with pictures",
        set: |settings, value| switch(value).map(|on| settings.html = on),
        get: |settings| when_on(settings.html),
    },
    Setting {
        name: "log-dir",
        variable: "MPIPROF_LOG_DIR",
        value: Some("DIR"),
        help: "File the profile under DIR by date, and print nothing",
        set: |settings, value| path(value).map(|path| settings.log_dir = path),
        get: |settings| settings.log_dir.clone().map(Into::into),
    },
    Setting {
        name: "scratch",
        variable: "MPIPROF_SCRATCH",
        value: Some("DIR"),
        help: "Keep the live counters in DIR, a folder on each node",
        set: |settings, value| path(value).map(|path| settings.scratch = path),
        get: |settings| settings.scratch.clone().map(Into::into),
    },
];

/// What only the launcher knows, and tells the library.
const PROGRAM: &str = "MPIPROF_PROGRAM";
const FOLDER: &str = "MPIPROF_FOLDER";
const LAUNCHER: &str = "MPIPROF_LAUNCHER";

/// Under this hidden switch the launcher never refuses a program, but runs it unprofiled.
pub const SPAWNED_SWITCH: &str = "spawned";

const ONE_MODE: &str = "only one of -mio and -ios";

impl Setting {
    /// Leaves `settings` as they were if `value` is malformed. `spelling` is how the user named it.
    pub fn apply(&self, settings: &mut Settings, spelling: &str, value: &OsStr) -> Result<(), String> {
        (self.set)(settings, value).map_err(|expected| match expected {
            ONE_MODE => format!("{spelling} conflicts with the other mode: expected {expected}"),
            _ if value.is_empty() => format!("{spelling} is empty: expected {expected}"),
            _ => format!("{spelling} is {value:?}: expected {expected}"),
        })
    }
}

impl Settings {
    pub const MAX_CALL_DEPTH: u8 = 16;

    /// The settings of this process, and one complaint for each value that was empty or malformed
    /// and so left at its default.
    pub fn from_environment() -> (Self, Vec<String>) {
        Self::from_variables(|name| std::env::var_os(name))
    }

    pub fn from_variables(variable: impl Fn(&str) -> Option<OsString>) -> (Self, Vec<String>) {
        let from_launcher = |name| variable(name).filter(|value| !value.is_empty());
        let mut settings = Self {
            program: from_launcher(PROGRAM).map(|name| text_of(name.as_bytes())),
            folder: from_launcher(FOLDER).map(Into::into),
            launcher: from_launcher(LAUNCHER).map(Into::into),
            ..Self::default()
        };
        let complaints = OPTIONS
            .iter()
            .filter_map(|option| {
                option.apply(&mut settings, option.variable, &variable(option.variable)?).err()
            })
            .collect();
        (settings, complaints)
    }

    /// The environment that says the same. A variable without a value is to be unset.
    pub fn variables(&self) -> impl Iterator<Item = (&'static str, Option<OsString>)> {
        OPTIONS.iter().map(|option| (option.variable, (option.get)(self))).chain([
            (PROGRAM, self.program.clone().map(Into::into)),
            (FOLDER, self.folder.clone().map(Into::into)),
            (LAUNCHER, self.launcher.clone().map(Into::into)),
        ])
    }

    /// The launcher's arguments, up to the program, for a job that this one spawns.
    pub fn launcher_arguments(&self) -> Vec<OsString> {
        let inherited = Self { output: None, ..self.clone() };
        let mut arguments = vec![format!("-{SPAWNED_SWITCH}").into()];
        for option in &OPTIONS {
            if let Some(value) = (option.get)(&inherited) {
                arguments.push(format!("-{}", option.name).into());
                arguments.extend(option.value.map(|_| value));
            }
        }
        arguments.push("--".into());
        arguments
    }

    fn switch_mode(&mut self, mode: Mode, value: &OsStr) -> Result<(), &'static str> {
        match switch(value)? {
            true if ![Mode::Default, mode].contains(&self.mode) => return Err(ONE_MODE),
            true => self.mode = mode,
            false if self.mode == mode => self.mode = Mode::Default,
            false => {}
        }
        Ok(())
    }
}

fn switch(value: &OsStr) -> Result<bool, &'static str> {
    match value.as_bytes().trim_ascii().to_ascii_lowercase().as_slice() {
        b"1" | b"true" | b"yes" | b"on" => Ok(true),
        b"0" | b"false" | b"no" | b"off" => Ok(false),
        _ => Err("1 or 0"),
    }
}

fn when_on(on: bool) -> Option<OsString> {
    on.then(|| "1".into())
}

fn path(value: &OsStr) -> Result<Option<PathBuf>, &'static str> {
    if value.is_empty() { Err("a path") } else { Ok(Some(value.into())) }
}

fn call_depth(value: &OsStr) -> Result<u8, &'static str> {
    let depth = value.to_str().and_then(|text| text.trim().parse().ok());
    depth.filter(|depth| (1..=Settings::MAX_CALL_DEPTH).contains(depth)).ok_or("a number from 1 to 16")
}

/// Serde's own form of a path fails unless it is UTF-8.
mod path_bytes {
    use super::*;

    pub fn serialize<S: serde::Serializer>(path: &Option<PathBuf>, to: S) -> Result<S::Ok, S::Error> {
        path.as_ref().map(|path| path.as_os_str()).serialize(to)
    }

    pub fn deserialize<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<PathBuf>, D::Error> {
        Ok(Option::<OsString>::deserialize(from)?.map(Into::into))
    }
}
