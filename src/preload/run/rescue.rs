//! Takes a dying rank's counters, and those of its node, to the job's folder.
//!
//! The launcher may kill the other ranks with no warning, and the node's scratch folder may be
//! cleared or out of reach afterwards. All names are made beforehand, and the copying uses only
//! system calls, because it may run in a signal handler.

use std::collections::hash_map::RandomState;
use std::ffi::{CStr, CString};
use std::hash::BuildHasher;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{fs, io, ptr};

use super::say;
use crate::live::layout::Header;
use crate::live::{Description, Observation, leftovers};
use crate::preload::arena;
use crate::publish::system::{HarmlessWrites, c_path};
use crate::publish::{cause, shown};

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
    /// The first rank of a node to make this file copies the others' counters.
    claim_name: CString,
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
        let own_name = format!("{stem}.{}", leftovers::EXTENSION);
        let log_dir = super::settings().log_dir.as_ref().filter(|_| destination.is_silent());
        let place = destination.folder().join(log_dir.map_or(Path::new(""), PathBuf::as_path));
        let folder = place.join(format!("{}{}", leftovers::RESCUE_FOLDER_PREFIX, run.job));
        let advice = format!(
            "this job is ending without its report. To get it, run `mpiprof recover` in {}",
            shown(destination.folder())
        );
        let rescue = Self {
            scratch: c_path(scratch).ok()?,
            c_folder: c_path(&folder).ok()?,
            folder,
            prefix,
            own_name: CString::new(own_name.as_str()).ok()?,
            draft_name: CString::new(format!("{stem}.draft")).ok()?,
            claim_name: CString::new(format!("{}.node", description.host.replace('/', "-"))).ok()?,
            scratch_shown: shown(scratch),
            advice: if destination.is_silent() { String::new() } else { advice },
            is_first_rank: rank.0 == 0,
        };
        RESCUE.get_or_init(|| rescue);
        Some(arena::create(c_path(&scratch.join(own_name)).ok()?, warn_of_loss))
    }

    /// `None` if there is nothing to save, or no place for it.
    fn save_own(&self) -> Option<Folders> {
        let scratch = open_at(libc::AT_FDCWD, &self.scratch, libc::O_DIRECTORY)?;
        let own = open_at(scratch.as_raw_fd(), &self.own_name, libc::O_RDONLY)?;
        // SAFETY: all names are C strings, and the descriptors are our own.
        unsafe {
            libc::futimens(own.as_raw_fd(), ptr::null());
            let is_first = libc::mkdir(self.c_folder.as_ptr(), 0o700) == 0;
            let folder = open_at(libc::AT_FDCWD, &self.c_folder, libc::O_DIRECTORY).filter(is_ours)?;
            let place = folder.as_raw_fd();
            let is_saved = self.draft(&own, &folder)
                && libc::renameat(place, self.draft_name.as_ptr(), place, self.own_name.as_ptr()) == 0;
            if is_saved {
                arena::remove_file();
            }
            libc::unlinkat(place, self.draft_name.as_ptr(), 0);
            Some(Folders { scratch, folder, is_first })
        }
    }

    fn save_others(&self, Folders { scratch, folder, .. }: &Folders) -> Option<()> {
        let place = folder.as_raw_fd();
        open_at(place, &self.claim_name, libc::O_CREAT | libc::O_EXCL)?;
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
        Some(())
    }

    fn draft(&self, source: &OwnedFd, folder: &OwnedFd) -> bool {
        let flags = libc::O_WRONLY | libc::O_CREAT | libc::O_EXCL;
        let Some(draft) = open_at(folder.as_raw_fd(), &self.draft_name, flags) else { return false };
        // SAFETY: both descriptors are our own.
        let copy =
            || unsafe { libc::sendfile(draft.as_raw_fd(), source.as_raw_fd(), ptr::null_mut(), 1 << 30) };
        std::iter::repeat_with(copy).find(|&copied| copied <= 0) == Some(0)
    }
}

struct Folders {
    scratch: OwnedFd,
    folder: OwnedFd,
    /// Whether this rank made the job's rescue folder.
    is_first: bool,
}

