//! The sizes of datatypes.

use super::arguments::{Handle, Handles};
use super::library;
use crate::live::layout::Counter;
use crate::preload::call::{Call, Word};
use crate::preload::table::Table;
use crate::preload::thread::guarded;
use crate::profile::Bytes;

/// By handle: the size plus one, or 0 since the handle was freed.
static SIZES: Table<Counter> = Table::new();

/// So many elements of a datatype.
#[derive(Clone, Copy)]
pub struct Data(pub i64, pub Handle);

impl Data {
    pub fn partitioned(partitions: i32, each: i64, datatype: Handle) -> Self {
        Self(each.saturating_mul(partitions.into()), datatype)
    }

    /// Only once MPI has accepted them. With no elements, the datatype may be anything.
    #[inline(always)]
    pub fn bytes(self) -> Bytes {
        let Self(count @ 1.., datatype) = self else { return Bytes(0) };
        let size = SIZES.get(datatype.key()).and_then(|size| size.get().checked_sub(1));
        Bytes((count as u64).wrapping_mul(size.unwrap_or_else(|| learn_size(datatype))))
    }
}

#[cold]
fn learn_size(datatype: Handle) -> u64 {
    let learn = || {
        let size = library::type_size(datatype).unwrap_or(0);
        SIZES.get_or_insert_with(datatype.key(), Counter::default).set(size + 1);
        size
    };
    guarded(learn).unwrap_or(0)
}

pub fn free<const N: usize>(call: Call<N>, datatype: Handles) -> Word {
    datatype.first().and_then(|datatype| SIZES.get(datatype.key())).inspect(|size| size.set(0));
    call.forward()
}
