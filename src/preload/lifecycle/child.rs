//! A process of our own, which the program is not to notice.

use alloc::vec::Vec;
use core::ffi::{CStr, c_char};
use core::mem::{MaybeUninit, zeroed};
use core::ptr;
use core::time::Duration;

use rustix::fd::{AsRawFd, OwnedFd};
use rustix::io::{self, Errno};
use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions, WaitOptions, WaitStatus};

use super::standard_error;
use crate::counters::Nanos;
use crate::preload::ground::wait;
use crate::process::read_clock;

/// For a process that has closed its socket, or been killed.
const TIME_TO_EXIT: Duration = Duration::from_secs(5);

/// It is killed when this is dropped.
pub struct Child {
    /// `None` once it has been waited for.
    process: Option<Pid>,
    _signal: HiddenChildSignal,
}

impl Child {
    /// The first word is the executable's path. `input` becomes its standard input.
    pub fn spawn(words: &[&CStr], input: &OwnedFd) -> io::Result<Self> {
        let arguments: Vec<_> = words.iter().map(|word| word.as_ptr()).chain([ptr::null()]).collect();
        let (environment, signal) = (environment_without_preload(), HiddenChildSignal::begin());
        let (mut actions, mut attributes, mut process) = (MaybeUninit::uninit(), MaybeUninit::uninit(), 0);
        let (actions, attributes) = (actions.as_mut_ptr(), attributes.as_mut_ptr());
        // SAFETY: both objects are initialised before their use, all zeros are the empty set of
        // signals, and both lists hold C strings and end with null.
        let error = unsafe {
            libc::posix_spawn_file_actions_init(actions);
            libc::posix_spawnattr_init(attributes);
            libc::posix_spawnattr_setsigmask(attributes, &zeroed());
            // Before glibc 2.24 it would otherwise fork, which copies the job's page tables.
            libc::posix_spawnattr_setflags(
                attributes,
                libc::POSIX_SPAWN_SETSIGMASK as i16 | libc::POSIX_SPAWN_USEVFORK,
            );
            let mut error = libc::posix_spawn_file_actions_adddup2(actions, input.as_raw_fd(), 0);
            if error == 0 && !standard_error::is_original() {
                error = libc::posix_spawn_file_actions_addopen(
                    actions,
                    2,
                    c"/dev/null".as_ptr(),
                    libc::O_WRONLY,
                    0,
                );
            }
            if error == 0 {
                let (arguments, environment) = (arguments.as_ptr().cast(), environment.as_ptr().cast());
                error = libc::posix_spawn(
                    &mut process,
                    words[0].as_ptr(),
                    actions,
                    attributes,
                    arguments,
                    environment,
                );
            }
            libc::posix_spawn_file_actions_destroy(actions);
            error
        };
        if error != 0 {
            return Err(Errno::from_raw_os_error(error));
        }
        Ok(Self { process: Pid::from_raw(process), _signal: signal })
    }

    pub fn processor_time(&self) -> Nanos {
        // The kernel's name for another process's clock, as `clock_getcpuclockid` makes it.
        read_clock(!Pid::as_raw(self.process) << 3 | 2)
    }

    /// `None` if it does not exit in time, or the program has waited for it first.
    pub fn wait(&mut self) -> Option<WaitStatus> {
        let (process, mut outcome) = (self.process?, Ok(None));
        let has_ended = wait::until(TIME_TO_EXIT, || {
            outcome = process::waitpid(Some(process), WaitOptions::NOHANG);
            !matches!(outcome, Ok(None))
        });
        self.process = self.process.filter(|_| !has_ended);
        outcome.ok()?.map(|(_, status)| status)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if let Some(process) = self.process {
            let _ = process::kill_process(process, Signal::KILL);
            self.wait();
        }
    }
}

/// No preloaded tool is to see this process as part of the job.
fn environment_without_preload() -> Vec<*const c_char> {
    unsafe extern "C" {
        static environ: *const *const c_char;
    }
    // SAFETY: the list is null or ends with null, and its entries are C strings.
    unsafe {
        let entries = (0..).map_while(|index| (!environ.is_null()).then(|| environ.add(index).read()));
        let entries = entries.take_while(|entry| !entry.is_null());
        let kept = entries.filter(|&entry| !CStr::from_ptr(entry).to_bytes().starts_with(b"LD_PRELOAD="));
        kept.chain([ptr::null()]).collect()
    }
}

/// While this lives, the program's handler of SIGCHLD is set aside.
struct HiddenChildSignal(Option<libc::sigaction>);

impl HiddenChildSignal {
    fn begin() -> Self {
        // SAFETY: all zeros are the default action, and the pointers are to actions or null.
        unsafe {
            let mut action: libc::sigaction = zeroed();
            libc::sigaction(libc::SIGCHLD, ptr::null(), &mut action);
            let is_handled = ![libc::SIG_DFL, libc::SIG_IGN].contains(&action.sa_sigaction);
            Self(
                (is_handled && libc::sigaction(libc::SIGCHLD, &zeroed(), ptr::null_mut()) == 0)
                    .then_some(action),
            )
        }
    }
}

impl Drop for HiddenChildSignal {
    fn drop(&mut self) {
        let Some(action) = &self.0 else { return };
        // SAFETY: it is the action that the program set.
        unsafe { libc::sigaction(libc::SIGCHLD, action, ptr::null_mut()) };
        // A child of the program's own may have ended meanwhile.
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        if let Ok(Some(_)) = process::waitid(WaitId::All, peek) {
            let _ = process::kill_process(process::getpid(), Signal::CHILD);
        }
    }
}
