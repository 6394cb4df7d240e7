//! Finds out whether every rank has `-cblk`. If one lacked it, the others would wait for ever in
//! their first barrier. MPI cannot be asked, as that would be such a barrier.
//!
//! Each rank adds a byte to its node's file. Rank 0 alone counts them and decides.

use alloc::ffi::CString;
use alloc::format;
use core::ffi::CStr;
use core::time::Duration;

use rustix::fs::{self, OFlags};

use super::rank::Rank;
use crate::counters::joined;
use crate::counters::places::RESCUE_FOLDER_PREFIX;
use crate::preload::ground::{Folder, has_ending, wait};
use crate::process::HarmlessWrites;

const VOTES: &str = ".cblk";
const AGREED: &CStr = c"all.agreed";

pub fn do_all_add_barriers(rank: &Rank) -> bool {
    // On one node the job's folder need not be writable.
    let name = format!("{RESCUE_FOLDER_PREFIX}{}", rank.description.job);
    let in_scratch = CString::new(joined(rank.scratch.to_bytes(), name.as_bytes())).ok();
    let mut paths = in_scratch.iter().filter(|_| rank.is_on_one_node).chain([&rank.rescue_folder]);
    let Some((path, folder)) = paths.find_map(|path| Some((path, Folder::make_own(path)?))) else {
        return false;
    };
    let limit = Duration::from_secs(if rank.is_on_one_node { 10 } else { 30 });
    vote(rank, &folder);
    // The others wait longer, so that none gives up on a decision that is still to come.
    let is_agreed = if rank.number() == 0 {
        decide(rank, &folder, limit)
    } else {
        wait::until(2 * limit, || is_decided(&folder))
    };
    if is_agreed && rank.number() != 0 {
        vote(rank, &folder);
    } else {
        folder.for_each_name(&mut |name| {
            if has_ending(name, VOTES) || name == AGREED {
                folder.remove(name);
            }
        });
        let _ = fs::rmdir(&**path);
    }
    is_agreed
}

/// The other ranks vote a second time when they have seen the decision, which may then be removed.
fn decide(rank: &Rank, folder: &Folder, limit: Duration) -> bool {
    let size = i64::from(rank.description.size);
    let is_agreed = wait::until(limit, || votes(folder) == size)
        && folder.file(AGREED, OFlags::WRONLY | OFlags::CREATE).is_ok();
    if is_agreed {
        wait::until(2 * limit, || votes(folder) == 2 * size - 1);
    }
    is_agreed
}

fn vote(rank: &Rank, folder: &Folder) {
    let (_harmless, flags) = (HarmlessWrites::begin(), OFlags::WRONLY | OFlags::CREATE | OFlags::APPEND);
    let _ =
        folder.file(rank.node_file(VOTES).as_c_str(), flags).and_then(|file| rustix::io::write(file, b"+"));
}

fn votes(folder: &Folder) -> i64 {
    let mut votes = 0;
    folder.for_each_name(&mut |name| {
        votes +=
            has_ending(name, VOTES).then(|| folder.status(name)).flatten().map_or(0, |file| file.st_size);
    });
    votes
}

/// By listing the folder, since NFS remembers for a minute that a name was missing.
fn is_decided(folder: &Folder) -> bool {
    let mut is_decided = false;
    folder.for_each_name(&mut |name| is_decided |= name == AGREED);
    is_decided
}
