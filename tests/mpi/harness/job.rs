//! Starts a job in a folder of its own, and sees that none of its processes outlives the test.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::ops::Deref;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use mpiprof::profile::Mode;
use tempfile::TempDir;

use super::{Hosts, MPIPROF, Mpi, Run, signal};

const TIME_LIMIT: Duration = Duration::from_secs(90);

/// A temporary folder, removed with its last clone. Its path has no links in it.
#[derive(Clone)]
pub struct Folder(Arc<TempDir>);

impl Default for Folder {
    fn default() -> Self {
        Self(Arc::new(TempDir::new_in(std::env::temp_dir().canonicalize().unwrap()).unwrap()))
    }
}

impl Deref for Folder {
    type Target = Path;
    fn deref(&self) -> &Path {
        self.0.path()
    }
}

/// `mpiexec [MPIEXEC_OPTIONS] -n RANKS env [VARIABLES] [WRAPPER] mpiprof [OPTIONS] PROGRAM [ARGS]`
#[derive(Clone)]
pub struct Job {
    mpi: Mpi,
    ranks: u32,
    hosts: Option<Hosts>,
    mpiexec_options: Vec<OsString>,
    variables: Vec<OsString>,
    wrapper: Vec<OsString>,
    profiled: bool,
    options: Vec<OsString>,
    program: PathBuf,
    args: Vec<OsString>,
    folder: Option<Folder>,
    further_groups: Vec<Job>,
    time_limit: Duration,
}

fn words(words: impl IntoIterator<Item: AsRef<OsStr>>) -> impl Iterator<Item = OsString> {
    words.into_iter().map(|word| word.as_ref().to_owned())
}

impl Job {
    /// Two ranks of any executable.
    pub fn new(mpi: Mpi, program: impl Into<PathBuf>) -> Self {
        Self {
            mpi,
            ranks: 2,
            hosts: None,
            mpiexec_options: Vec::new(),
            variables: Vec::new(),
            wrapper: Vec::new(),
            profiled: true,
            options: Vec::new(),
            program: program.into(),
            args: Vec::new(),
            folder: None,
            further_groups: Vec::new(),
            time_limit: TIME_LIMIT,
        }
    }

    /// MPICH and its kin spin, so each rank past the number of cores slows them badly.
    pub fn ranks(mut self, ranks: u32) -> Self {
        self.ranks = ranks;
        self
    }

    /// Runs on these hosts, with TCP between them. Keep them until the job has ended.
    pub fn across(mut self, hosts: &Hosts) -> Self {
        self.hosts = Some(hosts.clone());
        self
    }

    /// Options of `mpiprof`.
    pub fn options(mut self, options: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.options.extend(words(options));
        self
    }

    pub fn mode(self, mode: Mode) -> Self {
        match mode {
            Mode::Default => self,
            Mode::Mio => self.options(["-mio"]),
            Mode::Ios => self.options(["-ios"]),
        }
    }

