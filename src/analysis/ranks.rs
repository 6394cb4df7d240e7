//! Where each rank's time went.

use std::ops::{AddAssign, Index, IndexMut};

use super::arithmetic::{mean, portion, rate, share};
use crate::profile::{Action, Bytes, Function, Nanos, Profile, Rank, Tag, Tally, WorldRank};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Group {
    Communication,
    CollectiveIo,
    IndependentIo,
    Posix,
    BeneathCollectiveIo,
    BeneathIndependentIo,
}

impl Group {
    pub const ALL: [Self; 6] = [
        Self::Communication,
        Self::CollectiveIo,
        Self::IndependentIo,
        Self::Posix,
        Self::BeneathCollectiveIo,
        Self::BeneathIndependentIo,
    ];
    /// Those that add up to I/O. The calls beneath MPI-IO are already inside them.
    pub const IO: [Self; 3] = [Self::CollectiveIo, Self::IndependentIo, Self::Posix];
    pub const MPI_IO: [Self; 2] = [Self::CollectiveIo, Self::IndependentIo];
    pub const BENEATH: [Self; 2] = [Self::BeneathCollectiveIo, Self::BeneathIndependentIo];

    /// `MPI_Init` is in no group.
    pub fn of(function: &Function) -> Option<Self> {
        (!function.is_init()).then_some(match function.tag {
            Tag::Collective | Tag::PointToPoint | Tag::Wait | Tag::Management => Self::Communication,
            Tag::CollectiveIo => Self::CollectiveIo,
            Tag::IndependentIo => Self::IndependentIo,
            Tag::Posix => Self::Posix,
            Tag::BeneathCollectiveIo => Self::BeneathCollectiveIo,
            Tag::BeneathIndependentIo => Self::BeneathIndependentIo,
        })
    }

    pub const fn name(self) -> &'static str {
        ["comm", "c-mpio", "nc-mpio", "px-io", "<px-cio", "<px-nio"][self as usize]
    }
}

/// A tally for each group. Times are summed over threads.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Groups([Tally; Group::ALL.len()]);

impl Groups {
    pub fn sum(&self, groups: &[Group]) -> Tally {
        groups.iter().map(|&group| self[group]).sum()
    }
}

impl Index<Group> for Groups {
    type Output = Tally;
    fn index(&self, group: Group) -> &Tally {
        &self.0[group as usize]
    }
}

impl IndexMut<Group> for Groups {
    fn index_mut(&mut self, group: Group) -> &mut Tally {
        &mut self.0[group as usize]
    }
}

/// A stretch of wall time in three parts, which add up to it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Split {
    pub wall: Nanos,
    pub compute: Nanos,
    pub comm: Nanos,
    pub io: Nanos,
}

impl Split {
    /// Where threads make communication and I/O add up past the wall time, both are scaled to fit.
    pub fn fit(wall: Nanos, comm: Nanos, io: Nanos) -> Self {
        if comm + io <= wall && comm <= wall - io {
            return Self { wall, compute: wall - comm - io, comm, io };
        }
        let comm = Nanos(portion(wall.0, comm.0, (comm + io).0));
        Self { wall, compute: Nanos(0), comm, io: wall - comm }
    }

    pub fn mean(self, count: u64) -> Self {
        Self::fit(mean(self.wall, count), mean(self.comm, count), mean(self.io, count))
    }

    /// Computation, communication and I/O.
    pub fn parts(self) -> [Nanos; 3] {
        [self.compute, self.comm, self.io]
    }

    /// Of the [`Self::parts`], from 0 to 1.
    pub fn shares(self) -> [f64; 3] {
        self.parts().map(|part| share(part, self.wall))
    }
}

impl AddAssign for Split {
    fn add_assign(&mut self, other: Self) {
        self.wall += other.wall;
        self.compute += other.compute;
        self.comm += other.comm;
        self.io += other.io;
    }
}

/// Bytes, and the time of the finished calls that moved them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Flow {
    pub bytes: Bytes,
    pub time: Nanos,
}

