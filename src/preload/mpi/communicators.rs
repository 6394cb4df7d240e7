//! What a thread knows of each communicator, and of each peer in it.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::arguments::{Handle, Handles};
use super::binding::abi;
use super::library;
use super::requests::{self, When};
use crate::live::layout::{CommunicatorRecord, Counter, PeerRecord};
use crate::preload::arena;
use crate::preload::call::{Call, Word};
use crate::preload::memory::{Link, lock};
use crate::preload::recorder::{Epoch, Found, Recorder, Span, Timed};
use crate::preload::table::Table;
use crate::preload::thread::guarded;

/// In place of a peer, for a call that has none.
pub const NO_PEER: i32 = i32::MIN;
/// The same, for a call that needs the communicator's topology.
pub const NEIGHBOURS: i32 = i32::MIN + 1;

static HANDLES: Table<Life> = Table::new();
/// The group that world ranks are numbered in, while there is one.
static WORLD: Mutex<Option<Handle>> = Mutex::new(None);

/// A handle's state. A freed one is soon given to another communicator.
#[derive(Default)]
struct Life {
    /// Goes up whenever what is known of the handle may be wrong.
    generation: Counter,
    /// Asking MPI about any other would run the program's error handler.
    is_valid: AtomicBool,
}

impl Life {
    fn change(&self) {
        self.generation.add(1);
        Epoch::advance();
    }
}

/// A communicator and a peer in it, as one thread sees them.
pub struct Route {
    life: &'static Life,
    generation: Counter,
    usage: Link<CommunicatorRecord>,
    /// `None` unless the peer is a process.
    pub traffic: Link<PeerRecord>,
    /// As in a [`PeerRecord`].
    pub world_rank: Counter,
    owner: &'static Recorder,
    name: Counter,
    pub shape: Shape,
}

#[derive(Default)]
pub struct Shape {
    pub rank: Counter,
    pub size: Counter,
    /// 0 in an intracommunicator.
    pub remote_size: Counter,
    /// Sources and destinations.
    pub neighbours: [Counter; 2],
    /// A bit for each that is `MPI_PROC_NULL`.
    pub absent_neighbours: Counter,
}

pub fn set_world_group(group: Option<Handle>) {
    let earlier = std::mem::replace(&mut *lock(&WORLD), group);
    earlier.into_iter().for_each(library::free_group);
}

pub fn world_group() -> Option<Handle> {
    *lock(&WORLD)
}

/// For a handle that MPI has made or accepted. Only for guarded work.
pub fn accept(comm: Handle) {
    HANDLES.get_or_insert_with(comm.key(), Life::default).is_valid.store(true, Relaxed);
}

impl Route {
    /// `None` while the handle is not known to be valid.
    #[inline(never)]
    pub fn find(recorder: &'static Recorder, comm: Handle, peer: i32) -> Option<&'static Self> {
        let epoch = Epoch::now();
        let known = recorder.routes.get((comm.0 as u64, peer as u32 as u64));
        let current = known.filter(|route| route.generation.get() == route.life.generation.get());
        let route = current.or_else(|| Self::learn(recorder, comm, peer, false))?;
        recorder.shortcuts.keep_route(epoch, comm, peer, route);
        Some(route)
    }

    #[cold]
    fn learn(
        recorder: &'static Recorder,
        comm: Handle,
        peer: i32,
        was_accepted: bool,
    ) -> Option<&'static Self> {
        guarded(|| {
            if was_accepted {
                accept(comm);
            }
            let life = HANDLES.get(comm.key()).filter(|life| life.is_valid.load(Relaxed))?;
            let generation = life.generation.get();
            let (size, remote_size) = (library::size(comm)?, library::remote_size(comm));
            let peers = remote_size.unwrap_or(size);
            // Each wrong rank that a program tries must not take a route.
            if peer >= peers {
                return None;
            }
            let route = recorder.routes.get_or_insert_with((comm.0 as u64, peer as u32 as u64), || Self {
                life,
                generation: Counter::default(),
                usage: Link::new(),
                traffic: Link::new(),
                world_rank: Counter::default(),
                owner: recorder,
                name: Counter::default(),
                shape: Shape::default(),
            });
            route.shape.rank.set(library::rank(comm)? as u64);
            route.shape.size.set(size as u64);
            route.shape.remote_size.set(remote_size.unwrap_or(0) as u64);
            if peer == NEIGHBOURS {
                let (counts, absent) = library::neighbours(comm).unwrap_or_default();
                route.shape.neighbours.iter().zip(counts).for_each(|(slot, count)| slot.set(count as u64));
                route.shape.absent_neighbours.set(absent);
            }
            route.world_rank.set(if peer >= 0 {
                world_rank_of(comm, peer).map_or(0, |rank| rank + 1)
            } else {
                0
            });
            route.traffic.set((peer >= 0).then(|| recorder.peer(route.world_rank.get())));
            // Open MPI makes up a name, different on each rank, where the program gave none.
            route.name.set(library::with_name(comm, |name| {
                if name.starts_with(b"MPI COMM") { 0 } else { arena::text(name) }
            }));
            route.usage.set(Some(recorder.communicator(route.name.get(), size as u64)));
            route.generation.set(generation);
            Some(route)
        })?
    }

