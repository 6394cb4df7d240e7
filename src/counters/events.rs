//! How a block of a trace holds its entries. Saved traces have these very bytes, so any change here
//! needs a new format version. `doc/trace-format.md` describes them.
//!
//! An entry is a [`Shape`], which a loop repeats and so is mostly one byte, and then its times or its
//! offset as differences. Each block starts afresh, so that it can be read alone.

use super::units::WorldRank;
use super::{Id, LaneRecord};

/// No entry is longer, with the bytes that writing its last number may touch.
pub const LONGEST_ENTRY: usize = 128;

// In place of a site, for what is no call.
/// It only gives its parts a time.
pub const MOMENT: Id = 0;
/// The library has written a block out.
pub const WRITING: Id = 8;
pub const PAUSE: Id = 16;
pub const RESUME: Id = 24;

/// A communicator whose making we did not see.
pub const UNKNOWN_COMMUNICATOR: u64 = 0;
pub const WORLD: u64 = 1;
pub const SELF: u64 = 2;
/// For our own collectives at the end, which compare the nodes' clocks.
pub const CLOCKS: u64 = 3;

/// A thread has a lane for each kind of call that can be under way at once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LaneKind {
    Top,
    Beneath,
    /// Calls from signal handlers and callbacks, and our own work.
    Aside,
    Hdf5,
}

impl LaneKind {
    pub const ALL: [Self; 4] = [Self::Top, Self::Beneath, Self::Aside, Self::Hdf5];
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PartKind {
    #[default]
    Send,
    Receive,
    Probe,
    /// The bytes of a message that a probe has matched.
    Delivery,
    Collective,
    /// A collective that no rank can leave before all have entered it.
    Meeting,
    OneSided,
    Write,
    Read,
    Region,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// It is over when its call returns.
    #[default]
    Whole,
    /// It starts a request.
    Posted,
    /// The same, and it belongs to the next call of its lane.
    Announced,
    /// It ends a request, and has what was not known at the start.
    Completed,
    /// It ends a request that has moved nothing.
    Cancelled,
    /// It stands for `bytes[0]` such parts in a pause, so that later messages still find their match.
    Skipped,
}

/// Each table of requests numbers its own.
#[derive(Clone, Copy)]
pub enum RequestKind {
    Mpi,
    Asynchronous,
    SplitCollective,
    Region,
}

impl RequestKind {
    pub const fn numbered(self, number: usize) -> u32 {
        (number as u32) << 2 | self as u32
    }
}

/// A message, a transfer or a collective of the call before it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Part {
    pub kind: PartKind,
    pub role: Role,
    /// The one that has its bytes, or 0 for the call's.
    pub site: Id,
    /// Out and in.
    pub bytes: [u64; 2],
    /// The communicator; or the text of the path or of the region's name.
    pub object: u64,
    /// The world rank plus one of the other side or of the root, or 0.
    pub peer: u32,
    pub tag: u32,
    /// The sender's rank in the communicator, or the number of ranks in a collective.
    pub member: u32,
    pub request: u32,
    /// Tells uses of one request apart, where threads could confuse them.
    pub generation: Option<u8>,
    pub offset: Option<u64>,
}

impl Part {
    /// Only a reader sets it.
    pub const UNKNOWN_TAG: u32 = u32::MAX;

    pub fn peer(&self) -> Option<WorldRank> {
        self.peer.checked_sub(1).map(WorldRank)
    }

    /// That of a message whose other side is known.
    pub fn tag(&self) -> Option<u32> {
        let is_message =
            matches!(self.kind, PartKind::Send | PartKind::Receive | PartKind::Probe | PartKind::Delivery);
        (is_message && self.peer != 0 && self.tag != Self::UNKNOWN_TAG).then_some(self.tag & i32::MAX as u32)
    }
}

/// One call, or several from one site that count as one event. Times are in ticks.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Calls {
    pub site: Id,
    /// The text of the file's path, or 0.
    pub path: Id,
    pub start: u64,
    pub end: u64,
    pub count: u64,
    /// Within the calls.
    pub ticks: u64,
}

impl LaneRecord {
    pub fn open_runs(&self) -> impl Iterator<Item = Calls> {
        self.runs.iter().take(self.open_runs.get() as usize).map(|run| Calls {
            site: run.site.get(),
            path: 0,
            start: run.start.get(),
            end: run.end.get(),
            count: run.count.get(),
            ticks: run.ticks.get(),
        })
    }
}

#[derive(Debug, PartialEq)]
pub enum Entry {
    Call(Calls),
    Run(Calls),
    Part(Part),
}