impl Flow {
    /// In bytes a second.
    pub fn rate(self) -> f64 {
        rate(self.bytes, self.time)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct RankFigures {
    pub rank: WorldRank,
    /// It includes the calls that never returned.
    pub split: Split,
    /// How far its threads' times pass the wall time. Where they do, `split` and the flows' times
    /// are scaled down to fit.
    pub overlap: Nanos,
    /// The part of the wall time in MPI, with MPI-IO.
    pub in_mpi: Nanos,
    /// The parts of `split.comm` and `split.io` in calls that never returned.
    pub open_comm: Nanos,
    pub open_io: Nanos,
    pub groups: Groups,
    /// Each against the whole communication time.
    pub sent: Flow,
    pub received: Flow,
    /// Both directions, against the whole I/O time.
    pub io: Flow,
    pub written: Flow,
    pub read: Flow,
}

pub(super) fn figures(profile: &Profile) -> Vec<RankFigures> {
    profile.ranks.iter().map(|rank| RankFigures::of(rank, profile)).collect()
}

impl RankFigures {
    fn of(rank: &Rank, profile: &Profile) -> Self {
        let mut groups = Groups::default();
        for &(id, tally) in &rank.functions {
            if let Some(group) = Group::of(profile.function(id)) {
                groups[group] += tally;
            }
        }
        let open = open_calls(rank, profile);
        let (comm, io) = (groups[Group::Communication], groups.sum(&Group::IO));
        let open_comm = open[Group::Communication].time;
        // A call beneath MPI-IO stands in for the one above it, where that is not listed.
        let open_mpi_io = open.sum(&Group::MPI_IO).time.max(open.sum(&Group::BENEATH).time);
        let open_io = open_mpi_io + open[Group::Posix].time;

        let busy = comm.time + open_comm + io.time + open_io;
        let scaled = busy > rank.wall;
        let fit = |time: Nanos| if scaled { Nanos(portion(time.0, rank.wall.0, busy.0)) } else { time };
        let flow = |bytes, time| Flow { bytes, time: fit(time) };
        let [write_time, read_time] = time_by_direction(rank, profile);
        Self {
            rank: rank.rank,
            split: Split::fit(rank.wall, comm.time + open_comm, io.time + open_io),
            overlap: busy - rank.wall,
            in_mpi: fit(comm.time + open_comm + groups.sum(&Group::MPI_IO).time + open_mpi_io),
            open_comm: fit(open_comm),
            open_io: fit(open_io),
            groups,
            sent: flow(comm.bytes_out, comm.time),
            received: flow(comm.bytes_in, comm.time),
            io: flow(io.bytes(), io.time),
            written: flow(io.bytes_out, write_time),
            read: flow(io.bytes_in, read_time),
        }
    }
}

fn open_calls(rank: &Rank, profile: &Profile) -> Groups {
    let mut open = Groups::default();
    for call in rank.unfinished.iter().flat_map(|unfinished| &unfinished.open_calls) {
        if let Some(group) = Group::of(profile.function(call.function)) {
            open[group].time += call.duration;
        }
    }
    open
}

/// The time of writing and of reading. A time that serves both is divided as the bytes are.
fn time_by_direction(rank: &Rank, profile: &Profile) -> [Nanos; 2] {
    let (mut write, mut read) = (Nanos(0), Nanos(0));
    let mut requests = Tally::default();
    let divide = |Tally { time, bytes_out, bytes_in, .. }| {
        [bytes_out, bytes_in].map(|bytes| Nanos(portion(time.0, bytes.0, (bytes_out + bytes_in).0)))
    };
    for &(id, tally) in &rank.functions {
        let function = profile.function(id);
        if !Group::of(function).is_some_and(|group| Group::IO.contains(&group)) {
            continue;
        }
        if function.meaning.returns_request {
            requests += Tally { time: Nanos(0), ..tally };
        }
        match function.meaning.action {
            Action::Write | Action::Sync => write += tally.time,
            Action::Read => read += tally.time,
            Action::Complete => requests.time += tally.time,
            _ => {
                let [writing, reading] = divide(tally);
                write += writing;
                read += reading;
            }
        }
    }
    let [writing, reading] = divide(requests);
    [write + writing, read + reading]
}