/// Safe in a signal handler.
pub fn save_node() {
    let Some(rescue) = RESCUE.get() else { return };
    let _harmless = HarmlessWrites::begin();
    if let Some(folders) = rescue.save_own() {
        if folders.is_first && !rescue.advice.is_empty() {
            say(format_args!("{}", rescue.advice));
        }
        rescue.save_others(&folders);
    }
}

/// For a job of sessions: the rank that finds all the others' counters in the folder reports.
pub fn report_with_the_others(description: &Description) -> Option<()> {
    let rescue = RESCUE.get()?;
    let _harmless = HarmlessWrites::begin();
    rescue.save_own()?;
    if leftovers::files_in(&rescue.folder).len() < description.run.size as usize {
        return None;
    }
    // Of two ranks that end together, one gets to rename the folder.
    let claimed = rescue.folder.with_extension(description.rank.to_string());
    fs::rename(&rescue.folder, &claimed).ok()?;
    let mut ranks = leftovers::files_in(&claimed);
    ranks.sort_by_cached_key(|path| leftovers::with_counters(path, |it| Ok(it.description.rank)).ok());
    let first = leftovers::with_counters(ranks.first()?, |counters| Ok(counters.description.clone())).ok()?;
    let ranks: Vec<_> = ranks.into_iter().map(|path| (path, Observation::default())).collect();
    let profile = leftovers::assemble(&ranks, |_, _| {});
    first.destination.publish(&profile).then(|| fs::remove_dir_all(claimed).ok())?
}

fn warn_of_loss(error: io::Error) {
    let is_dying = arena::header_if_any().is_some_and(|header| header.fate.get() != 0);
    let is_at_start = arena::header_if_any().is_none();
    // At the start every rank would say the same.
    if let Some(rescue) =
        RESCUE.get().filter(|it| !is_dying && !it.advice.is_empty() && (it.is_first_rank || !is_at_start))
    {
        let (place, cause) = (&rescue.scratch_shown, cause(&error));
        say(format_args!(
            "cannot keep counters in {place}: {cause}. If this job is killed, it will have no report"
        ));
    }
}

fn open_at(folder: i32, name: &CStr, flags: i32) -> Option<OwnedFd> {
    // The scratch folder itself may be reached through a link.
    let following = if folder == libc::AT_FDCWD { 0 } else { libc::O_NOFOLLOW | libc::O_NONBLOCK };
    // SAFETY: `name` is a C string, and nothing else owns the new descriptor.
    unsafe {
        let fd = libc::syscall(
            libc::SYS_openat,
            folder,
            name.as_ptr(),
            flags | following | libc::O_CLOEXEC,
            0o600,
        );
        (fd >= 0).then(|| OwnedFd::from_raw_fd(fd as i32))
    }
}

fn is_ours(file: &OwnedFd) -> bool {
    let mut found = std::mem::MaybeUninit::<libc::stat>::uninit();
    // SAFETY: `found` is filled in when the call succeeds.
    unsafe {
        libc::fstat(file.as_raw_fd(), found.as_mut_ptr()) == 0
            && found.assume_init().st_uid == leftovers::user()
    }
}

/// `readdir` would allocate.
fn for_each_name(folder: &OwnedFd, mut visit: impl FnMut(&CStr)) {
    const LENGTH_AT: usize = 16;
    const NAME_AT: usize = 19;
    let mut buffer = [0u8; 1024];
    // SAFETY: the buffer has the stated size.
    let fill = |buffer: &mut [u8]| unsafe {
        libc::syscall(libc::SYS_getdents64, folder.as_raw_fd(), buffer.as_mut_ptr(), buffer.len())
    };
    while let filled @ 1.. = fill(&mut buffer) {
        let mut entries = &buffer[..filled as usize];
        while let Some(&[low, high]) = entries.get(LENGTH_AT..LENGTH_AT + 2) {
            let (entry, rest) = entries.split_at(u16::from_ne_bytes([low, high]).into());
            CStr::from_bytes_until_nul(&entry[NAME_AT..]).into_iter().for_each(&mut visit);
            entries = rest;
        }
    }
}