/// All of an entry that repeats. The first word holds the kind, the role, two flags and the site.
type Shape = [u64; 6];

const CALL: u64 = 1;
const RUN: u64 = 2;
const FIRST_PART: u64 = 3;
const HAS_OFFSET: u64 = 1 << 7;
const HAS_GENERATION: u64 = 1 << 8;
/// Ids are multiples of 8.
const SITE_SHIFT: u32 = 9 - 3;

/// What the writer and the reader of a block both keep. All zeros are the start of one.
struct Context {
    /// By their codes. The code 0 defines the next one, in turn.
    shapes: [Shape; 256],
    latest_code: u8,
    time: u64,
    offset: u64,
}

impl Context {
    const NEW: Self = Self { shapes: [[0; size_of::<Shape>() / 8]; 256], latest_code: 0, time: 0, offset: 0 };

    fn define(&mut self, shape: Shape) -> u8 {
        self.latest_code = self.latest_code % 255 + 1;
        self.shapes[usize::from(self.latest_code)] = shape;
        self.latest_code
    }

    fn restart(&mut self) {
        (self.latest_code, self.time, self.offset) = (0, 0, 0);
    }
}

/// All zeros are a new one.
pub struct Encoder {
    context: Context,
    /// By the hash of a shape.
    codes: [u8; 4096],
}

pub type Room = [u8; LONGEST_ENTRY];

/// Each gives the length of what it has written.
impl Encoder {
    pub const NEW: Self = Self { context: Context::NEW, codes: [0; 4096] };

    /// For the next block.
    pub fn restart(&mut self) {
        self.context.restart();
        self.codes.fill(0);
    }

    #[inline(always)]
    pub fn call(&mut self, room: &mut Room, site: Id, path: Id, start: u64, ticks: u64) -> usize {
        let at = self.shape(room, [CALL | site << SITE_SHIFT, 0, 0, path, 0, 0]);
        let at = put(room, at, difference(self.context.time, start));
        self.context.time = start.wrapping_add(ticks);
        put(room, at, ticks)
    }

    pub fn run(&mut self, room: &mut Room, calls: &Calls) -> usize {
        let at = self.shape(room, [RUN | calls.site << SITE_SHIFT, 0, 0, calls.path, 0, 0]);
        let gap = difference(core::mem::replace(&mut self.context.time, calls.end), calls.start);
        let numbers = [gap, calls.end.saturating_sub(calls.start), calls.count, calls.ticks];
        numbers.into_iter().fold(at, |at, number| put(room, at, number))
    }

    #[inline(always)]
    pub fn part(&mut self, room: &mut Room, part: &Part) -> usize {
        let flags = part.offset.map_or(0, |_| HAS_OFFSET) | part.generation.map_or(0, |_| HAS_GENERATION);
        let head =
            (FIRST_PART + part.kind as u64) | (part.role as u64) << 4 | flags | part.site << SITE_SHIFT;
        let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
        let [out, into] = part.bytes;
        let shape =
            [head, out, into, part.object, pair(part.peer, part.tag), pair(part.member, part.request)];
        let mut at = self.shape(room, shape);
        if let Some(generation) = part.generation {
            room[at] = generation;
            at += 1;
        }
        if let Some(offset) = part.offset {
            at = put(room, at, difference(self.context.offset, offset));
            self.context.offset = offset.wrapping_add(out).wrapping_add(into);
        }
        at
    }

