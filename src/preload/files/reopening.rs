//! Spares a program that opens one file again and again the system call that tells us which it is.
//!
//! The answer is reused only for a path with no symbolic link in it, while this process has removed
//! and renamed nothing, and for under a millisecond. Records are kept by path, so another process
//! that replaces the file meanwhile changes nothing.

use std::cell::Cell;
use std::ffi::CStr;

use super::{Fd, names};
use crate::preload::clock::Ticks;
use crate::preload::recorder::File;
use crate::preload::table::hash_of;

const TRUSTED_FOR: u64 = 1 << 19;

/// A thread's latest open. All zeros is none.
pub struct LatestOpen {
    key: Cell<u64>,
    checked: Cell<Ticks>,
    file: Cell<Option<&'static File>>,
}

impl LatestOpen {
    /// The file that `given` has just opened, which `identify` finds. Only for guarded work.
    pub fn file(
        &self,
        given: Option<(Fd, &CStr)>,
        now: Ticks,
        identify: impl FnOnce() -> Option<&'static File>,
    ) -> Option<&'static File> {
        let Some((Fd::CWD, path)) = given.filter(|_| now.0 != 0) else { return identify() };
        let key = hash_of(names::changes(), path.to_bytes());
        let is_repeat = self.key.replace(key) == key;
        if is_repeat && now.since(self.checked.get()).0 < TRUSTED_FOR {
            return self.file.get().or_else(identify);
        }
        let file = identify();
        // A first open proves no habit, and is not worth the check.
        let is_direct =
            is_repeat && names::with_real_path(path, |real| real.ends_with(path.to_bytes())) == Some(true);
        self.file.set(file.filter(|_| is_direct));
        self.checked.set(if is_repeat { now } else { Ticks(0) });
        file
    }
}
