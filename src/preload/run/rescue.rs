//! Takes a dying rank's counters, and those of its node, to the job's folder.
//!
//! The launcher may kill the other ranks with no warning, and the node's scratch folder may be
//! cleared or out of reach afterwards. The copying uses only system calls and the stack, because it
//! may run in a signal handler.

use std::collections::hash_map::RandomState;
use std::ffi::{CStr, CString};
use std::hash::BuildHasher;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{fmt, fs, io, ptr};

use super::raw_files::{for_each_name, is_ours, is_unread_pipe, open_at, stamp, status};
use super::{say, wait_while};
use crate::live::layout::Header;
use crate::live::{Description, Fate, Job, Leftover, leftovers};
use crate::preload::arena;
use crate::preload::buffer::Buffer;
use crate::preload::thread::errno;
use crate::profile::{Nanos, Profile};
use crate::publish::system::{HarmlessWrites, c_path};
use crate::publish::{cause, shown};

/// How many jobs of one name can die in a folder between two runs of `recover`, and be told of it.
const MOST_NAMESAKES: u32 = 1000;
/// How long a rank waits for another process, in milliseconds.
const PATIENCE: usize = 200;

static RESCUE: OnceLock<Rescue> = OnceLock::new();

pub struct Rescue {
    scratch: CString,
    folder: PathBuf,
    c_folder: CString,
    /// How the names of this job's files start.
    prefix: String,
    own_name: CString,
    /// A copy has this name until it is whole.
    draft_name: CString,
    /// Rank 0's, which tells `recover` of an unusual scratch folder.
    signpost_name: Option<CString>,
    host: String,
    scratch_shown: String,
    /// How to get the report. Empty in a silent run.
    advice: String,
    is_first_rank: bool,
}

