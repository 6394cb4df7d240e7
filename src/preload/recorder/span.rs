//! The hot path: one call, timed and counted.

use super::{Epoch, Found, Recorder, Site};
use crate::live::layout::{Class, Direction, ThreadRecord};
use crate::preload::call::{Call, Caller, Function, Word};
use crate::preload::clock::{self, Ticks};
use crate::preload::cpu;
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
    /// Whether the handler is a fast one.
    is_fast: bool,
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

impl Span {
    /// `None` unless the program itself makes the call.
    #[inline(always)]
    pub fn enter<const N: usize>(call: Call<N>) -> Option<Self> {
        let thread = Thread::current();
        let (recorder, site) = match call.found {
            Some(Found { recorder, site, .. }) => (recorder, site),
            None => Self::find_for_program(call.caller, call.function)?,
        };
        Some(Self {
            is_fast: call.found.is_some(),
            ..Self::new(thread, recorder, site, call.caller, call.function.tag, Depth::Top)
        })
    }

    #[inline(never)]
    fn find_for_program(caller: Caller, function: Function) -> Option<(&'static Recorder, &'static Site)> {
        let (thread, epoch) = (Thread::current(), Epoch::now());
        let recorder =
            Recorder::for_class(thread.is_in_program().then_some(thread)?, class_of(function.tag))?;
        if !function.tag.is_communication() {
            return Some((recorder, recorder.site(caller, function)?));
        }
        recorder.offer_shortcuts(thread);
        Some((recorder, recorder.walk(caller, function, Some(epoch))?))
    }

    #[inline(always)]
    pub fn open(thread: &'static Thread, caller: Caller, function: Function, depth: Depth) -> Option<Self> {
        let recorder = Recorder::for_class(thread, class_of(function.tag))?;
        Some(Self::new(thread, recorder, recorder.site(caller, function)?, caller, function.tag, depth))
    }

    #[inline(always)]
    fn new(
        thread: &'static Thread,
        recorder: &'static Recorder,
        site: &'static Site,
        caller: Caller,
        tag: Tag,
        depth: Depth,
    ) -> Self {
        let (inside, class) = (Inside::of(tag), class_of(tag));
        Self { recorder, site, inside, thread, stack: caller.stack, tag, class, depth, is_fast: false }
    }

    /// Runs `work` in place in a fast handler. The hundreds of others share one copy of it.
    #[inline(always)]
    pub fn inline_if_fast<T>(self, work: impl FnOnce(Self) -> T) -> T {
        #[inline(never)]
        fn shared<T>(span: &Span, work: impl FnOnce(Span) -> T) -> T {
            work(Span { is_fast: false, ..*span })
        }
        // The copy keeps the original's address from escaping, so that it can stay in registers.
        if self.is_fast { work(self) } else { shared(&{ self }, work) }
    }

    #[inline(always)]
    fn now(self) -> Ticks {
        if self.is_fast { Ticks(cpu::cycle_counter()) } else { clock::now() }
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
            return Timed::of(real);
        }
        let record = self.recorder.record.record;
        self.thread.context.set(Context::new(self.inside, self.stack));
        record.call_site.set(self.site.record.id);
        record.call_peer.set(peer);
        record.call_start.set(self.now().0);
        let unwinding = Leave(self.thread, record);
        let result = real();
        let end = self.now();
        std::mem::forget(unwinding);
        let elapsed = end.since(Ticks(record.call_start.get()));
        record.call_end.set(end.0);
        self.thread.context.set(Context::PROGRAM);
        Timed { result, end, elapsed }
    }

    #[inline(always)]
    pub fn count(self, timed: Timed) {
        if self.inside == Inside::FileCall {
            // After a system call, even a jump to shared code is mispredicted.
            self.add_call(timed);
        } else {
            self.inline_if_fast(
                #[inline(always)]
                move |span| span.add_call(timed),
            );
        }
    }

    #[inline(always)]
    fn add_call(self, timed: Timed) {
        let (site, function, Ticks(elapsed)) = (self.site.record, self.site.function, timed.elapsed);
        site.calls.add(1);
        if self.depth == Depth::Interrupting {
            return;
        }
        site.ticks.add(elapsed);
        function.add_latency(elapsed);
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

#[inline(always)]
fn class_of(tag: Tag) -> Class {
    if tag.is_communication() { Class::Communication } else { Class::Io }
}

impl Site {
    #[inline(always)]
    fn moved(&self, direction: Direction, bytes: Bytes, times: u64) {
        self.record.bytes[direction as usize].add(bytes.0.wrapping_mul(times));
        self.function.sizes[direction as usize][SizeCounts::entry_of(bytes)].add(times);
    }

    /// Credits an operation that was posted here, maybe by another thread, and is now complete.
    /// Gives the recorder that took it.
    #[inline(never)]
    pub fn moved_later(&'static self, direction: Direction, bytes: Bytes) -> Option<&'static Recorder> {
        let recorder = Recorder::of(Thread::current(), self.owner.is_muted)?;
        self.moved_in(recorder, direction, bytes);
        Some(recorder)
    }

    /// As [`Self::moved_later`], for a message that a call of `waiting` has received.
    #[inline(always)]
    pub fn received(&'static self, waiting: &Recorder, bytes: Bytes) {
        if std::ptr::eq(waiting, self.owner) {
            self.moved(Direction::Read, bytes, 1);
            waiting.record.totals.bytes[Class::Communication as usize].add(bytes.0);
        } else {
            std::hint::cold_path();
            self.moved_later(Direction::Read, bytes);
        }
    }

    /// `recorder` is the calling thread's.
    #[inline(always)]
    pub fn moved_in(&'static self, recorder: &'static Recorder, direction: Direction, bytes: Bytes) {
        let own = if std::ptr::eq(recorder, self.owner) { Some(self) } else { recorder.twin_of(self) };
        own.inspect(|site| site.moved(direction, bytes, 1));
        if !self.tag.is_beneath() {
            recorder.record.totals.bytes[class_of(self.tag) as usize].add(bytes.0);
        }
    }

    /// For a send that was cancelled, or failed, after it was credited.
    pub fn take_back(&self, direction: Direction, bytes: Bytes) {
        self.record.bytes[direction as usize].take_back(bytes.0);
        self.function.sizes[direction as usize][SizeCounts::entry_of(bytes)].take_back(1);
        self.owner.record.totals.bytes[Class::Communication as usize].take_back(bytes.0);
    }
}
