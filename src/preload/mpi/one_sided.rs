//! One-sided transfers, which count at their origin.

use super::arguments::Handle;
use super::binding::abi;
use super::datatypes::Data;
use super::requests::{self, When};
use super::volume::Volume;
use crate::preload::ground::Word;
use crate::preload::recorder::{Call, Span};

#[inline(always)]
pub fn transfer<const N: usize>(
    call: Call<N>,
    target: i32,
    when: When,
    volume: impl FnOnce() -> Volume,
) -> Word {
    let Some(span) = Span::enter(call) else { return call.forward() };
    let timed = span.run(call);
    if timed.succeeded() {
        requests::account(span, None, if target == abi().proc_null { Volume::NONE } else { volume() }, when);
    }
    timed.result
}

/// With `MPI_NO_OP`, the origin's arguments are ignored.
#[inline(always)]
pub fn fetch(origin: Data, target: Data, op: Handle) -> Volume {
    Volume { sent: (op.0 != abi().no_op).then(|| origin.bytes()), received: Some(target.bytes()) }
}