    /// Arguments of the program. After a `:`, `mpiexec` takes them as a further group of ranks.
    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.args.extend(words(args));
        self
    }

    pub fn mpiexec_options(mut self, options: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.mpiexec_options.extend(words(options));
        self
    }

    /// Sets a variable for the ranks, but not for `mpiexec`.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push([name.as_ref(), value.as_ref()].join(OsStr::new("=")));
        self
    }

    /// Runs each rank, with its `mpiprof`, under a command such as `strace`.
    pub fn wrapper(mut self, command: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.wrapper.extend(words(command));
        self
    }

    /// Has a shell redirect each rank, as in `>output`.
    pub fn redirect(self, redirections: &str) -> Self {
        self.wrapper(["sh", "-c", &format!("exec \"$@\" {redirections}"), "sh"])
    }

    /// Leaves `mpiprof` out.
    pub fn alone(mut self) -> Self {
        self.profiled = false;
        self
    }

    /// Starts there, and not in a new empty folder.
    pub fn in_folder(mut self, folder: &Folder) -> Self {
        self.folder = Some(folder.clone());
        self
    }

    /// Adds the other's ranks after its own, with their own command line, as `mpiexec A : B` does.
    pub fn and(mut self, other: Self) -> Self {
        self.further_groups.push(other);
        self
    }

    /// For a job that is meant to be slow.
    pub fn time_limit(mut self, seconds: u64) -> Self {
        self.time_limit = Duration::from_secs(seconds);
        self
    }

    /// Runs it to its end, which must be a success.
    #[track_caller]
    pub fn run(&self) -> Run {
        let run = self.start().wait();
        assert!(run.status.success(), "the job failed\n{run}");
        run
    }

    pub fn start(&self) -> Running {
        let folder = self.folder.clone().unwrap_or_default();
        let private = Folder::default();
        let mut command = self.command();
        let description = format!("{:?}", command.get_args().collect::<Vec<_>>());
        let mpiexec = command
            .current_dir(&*folder)
            .env("TMPDIR", &*private)
            .env("OMPI_MCA_btl_vader_backing_directory", &*private)
            .env(JOB_MARK, &*private)
            .stdin(Stdio::null())
            .stdout(File::create(private.join("stdout")).unwrap())
            .stderr(File::create(private.join("stderr")).unwrap())
            .spawn()
            .unwrap();
        let program = self.program.file_name().unwrap().to_string_lossy().into_owned();
        Running { mpiexec, description, program, folder, private, deadline: Instant::now() + self.time_limit }
    }

    fn command(&self) -> Command {
        let mut command =
            self.hosts.as_ref().map_or_else(|| self.mpi.command("mpiexec"), |on| on.mpiexec(self.mpi));
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_bytes().starts_with(b"MPIPROF_")) {
            command.env_remove(name);
        }
        if self.mpi.is_open_mpi() && self.hosts.is_none() {
            command.args(["--oversubscribe", "--bind-to", "none"]);
        }
        self.add_ranks_to(command.args(&self.mpiexec_options));
        for group in &self.further_groups {
            group.add_ranks_to(command.arg(":"));
        }
        command
    }

    fn add_ranks_to(&self, command: &mut Command) {
        command.args(["-n", &self.ranks.to_string()]);
        if !self.variables.is_empty() {
            command.arg("env").args(&self.variables);
        }
        command.args(&self.wrapper);
        if self.profiled {
            command.arg(MPIPROF).args(&self.options);
        }
        command.arg(&self.program).args(&self.args);
    }
}

/// Ranks leave the process group of `mpiexec` and may outlive it, so a job's processes are known by
/// this variable, whose value is unique to the job.
const JOB_MARK: &str = "TEST_JOB_FOLDER";

/// A job under way. Dropping it kills all its processes.
pub struct Running {
    mpiexec: Child,
    description: String,
    program: String,
    pub folder: Folder,
    private: Folder,
    deadline: Instant,
}

impl Running {
    pub fn stdout(&self) -> String {
        self.output("stdout")
    }

    pub fn stderr(&self) -> String {
        self.output("stderr")
    }

    fn output(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.private.join(name)).unwrap()).into_owned()
    }

    /// Fails if the job ends or reaches its time limit first.
    #[track_caller]
    pub fn wait_until(&mut self, condition: impl Fn(&Self) -> bool) {
        self.poll(|job| {
            let ended = job.mpiexec.try_wait().unwrap();
            let met = condition(job);
            assert!(met || ended.is_none(), "the job ended early\n{}", job.stderr());
            met.then_some(())
        });
    }

    /// Waits for its end, whatever its status.
    #[track_caller]
    pub fn wait(mut self) -> Run {
        let status = self.poll(|job| job.mpiexec.try_wait().unwrap());
        Run {
            status,
            stdout: self.stdout(),
            stderr: self.stderr(),
            folder: self.folder.clone(),
            description: self.description.clone(),
            program: self.program.clone(),
        }
    }

    /// Kills it, and gives what it has left so far.
    pub fn stop(mut self) -> Run {
        let _ = self.mpiexec.kill();
        self.wait()
    }

    #[track_caller]
    fn poll<T>(&mut self, mut outcome: impl FnMut(&mut Self) -> Option<T>) -> T {
        while Instant::now() < self.deadline {
            if let Some(outcome) = outcome(self) {
                return outcome;
            }
            sleep(Duration::from_millis(5));
        }
        panic!("past its time limit: {}\n{}{}", self.description, self.stdout(), self.stderr());
    }

    /// The ids of the job's live processes, `mpiexec` among them.
    pub fn processes(&self) -> Vec<i32> {
        let mark = format!("{JOB_MARK}={}", self.private.display());
        let is_marked = |pid: &i32| {
            let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
            environment.split(|&byte| byte == 0).any(|variable| variable == mark.as_bytes())
        };
        let entries = fs::read_dir("/proc").unwrap().flatten();
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).filter(is_marked).collect()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.mpiexec.kill();
        let _ = self.mpiexec.wait();
        for pid in self.processes() {
            signal(pid, libc::SIGKILL);
        }
    }
}
