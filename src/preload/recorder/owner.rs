//! Whose records they are.

use crate::counters::{Record, ThreadRecord};
use crate::preload::ground::{ARENA, Guard, Stored};

/// One recorder, as its sites and files know it.
pub struct Owner {
    pub thread: Stored<ThreadRecord>,
    /// A muted recorder follows calls like any other, but no reader sees its records.
    pub is_muted: bool,
}

impl Owner {
    pub fn store<R: Record>(&self, guard: &Guard, fill: impl Fn(&R)) -> Stored<R> {
        if self.is_muted { Stored::unseen(guard) } else { ARENA.store(guard, fill) }
    }
}