    #[inline(always)]
    fn shape(&mut self, room: &mut Room, shape: Shape) -> usize {
        let [a, b, c, d, e, f] = shape;
        let mixed = (a ^ b.rotate_left(27) ^ d.rotate_left(41)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
            ^ (c.rotate_left(20) ^ e ^ f.rotate_left(11)).wrapping_mul(0x6a09_e667_f3bc_c909);
        let place = (mixed >> 52) as usize;
        let code = self.codes[place];
        let known = &self.context.shapes[usize::from(code)];
        if (known[0] ^ a) | (known[1] ^ b) | (known[2] ^ c) | (known[3] ^ d) | (known[4] ^ e) | (known[5] ^ f)
            != 0
        {
            return self.new_shape(room, place, [a, b, c, d, e, f]);
        }
        room[0] = code;
        1
    }

    /// The code 0, a bit for each of the eight numbers that is not 0, and those numbers.
    #[cold]
    #[inline(never)]
    fn new_shape(&mut self, room: &mut Room, place: usize, shape: Shape) -> usize {
        self.codes[place] = self.context.define(shape);
        let ([a, b, c, d, e, f], mut at) = (shape, 2);
        (room[0], room[1]) = (0, 0);
        for (bit, number) in
            [a, b, c, d, e as u32 as u64, e >> 32, f as u32 as u64, f >> 32].into_iter().enumerate()
        {
            if number != 0 {
                room[1] |= 1 << bit;
                at = put(room, at, number);
            }
        }
        at
    }
}

/// Small on both sides of 0.
#[inline(always)]
fn difference(from: u64, to: u64) -> u64 {
    let signed = to.wrapping_sub(from) as i64;
    (signed << 1 ^ signed >> 63) as u64
}

#[inline(always)]
fn moved_by(from: u64, difference: u64) -> u64 {
    from.wrapping_add(difference >> 1 ^ (difference & 1).wrapping_neg())
}

/// Seven bits to a byte. The length is in the first byte's trailing zeros, so that it takes one store.
#[inline(always)]
fn put(room: &mut Room, at: usize, number: u64) -> usize {
    let more = (((number | 1).ilog2() * 37) >> 8) as usize;
    if more >= 8 {
        super::cold_path();
        room[at] = 0;
        room[at + 1..at + 9].copy_from_slice(&number.to_le_bytes());
        return at + 9;
    }
    room[at..at + 8].copy_from_slice(&((number << 1 | 1) << more).to_le_bytes());
    at + more + 1
}

pub struct Decoder(Context);

impl Decoder {
    pub const NEW: Self = Self(Context::NEW);

    /// For the next block.
    pub fn restart(&mut self) {
        self.0.restart();
    }

    /// Takes one off the start of `bytes`. `None` if they hold none.
    #[inline(always)]
    pub fn entry(&mut self, bytes: &mut &[u8]) -> Option<Entry> {
        let code = match *bytes.split_off_first()? {
            0 => self.new_shape(bytes)?,
            code => code,
        };
        let Context { shapes, time, offset: latest_offset, .. } = &mut self.0;
        let [head, out, into, object, peer_and_tag, member_and_request] = shapes[usize::from(code)];
        let (kind, site) = (head & 15, head >> 9 << 3);
        if kind == CALL || kind == RUN {
            let (start, length) = (moved_by(*time, take(bytes)?), take(bytes)?);
            *time = start.wrapping_add(length);
            let call = Calls { site, path: object, start, end: *time, count: 1, ticks: length };
            return Some(match kind {
                CALL => Entry::Call(call),
                _ => Entry::Run(Calls { count: take(bytes)?, ticks: take(bytes)?, ..call }),
            });
        }
        let generation = if head & HAS_GENERATION != 0 { Some(*bytes.split_off_first()?) } else { None };
        let offset = if head & HAS_OFFSET != 0 { Some(moved_by(*latest_offset, take(bytes)?)) } else { None };
        if let Some(offset) = offset {
            *latest_offset = offset.wrapping_add(out).wrapping_add(into);
        }
        use {PartKind::*, Role::*};
        let kinds = [Send, Receive, Probe, Delivery, Collective, Meeting, OneSided, Write, Read, Region];
        Some(Entry::Part(Part {
            kind: *kinds.get(kind.wrapping_sub(FIRST_PART) as usize)?,
            role: *[Whole, Posted, Announced, Completed, Cancelled, Skipped].get((head >> 4 & 7) as usize)?,
            site,
            bytes: [out, into],
            object,
            peer: peer_and_tag as u32,
            tag: (peer_and_tag >> 32) as u32,
            member: member_and_request as u32,
            request: (member_and_request >> 32) as u32,
            generation,
            offset,
        }))
    }

    fn new_shape(&mut self, bytes: &mut &[u8]) -> Option<u8> {
        let (present, mut numbers) = (*bytes.split_off_first()?, [0; 8]);
        for (_, number) in numbers.iter_mut().enumerate().filter(|(bit, _)| present >> bit & 1 != 0) {
            *number = take(bytes)?;
        }
        let [a, b, c, d, e, f, g, h] = numbers;
        Some(self.0.define([a, b, c, d, e | f << 32, g | h << 32]))
    }
}

#[inline(always)]
fn take(bytes: &mut &[u8]) -> Option<u64> {
    let length = bytes.first()?.trailing_zeros() as usize + 1;
    let word = match bytes.first_chunk() {
        Some(&word) if length <= 8 => u64::from_le_bytes(word) << (64 - 8 * length) >> (64 - 7 * length),
        _ if length <= 8 => {
            bytes.get(..length)?.iter().rev().fold(0, |word, &it| word << 8 | u64::from(it)) >> length
        }
        _ => u64::from_le_bytes(*bytes[1..].first_chunk()?),
    };
    *bytes = &bytes[length..];
    Some(word)
}
