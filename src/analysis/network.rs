//! Where the messages went, and what carried them.
//!
//! Only byte counters are evidence: a loaded component or an open device shows what was available.

use std::collections::{BTreeSet, HashMap};

use super::Analysis;
use super::arithmetic::ratio;
use crate::profile::{Bytes, Node, TcpTraffic};

/// What a rank may send to its launcher's daemon, over TCP, whatever carries its messages.
const CONTROL_BYTES_PER_RANK: u64 = 2000;
/// The same, to learn the address of one peer.
const CONTROL_BYTES_PER_PEER: u64 = 300;
/// A counter accounts for the messages if it grew by this share of their bytes.
const ALL: f64 = 0.9;
/// It has no part in them if it grew by less than this share.
const NONE: f64 = 0.01;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    /// No messages can have gone this way.
    Unused,
    Tcp,
    PartlyTcp,
    /// By elimination: neither TCP nor a fabric carried the messages within the nodes.
    SharedMemory,
    Fabric,
    /// Something else, and nothing tells what.
    NotTcp,
    Unknown,
}

/// The way within a node, or that between nodes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Route {
    /// Of point-to-point messages.
    pub bytes: Bytes,
    /// Of those whose destination's node is known.
    pub share: f64,
    /// What the MPI's TCP sockets sent this way, where any rank could tell.
    pub tcp: Option<Bytes>,
    pub transport: Transport,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Network<'a> {
    pub on_node: Route,
    pub off_node: Route,
    /// The part of the on-node bytes that ranks sent to themselves, which needs no transport.
    pub to_self: Bytes,
    /// Sent in collectives, whose routes the MPI chooses, or to a peer whose node is unknown.
    pub unattributed: Bytes,
    /// The names of the active fabric ports, over all nodes.
    pub ports: BTreeSet<&'a str>,
    pub nodes_with_fabric: usize,
    /// What those ports sent, for this job or any other, if every one has a counter.
    pub fabric_sent: Option<Bytes>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TcpRemark {
    WithinNode,
    /// Between nodes that have something faster.
    BesideFabric,
}

impl<'a> Network<'a> {
    pub fn of(analysis: &Analysis<'a>) -> Self {
        let (profile, hosts) = (analysis.profile, analysis.hosts());
        let host_of: HashMap<_, _> = profile.ranks.iter().map(|rank| (rank.rank, &rank.host)).collect();
        let [mut to_self, mut on_node, mut off_node] = [Bytes(0); 3];
        let peers = profile.ranks.iter().map(|rank| rank.messages.len() as u64);
        let control_bytes =
            peers.map(|peers| Bytes(CONTROL_BYTES_PER_RANK + CONTROL_BYTES_PER_PEER * peers)).sum();
        for rank in &profile.ranks {
            for (destination, sent) in &rank.messages {
                match host_of.get(destination) {
                    _ if *destination == rank.rank => to_self += sent.bytes,
                    Some(&host) if *host == rank.host => on_node += sent.bytes,
                    Some(_) => off_node += sent.bytes,
                    None => {}
                }
            }
        }
        let attributed = to_self + on_node + off_node;
        let unattributed = analysis.summary.sent.bytes - attributed;

        let with_fabric = || profile.nodes.iter().filter(|node| !node.fabric_ports.is_empty());
        let ports = || with_fabric().flat_map(|node: &'a Node| &node.fabric_ports);
        let fabric_sent: Option<Bytes> = ports().map(|port| port.sent).sum();
        // A rank that left no counters could have sent all of its messages over TCP.
        let with_counters = profile.ranks.iter().filter(|rank| rank.tcp.is_some()).count();
        let all_have_counters = with_counters == profile.run.size as usize;
        let evidence = |messages, side: fn(TcpTraffic) -> Bytes| Evidence {
            messages,
            unattributed,
            control_bytes,
            all_have_counters,
            tcp: (with_counters > 0)
                .then(|| profile.ranks.iter().filter_map(|rank| rank.tcp).map(side).sum()),
        };
        let (within, between) =
            (evidence(on_node, |tcp| tcp.on_node), evidence(off_node, |tcp| tcp.off_node));

        let on_transport = match within.verdict() {
            _ if all_have_counters && hosts.iter().all(|host| host.ranks.len() == 1) => Transport::Unused,
            Transport::NotTcp if fabric_sent.is_some_and(|sent| within.is_not_in(sent - off_node)) => {
                Transport::SharedMemory
            }
            verdict => verdict,
        };
        let off_transport = match between.verdict() {
            _ if profile.ranks.len() == profile.run.size as usize && hosts.len() == 1 => Transport::Unused,
            Transport::NotTcp if fabric_sent.is_some_and(|sent| between.is_in(sent)) => Transport::Fabric,
            verdict => verdict,
        };
        let share = |bytes: Bytes| ratio(bytes.0, attributed.0);
        let route = |bytes, tcp, transport| Route { bytes, share: share(bytes), tcp, transport };
        Self {
            on_node: route(on_node + to_self, within.tcp, on_transport),
            off_node: route(off_node, between.tcp, off_transport),
            to_self,
            unattributed,
            ports: ports().map(|port| port.name.as_str()).collect(),
            nodes_with_fabric: with_fabric().count(),
            fabric_sent,
        }
    }

    pub fn remarks(&self) -> impl Iterator<Item = TcpRemark> + use<> {
        let over_tcp = |route: Route| matches!(route.transport, Transport::Tcp | Transport::PartlyTcp);
        let within = over_tcp(self.on_node).then_some(TcpRemark::WithinNode);
        let beside =
            (over_tcp(self.off_node) && self.nodes_with_fabric > 1).then_some(TcpRemark::BesideFabric);
        within.into_iter().chain(beside)
    }
}

/// What is known about one route.
struct Evidence {
    /// The bytes that surely went this way.
    messages: Bytes,
    /// Those that may have.
    unattributed: Bytes,
    /// The most that the launcher's own traffic may add to the TCP counters.
    control_bytes: Bytes,
    all_have_counters: bool,
    tcp: Option<Bytes>,
}

impl Evidence {
    fn verdict(&self) -> Transport {
        let Some(tcp) = self.tcp else { return Transport::Unknown };
        let is_beyond_control = tcp > self.control_bytes;
        if is_beyond_control && (self.messages.0 == 0 || self.is_in(tcp)) {
            Transport::Tcp
        } else if is_beyond_control && ratio(tcp.0, self.messages.0) >= NONE {
            Transport::PartlyTcp
        } else if self.all_have_counters && self.expected() > 0 && self.is_not_in(tcp) {
            Transport::NotTcp
        } else {
            Transport::Unknown
        }
    }

    /// The bytes that a counter is held against.
    fn expected(&self) -> u64 {
        if self.messages.0 > 0 { self.messages.0 } else { self.unattributed.0 }
    }

    fn is_in(&self, counted: Bytes) -> bool {
        ratio(counted.0, self.expected()) >= ALL
    }

    fn is_not_in(&self, counted: Bytes) -> bool {
        ratio(counted.0, self.expected()) < 1.0 - ALL
    }
}