impl Rescue {
    /// Makes the rank's counters.
    pub fn prepare(description: &Description, scratch: &Path) -> Option<&'static Header> {
        let Description { run, rank, destination, .. } = description;
        let prefix = format!("{}{}-", leftovers::name_prefix(), run.job);
        let stem = format!("{prefix}{rank}-{:08x}", RandomState::new().hash_one(()) as u32);
        let name = |extension| CString::new(format!("{stem}.{extension}")).ok();
        let (folder, is_first_rank) = (description.rescue_folder(), rank.0 == 0);
        let advice = format!(
            "this job is ending without its report. To get it, run `mpiprof recover` in {}",
            shown(destination.folder())
        );
        let rescue = Self {
            scratch: c_path(scratch).ok()?,
            c_folder: c_path(&folder).ok()?,
            folder,
            prefix,
            own_name: name(leftovers::EXTENSION)?,
            draft_name: name("draft")?,
            signpost_name: CString::new(signpost_name(description))
                .ok()
                .filter(|_| is_first_rank && scratch != Path::new(leftovers::USUAL_SCRATCH)),
            host: leftovers::host_in_names(&description.host),
            scratch_shown: shown(scratch),
            advice: if destination.is_silent() { String::new() } else { advice },
            is_first_rank,
        };
        let rescue = RESCUE.get_or_init(|| rescue);
        if is_first_rank && destination.is_silent() {
            leftovers::remove_expired_folders(destination.place_for_leftovers());
        }
        let path = scratch.join(rescue.own_name.to_str().ok()?);
        let header = arena::create(c_path(&path).ok()?, warn_of_loss);
        header.checksum.set(description.checksum());
        if path.exists() {
            rescue.set_up_signpost();
        }
        Some(header)
    }

    fn set_up_signpost(&self) -> Option<()> {
        let (name, _harmless) = (self.signpost_name.as_ref()?, HarmlessWrites::begin());
        let signpost = open_at(self.open_folder()?.as_raw_fd(), name, libc::O_WRONLY | libc::O_CREAT)?;
        self.point_to_scratch(&signpost);
        Some(())
    }

    fn point_to_scratch(&self, signpost: &OwnedFd) {
        let path = self.scratch.as_bytes();
        // SAFETY: the bytes are readable. The raw call is no point of thread cancellation.
        unsafe { libc::syscall(libc::SYS_write, signpost.as_raw_fd(), path.as_ptr(), path.len()) };
    }

    /// Removes what a job that goes well may have put into its rescue folder.
    fn tidy_up(&self) -> Option<()> {
        let folder = open_at(libc::AT_FDCWD, &self.c_folder, libc::O_DIRECTORY)?;
        // SAFETY: the name is a C string.
        let remove = |name: &CStr| _ = unsafe { libc::unlinkat(folder.as_raw_fd(), name.as_ptr(), 0) };
        for_each_name(&folder, |name| {
            if name.to_bytes().ends_with(leftovers::WARNED.as_bytes())
                || Some(name) == self.signpost_name.as_deref()
            {
                remove(name);
            }
        });
        fs::remove_dir(&self.folder).ok()
    }

    /// Has one rank say what all of the job's may have to say.
    fn say_once(&self, topic: &str, line: fmt::Arguments) {
        let speak = |claim: &OwnedFd| {
            say(line);
            // MPICH's launcher drops what it has not yet read when the job aborts.
            wait_while(PATIENCE, || is_unread_pipe(libc::STDERR_FILENO));
            // Any contents release the ranks that wait for this claim.
            self.point_to_scratch(claim);
        };
        if self.advice.is_empty() {
            return;
        }
        match self.open_folder() {
            Some(folder) => _ = self.claim(&folder, "job", topic, speak),
            None if self.is_first_rank => say(line),
            None => {}
        }
    }

    fn open_folder(&self) -> Option<OwnedFd> {
        // SAFETY: the path is a C string.
        unsafe { libc::mkdir(self.c_folder.as_ptr(), 0o700) };
        open_at(libc::AT_FDCWD, &self.c_folder, libc::O_DIRECTORY | libc::O_NOFOLLOW).filter(is_ours)
    }

    /// The scratch folder and the rank's file in it. `None` once the report is saved, or the file lost.
    fn open_own(&self) -> Option<(OwnedFd, OwnedFd)> {
        let scratch = open_at(libc::AT_FDCWD, &self.scratch, libc::O_DIRECTORY)?;
        let own = open_at(scratch.as_raw_fd(), &self.own_name, libc::O_RDONLY)?;
        Some((scratch, own))
    }

    fn save_own(&self, own: &OwnedFd, folder: &OwnedFd) -> bool {
        let place = folder.as_raw_fd();
        // SAFETY: both names are C strings, and the descriptor is our own.
        unsafe {
            let is_saved = self.draft(own, folder)
                && libc::renameat(place, self.draft_name.as_ptr(), place, self.own_name.as_ptr()) == 0;
            libc::unlinkat(place, self.draft_name.as_ptr(), 0);
            is_saved
        }
    }

    fn save_others(&self, scratch: &OwnedFd, folder: &OwnedFd) {
        let place = folder.as_raw_fd();
        for_each_name(scratch, |name| {
            let is_others = name.to_bytes().starts_with(self.prefix.as_bytes()) && name != &*self.own_name;
            let Some(other) = is_others.then(|| open_at(scratch.as_raw_fd(), name, libc::O_RDONLY)).flatten()
            else {
                return;
            };
            // SAFETY: as in `save_own`. A link never replaces the newer copy that a rank made itself.
            unsafe {
                if is_ours(&other) && self.draft(&other, folder) {
                    libc::linkat(place, self.draft_name.as_ptr(), place, name.as_ptr(), 0);
                }
                libc::unlinkat(place, self.draft_name.as_ptr(), 0);
            }
        });
    }

    fn draft(&self, source: &OwnedFd, folder: &OwnedFd) -> bool {
        let flags = libc::O_WRONLY | libc::O_CREAT | libc::O_EXCL;
        let Some(draft) = open_at(folder.as_raw_fd(), &self.draft_name, flags) else { return false };
        // SAFETY: both descriptors are our own.
        let copy =
            || unsafe { libc::sendfile(draft.as_raw_fd(), source.as_raw_fd(), ptr::null_mut(), 1 << 30) };
        std::iter::repeat_with(copy).find(|&copied| copied <= 0) == Some(0)
    }

    /// Makes the file `STEM.N.EXTENSION`, unless another rank of this job has. One that is older than
    /// this rank belongs to an earlier job of the same name, and the next number is tried.
    fn claim(&self, folder: &OwnedFd, stem: &str, extension: &str, fill: impl Fn(&OwnedFd)) -> bool {
        let loaded = super::job::loaded();
        for number in 0..MOST_NAMESAKES {
            let name = Buffer::<256>::of(format_args!("{stem}.{number}.{extension}"));
            let flags = libc::O_WRONLY | libc::O_CREAT | libc::O_EXCL;
            if let Some(claim) = open_at(folder.as_raw_fd(), name.as_c_str(), flags) {
                fill(&claim);
                stamp(&claim);
                return true;
            }
            let rival = (errno() == libc::EEXIST).then(|| status(folder, name.as_c_str())).flatten();
            // Some file systems keep whole seconds only.
            let made = rival
                .map(|it| (it.st_mtime, if it.st_mtime_nsec == 0 { i64::MAX } else { it.st_mtime_nsec }));
            if made.is_none_or(|made| made >= (loaded.as_secs() as i64, loaded.subsec_nanos().into())) {
                // Once this rank has died, the launcher may kill the holder before it has done its part.
                wait_while(PATIENCE, || status(folder, name.as_c_str()).is_some_and(|it| it.st_size == 0));
                break;
            }
        }
        false
    }
}

