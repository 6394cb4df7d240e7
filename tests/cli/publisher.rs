//! Stands in for the reporter at the end of a run, in a process of its own that a test can limit or kill.
//!
//! `RUN=name $PUBLISHER` publishes a profile whose command is `name`, as the `MPIPROF_*` variables
//! say. It exits with 0 if the profile was saved, and otherwise with `UNSAVED`.

use std::env;

use mpiprof::counters::Description;
use mpiprof::counters::settings::Settings;
use mpiprof::process::variable;
use mpiprof::profile::Profile;
use mpiprof::publish::Destination;

use crate::sandbox::Sandbox;
use crate::synthetic;

pub const UNSAVED: i32 = 9;

/// This comes before the test harness, and before Rust's runtime ignores SIGPIPE.
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = publish_if_asked;

extern "C" fn publish_if_asked() {
    // A developer may have exported `RUN`, but only the sandbox sets both.
    let (Ok(name), Some(_)) = (env::var("RUN"), env::var_os("PUBLISHER")) else { return };
    let mut profile = synthetic::profile(2);
    profile.run.command = vec![name];
    profile.run.started = env::var("STARTED").map_or(chrono::Local::now().into(), |it| it.parse().unwrap());
    let was_spawned = env::var_os("SPAWNED").is_some();
    let here = env::current_dir().unwrap();
    let destination = Destination::of(&Description {
        settings: Settings::from_variables(variable)
            .0
            .for_job(here.as_os_str().as_encoded_bytes(), was_spawned),
        was_spawned,
        batch_job: env::var("SLURM_JOB_ID").ok(),
        ..Description::default()
    });
    let _harmless = mpiprof::process::HarmlessWrites::begin();
    env::set_current_dir("/").unwrap();
    if env::var_os("CHECK").is_some() {
        print!("{}", destination.check().err().unwrap_or_default());
        std::process::exit(0);
    }
    let mut saved = destination.publish(&profile);
    while env::var_os("FOR_EVER").is_some() {
        saved = destination.publish(&profile);
    }
    std::process::exit(if saved { 0 } else { UNSAVED });
}

impl Sandbox {
    /// The run that a profile is of.
    pub fn run_in(&self, profile: &str) -> String {
        Profile::load(&self.path(profile)).unwrap().run.command.concat()
    }

    /// The run that both files are of. The report must be exactly that of the profile.
    #[track_caller]
    pub fn run_in_pair(&self, report: &str, profile: &str) -> String {
        assert!(self.read(report) == self.report_of(profile), "{report} is not the report of {profile}");
        self.run_in(profile)
    }

    pub fn run_under(&self, stem: &str) -> String {
        self.run_in_pair(&format!("{stem}.out"), &format!("{stem}.json"))
    }

    pub fn report_of(&self, profile: &str) -> String {
        let mut text = Vec::new();
        mpiprof::report::text(
            &mpiprof::analysis::Analysis::of(&Profile::load(&self.path(profile)).unwrap()),
            &Default::default(),
            &mut text,
        )
        .unwrap();
        String::from_utf8(text).unwrap()
    }
}
