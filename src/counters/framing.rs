//! How records follow one another: each lies behind a [`Label`].

use zerocopy::FromBytes;

use super::layout::RecordKind;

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

pub trait Record: FromBytes + Sync {
    const KIND: RecordKind;
}

/// Declares the records, and a [`RecordKind`] for each.
macro_rules! records {
    ($($(#[$doc:meta])* $name:ident { $($fields:tt)* })*) => {
        #[derive(Clone, Copy)]
        #[repr(u8)]
        pub enum RecordKind {
            /// The unused end of a chunk, or a record that is not yet filled in.
            Gap = 1,
            Text,
            /// A serialised [`Description`](super::Description).
            Description,
            /// A serialised [`Closing`](super::Closing).
            Closing,
            $($name),*
        }

        $(
            $(#[$doc])*
            #[derive(FromBytes)]
            #[repr(C)]
            pub struct $name { $($fields)* }

            impl Record for $name {
                const KIND: RecordKind = RecordKind::$name;
            }
        )*
    };
}
pub(super) use records;
