//! How records follow one another: each lies behind a [`Label`].

use zerocopy::FromBytes;

use super::layout::{Header, MAGIC, RecordKind};

/// The offset of a record. 0, which is the header's, stands for none.
pub type Id = u64;

/// The word before a record: its kind, and its length in bytes. 0 ends the records.
#[derive(Clone, Copy)]
pub struct Label(pub u64);

impl Label {
    pub const SIZE: usize = size_of::<u64>();

    pub fn new(kind: RecordKind, length: usize) -> Self {
        Self((length as u64) << 8 | kind as u64)
    }

    pub fn is(self, kind: RecordKind) -> bool {
        self.0 as u8 == kind as u8
    }

    pub fn length(self) -> usize {
        (self.0 >> 8) as usize
    }

    /// From this label to the next.
    pub fn stride(self) -> usize {
        Self::SIZE + self.length().next_multiple_of(Self::SIZE)
    }
}

impl Header {
    /// With its label.
    pub const SIZE: usize = Label::SIZE + size_of::<Self>();

    /// The one at the start of some counters, if this release wrote them.
    pub fn of(counters: &[u8]) -> Option<Self> {
        let (header, _) = Self::read_from_prefix(counters.get(Label::SIZE..)?).ok()?;
        (header.magic.get() == MAGIC).then_some(header)
    }
}
