//! Point-to-point calls. A send counts when it is posted, a receive when its status tells its size.

use super::arguments::{Handle, Handles};
use super::binding::abi;
use super::datatypes::Data;
use super::requests::{self, When};
use super::routes::{Route, run_on};
use super::statuses::{StatusRoom, Statuses};
use super::volume::Volume;
use crate::counters::Direction;
use crate::preload::ground::Word;
use crate::preload::recorder::{Call, Span, Timed};

#[inline(always)]
pub fn send<const N: usize>(call: Call<N>, data: Data, dest: i32, comm: Handle, when: When) -> Word {
    match call.found {
        Some(_) => run_send(call, data, dest, comm, when),
        None => call.in_shared_code(move |call| run_send(call, data, dest, comm, when)),
    }
}

#[inline(always)]
fn run_send<const N: usize>(call: Call<N>, data: Data, dest: i32, comm: Handle, when: When) -> Word {
    let Some(span) = Span::enter(call) else { return call.forward() };
    let (timed, route) = run_on(span, call, comm, dest);
    if timed.succeeded() {
        let volume = if dest == abi().proc_null { Volume::NONE } else { Volume::out(data) };
        requests::account(span, route, volume, when);
    }
    timed.result
}

#[inline(always)]
pub fn receive<const N: usize>(call: Call<N>, source: i32, comm: Handle, status: Statuses) -> Word {
    let Some(span) = Span::enter(call) else { return call.forward() };
    run_receive(span, call, source, comm, status).result
}

#[inline(always)]
fn run_receive<const N: usize>(
    span: Span,
    call: Call<N>,
    source: i32,
    comm: Handle,
    status: Statuses,
) -> Timed {
    let mut room = StatusRoom::uninit();
    let (call, status) = status.one_or_into(&mut room, call);
    let (timed, _) = run_on(span, call, comm, source);
    if timed.succeeded() && source != abi().proc_null {
        span.moved(Direction::Read, status.bytes());
    }
    timed
}

#[inline(always)]
pub fn post_receive<const N: usize>(call: Call<N>, source: i32, comm: Handle, when: When) -> Word {
    let Some(span) = Span::enter(call) else { return call.forward() };
    let (timed, route) = run_on(span, call, comm, source);
    if timed.succeeded() {
        if source == abi().proc_null {
            requests::account(span, route, Volume::NONE, when);
        } else {
            requests::post_receive(span, route, when);
        }
    }
    timed.result
}

pub fn receive_matched<const N: usize>(call: Call<N>, status: Statuses) -> Word {
    let Some(span) = Span::enter(call) else { return call.forward() };
    let mut room = StatusRoom::uninit();
    let (call, status) = status.one_or_into(&mut room, call);
    let timed = span.run(call);
    if let Some(bytes) = timed.succeeded().then(|| status.received()).flatten() {
        span.moved(Direction::Read, bytes);
    }
    timed.result
}

pub fn post_matched<const N: usize>(call: Call<N>, request: Handles) -> Word {
    let Some(span) = Span::enter(call) else { return call.forward() };
    let timed = span.run(call);
    if timed.succeeded() {
        requests::post_receive(span, None, When::Posted(request));
    }
    timed.result
}

/// The two sides of a partitioned transfer must have the same size (MPI 4.1, section 4.2.1).
pub fn receive_partitions<const N: usize>(
    call: Call<N>,
    data: Data,
    source: i32,
    comm: Handle,
    request: Handles,
) -> Word {
    let Some(span) = Span::enter(call) else { return call.forward() };
    let (timed, route) = run_on(span, call, comm, source);
    if timed.succeeded() {
        let volume = if source == abi().proc_null { Volume::NONE } else { Volume::out(data).reversed() };
        requests::account(span, route, volume, When::Persistent(request));
    }
    timed.result
}

#[inline(always)]
pub fn exchange<const N: usize>(
    call: Call<N>,
    data: Data,
    dest: i32,
    source: i32,
    comm: Handle,
    status: Statuses,
) -> Word {
    let Some(span) = Span::enter(call) else { return call.forward() };
    // Another thread may free the communicator while this call blocks.
    let destination = route_to(span, dest, comm);
    let timed = run_receive(span, call, source, comm, status);
    if timed.succeeded() {
        count_sent_half(span, data, dest, destination.or_else(|| route_to(span, dest, comm)));
    }
    timed.result
}

pub fn post_exchange<const N: usize>(
    call: Call<N>,
    sent: Data,
    dest: i32,
    room: Data,
    source: i32,
    comm: Handle,
    request: Handles,
) -> Word {
    let Some(span) = Span::enter(call) else { return call.forward() };
    let (timed, route) = run_on(span, call, comm, source);
    if timed.succeeded() {
        count_sent_half(span, sent, dest, route_to(span, dest, comm));
        if source == abi().proc_null {
            requests::post_nothing(request, route);
        } else {
            requests::post_exchange(span, route, room.bytes(), request);
        }
    }
    timed.result
}

#[inline(always)]
fn route_to(span: Span, dest: i32, comm: Handle) -> Option<&'static Route> {
    (dest != abi().proc_null).then(|| Route::find(span.recorder, comm, dest))?
}

#[inline(always)]
fn count_sent_half(span: Span, data: Data, dest: i32, route: Option<&'static Route>) {
    if dest != abi().proc_null {
        requests::account(span, route, Volume::out(data), When::Now);
    }
}
