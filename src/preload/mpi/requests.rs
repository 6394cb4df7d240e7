//! What each request stands for, from the call that posts it to the one that completes it.
//!
//! There is one entry for each handle, and MPI takes handles from a pool, so entries are never
//! removed: a later request overwrites them. Sends count when they are posted. That makes the one
//! shared handle harmless which libraries give to all the sends that complete at once.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::arguments::{Handle, Handles, Status};
use super::binding::facts;
use super::communicators::Route;
use super::mpi_io;
use super::volume::Volume;
use crate::live::layout::{Counter, Direction};
use crate::preload::call::{Call, Word};
use crate::preload::memory::Link;
use crate::preload::recorder::{File, Recorder, Site, Span};
use crate::preload::table::Table;
use crate::preload::thread::guarded;
use crate::profile::{Bytes, Tag};

static ENTRIES: Table<Entry> = Table::new();
/// Whether another thread may get a handle, and overwrite its entry, as soon as a wait has freed it.
pub static HAS_THREADS: AtomicBool = AtomicBool::new(false);
/// Whether a wait may turn out to be MPI-IO time.
pub static ANY_FOR_FILES: AtomicBool = AtomicBool::new(false);

/// When an operation takes place.
#[derive(Clone, Copy)]
pub enum When {
    Now,
    Posted(Handles),
    /// At each `MPI_Start`.
    Persistent(Handles),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Its volume is known beforehand, and counts as it starts.
    Known,
    Receive,
    /// `MPI_Isendrecv`.
    Exchange,
    FileWrite,
    FileRead,
}

impl Kind {
    fn of(state: u64) -> Option<Self> {
        [Self::Known, Self::Receive, Self::Exchange, Self::FileWrite, Self::FileRead]
            .get((state & KIND_BITS) as usize)
            .copied()
    }
}

const KIND_BITS: u64 = 7;
const ONE_START: u64 = 8;
/// In place of the bytes of a direction that an operation does not have.
const NO_PART: u64 = u64::MAX;

#[derive(Default)]
struct Entry {
    /// A count of the starts, and a [`Kind`] in the low bits.
    state: Counter,
    /// The `state` that was last completed. A waiter writes nothing else, as the handle may by then
    /// be another thread's.
    completed: Counter,
    /// The `state` in which `MPI_Cancel` was last called on it.
    cancelled: Counter,
    site: Link<Site>,
    route: Link<Route>,
    /// By direction: the volume, or the most that a receive or a file request can move.
    bytes: [Counter; 2],
    file: Link<File>,
}

/// A request as a wait found it.
#[derive(Clone, Copy)]
pub struct Pending {
    entry: &'static Entry,
    state: u64,
    site: Option<&'static Site>,
    pub route: Option<&'static Route>,
    most: u64,
    pub file: Option<&'static File>,
}

impl Entry {
    #[inline(always)]
    fn post(
        request: Handles,
        kind: Kind,
        site: Option<&'static Site>,
        route: Option<&'static Route>,
    ) -> Option<&'static Self> {
        let request = request.get(0);
        let entry = ENTRIES.get(request.key()).or_else(|| Self::insert(request))?;
        entry.site.set(site);
        entry.route.set(route);
        entry.state.set((entry.state.get() & !KIND_BITS).wrapping_add(ONE_START) | kind as u64);
        Some(entry)
    }

    #[cold]
    fn insert(request: Handle) -> Option<&'static Self> {
        guarded(|| ENTRIES.get_or_insert_with(request.key(), Self::default))
    }

    #[inline(always)]
    fn rest_if(&self, when: When) {
        if let When::Persistent(_) = when {
            self.completed.set(self.state.get());
        }
    }

    fn volume(&self) -> impl Iterator<Item = (Direction, Bytes)> {
        let directions = [Direction::Write, Direction::Read].into_iter().zip(&self.bytes);
        directions
            .filter(|(_, bytes)| bytes.get() != NO_PART)
            .map(|(direction, bytes)| (direction, Bytes(bytes.get())))
    }
}

/// For an operation whose volume its arguments give.
#[inline(always)]
pub fn account(span: Span, route: Option<&'static Route>, volume: Volume, when: When) {
    span.inline_if_fast(
        #[inline(always)]
        move |span| credit_or_post(span, route, volume, when),
    );
}

#[inline(always)]
fn credit_or_post(span: Span, route: Option<&'static Route>, volume: Volume, when: When) {
    if !matches!(when, When::Persistent(_)) {
        if let Some(bytes) = volume.sent {
            span.moved(Direction::Write, bytes);
            if let Some(peer) =
                route.filter(|_| span.is_point_to_point()).and_then(|route| route.traffic.get())
            {
                peer.messages.add(1);
                peer.bytes.add(bytes.0);
            }
        }
        volume.received.inspect(|&bytes| span.moved(Direction::Read, bytes));
    }
    if let When::Posted(request) | When::Persistent(request) = when
        && let Some(entry) = Entry::post(request, Kind::Known, Some(span.site), route)
    {
        entry.bytes[0].set(volume.sent.map_or(NO_PART, |bytes| bytes.0));
        entry.bytes[1].set(volume.received.map_or(NO_PART, |bytes| bytes.0));
        entry.rest_if(when);
    }
}

#[inline(always)]
pub fn post_receive(span: Span, route: Option<&'static Route>, when: When) {
    if let When::Posted(request) | When::Persistent(request) = when {
        Entry::post(request, Kind::Receive, Some(span.site), route).inspect(|entry| entry.rest_if(when));
    }
}

