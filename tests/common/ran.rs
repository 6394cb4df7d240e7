//! What a command did, and claims about it.

use std::process::Command;

pub const MPIPROF: &str = env!("CARGO_BIN_EXE_mpiprof");

#[derive(Debug, PartialEq)]
pub struct Ran {
    /// `None` after a signal.
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        Self { status: output.status.code(), out, err }
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        assert_eq!(self.status, Some(0), "{self:?}");
        self
    }

    /// The standard output of a run that succeeded and complained of nothing.
    #[track_caller]
    pub fn quiet(self) -> String {
        assert_eq!(self.err, "");
        self.succeeds().out
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.err.contains(words), "no {words:?} in {self:?}");
        self
    }

    /// One line that holds `words`, and nothing else.
    #[track_caller]
    pub fn refuses(self, status: i32, words: &str) {
        assert_eq!((self.status, self.err.lines().count(), &*self.out), (Some(status), 1, ""), "{self:?}");
        self.says("mpiprof: ").says(words);
    }
}
