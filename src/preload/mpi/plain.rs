//! Calls that take time and move no data.

use super::arguments::{Handle, Handles};
use super::requests;
use super::routes::{NO_PEER, run_on};
use crate::preload::ground::Word;
use crate::preload::recorder::{Call, Span};

#[inline(always)]
pub fn timed<const N: usize>(call: Call<N>) -> Word {
    Span::enter(call).map_or_else(|| call.forward(), |span| span.run(call).result)
}

#[inline(always)]
pub fn on<const N: usize>(call: Call<N>, comm: Handle) -> Word {
    towards(call, NO_PEER, comm)
}

#[inline(always)]
pub fn towards<const N: usize>(call: Call<N>, peer: i32, comm: Handle) -> Word {
    let Some(span) = Span::enter(call) else { return call.forward() };
    run_on(span, call, comm, peer).0.result
}

pub fn posted<const N: usize>(call: Call<N>, request: Handles) -> Word {
    let Some(span) = Span::enter(call) else { return call.forward() };
    let timed = span.run(call);
    if timed.succeeded() {
        requests::post_nothing(request, None);
    }
    timed.result
}

pub fn cancel<const N: usize>(call: Call<N>, request: Handles) -> Word {
    if let Some(request) = request.first() {
        requests::note_cancel(request);
    }
    timed(call)
}
