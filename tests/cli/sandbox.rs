//! A folder to run commands in, with a home and a temporary folder of its own.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::listing::names_in;
use crate::ran::MPIPROF;
pub use crate::ran::Ran;

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self(TempDir::new().unwrap());
        for folder in ["job", "home", "tmp"] {
            fs::create_dir(sandbox.0.path().join(folder)).unwrap();
        }
        for folder in [".", "..", "../home", "../tmp"] {
            sandbox.chmod(folder, 0o755);
        }
        sandbox
    }

    /// `name` is relative to the job's folder, whose siblings are `../home` and `../tmp`.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        let (top, name) = (self.0.path().canonicalize().unwrap(), name.as_ref());
        name.strip_prefix("..").map_or_else(|_| top.join("job").join(name), |outside| top.join(outside))
    }

    /// A shell in the job's folder, with `mpiprof` on its `PATH`.
    pub fn shell(&self, script: &str) -> Command {
        let search = format!("{}:/usr/bin:/bin", Path::new(MPIPROF).parent().unwrap().display());
        let mut shell = Command::new("/bin/bash");
        shell.args(["-c", script]).current_dir(self.path(".")).env_clear().stdin(Stdio::null());
        shell.env("PATH", search).env("HOME", self.path("../home")).env("TMPDIR", self.path("../tmp"));
        shell.env("PUBLISHER", std::env::current_exe().unwrap());
        shell
    }

    pub fn run(&self, script: &str) -> Ran {
        Ran::of(&mut self.shell(script))
    }

    /// Runs `script` where it may mount file systems that nobody else sees.
    pub fn run_with_mounts(&self, script: &str) -> Ran {
        Ran::of(self.shell(r#"unshare --map-root-user --mount bash -ec "$0""#).arg(script))
    }

    /// Root may write anywhere, so root has the user `nobody` run `script`, with its own copies of
    /// `mpiprof` and the publisher.
    pub fn run_unprivileged(&self, script: &str) -> Ran {
        if !is_root() {
            return self.run(script);
        }
        let as_nobody = r#"mkdir -p ../bin; cp -n "$(command -v mpiprof)" ../bin; cp -n "$PUBLISHER" ../bin/publisher
            chmod -R a+rX ../bin; chown 65534 . ../home ../tmp; export PATH=$PWD/../bin:$PATH PUBLISHER=$PWD/../bin/publisher
            setpriv --reuid 65534 --regid 65534 --clear-groups bash -c "$0""#;
        Ran::of(self.shell(as_nobody).arg(script))
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn chmod(&self, name: &str, mode: u32) {
        fs::set_permissions(self.path(name), Permissions::from_mode(mode)).unwrap();
    }

    pub fn mode(&self, name: impl AsRef<Path>) -> u32 {
        self.path(name).metadata().unwrap().mode() & 0o7777
    }

    pub fn names_in(&self, folder: &str) -> Vec<String> {
        names_in(&self.path(folder))
    }
}

pub fn is_root() -> bool {
    Path::new("/proc/self").metadata().unwrap().uid() == 0
}