    /// Adds a call's time to the communicator. `recorder` is the calling thread's.
    #[inline(always)]
    pub fn spent(&self, recorder: &'static Recorder, timed: Timed) {
        add_call(
            if std::ptr::eq(recorder, self.owner) { self.usage.get() } else { self.usage_by(recorder) },
            timed,
        );
    }

    /// The calling thread's own record for the peer.
    pub fn traffic_by(&self, recorder: &'static Recorder) -> Option<&'static PeerRecord> {
        let traffic = self.traffic.get()?;
        if std::ptr::eq(recorder, self.owner) {
            Some(traffic)
        } else {
            guarded(|| recorder.peer(self.world_rank.get()))
        }
    }

    #[cold]
    fn usage_by(&self, recorder: &'static Recorder) -> Option<&'static CommunicatorRecord> {
        guarded(|| recorder.communicator(self.name.get(), self.shape.size.get()))
    }
}

fn world_rank_of(comm: Handle, peer: i32) -> Option<u64> {
    if comm.0 == abi().comm_world {
        return peer.try_into().ok();
    }
    let (world, group) = (world_group()?, library::peer_group(comm)?);
    let rank = library::translate_rank(group, peer, world);
    library::free_group(group);
    rank?.try_into().ok()
}

#[inline(always)]
fn add_call(usage: Option<&CommunicatorRecord>, timed: Timed) {
    if let Some(usage) = usage {
        usage.calls.add(1);
        usage.ticks.add(timed.elapsed.0);
    }
}

/// Times and counts a call on a communicator. Gives its route if it succeeded.
#[inline(always)]
pub fn run_on<const N: usize>(
    span: Span,
    call: Call<N>,
    comm: Handle,
    peer: i32,
) -> (Timed, Option<&'static Route>) {
    run_as(
        span,
        call.found,
        comm,
        peer,
        #[inline(always)]
        || call.forward(),
    )
}

/// The same, with `real` in place of the plain call.
#[inline(always)]
pub fn run_as(
    span: Span,
    found: Option<Found>,
    comm: Handle,
    peer: i32,
    real: impl FnOnce() -> Word,
) -> (Timed, Option<&'static Route>) {
    let known = found.map_or_else(|| Route::find(span.recorder, comm, peer), |found| found.route);
    let timed = span.measure(known.map_or(0, |route| route.world_rank.get()), real);
    (timed, count_on(span, known, (comm, peer), timed))
}

#[inline(always)]
fn count_on(
    span: Span,
    known: Option<&'static Route>,
    (comm, peer): (Handle, i32),
    timed: Timed,
) -> Option<&'static Route> {
    span.inline_if_fast(
        #[inline(always)]
        move |span| {
            span.count(timed);
            if !timed.succeeded() {
                std::hint::cold_path();
                return None;
            }
            let route = known.or_else(|| Route::learn(span.recorder, comm, peer, true))?;
            add_call(route.usage.get(), timed);
            Some(route)
        },
    )
}

pub fn create<const N: usize>(call: Call<N>, created: Handles, when: When) -> Word {
    let Some(span) = Span::enter(call) else { return call.forward() };
    let timed = span.run(call);
    if timed.succeeded() {
        match when {
            When::Posted(request) => requests::post_nothing(request, None),
            _ if created.get(0).0 != abi().comm_null => _ = guarded(|| accept(created.get(0))),
            _ => {}
        }
    }
    timed.result
}

pub fn free<const N: usize>(call: Call<N>, comm: Handles) -> Word {
    if let Some(life) = comm.first().and_then(|comm| HANDLES.get(comm.key())) {
        life.is_valid.store(false, Relaxed);
        life.change();
    }
    super::plain::timed(call)
}

pub fn rename<const N: usize>(call: Call<N>, comm: Handle) -> Word {
    let result = call.forward();
    HANDLES.get(comm.key()).inspect(|life| life.change());
    result
}
