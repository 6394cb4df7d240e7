//! Nodes, transports and placement, on real jobs.

use std::process::Command;

use mpiprof::analysis::Analysis;
use mpiprof::analysis::network::{Network, Transport};
use mpiprof::profile::{Bytes, Profile};

use crate::harness::*;

/// What each rank of `opposites.c` sends to its opposite, and to the next rank.
const HEAVY: u64 = 1_000_030;
const LIGHT: u64 = 10_090;

struct Reported {
    profile: Profile,
    /// With single spaces and no line breaks.
    report: String,
    stdout: String,
    folder: Folder,
}

/// Runs `opposites.c` as far as its report. Over TCP, MPICH with UCX may then hang in `MPI_Finalize`,
/// with or without a profiler.
fn reported(job: Job) -> Reported {
    let mut running = job.start();
    running
        .wait_until(|job| job.stderr().contains("the profile is in") && job.stdout().contains("on the node"));
    let report = std::fs::read_to_string(running.folder.join("opposites_mpiprof_stats.out")).unwrap();
    Reported {
        profile: load_profile(&running.folder.join("opposites_mpiprof_stats.json")),
        report: report.split_whitespace().collect::<Vec<_>>().join(" "),
        stdout: running.stdout(),
        folder: running.folder.clone(),
    }
}

impl Reported {
    fn network(&self) -> Network<'_> {
        Network::of(&Analysis::of(&self.profile))
    }

    fn node_map(&self) -> Vec<&str> {
        self.profile.ranks.iter().map(|rank| rank.host.as_str()).collect()
    }

    #[track_caller]
    fn says(&self, text: &str) {
        assert!(self.report.contains(text), "no {text:?} in {}", self.report);
    }
}

#[test]
fn a_job_on_two_hosts_is_mapped_and_its_suggested_placement_comes_true() {
    on_each_mpi(|mpi| {
        let hosts = Hosts::with_slots(2);
        let job = mpi.job("opposites.c").ranks(4).across(&hosts);
        let first = reported(job.clone());
        assert_eq!(first.node_map(), ["alpha", "alpha", "beta", "beta"]);
        let Network { on_node, off_node, .. } = first.network();
        assert_eq!([on_node.bytes, off_node.bytes], [2 * LIGHT, 4 * HEAVY + 2 * LIGHT].map(Bytes));
        assert_eq!(off_node.transport, Transport::Tcp);
        assert_ne!(on_node.transport, Transport::Tcp);
        // Headers add little to messages this long.
        assert!(
            (off_node.bytes..off_node.bytes + Bytes(100_000)).contains(&off_node.tcp.unwrap()),
            "{off_node:?}"
        );
        first.says("Off-node TCP:");
        first.says("Reordering the ranks would pay. Another order keeps 99.0%");

        let mut place = Command::new(MPIPROF);
        place.args(["place", "opposites_mpiprof_stats.json", "-o", "order"]).current_dir(&*first.folder);
        let notes = String::from_utf8(place.output().unwrap().stderr).unwrap();
        let row = notes.lines().find(|line| line.starts_with("suggested")).expect(&notes);
        let predicted: u64 = row.split_whitespace().nth(3).unwrap().parse().unwrap();
        assert_eq!(predicted, 4 * LIGHT);

        let line: Vec<&str> = notes.lines().last().unwrap().split(' ').collect();
        let ["mpiexec", options @ .., "-n", "4", _program] = &line[..] else { panic!("{notes}") };
        let second = reported(job.mpiexec_options(options).in_folder(&first.folder));
        assert_eq!(second.node_map(), ["alpha", "beta", "alpha", "beta"]);
        let Network { on_node, off_node, .. } = second.network();
        assert_eq!([on_node.bytes, off_node.bytes], [4 * HEAVY, predicted].map(Bytes));
        assert_eq!(on_node.transport, Transport::SharedMemory);
        assert!(!second.report.contains("Reordering"));
        // The MPI itself must see the ranks as neighbours, unless `place` has warned that it will not.
        assert_eq!(second.stdout.contains("1 on the node"), notes.contains("a node of its own"), "{notes}");
    });
}

#[test]
fn shared_memory_and_loopback_tcp_are_told_apart() {
    on_each_mpi(|mpi| {
        let job = mpi.job("opposites.c");
        let shared = reported(job.clone());
        shared.says("On-node shared memory");
        shared.says("Off-node not used");
        assert!(!shared.report.contains("went over TCP"));

        let settings = [
            ("OMPI_MCA_btl", "self,tcp"),
            ("OMPI_MCA_btl_tcp_if_include", "lo"),
            ("MPIR_CVAR_NOLOCAL", "1"),
            ("UCX_TLS", "self,tcp"),
            ("UCX_NET_DEVICES", "lo"),
            ("I_MPI_FABRICS", "ofi"),
            ("FI_PROVIDER", "tcp"),
            ("FI_TCP_IFACE", "lo"),
        ];
        let looped = reported(settings.into_iter().fold(job, |job, (name, value)| job.env(name, value)));
        let on_node = looped.network().on_node;
        assert_eq!(on_node.bytes, Bytes(2 * (HEAVY + LIGHT)));
        assert!(on_node.tcp >= Some(on_node.bytes), "{on_node:?}");
        looped.says("On-node TCP:");
        looped.says("Messages went over TCP within a node");
    });
}

#[test]
fn ranks_bound_to_one_processor_are_shown_there_and_remarked() {
    let processor = first_processor();
    let run = reported(Mpi::OpenMpi.job("opposites.c").wrapper(["taskset", "-c", &processor]));
    let number = processor.parse().unwrap();
    for rank in &run.profile.ranks {
        assert_eq!(rank.resources.as_ref().unwrap().processors, [(number, number)]);
    }
    let has_spare_core = run.profile.nodes[0].cores.len() > 1;
    run.says(if has_spare_core { "Ranks share a core: ranks 0-1" } else { "Ranks outnumber the cores" });
}