pub fn post_exchange(span: Span, route: Option<&'static Route>, room: Bytes, request: Handles) {
    Entry::post(request, Kind::Exchange, Some(span.site), route).inspect(|entry| entry.bytes[1].set(room.0));
}

pub fn post_file(
    span: Span,
    file: Option<&'static File>,
    direction: Direction,
    most: Bytes,
    request: Handles,
) {
    ANY_FOR_FILES.store(true, Relaxed);
    let kind = if direction == Direction::Read { Kind::FileRead } else { Kind::FileWrite };
    if let Some(entry) = Entry::post(request, kind, Some(span.site), None) {
        entry.bytes[1].set(most.0);
        entry.file.set(file);
    }
}

/// The handle may have been a receive's that we never saw complete.
pub fn post_nothing(request: Handles, route: Option<&'static Route>) {
    Entry::post(request, Kind::Known, None, route);
}

#[inline(always)]
pub fn start<const N: usize>(call: Call<N>, count: i32, requests: Handles) -> Word {
    let Some(span) = Span::enter(call) else { return call.forward() };
    let timed = span.run(call);
    if timed.succeeded() {
        let entries = (0..count.max(0) as usize).filter_map(|index| ENTRIES.get(requests.get(index).key()));
        for (index, entry) in entries.enumerate() {
            entry.route.get().filter(|_| index == 0).inspect(|route| route.spent(span.recorder, timed));
            entry.state.add(ONE_START);
            if entry.state.get() & KIND_BITS == Kind::Known as u64 && !span.recorder.is_muted {
                count_start(entry, span.recorder);
            }
        }
    }
    timed.result
}

fn count_start(entry: &Entry, recorder: &'static Recorder) -> Option<()> {
    let site = entry.site.get()?;
    for (direction, bytes) in entry.volume() {
        site.moved_in(recorder, direction, bytes);
        if direction == Direction::Write && site.tag == Tag::PointToPoint {
            let peer = entry.route.get()?.traffic_by(recorder)?;
            peer.messages.add(1);
            peer.bytes.add(bytes.0);
        }
    }
    Some(())
}

pub fn cancel<const N: usize>(call: Call<N>, request: Handles) -> Word {
    let entry = request.first().and_then(|request| ENTRIES.get(request.key()));
    entry.inspect(|entry| entry.cancelled.set(entry.state.get()));
    super::plain::timed(call)
}

impl Pending {
    #[inline(always)]
    pub fn of(request: Handle) -> Option<Self> {
        let entry = ENTRIES.get(request.key())?;
        let (site, route, file) = (entry.site.get(), entry.route.get(), entry.file.get());
        Some(Self { entry, state: entry.state.get(), site, route, most: entry.bytes[1].get(), file })
    }

    /// `None` if it is complete already, or persistent and not started.
    #[inline(always)]
    pub fn kind(&self) -> Option<Kind> {
        Kind::of(self.state).filter(|_| self.state != self.entry.completed.get())
    }

    /// The tag and the direction of an active file request.
    #[inline(always)]
    pub fn as_file(&self) -> Option<(Tag, Direction)> {
        match self.kind()? {
            Kind::FileWrite => Some((self.site?.tag, Direction::Write)),
            Kind::FileRead => Some((self.site?.tag, Direction::Read)),
            _ => None,
        }
    }

    /// `status` is `None` if the operation failed. `waiting` is the calling thread's recorder.
    #[inline(always)]
    pub fn complete(self, status: Option<Status>, waiting: &Recorder) {
        if self.state == self.entry.completed.get() {
            return;
        }
        self.forget();
        let kind = self.state & KIND_BITS;
        if let (true, Some(status), Some(site)) = (kind == Kind::Receive as u64, status, self.site) {
            status.received().inspect(|&bytes| site.received(waiting, bytes));
        } else if kind != Kind::Known as u64 || status.is_none() || self.state == self.entry.cancelled.get() {
            self.complete_rare(status);
        }
    }

    #[cold]
    fn complete_rare(self, status: Option<Status>) -> Option<()> {
        let (site, kind) = (self.site?, Kind::of(self.state)?);
        match kind {
            Kind::Known
                if status.is_none_or(|status| site.tag == Tag::PointToPoint && status.is_cancelled()) =>
            {
                self.take_back(site);
            }
            Kind::Known | Kind::Receive => {}
            Kind::Exchange => {
                let status = status?;
                site.moved_later(
                    Direction::Read,
                    if facts().fills_exchange_status { status.bytes() } else { Bytes(self.most) },
                );
            }
            Kind::FileWrite => mpi_io::finish(site, self.file, Direction::Write, Bytes(self.most), status?),
            Kind::FileRead => mpi_io::finish(site, self.file, Direction::Read, Bytes(self.most), status?),
        }
        Some(())
    }

    fn take_back(&self, site: &Site) {
        for (direction, bytes) in self.entry.volume() {
            site.take_back(direction, bytes);
            let is_message = direction == Direction::Write && site.tag == Tag::PointToPoint;
            if let Some(peer) = self.route.filter(|_| is_message).and_then(|route| route.traffic.get()) {
                peer.messages.take_back(1);
                peer.bytes.take_back(bytes.0);
            }
        }
    }

    #[inline(always)]
    pub fn forget(&self) {
        self.entry.completed.set(self.state);
    }
}
