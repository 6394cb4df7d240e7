//! Waits and tests, in all their forms.

use std::mem::MaybeUninit;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use super::arguments::{Handle, Handles, Status, StatusRoom, Statuses};
use super::binding::abi;
use super::requests::{Kind, Pending, READ_BEFORE_WAITING};
use super::{library, plain};
use crate::live::layout::{Direction, FileLayer};
use crate::preload::call::{Call, Function, Pointer, Word};
use crate::preload::memory::lock;
use crate::preload::recorder::{Depth, Span, Timed};
use crate::preload::thread::{Inside, Thread, guarded};
use crate::profile::Tag;

/// Up to this many requests need no heap.
const FEW: usize = 32;

/// Which requests a call has completed.
pub trait Outcome: Copy {
    const HAS_ONE_STATUS: bool = false;

    /// Their number, of the `count` that the call was given.
    fn completed(self, count: usize) -> usize;

    /// The place among the requests of the one that the `nth` status is for.
    #[inline(always)]
    fn place(self, nth: usize) -> usize {
        nth
    }
}

/// For what the call has stored.
#[inline(always)]
fn stored(ints: Pointer, nth: usize) -> usize {
    // SAFETY: the call has not failed as a whole, so it has filled in its results. `MPI_UNDEFINED`
    // becomes a number past every request.
    unsafe { ints.get::<i32>(nth) as usize }
}

#[derive(Clone, Copy)]
pub struct All;

impl Outcome for All {
    #[inline(always)]
    fn completed(self, count: usize) -> usize {
        count
    }
}

/// With the flag.
#[derive(Clone, Copy)]
pub struct AllIf(pub Pointer);

impl Outcome for AllIf {
    #[inline(always)]
    fn completed(self, count: usize) -> usize {
        if stored(self.0, 0) != 0 { count } else { 0 }
    }
}

/// With the index.
#[derive(Clone, Copy)]
pub struct Any(pub Pointer);

impl Outcome for Any {
    const HAS_ONE_STATUS: bool = true;

    #[inline(always)]
    fn completed(self, count: usize) -> usize {
        usize::from(stored(self.0, 0) < count)
    }

    #[inline(always)]
    fn place(self, _: usize) -> usize {
        stored(self.0, 0)
    }
}

/// With their number and their indices.
#[derive(Clone, Copy)]
pub struct Listed(pub Pointer, pub Pointer);

impl Outcome for Listed {
    #[inline(always)]
    fn completed(self, count: usize) -> usize {
        Some(stored(self.0, 0)).filter(|&completed| completed <= count).unwrap_or(0)
    }

    #[inline(always)]
    fn place(self, nth: usize) -> usize {
        stored(self.1, nth)
    }
}

/// Room for `count` values: on the stack for a few.
struct Room<T> {
    few: [MaybeUninit<T>; FEW],
    many: Vec<T>,
}

impl<T> Room<T> {
    #[inline(always)]
    fn new() -> Self {
        Self { few: [const { MaybeUninit::uninit() }; FEW], many: Vec::new() }
    }

    #[inline(always)]
    fn take(&mut self, count: usize) -> Option<&mut [MaybeUninit<T>]> {
        if count <= FEW {
            return Some(&mut self.few[..count]);
        }
        self.many.try_reserve_exact(count).ok()?;
        Some(&mut self.many.spare_capacity_mut()[..count])
    }
}

#[inline(always)]
pub fn complete<const N: usize, O: Outcome>(
    call: Call<N>,
    count: i32,
    requests: Handles,
    statuses: Statuses,
    outcome: O,
) -> Word {
    if count <= 0 || requests.0.is_null() || !Thread::current().is_in_program() {
        return plain::timed(call);
    }
    let count = count as usize;
    let mut room = Room::<StatusRoom>::new();
    let Some(room) = room.take(if O::HAS_ONE_STATUS { 1 } else { count }) else { return plain::timed(call) };
    let (call, status) = statuses.or_into(room.as_mut_ptr().cast(), call);
    let wait = Wait { call, count, status, outcome };

    if READ_BEFORE_WAITING.load(Relaxed) {
        return wait.carefully(requests);
    }
    // MPI overwrites the handles of the requests that it completes.
    let mut copies = Room::<Word>::new();
    let (Some(copies), Some(span)) = (copies.take(count), Span::enter(call)) else { return call.forward() };
    let copies = requests.copied_to(copies);
    let only = if count == 1 { Pending::of(copies.get(0)) } else { None };
    let timed = span.measure(peer_of(only), || call.forward());
    span.count(timed);
    wait.settle(span, timed, |place| if count == 1 { only } else { Pending::of(copies.get(place)) })
}

#[inline(always)]
fn peer_of(request: Option<Pending>) -> u64 {
    request.and_then(|request| request.route).map_or(0, |route| route.world_rank.get())
}

#[derive(Clone, Copy)]
struct Wait<const N: usize, O> {
    call: Call<N>,
    count: usize,
    /// The first.
    status: Status,
    outcome: O,
}

