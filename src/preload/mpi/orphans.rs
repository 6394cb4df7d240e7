//! Requests that the program frees.

use std::sync::Mutex;

use super::arguments::{Handle, Handles, StatusRoom};
use super::binding::abi;
use super::library;
use super::requests::{Kind, Pending};
use crate::preload::call::{Call, Word};
use crate::preload::memory::lock;
use crate::preload::recorder::{Recorder, Span};
use crate::preload::thread::{Thread, guarded};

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
    Recorder::of(Thread::current(), false).inspect(|recorder| pending.complete(Some(status), recorder));
    library::free_request(*handle);
    true
}
