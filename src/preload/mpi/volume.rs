//! What a rank's send buffer contributes to an operation, and what is delivered to it.
//!
//! Each rule looks only at the arguments that the standard makes significant on this rank.

use super::arguments::{Counts, Handle, Handles};
use super::binding::abi;
use super::datatypes::Data;
use super::routes::Shape;
use crate::counters::Bytes;
use crate::preload::recorder::Pointer;

/// `None` where the rank takes no part in that direction.
#[derive(Clone, Copy)]
pub struct Volume {
    pub sent: Option<Bytes>,
    pub received: Option<Bytes>,
}

impl Volume {
    pub const NONE: Self = Self { sent: None, received: None };

    #[inline(always)]
    pub fn out(data: Data) -> Self {
        Self { sent: Some(data.bytes()), received: None }
    }

    #[inline(always)]
    pub fn both(data: Data) -> Self {
        let bytes = Some(data.bytes());
        Self { sent: bytes, received: bytes }
    }

    #[inline(always)]
    pub fn reversed(self) -> Self {
        Self { sent: self.received, received: self.sent }
    }
}

/// A block of data for each peer.
#[derive(Clone, Copy)]
pub enum Blocks {
    Equal(i64, Handle),
    Varying(Counts, Handle),
    Typed(Counts, Handles),
}

impl Blocks {
    #[inline(always)]
    fn of(self, peers: impl Iterator<Item = usize>) -> Bytes {
        match self {
            Self::Equal(count, datatype) => Data(count.wrapping_mul(peers.count() as i64), datatype).bytes(),
            Self::Varying(counts, datatype) => {
                Data(peers.map(|peer| counts.get(peer)).fold(0, i64::wrapping_add), datatype).bytes()
            }
            Self::Typed(counts, datatypes) => {
                peers.map(|peer| Data(counts.get(peer), datatypes.get(peer)).bytes()).sum()
            }
        }
    }

    #[inline(always)]
    fn of_all(self, peers: u64) -> Bytes {
        self.of(0..peers as usize)
    }
}

#[inline(always)]
fn is_in_place(buffer: Pointer) -> bool {
    buffer.address() == abi().in_place
}

impl Shape {
    #[inline(always)]
    fn is_inter(&self) -> bool {
        self.remote_size.get() != 0
    }

    #[inline(always)]
    fn peers(&self) -> u64 {
        if self.is_inter() { self.remote_size.get() } else { self.size.get() }
    }

    #[inline(always)]
    fn is_root(&self, root: i32) -> bool {
        if self.is_inter() { root == abi().root } else { root as u64 == self.rank.get() }
    }

    /// In an intercommunicator, the root's whole group contributes nothing.
    #[inline(always)]
    fn contributes(root: i32) -> bool {
        root >= 0
    }

    /// The rank's own block, which `MPI_IN_PLACE` leaves among the others.
    #[inline(always)]
    fn own(&self, buffer: Pointer, own: Data, all: Blocks) -> Bytes {
        if is_in_place(buffer) { all.of(core::iter::once(self.rank.get() as usize)) } else { own.bytes() }
    }

    #[inline(always)]
    pub fn broadcast(&self, data: Data, root: i32) -> Volume {
        match (self.is_root(root), Self::contributes(root)) {
            (true, _) => Volume::out(data),
            (false, true) => Volume::out(data).reversed(),
            (false, false) => Volume::NONE,
        }
    }

    #[inline(always)]
    pub fn reduce(&self, data: Data, root: i32) -> Volume {
        Volume {
            sent: Self::contributes(root).then(|| data.bytes()),
            received: self.is_root(root).then(|| data.bytes()),
        }
    }

    #[inline(always)]
    pub fn exclusive_scan(&self, data: Data) -> Volume {
        if self.rank.get() == 0 { Volume::out(data) } else { Volume::both(data) }
    }

    #[inline(always)]
    pub fn gather(&self, buffer: Pointer, own: Data, all: Blocks, root: i32) -> Volume {
        Volume {
            sent: Self::contributes(root).then(|| self.own(buffer, own, all)),
            received: self.is_root(root).then(|| all.of_all(self.peers())),
        }
    }

    #[inline(always)]
    pub fn all_gather(&self, buffer: Pointer, own: Data, all: Blocks) -> Volume {
        Volume { sent: Some(self.own(buffer, own, all)), received: Some(all.of_all(self.peers())) }
    }

    #[inline(always)]
    pub fn all_to_all(&self, buffer: Pointer, sent: Blocks, received: Blocks) -> Volume {
        let received = Some(received.of_all(self.peers()));
        Volume {
            sent: if is_in_place(buffer) { received } else { Some(sent.of_all(self.peers())) },
            received,
        }
    }

    /// The blocks are those of the local group, also in an intercommunicator.
    #[inline(always)]
    pub fn reduce_scatter(&self, blocks: Blocks) -> Volume {
        let own = core::iter::once(self.rank.get() as usize);
        Volume { sent: Some(blocks.of_all(self.size.get())), received: Some(blocks.of(own)) }
    }

    /// `side` is 0 for the sources and 1 for the destinations. `None` if there is none.
    fn present(&self, side: usize) -> Option<impl Iterator<Item = usize>> {
        let absent = self.absent_neighbours.get();
        let all = 0..self.neighbours[side].get() as usize;
        let mut present = all.filter(move |&place| absent.unbounded_shr(place as u32) & 1 == 0).peekable();
        present.peek().is_some().then_some(present)
    }

    pub fn neighbour_gather(&self, own: Data, all: Blocks) -> Volume {
        Volume {
            sent: self.present(1).map(|_| own.bytes()),
            received: self.present(0).map(|sources| all.of(sources)),
        }
    }

    pub fn neighbour_exchange(&self, sent: Blocks, received: Blocks) -> Volume {
        Volume {
            sent: self.present(1).map(|destinations| sent.of(destinations)),
            received: self.present(0).map(|sources| received.of(sources)),
        }
    }
}
