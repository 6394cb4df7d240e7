//! The hot path: one call, timed and counted.

use super::{Recorder, Site};
use crate::live::layout::{Class, Direction, ThreadRecord, latency_bin};
use crate::preload::call::{Call, Caller, Function, Word};
use crate::preload::clock::{self, Ticks};
use crate::preload::thread::{Context, Inside, Thread};
use crate::profile::{Bytes, SizeCounts, Tag};

/// How a call stands to the one that it is in.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// It is in none.
    Top,
    /// It serves MPI-IO, which already has its time and bytes.
    Beneath,
    /// It is the program's, from a callback or a signal handler. The outer call has its time.
    Interrupting,
}

#[derive(Clone, Copy)]
pub struct Span {
    pub recorder: &'static Recorder,
    pub site: &'static Site,
    pub inside: Inside,
    thread: &'static Thread,
    stack: usize,
    tag: Tag,
    class: Class,
    depth: Depth,
}

/// What a call returned, and when it ran. Both times are 0 if it was not timed.
#[derive(Clone, Copy)]
pub struct Timed {
    pub result: Word,
    pub end: Ticks,
    pub elapsed: Ticks,
}

impl Timed {
    #[inline(always)]
    pub fn not(result: Word) -> Self {
        Self { result, end: Ticks(0), elapsed: Ticks(0) }
    }

    /// For MPI functions.
    #[inline(always)]
    pub fn succeeded(&self) -> bool {
        self.result as i32 == 0
    }
}

impl Span {
    /// `None` unless the program itself makes the call.
    #[inline(always)]
    pub fn enter<const N: usize>(call: Call<N>) -> Option<Self> {
        let thread = Thread::current();
        if thread.is_in_program() { Self::open(thread, call.caller, call.function, Depth::Top) } else { None }
    }

    #[inline(always)]
    pub fn open(thread: &'static Thread, caller: Caller, function: Function, depth: Depth) -> Option<Self> {
        let class = if function.tag.is_communication() { Class::Communication } else { Class::Io };
        let inside = Inside::of(function.tag);
        let recorder = Recorder::for_class(thread, class)?;
        let site = recorder.site(caller, function)?;
        Some(Self { recorder, site, inside, thread, stack: caller.stack, tag: function.tag, class, depth })
    }

    #[inline(always)]
    pub fn is_point_to_point(self) -> bool {
        self.tag == Tag::PointToPoint
    }

    /// Times and counts a call that has no peer.
    #[inline(always)]
    pub fn run<const N: usize>(self, call: Call<N>) -> Timed {
        let timed = self.measure(0, || call.forward());
        self.count(timed);
        timed
    }

    /// Times `real`, and shows it meanwhile as the thread's open call. `peer` is as in the record.
    #[inline(always)]
    pub fn measure(self, peer: u64, real: impl FnOnce() -> Word) -> Timed {
        /// Also runs when an exception or a cancellation unwinds through the call.
        struct Leave(&'static Thread, &'static ThreadRecord);
        impl Drop for Leave {
            #[inline(always)]
            fn drop(&mut self) {
                self.1.call_end.set(self.1.call_start.get());
                self.0.context.set(Context::PROGRAM);
            }
        }

        if self.depth == Depth::Interrupting {
            return Timed::not(real());
        }
        if self.depth == Depth::Beneath {
            let start = clock::now();
            let (result, end) = (real(), clock::now());
            return Timed { result, end, elapsed: end.since(start) };
        }
        let record = self.recorder.record.record;
        self.thread.context.set(Context::new(self.inside, self.stack));
        record.call_site.set(self.site.record.id);
        record.call_peer.set(peer);
        record.call_start.set(clock::now().0);
        let unwinding = Leave(self.thread, record);
        let result = real();
        let end = clock::now();
        std::mem::forget(unwinding);
        let elapsed = end.since(Ticks(record.call_start.get()));
        record.call_end.set(end.0);
        self.thread.context.set(Context::PROGRAM);
        Timed { result, end, elapsed }
    }

    #[inline(always)]
    pub fn count(self, timed: Timed) {
        let (site, function, Ticks(elapsed)) = (self.site.record, self.site.function, timed.elapsed);
        site.calls.add(1);
        if self.depth == Depth::Interrupting {
            return;
        }
        site.ticks.add(elapsed);
        function.latency[latency_bin(elapsed)].add(1);
        if elapsed > function.longest.get() {
            function.longest.set(elapsed);
        }
        if self.depth == Depth::Top {
            self.recorder.record.totals.ticks[self.class as usize].add(elapsed);
            if timed.end.0 >= self.recorder.bin_end.get() {
                self.recorder.advance_timeline(self.class, timed.end, timed.elapsed);
            }
        }
    }

    /// One message, read or write.
    #[inline(always)]
    pub fn moved(self, direction: Direction, bytes: Bytes) {
        self.site.moved(direction, bytes, 1);
        self.add_to_totals(bytes.0);
    }

    /// `count` reads or writes of one byte each.
    pub fn moved_singly(self, direction: Direction, count: u64) {
        self.site.moved(direction, Bytes(1), count);
        self.add_to_totals(count);
    }

    #[inline(always)]
    fn add_to_totals(self, bytes: u64) {
        if self.depth != Depth::Beneath {
            self.recorder.record.totals.bytes[self.class as usize].add(bytes);
        }
    }
}

impl Site {
    #[inline(always)]
    fn moved(&self, direction: Direction, bytes: Bytes, times: u64) {
        self.record.bytes[direction as usize].add(bytes.0.wrapping_mul(times));
        self.function.sizes[direction as usize][SizeCounts::entry_of(bytes)].add(times);
    }

    /// Credits an operation that was posted here, maybe by another thread, and is now complete.
    /// Gives the recorder that took it.
    #[inline(always)]
    pub fn moved_later(&'static self, direction: Direction, bytes: Bytes) -> Option<&'static Recorder> {
        let recorder = Recorder::of(Thread::current(), self.owner.is_muted)?;
        self.moved_in(recorder, direction, bytes);
        Some(recorder)
    }

    /// `recorder` is the calling thread's.
    #[inline(always)]
    pub fn moved_in(&'static self, recorder: &'static Recorder, direction: Direction, bytes: Bytes) {
        let own = if std::ptr::eq(recorder, self.owner) { Some(self) } else { recorder.twin_of(self) };
        own.inspect(|site| site.moved(direction, bytes, 1));
        if !self.tag.is_beneath() {
            recorder.record.totals.bytes[usize::from(!self.tag.is_communication())].add(bytes.0);
        }
    }

    /// For a send that was cancelled, or failed, after it was credited.
    pub fn take_back(&self, direction: Direction, bytes: Bytes) {
        self.record.bytes[direction as usize].take_back(bytes.0);
        self.function.sizes[direction as usize][SizeCounts::entry_of(bytes)].take_back(1);
        self.owner.record.totals.bytes[Class::Communication as usize].take_back(bytes.0);
    }
}
