//! The words of the findings about cores, waiting and messages.

use super::{Words, files, words};
use crate::analysis::Analysis;
use crate::analysis::binding::{BindingRemark, Fault, Occupancy};
use crate::analysis::findings::{Cause, Finding, Imbalance};
use crate::analysis::network::TcpRemark;
use crate::profile::{Action, Bytes, Function, Tag};
use crate::report::format::{self, bytes, counted, duration, percent};

/// A collective that moves less than this is bound by latency.
const SMALL_COLLECTIVE: Bytes = Bytes(1 << 13);

pub(super) fn describe(finding: &Finding, analysis: &Analysis) -> Words {
    let ranks = format::ranks(&finding.ranks);
    match &finding.cause {
        Cause::File(rule, work, other_files) => files::describe(*rule, work, *other_files, finding.site),
        Cause::Imbalance(cause) => imbalance(cause, &ranks),
        Cause::SmallMessages { messages, share_of_messages, time } => words(
            "Many small messages",
            format!(
                "The average rank sends {messages} messages below 1024 bytes, {} of all, and spends {} on \
                 messages.",
                percent(*share_of_messages),
                duration(*time)
            ),
            "Pack what goes to the same rank into one message.",
        ),
        Cause::Polling { calls, time, waited_for } => {
            let evidence = format!("{calls} tests and probes took {} on {ranks}.", duration(*time));
            let next_step = if waited_for.is_empty() {
                "Poll less often. Where there is nothing else to do, block in MPI_Wait or MPI_Probe.".into()
            } else {
                format!(
                    "It is waiting for {}: give it work to do meanwhile, then block in MPI_Wait or MPI_Probe.",
                    format::ranks(waited_for)
                )
            };
            words("Busy polling", evidence, next_step)
        }
        Cause::Collective { function, calls, time, bytes_per_call } => {
            let size = match *bytes_per_call {
                Bytes(0) => String::new(),
                size => format!(" of {} bytes", bytes(size)),
            };
            let is_split = analysis.profile.run.split_collectives;
            let doubt = if is_split { "" } else { " -cblk would tell how much of that is waiting." };
            let (time, calls) = (duration(*time), counted(*calls, "call"));
            let evidence = format!("The average rank spends {time} in {calls}{size}.{doubt}");
            let advice = collective_advice(function, *bytes_per_call);
            words(format!("{} dominates", function.name), evidence, advice)
        }
        Cause::Tcp(remark, carried) => {
            let (fact, advice) = tcp_wording(*remark);
            let evidence = format!("{fact} The sockets sent {} bytes.", bytes(*carried));
            words("Messages go over TCP", evidence, advice)
        }
        Cause::Binding(remark) => binding(remark, &ranks),
        Cause::Starved(running) => words(
            "Ranks are kept off their cores",
            format!(
                "The average rank ran for only {} of {}, and the ranks wait far longer than they work.",
                duration(*running),
                duration(analysis.summary.mean.wall)
            ),
            "Give each rank a core to itself: look for other programs, spare threads or a processor quota.",
        ),
        Cause::Placement(reordering) => words(
            "Ranks that talk to each other are on different nodes",
            format!(
                "{} of the point-to-point bytes stay on-node. Another rank order keeps {} there: {} fewer \
                 between nodes.",
                percent(reordering.measured_share),
                percent(reordering.possible_share),
                bytes(reordering.saved)
            ),
            "Run `mpiprof place PROFILE`, which writes that order and the line that launches it.",
        ),
    }
}

/// What happened, and what to do about it.
pub fn tcp_wording(remark: TcpRemark) -> (&'static str, &'static str) {
    match remark {
        TcpRemark::WithinNode => (
            "Messages went over TCP within a node, where shared memory is much faster.",
            "Look for a setting that leaves it out, such as --mca btl, UCX_TLS or I_MPI_FABRICS.",
        ),
        TcpRemark::BesideFabric => (
            "Messages went over TCP between nodes that have a faster fabric.",
            "Check that this MPI was built for it, and settings such as --mca pml, UCX_TLS or FI_PROVIDER.",
        ),
    }
}

fn imbalance(cause: &Imbalance, ranks: &str) -> Words {
    const TITLE: &str = "Load imbalance";
    let computes = |(rank, time), mean| {
        format!("Rank {rank} computes for {}, and the average rank for {}.", duration(time), duration(mean))
    };
    match *cause {
        Imbalance::Busy { most, mean } => {
            words(TITLE, computes(most, mean), format!("Move work from {ranks} to the others."))
        }
        Imbalance::Idle { least, mean } => {
            words(TITLE, computes(least, mean), format!("Give {ranks} an equal share of the work."))
        }
        Imbalance::Shifting { waiting, measured } => words(
            TITLE,
            format!(
                "Ranks take turns at being late, and wait {} for each other{}.",
                duration(waiting),
                if measured { "" } else { ": their calls take far longer than their bytes need" }
            ),
            "Even out the work within each step, not just over the run, or let ranks go on without waiting: \
             use non-blocking calls.",
        ),
    }
}

fn collective_advice(function: &Function, size: Bytes) -> String {
    let name = function.name.trim_start_matches("MPI_");
    let overlap = format!("overlap it with computation through MPI_I{}", name.to_lowercase());
    match function.meaning.action {
        _ if function.tag == Tag::Management => "Make each communicator or window once, and reuse it.".into(),
        Action::Barrier => {
            "Remove the barrier: messages and other collectives already order the ranks.".into()
        }
        _ if size < SMALL_COLLECTIVE => {
            format!("Call it less often, with several values in one call, or {overlap}.")
        }
        _ => format!("Send only the data that the other ranks need, or {overlap}."),
    }
}

/// A sentence to add, if the fault was seen on more nodes than the example.
pub fn other_nodes(remark: &BindingRemark) -> String {
    match remark.nodes - 1 {
        0 => String::new(),
        others => format!(" Likewise on {}.", counted(others, "more node")),
    }
}

fn binding(remark: &BindingRemark, ranks: &str) -> Words {
    let Occupancy { host, ranks: count, cores, idle_cores } = remark.example;
    let (others, cores_there) = (other_nodes(remark), counted(cores, "core"));
    if remark.fault == Fault::Outnumbered {
        let evidence = format!("{host} has {count} ranks on {cores_there}, so they take turns.{others}");
        let next_step = format!("Run at most {} on such a node.", counted(cores, "rank"));
        return words("More ranks than cores", evidence, next_step);
    }
    let idle = counted(idle_cores, "core");
    words(
        "Ranks share a core",
        format!("The binding crowds {ranks} together, while {host} has {idle} with no rank.{others}"),
        "Bind each rank to a core of its own: mpiexec --map-by core --bind-to core, or srun --cpu-bind=cores.",
    )
}
