//! A run's life: from the loading of the library, through MPI's start, to the report.

pub mod endings;
pub mod flow;
mod gather;
mod job;
pub mod lifecycle;
mod raw_files;
mod rescue;
pub mod signals;

use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use super::{loader, recorder, shims};
use crate::publish::system::HarmlessWrites;
use crate::settings::Settings;

/// Whether the shims lead to their handlers. In a process without MPI it is never set.
pub static ATTACHED: AtomicBool = AtomicBool::new(false);
static PROCESS: AtomicU32 = AtomicU32::new(0);
static SETTINGS: OnceLock<Settings> = OnceLock::new();
/// Where the process started.
static FIRST_FOLDER: OnceLock<[u8; libc::PATH_MAX as usize]> = OnceLock::new();

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = at_load;

/// Runs in every process that inherits the preload, so it prints nothing and takes no memory.
extern "C" fn at_load() {
    super::thread::guarded(|| {
        // Later, as in the child of a threaded process, the loader's lock may be out of reach.
        shims::LIBC_SLOTS.iter().for_each(|slot| _ = slot.resolve());
        loader::weak::clear_references();
        recorder::watch_for_thread_ends();
        endings::watch_for_exit();
        FIRST_FOLDER.get_or_init(|| {
            let mut folder = [0; _];
            // SAFETY: the buffer has the stated size.
            unsafe { libc::getcwd(folder.as_mut_ptr().cast(), folder.len()) };
            folder
        });
    });
}

fn first_folder() -> PathBuf {
    use std::os::unix::ffi::OsStrExt;
    let folder = FIRST_FOLDER.get().and_then(|folder| std::ffi::CStr::from_bytes_until_nul(folder).ok());
    folder
        .filter(|folder| !folder.is_empty())
        .map_or(".".into(), |it| std::ffi::OsStr::from_bytes(it.to_bytes()).into())
}

pub fn is_attached() -> bool {
    ATTACHED.load(Ordering::Acquire)
}

/// False in a child, however it was made.
pub fn is_own_process() -> bool {
    std::process::id() == PROCESS.load(Ordering::Relaxed)
}

pub fn settings() -> &'static Settings {
    SETTINGS.get().expect("the settings are read before any call is recorded")
}

/// Runs guarded work on a stack of its own. Reading debug information and writing the report need
/// more than the smallest stack that a program may end MPI on.
fn with_room<T>(work: impl FnOnce() -> T) {
    super::thread::guarded(|| stacker::grow(8 << 20, work));
}

/// One line on standard error, with no heap and whatever has become of that descriptor.
fn say(message: std::fmt::Arguments) {
    let _harmless = HarmlessWrites::begin();
    let line = super::buffer::Buffer::<2048>::of(format_args!("mpiprof: {message}\n"));
    let line = line.as_c_str().to_bytes();
    // SAFETY: the bytes are readable. The raw call is no point of thread cancellation.
    unsafe { libc::syscall(libc::SYS_write, libc::STDERR_FILENO, line.as_ptr(), line.len()) };
}

/// Safe in a signal handler.
fn wait_while(most_milliseconds: usize, holds: impl Fn() -> bool) {
    let nap = libc::timespec { tv_sec: 0, tv_nsec: 1_000_000 };
    for _ in (0..most_milliseconds).take_while(|_| holds()) {
        // SAFETY: `nap` is readable. The raw call is no point of thread cancellation.
        unsafe { libc::syscall(libc::SYS_nanosleep, &raw const nap, 0) };
    }
}

/// Lets the tests of a debug build see that a bug at `place` does not harm the job.
pub fn fail_if_asked(place: &str) {
    static ASKED: OnceLock<Option<String>> = OnceLock::new();
    let asked = || ASKED.get_or_init(|| std::env::var("MPIPROF_TEST_PANIC").ok()).as_deref();
    assert!(!cfg!(debug_assertions) || asked() != Some(place), "asked to fail at {place}");
}