fn signpost_name(first_rank: &Description) -> String {
    let host = leftovers::host_in_names(&first_rank.host);
    format!("{host}.{:x}.{}", first_rank.checksum(), leftovers::START_SIGNPOST)
}

/// Safe in a signal handler.
pub fn save_node() -> Option<()> {
    let (rescue, _harmless) = (RESCUE.get()?, HarmlessWrites::begin());
    let (scratch, own) = rescue.open_own()?;
    stamp(&own);
    rescue.say_once("advised", format_args!("{}", rescue.advice));
    // With no folder, the counters wait in the scratch folder.
    let (folder, is_silent) = (rescue.open_folder()?, rescue.advice.is_empty());
    let is_saved = rescue.save_own(&own, &folder);
    let saves_others =
        rescue.claim(&folder, &rescue.host, leftovers::NODE_SIGNPOST, |claim| rescue.point_to_scratch(claim));
    if saves_others {
        rescue.save_others(&scratch, &folder);
    }
    // A silent job leaves nothing in its folder, so one file a node stays to lead `recover` to the log.
    if is_saved && !(is_silent && saves_others) {
        arena::remove_file();
    }
    Some(())
}

/// For the end of MPI. If the report could not be saved, the counters and the way to them stay.
pub fn stand_down() {
    RESCUE.get().filter(|it| it.is_first_rank && it.open_own().is_none()).and_then(Rescue::tidy_up);
}

/// For a job of sessions: the rank that finds all the others' counters in the folder reports.
pub fn report_with_the_others(description: &Description) -> Option<()> {
    let (rescue, _harmless) = (RESCUE.get()?, HarmlessWrites::begin());
    rescue.save_own(&rescue.open_own()?.1, &rescue.open_folder()?).then(arena::remove_file)?;
    let own_job = || {
        let files = leftovers::files_in(&rescue.folder);
        let files = (files.len() >= description.run.size as usize).then_some(files)?;
        let jobs = Job::all_among(files.iter().filter_map(|path| Leftover::read(path).ok()).collect());
        let is_own =
            |rank: &Leftover| rank.path.as_os_str().as_encoded_bytes().ends_with(rescue.own_name.as_bytes());
        jobs.into_iter().find(|job| job.ranks.iter().any(is_own))
    };
    let has_finished = |job: &Job| job.ranks.iter().all(|rank| rank.fate == Some(Fate::Finalized));
    let job = own_job().filter(|job| job.has_every_rank() && has_finished(job))?;
    // Of two ranks that end together, one makes the claim. It goes last, when no other can want it.
    let claim = job.ranks[0].path.with_extension("reporting");
    fs::File::create_new(&claim).ok()?;
    let profile = job.profile(&job.addresses().resolve(), Nanos(0)).ok();
    let is_whole = |profile: &Profile| profile.ranks.len() == job.ranks.len();
    if profile.filter(is_whole).is_some_and(|profile| job.description().destination.publish(&profile)) {
        job.ranks.iter().for_each(|rank| _ = fs::remove_file(&rank.path));
        let _ = fs::remove_file(rescue.folder.join(signpost_name(job.description())));
    }
    fs::remove_file(claim).and_then(|()| fs::remove_dir(&rescue.folder)).ok()
}

fn warn_of_loss(error: io::Error) {
    let is_dying = arena::header_if_any().is_some_and(|header| header.fate.get() != 0);
    if let Some(rescue) = RESCUE.get().filter(|_| !is_dying) {
        let (place, cause) = (&rescue.scratch_shown, cause(&error));
        rescue.say_once(
            leftovers::WARNED,
            format_args!(
                "cannot keep counters in {place}: {cause}. If this job is killed, it will have no report"
            ),
        );
    }
}
