//! Where a rank was, if it has not reached the end of MPI.

use super::counters::{Counters, Observation};
use super::sites::FunctionIds;
use super::symbols::Symbols;
use crate::counters::{Fate, SiteRecord, ThreadRecord};
use crate::profile::{Ending, Function, Nanos, OpenCall, Unfinished};

/// A thread whose latest call was a test or a probe, at most this long ago, is still polling.
const BETWEEN_POLLS: Nanos = Nanos(100_000_000);

impl Counters {
    pub(super) fn unfinished(
        &self,
        functions: &[Function],
        ids: &FunctionIds,
        symbols: &Symbols,
        seen: Observation,
    ) -> Unfinished {
        let end = self.end(seen);
        // A running rank may have moved on to a site that is newer than this reading.
        let open_call = |thread: ThreadRecord| {
            let site: SiteRecord = self.get(thread.call_site.get()).ok()?;
            let function = *ids.get(&site.function.get())?;
            let is_open = thread.call_start.get() > thread.call_end.get();
            let is_polling = functions[usize::from(function.0)].is_poll()
                && self.nanos(end.saturating_sub(thread.call_end.get())) < BETWEEN_POLLS;
            (is_open || is_polling).then_some(OpenCall {
                function,
                frame: self.frames(site.frame.get(), symbols).ok()?.into_iter().next(),
                peer: self.peer(&thread.call_peer),
                duration: self.nanos(if is_open { end.saturating_sub(thread.call_start.get()) } else { 0 }),
            })
        };
        let threads = self.all::<ThreadRecord>().map(|(_, thread)| thread);
        let mut open_calls: Vec<_> = threads.filter_map(open_call).collect();
        open_calls.sort_by_key(|call| std::cmp::Reverse(call.duration));
        let ending = match self.fate() {
            Some(Fate::Ended(ending)) => ending,
            _ if seen.running => Ending::Running,
            _ => Ending::Unknown,
        };
        Unfinished { ending, open_calls }
    }
}