impl<const N: usize, O: Outcome> Wait<N, O> {
    /// The places of the completed requests, each with its status unless it failed.
    #[inline(always)]
    fn completed(self, timed: Timed) -> impl Iterator<Item = (usize, Option<Status>)> {
        let has_errors = timed.result as i32 == abi().err_in_status && !O::HAS_ONE_STATUS;
        let completed = if timed.succeeded() || has_errors { self.outcome.completed(self.count) } else { 0 };
        (0..completed).filter_map(move |nth| {
            let status = self.status.nth(nth);
            let error = if has_errors { status.error() } else { 0 };
            (!has_errors || error != abi().err_pending)
                .then(|| (self.outcome.place(nth), (error == 0).then_some(status)))
        })
    }

    /// Credits what the completed requests moved, and gives the wait's time to the first one's communicator.
    #[inline(always)]
    fn settle(self, span: Span, timed: Timed, pending: impl Fn(usize) -> Option<Pending>) -> Word {
        let mut route = None;
        for (place, status) in self.completed(timed) {
            if let Some(request) = pending(place) {
                route = route.or(request.route);
                request.complete(status);
            }
        }
        let route = route.or_else(|| pending(0)?.route).filter(|_| span.inside == Inside::Mpi);
        route.inspect(|route| route.spent(span.recorder, timed));
        timed.result
    }

    /// Reads every entry first. A wait is MPI-IO time if it completes only file requests, or
    /// completes none and was given only those.
    #[inline(never)]
    fn carefully(self, requests: Handles) -> Word {
        let Self { call, count, .. } = self;
        let mut room = Room::<Option<Pending>>::new();
        let Some(room) = room.take(count) else { return plain::timed(call) };
        let (mut file, mut has_others) = (None, false);
        for (place, slot) in room.iter_mut().enumerate() {
            let handle = requests.get(place);
            let request = *slot.write(Pending::of(handle));
            match request.and_then(|request| Some((request, request.as_file()?))) {
                Some(found) => file = file.or(Some(found)),
                None => has_others |= handle.0 != abi().request_null,
            }
        }
        // SAFETY: the loop has filled every slot.
        let pending = |place: usize| room.get(place).and_then(|slot| unsafe { slot.assume_init() });

        let tagged =
            |tag| Span::open(Thread::current(), call.caller, Function { tag, ..call.function }, Depth::Top);
        let file_tag = file.map(|(_, (tag, _))| tag);
        let Some(mut span) = tagged(file_tag.filter(|_| !has_others).unwrap_or(Tag::Wait)) else {
            return call.forward();
        };
        let own_context = span.inside;
        span.inside = file_tag.map_or(own_context, Inside::of);
        let timed = span.measure(if count == 1 { peer_of(pending(0)) } else { 0 }, || call.forward());
        span.inside = own_context;

        if file.is_some() {
            let mut done = self
                .completed(timed)
                .filter_map(|(place, _)| pending(place))
                .filter(|it| it.kind().is_some());
            let first = done.next().map(|request| Some((request, request.as_file()?)));
            file = match first {
                Some(first) => first.filter(|_| done.all(|request| request.as_file().is_some())),
                None => file.filter(|_| !has_others),
            };
        }
        if let Some((request, (tag, direction))) = file {
            span = tagged(tag).unwrap_or(span);
            spend_on_file(span, request, direction, timed);
        }
        span.count(timed);
        self.settle(span, timed, pending)
    }
}

fn spend_on_file(span: Span, request: Pending, direction: Direction, timed: Timed) {
    let file = request.file.and_then(|file| span.recorder.file_use(file, FileLayer::Mpiio));
    file.inspect(|file| file.spent(direction, timed));
}

/// Receives and file requests that the program freed while they were active. Only their statuses
/// can tell what they moved, so we keep them until they complete, as MPI itself would.
static ADOPTED: Mutex<Vec<(Handle, Pending)>> = Mutex::new(Vec::new());

pub fn free<const N: usize>(call: Call<N>, request: Handles) -> Word {
    let Some(span) = Span::enter(call) else { return call.forward() };
    let found = request.first().and_then(|handle| Some((handle, Pending::of(handle)?)));
    let Some(found) = found.filter(|(_, pending)| pending.kind().is_some_and(|kind| kind != Kind::Known))
    else {
        found.inspect(|(_, pending)| pending.forget());
        return span.run(call).result;
    };
    let timed = span.measure(0, || {
        request.set_first(Handle(abi().request_null));
        guarded(|| {
            let mut adopted = lock(&ADOPTED);
            // Looking only when the list is full keeps the cost for each request constant.
            if adopted.len() == adopted.capacity() {
                adopted.retain(|adopted| !release_if_complete(adopted));
                let survivors = adopted.len();
                adopted.reserve(survivors);
            }
            adopted.extend(Some(found).filter(|found| !release_if_complete(found)));
        });
        0
    });
    span.count(timed);
    timed.result
}

/// At the end of MPI. Only for guarded work.
pub fn release_adopted() {
    let adopted = std::mem::take(&mut *lock(&ADOPTED));
    adopted
        .iter()
        .filter(|adopted| !release_if_complete(adopted))
        .for_each(|(handle, _)| library::free_request(*handle));
}

fn release_if_complete((handle, pending): &(Handle, Pending)) -> bool {
    let mut room = StatusRoom::uninit();
    let Some(status) = library::peek(*handle, &mut room) else { return false };
    pending.complete(Some(status));
    library::free_request(*handle);
    true
}
