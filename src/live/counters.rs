//! Finds the records in a rank's counters, which may be damaged or still changing.
#![forbid(unsafe_code)]

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::layout::{Header, Id, Kind, Label, MAGIC, Record};
use crate::profile::{Ending, Nanos, Node, Resources, Run, TcpTraffic, WorldRank, text_of};
use crate::publish::Destination;

/// What is known of a rank when its wall time starts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    pub run: Run,
    pub rank: WorldRank,
    pub host: String,
    pub pid: u32,
    pub call_depth: u8,
    pub destination: Destination,
}

impl Description {
    /// A damaged description could send a report anywhere, so this record alone is checked.
    pub fn checksum(&self) -> u64 {
        crc32fast::hash(&postcard::to_stdvec(self).unwrap_or_default()).into()
    }
}

/// What a rank adds when it reaches the end of MPI.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Closing {
    pub resources: Resources,
    pub tcp: TcpTraffic,
    pub node: Node,
}

/// A rank's last word.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Finalized,
    Ended(Ending),
}

impl Fate {
    pub fn to_word(self) -> u64 {
        let (kind, number) = match self {
            Self::Ended(Ending::Unknown | Ending::Running) => (0, 0),
            Self::Finalized => (1, 0),
            Self::Ended(Ending::Exit(status)) => (2, status),
            Self::Ended(Ending::Abort(code)) => (3, code),
            Self::Ended(Ending::Signal(signal)) => (4, signal),
        };
        kind << 32 | u64::from(number as u32)
    }

    fn from_word(word: u64) -> Option<Self> {
        match (word >> 32, word as i32) {
            (1, _) => Some(Self::Finalized),
            (2, status) => Some(Self::Ended(Ending::Exit(status))),
            (3, code) => Some(Self::Ended(Ending::Abort(code))),
            (4, signal) => Some(Self::Ended(Ending::Signal(signal))),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Damage {
    #[error("it holds no counters of this release of mpiprof")]
    Foreign,
    #[error("it is cut short")]
    Truncated,
    #[error("it is damaged")]
    Inconsistent,
    #[error("its rank ended before it had counted anything")]
    Unstarted,
    #[error("it cannot be read: {0}")]
    Unreadable(std::io::ErrorKind),
}

/// One rank's records.
pub struct Counters<'a> {
    pub description: Description,
    pub(super) header: Header,
    records: Records<'a>,
    /// Called now and then during a long reading, so that the pages read so far can be let go of.
    pub relief: fn(),
}

struct Records<'a> {
    /// Each with the id of its first record.
    chunks: Vec<(Id, &'a [u8])>,
    /// Of each record, in rising order.
    ids: Vec<Id>,
}

impl<'a> Records<'a> {
    fn body(&self, id: Id, kind: Kind) -> Option<&'a [u8]> {
        let (first, chunk) = self.chunks.iter().rfind(|(first, _)| *first <= id)?;
        let (label, rest) = chunk.get((id - first) as usize..)?.split_first_chunk()?;
        let label = Label(u64::from_ne_bytes(*label));
        rest.get(..label.length()).filter(|_| label.is(kind))
    }

    /// The latest serialised record of a kind.
    fn unpack<T: DeserializeOwned>(&self, kind: Kind) -> Option<T> {
        postcard::from_bytes(self.ids.iter().rev().find_map(|&id| self.body(id, kind))?).ok()
    }
}

impl<'a> Counters<'a> {
    /// `chunks` are the file's bytes, in pieces that each start with a record.
    pub fn parse(chunks: &[&'a [u8]]) -> Result<Self, Damage> {
        let first = chunks.first().copied().unwrap_or_default();
        let header: Header =
            decode(first.get(Label::SIZE..).ok_or(Damage::Truncated)?).ok_or(Damage::Truncated)?;
        if header.magic.get() != MAGIC {
            return Err(Damage::Foreign);
        }
        if header.start_nanos.get() == 0 {
            return Err(Damage::Unstarted);
        }
        let mut records = Records { chunks: Vec::new(), ids: Vec::new() };
        let mut id = 0;
        for chunk in chunks {
            let mut rest = *chunk;
            records.chunks.extend((id < header.used.get()).then_some((id, rest)));
            while id < header.used.get() && !rest.is_empty() {
                let label = Label(decode(rest).ok_or(Damage::Truncated)?);
                let (_, after) = rest.split_at_checked(label.stride()).ok_or(Damage::Truncated)?;
                if label.0 == 0 {
                    return Err(Damage::Inconsistent);
                }
                records.ids.push(id);
                (id, rest) = (id + label.stride() as u64, after);
            }
        }
        if id < header.used.get() {
            return Err(Damage::Truncated);
        }
        let description: Description = records.unpack(Kind::Description).ok_or(Damage::Inconsistent)?;
        if description.checksum() != header.checksum.get()
            || description.rank.0 >= description.run.size
            || header.scale.get() == 0
        {
            return Err(Damage::Inconsistent);
        }
        Ok(Self { description, header, records, relief: || {} })
    }

    /// `CLOCK_MONOTONIC` at the start of the wall time.
    pub fn start(&self) -> Nanos {
        Nanos(self.header.start_nanos.get())
    }

    pub fn fate(&self) -> Option<Fate> {
        Fate::from_word(self.header.fate.get())
    }

    pub(super) fn closing(&self) -> Option<Closing> {
        self.records.unpack(Kind::Closing)
    }

    pub(super) fn nanos(&self, ticks: u64) -> Nanos {
        Nanos(
            ((u128::from(ticks) * u128::from(self.header.scale.get())) >> 32).try_into().unwrap_or(u64::MAX),
        )
    }

    pub(super) fn ticks(&self, time: Nanos) -> u64 {
        ((u128::from(time.0) << 32) / u128::from(self.header.scale.get())).try_into().unwrap_or(u64::MAX)
    }

    pub(super) fn all<R: Record>(&self) -> impl Iterator<Item = (Id, R)> {
        self.records.ids.iter().filter_map(|&id| Some((id, decode(self.records.body(id, R::KIND)?)?)))
    }

    pub(super) fn get<R: Record>(&self, id: Id) -> Result<R, Damage> {
        decode(self.body(id, R::KIND)?).ok_or(Damage::Inconsistent)
    }

    /// The id 0 stands for no text.
    pub(super) fn bytes(&self, id: Id) -> Result<&'a [u8], Damage> {
        if id == 0 { Ok(&[]) } else { self.body(id, Kind::Text) }
    }

    pub(super) fn text(&self, id: Id) -> Result<String, Damage> {
        self.bytes(id).map(text_of)
    }

    fn body(&self, id: Id, kind: Kind) -> Result<&'a [u8], Damage> {
        let found = self.records.ids.binary_search(&id).ok();
        found.and_then(|_| self.records.body(id, kind)).ok_or(Damage::Inconsistent)
    }
}

fn decode<R: zerocopy::FromBytes>(bytes: &[u8]) -> Option<R> {
    R::read_from_prefix(bytes).ok().map(|(record, _)| record)
}
