//! Brings the ranks' profiles to rank 0, up a binomial tree on a communicator of our own.
//!
//! First the return addresses go up and their names come down, so that each module is read once
//! and two addresses on one line are one site before any spread over ranks is taken. Every rank
//! makes the same calls whatever it has recorded: a step that fails sends an empty part.

use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::say;
use crate::live::{Addresses, Counters, Description, Observation, Symbols};
use crate::machine::Sockets;
use crate::preload::mpi::arguments::Handle;
use crate::preload::mpi::binding::{StatusPayload, abi};
use crate::preload::mpi::library;
use crate::preload::thread::guarded;
use crate::preload::{arena, loader};
use crate::profile::merge::{Merger, children_of};
use crate::profile::{Profile, TcpTraffic};

/// Far below what an `int` count can say.
const CHUNK: usize = 16 << 20;
/// How long rank 0 waits in silence. Two more ranks speak later, in case rank 0 is not profiled.
const PATIENCE: Duration = Duration::from_secs(10);

pub fn report(description: Option<Description>) -> Option<()> {
    let sockets = (abi().status_payload != StatusPayload::OpenMpi).then(Sockets::now);
    let tree = Tree::join(description.as_ref().is_some_and(|it| it.destination.is_silent()))?;
    loader::release_code();
    let chunks = arena::chunks();
    let counters = guarded(|| Counters::parse(&chunks).ok()).flatten();

    let mut addresses = guarded(|| counters.as_ref()?.addresses().ok()).flatten().unwrap_or_default();
    tree.children()
        .filter_map(|child| tree.receive::<Addresses>(child))
        .for_each(|part| addresses.absorb(part));
    let symbols: Symbols = match tree.parent() {
        Some(parent) => {
            tree.send(parent, &addresses);
            tree.receive(parent)
        }
        None => guarded(|| addresses.resolve()),
    }
    .unwrap_or_default();
    tree.children().rev().for_each(|child| tree.send(child, &symbols));

    let own = guarded(|| {
        super::fail_if_asked("gather");
        let mut counters = counters?;
        counters.relief = arena::release_pages;
        counters.profile(&symbols, Observation::default()).ok()
    });
    // The file keeps the counters, so their pages need not stay resident beside the profile.
    arena::release_pages();
    loader::release_code();
    let profile = tree.merge(own.flatten());
    let is_saved = match tree.parent() {
        Some(parent) => {
            tree.send(parent, &profile);
            drop(profile);
            tree.receive(parent)
        }
        None => guarded(|| publish(profile?, description?)).flatten(),
    }
    .unwrap_or(false);
    // Until the report is safe, a job that is killed can still be recovered from the counters.
    tree.children().rev().for_each(|child| tree.send(child, &is_saved));
    if is_saved {
        arena::remove_file();
    }
    tree.leave(sockets.is_some_and(|sockets| sockets.sent_since(|_| true) != TcpTraffic::default()));
    Some(())
}

fn publish(mut profile: Profile, description: Description) -> Option<bool> {
    super::fail_if_asked("report");
    profile.run.complete &= profile.ranks.len() == profile.run.size as usize;
    Some(description.destination.publish(&profile))
}

struct Tree {
    comm: Handle,
    rank: u32,
    size: u32,
}

impl Tree {
    fn join(is_silent: bool) -> Option<Self> {
        let world = Handle(abi().comm_world);
        let (rank, size) = (library::rank(world)? as u32, library::size(world)? as u32);
        let patience =
            if rank == 0 { Some(PATIENCE) } else { (rank == 1 || rank == size - 1).then_some(12 * PATIENCE) };
        let mut deadline = patience.map(|patience| if is_silent { 60 * patience } else { patience });
        complete(library::begin_barrier(world)?, |waited| {
            if deadline.take_if(|deadline| waited > *deadline).is_some() {
                say(format_args!(
                    "rank {rank} is waiting in MPI_Finalize for the other ranks. If they are not just slower, \
                     some do not run under mpiprof: end the job, and `mpiprof recover` reports on those that do"
                ));
            }
        })?;
        let group = library::peer_group(world)?;
        let comm = library::private_copy(world, group);
        library::free_group(group);
        Some(Self { comm: comm?, rank, size })
    }

    /// MPICH over UCX and TCP can hang in `MPI_Finalize` if one rank starts closing connections
    /// while another is still inside MPI. So the ranks leave together, and over TCP they rest first.
    fn leave(self, uses_tcp: bool) {
        library::barrier(self.comm);
        library::free_comm(self.comm);
        if uses_tcp {
            std::thread::sleep(Duration::from_millis(30));
        }
    }

    fn parent(&self) -> Option<u32> {
        (self.rank > 0).then(|| self.rank & (self.rank - 1))
    }

    fn children(&self) -> impl DoubleEndedIterator<Item = u32> {
        children_of(self.rank, self.size)
    }

    fn merge(&self, own: Option<Profile>) -> Option<Profile> {
        if self.children().next().is_none() {
            return own;
        }
        let mut merger = Merger::default();
        let parts =
            std::iter::once(own).chain(self.children().map(|child| self.receive::<Option<Profile>>(child)?));
        let absorbed = parts.flatten().filter_map(|part| guarded(|| merger.absorb(part))).count();
        guarded(|| (absorbed > 0).then(|| merger.finish()))?
    }

    fn send(&self, to: u32, value: &impl Serialize) {
        let bytes = guarded(|| postcard::to_stdvec(value).ok()).flatten().unwrap_or_default();
        for chunk in std::iter::once(&bytes.len().to_ne_bytes()[..]).chain(bytes.chunks(CHUNK)) {
            library::begin_send(chunk, to, self.comm).and_then(|request| complete(request, drop));
        }
    }

    fn receive<T: DeserializeOwned>(&self, from: u32) -> Option<T> {
        let fill = |chunk: &mut [u8]| complete(library::begin_receive(chunk, from, self.comm)?, drop);
        let mut length = 0usize.to_ne_bytes();
        fill(&mut length)?;
        let mut bytes = vec![0; usize::from_ne_bytes(length)];
        bytes.chunks_mut(CHUNK).try_for_each(fill)?;
        guarded(|| postcard::from_bytes(&bytes).ok())?
    }
}

/// Waits without spinning for long, so that ranks which share a core with rank 0 leave it to the report.
fn complete(mut request: Handle, mut meanwhile: impl FnMut(Duration)) -> Option<()> {
    const SPIN: Duration = Duration::from_micros(200);
    const LONGEST_NAP: Duration = Duration::from_millis(5);
    let start = Instant::now();
    loop {
        // A large message or a collective may need many tests to advance.
        for _ in 0..64 {
            if library::test(&mut request)? {
                return Some(());
            }
        }
        let waited = start.elapsed();
        meanwhile(waited);
        if waited > SPIN {
            std::thread::sleep((waited / 16).min(LONGEST_NAP));
        }
    }
}
