//! Starts the executable that makes the report, and talks to it. Whatever happens to that process,
//! the job goes on. [`crate::counters::stream`] describes what is said.

use alloc::ffi::CString;
use alloc::string::ToString;
use core::fmt;
use core::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fd::OwnedFd;
use rustix::io::{self, Errno};
use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType};

use super::child::Child;
use super::origin;
use super::rank::Rank;
use crate::counters::VERSION;
use crate::counters::{Nanos, PathBytes, Task, joined, stream};
use crate::preload::ground::programs::{is_executable, on_path};
use crate::preload::ground::real_paths::with_real_path;
use crate::preload::ground::{Cause, Object, Stopwatch, loader};

/// A reporter that uses no processor time for this long is given up.
const LONGEST_STALL: Duration = Duration::from_secs(60);
/// The limit for one that does, and for the whole gather.
pub const LONGEST_WORK: Duration = Duration::from_secs(30 * 60);
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 5_000_000 };

/// Called every few milliseconds during a wait. False ends it.
pub type Meanwhile<'a> = &'a mut dyn FnMut() -> bool;

#[derive(Clone, Copy, PartialEq)]
pub enum Failure {
    Missing,
    NotStarted(Errno),
    Killed(i32),
    Ended,
    Stalled,
    /// By the caller, which has a cause of its own.
    Abandoned,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("the mpiprof executable ")?;
        match self {
            Self::Missing => f.write_str("of this release is neither beside the library nor on PATH"),
            Self::NotStarted(error) => write!(f, "cannot be started: {}", Cause(*error)),
            Self::Killed(signal) => write!(f, "was killed by signal {signal}"),
            Self::Ended => f.write_str("has failed"),
            Self::Stalled | Self::Abandoned => f.write_str("has made no progress"),
        }
    }
}

pub struct Reporter {
    socket: OwnedFd,
    child: Child,
    age: Stopwatch,
    /// Its processor time, and its age when that last grew.
    progress: (Nanos, Duration),
}

impl Reporter {
    /// Gives one task to a reporter, and gives its answer.
    pub fn run(rank: &Rank, task: Task) -> Result<u8, Failure> {
        let (mut reporter, mut answer) = (Self::start(rank, task, &mut || true)?, [0]);
        reporter.send(&stream::END, &mut || true)?;
        while reporter.receive(&mut answer, &mut || true)? > 0 {}
        reporter.finish(answer != [0]).map(|()| answer[0])
    }

    /// It is then ready for frames.
    pub fn start(rank: &Rank, task: Task, meanwhile: Meanwhile) -> Result<Self, Failure> {
        let mut failure = Failure::Missing;
        for path in candidates(rank).filter(|path| is_executable(path)) {
            match Self::start_at(path, task, meanwhile) {
                Ok(mut reporter) => {
                    let description = postcard::to_allocvec(&rank.description).unwrap_or_default();
                    reporter.send(&stream::prefix(description.len()), meanwhile)?;
                    return reporter.send(&description, meanwhile).map(|()| reporter);
                }
                Err(failure @ (Failure::Stalled | Failure::Abandoned)) => return Err(failure),
                Err(Failure::Missing) => {}
                Err(other) => failure = other,
            }
        }
        Err(failure)
    }

    fn start_at(path: PathBytes, task: Task, meanwhile: Meanwhile) -> Result<Self, Failure> {
        let words = [path, stream::SWITCH.into(), VERSION.to_string().into(), task.name().into()];
        let words = words.map(|word| CString::new(word).unwrap_or_default());
        let pair = net::socketpair(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC, None);
        let (socket, theirs) = pair.map_err(Failure::NotStarted)?;
        let child =
            Child::spawn(&words.each_ref().map(|word| &**word), &theirs).map_err(Failure::NotStarted)?;
        drop(theirs);
        let mut reporter = Self { socket, child, age: Stopwatch::start(), progress: Default::default() };
        let mut greeting = [0];
        match (reporter.receive(&mut greeting, meanwhile)?, greeting) {
            (1, [stream::READY]) => Ok(reporter),
            (1, _) => Err(Failure::Missing),
            _ => Err(reporter.cause_of_end()),
        }
    }

    pub fn send(&mut self, mut bytes: &[u8], meanwhile: Meanwhile) -> Result<(), Failure> {
        while !bytes.is_empty() {
            let send = |socket: &OwnedFd| net::send(socket, bytes, SendFlags::NOSIGNAL | SendFlags::DONTWAIT);
            match self.when_ready(PollFlags::OUT, meanwhile, send)? {
                0 => return Err(self.cause_of_end()),
                sent => bytes = &bytes[sent..],
            }
        }
        Ok(())
    }

    /// 0 at the end of its answer.
    pub fn receive(&mut self, buffer: &mut [u8], meanwhile: Meanwhile) -> Result<usize, Failure> {
        self.when_ready(PollFlags::IN, meanwhile, |socket| {
            Ok(net::recv(socket, &mut *buffer, RecvFlags::DONTWAIT)?.0)
        })
    }

    /// After the end of its answer. The program may take its exit status away, so that only says more.
    pub fn finish(mut self, has_answered: bool) -> Result<(), Failure> {
        match self.cause_of_end() {
            Failure::Ended if has_answered => Ok(()),
            failure => Err(failure),
        }
    }

    fn cause_of_end(&mut self) -> Failure {
        self.child
            .wait()
            .and_then(|status| status.terminating_signal())
            .map_or(Failure::Ended, Failure::Killed)
    }

    /// Gives 0 once the other end is closed.
    fn when_ready(
        &mut self,
        event: PollFlags,
        meanwhile: Meanwhile,
        mut attempt: impl FnMut(&OwnedFd) -> io::Result<usize>,
    ) -> Result<usize, Failure> {
        loop {
            match attempt(&self.socket) {
                Err(Errno::AGAIN | Errno::INTR) => self.pause(event, meanwhile)?,
                outcome => return Ok(outcome.unwrap_or(0)),
            }
        }
    }

    fn pause(&mut self, event: PollFlags, meanwhile: Meanwhile) -> Result<(), Failure> {
        let _ = poll(&mut [PollFd::new(&self.socket, event)], Some(&TICK));
        let (time, age) = (self.child.processor_time(), self.age.elapsed());
        if time != self.progress.0 {
            self.progress = (time, age);
        }
        if age - self.progress.1 > LONGEST_STALL || age > LONGEST_WORK {
            return Err(Failure::Stalled);
        }
        meanwhile().then_some(()).ok_or(Failure::Abandoned)
    }
}

/// The launcher, then the files beside this library, then `PATH`.
fn candidates(rank: &Rank) -> impl Iterator<Item = PathBytes> {
    let beside = |name: &str| {
        let library = loader::containing(Object::ours().base)?.path;
        // The program may have changed folder since it named the library.
        let library = CString::new(joined(origin::folder(), library.to_bytes())).ok()?;
        with_real_path(&library, |path| {
            let folder = &path[..path.iter().rposition(|&byte| byte == b'/')?];
            Some(joined(folder, name.as_bytes()))
        })?
    };
    let installed = [stream::REPORTER, stream::PREVIOUS_REPORTER].into_iter().filter_map(beside);
    let on_path = core::iter::once(stream::REPORTER.as_bytes()).filter_map(on_path);
    rank.description.settings.launcher.clone().into_iter().chain(installed).chain(on_path)
}
