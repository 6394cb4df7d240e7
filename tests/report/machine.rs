//! The sections on resources and on the network.

use mpiprof::analysis::Analysis;
use mpiprof::analysis::binding::Fault;
use mpiprof::analysis::network::{Network, TcpRemark, Transport};
use mpiprof::profile::*;

use crate::jobs::{call, job, seconds, sections};
use crate::patterns::job_of;

/// One node of four cores, where core `n` has processors `n` and `n + 4`.
fn bound_to(masks: &[&[(u32, u32)]]) -> Profile {
    let mut profile = job(masks.len() as u32, 1.0);
    let cores = (0..4).map(|core| vec![core, core + 4]).collect();
    profile.nodes.push(Node { host: "n0".into(), cores, ..Node::default() });
    for (rank, mask) in profile.ranks.iter_mut().zip(masks) {
        rank.resources = Some(Resources { processors: mask.to_vec(), ..Resources::default() });
    }
    profile
}

#[test]
fn each_poor_binding_is_told_from_the_others_and_from_good_ones() {
    let faults = |masks: &[&[(u32, u32)]]| -> Vec<_> {
        let profile = bound_to(masks);
        Analysis::of(&profile).binding().iter().map(|it| (it.fault, it.ranks.to_string())).collect()
    };
    let (all, socket): (&[_], &[_]) = (&[(0, 7)], &[(0, 1), (4, 5)]);
    assert_eq!(faults(&[&[(0, 0)], &[(1, 1), (5, 5)]]), []);
    assert_eq!(faults(&[socket, socket]), []);
    assert_eq!(faults(&[all]), []);
    assert_eq!(faults(&[&[], &[]]), []);
    assert_eq!(faults(&[&[(2, 2)], &[(0, 0)], &[(0, 0)]]), [(Fault::SharedCore, "1-2".into())]);
    assert_eq!(faults(&[&[(0, 0)], &[(4, 4)]]), [(Fault::SharedThreads, "0-1".into())]);
    assert_eq!(faults(&[socket; 3]), [(Fault::SharedThreads, "0-2".into())]);
    assert_eq!(faults(&[all; 2]), [(Fault::Unbound, "0-1".into())]);
    assert_eq!(faults(&[all; 5]), [(Fault::Outnumbered, "0-4".into())]);
}

/// Two nodes of two ranks, with 1M of messages on-node and 3M off-node. `tcp` is on-node and
/// off-node, and `fabric` is what each node's port sent.
fn two_nodes(tcp: [u64; 2], fabric: Option<u64>) -> Profile {
    let mut profile = job_of(4, 2, &[(0, 1, 1_000_000), (0, 2, 3_000_000)]);
    call(&mut profile, 0, ("MPI_Send", Tag::PointToPoint), 0.8, [4_000_000, 0]);
    profile.ranks.iter_mut().for_each(|rank| rank.tcp = Some(TcpTraffic::default()));
    profile.ranks[0].tcp = Some(TcpTraffic { on_node: Bytes(tcp[0]), off_node: Bytes(tcp[1]) });
    let ports =
        Vec::from_iter(fabric.map(|sent| FabricPort { name: "mlx5_0:1".into(), sent: Some(Bytes(sent)) }));
    let node =
        |host: &str| Node { host: host.into(), cores: vec![vec![0], vec![1]], fabric_ports: ports.clone() };
    profile.nodes = vec![node("n0"), node("n1")];
    profile
}

fn verdict(profile: &Profile) -> (Transport, Transport, Vec<TcpRemark>) {
    let network = Network::of(&Analysis::of(profile));
    (network.on_node.transport, network.off_node.transport, network.remarks().collect())
}

#[test]
fn the_transport_follows_the_evidence_and_no_further() {
    use Transport::*;
    let of = |tcp, fabric| verdict(&two_nodes(tcp, fabric));
    assert_eq!(of([900, 3_001_000], None), (SharedMemory, Tcp, vec![]));
    assert_eq!(of([900, 3_001_000], Some(40)), (SharedMemory, Tcp, vec![TcpRemark::BesideFabric]));
    assert_eq!(of([0, 500_000], Some(1_250_000)), (SharedMemory, PartlyTcp, vec![TcpRemark::BesideFabric]));
    assert_eq!(of([1_001_000, 0], Some(1_520_000)), (Tcp, Fabric, vec![TcpRemark::WithinNode]));
    assert_eq!(of([0, 0], Some(2_000_000)), (NotTcp, Fabric, vec![]));
    assert_eq!(of([0, 0], Some(40)), (SharedMemory, NotTcp, vec![]));
    assert_eq!(of([0, 0], None), (SharedMemory, NotTcp, vec![]));

    let mut killed = two_nodes([0, 0], None);
    killed.ranks[0].tcp = None;
    assert_eq!(verdict(&killed), (Unknown, Unknown, vec![]));
    let mut few_bytes = job_of(2, 2, &[(0, 1, 8)]);
    few_bytes
        .ranks
        .iter_mut()
        .for_each(|rank| rank.tcp = Some(TcpTraffic { on_node: Bytes(90), off_node: Bytes(0) }));
    assert_eq!(verdict(&few_bytes), (Unknown, Unused, vec![]));
}

#[test]
fn reordering_pays_only_where_bytes_would_move_and_communication_takes_time() {
    let pays = |profile: &Profile| sections(profile, &["network"]).contains("Reordering the ranks would pay");
    let mut profile = two_nodes([0, 0], None);
    assert!(pays(&profile));
    profile.ranks[0].functions[0].1.time = seconds(0.01);
    assert!(!pays(&profile));
    let mut profile = two_nodes([0, 0], None);
    profile.ranks[0].messages[0].1.bytes = Bytes(3_000_000);
    assert!(!pays(&profile));
}

#[test]
fn layout() {
    let mut profile = two_nodes([1_001_000, 3_001_000], Some(40));
    call(&mut profile, 1, ("MPI_Bcast", Tag::Collective), 0.1, [777, 0]);
    for (n, rank) in (1..).zip(&mut profile.ranks[..3]) {
        rank.resources = Some(Resources {
            user_time: seconds(0.25 * n as f64),
            system_time: seconds(0.01),
            peak_memory: Bytes(20_000_000 * n),
            disk_written: Bytes(4096 * n),
            voluntary_switches: 10 * n,
            minor_faults: 1000,
            processors: vec![(0, 0)],
            ..Resources::default()
        });
    }
    insta::assert_snapshot!(sections(&profile, &["network", "resources"]));
}
