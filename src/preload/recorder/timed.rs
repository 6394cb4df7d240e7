//! A call's result, with its time.

use crate::preload::ground::{Ticks, Word, clock};

/// Both times are 0 if the call was not timed.
#[derive(Clone, Copy)]
pub struct Timed {
    pub result: Word,
    pub end: Ticks,
    pub elapsed: Ticks,
}

impl Timed {
    #[inline(always)]
    pub fn untimed(result: Word) -> Self {
        Self { result, end: Ticks(0), elapsed: Ticks(0) }
    }

    #[inline(always)]
    pub fn of(real: impl FnOnce() -> Word) -> Self {
        let start = clock::now();
        let (result, end) = (real(), clock::now());
        Self { result, end, elapsed: end.since(start) }
    }

    /// For MPI functions.
    #[inline(always)]
    pub fn succeeded(&self) -> bool {
        self.result as i32 == 0
    }
}
