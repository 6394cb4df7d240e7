//! The section on the network.

use super::{Analysis, Bytes, Page, Table, counted, percent};
use crate::analysis::network::{Network, Route, Transport};
use crate::analysis::placement::Reordering;
use crate::report::findings::tcp_wording;
use crate::report::format::bytes;

pub fn render(analysis: &Analysis, page: &mut Page) {
    facts(analysis).iter().for_each(|(label, value)| page.field(label, value));
    if analysis.profile.run.mode.records_communication() {
        page.table(&volumes(analysis.network()));
    } else {
        page.paragraph(
            "Messages were not recorded (-ios), so there are no bytes to set the counters against.",
        );
    }
    page.list("Rank order", small_gain(analysis));
    page.list("Remarks", advice(analysis))
}

/// Each label with its value.
pub fn facts(analysis: &Analysis) -> [(&'static str, String); 4] {
    let network = analysis.network();
    [
        ("MPI", analysis.profile.run.mpi.clone()),
        ("Fabric", fabric(network, analysis)),
        ("On-node", transport(&network.on_node)),
        ("Off-node", transport(&network.off_node)),
    ]
}

/// On a better rank order that would not pay.
pub fn small_gain(analysis: &Analysis) -> Option<String> {
    let reordering = analysis.reordering().filter(|reordering| !reordering.pays())?;
    Some(format!("{} Little time would be gained.", gain(&reordering)))
}

/// On TCP, and on a better rank order that would pay.
pub fn advice(analysis: &Analysis) -> impl Iterator<Item = String> + use<> {
    let tcp = analysis.network().remarks().map(tcp_wording).map(|(fact, advice)| format!("{fact} {advice}"));
    let gain = analysis.reordering().filter(Reordering::pays).as_ref().map(gain);
    tcp.chain(gain.map(|gain| {
        format!("Reordering the ranks would pay. {gain} `mpiprof place PROFILE` writes that order.")
    }))
}

fn gain(reordering: &Reordering) -> String {
    format!(
        "Another order keeps {} of the point-to-point bytes on-node, against {} now: {} fewer between nodes. \
         Communication is {} of the time.",
        percent(reordering.possible_share),
        percent(reordering.measured_share),
        bytes(reordering.saved),
        percent(reordering.communication_share),
    )
}

fn fabric(network: &Network, analysis: &Analysis) -> String {
    const MOST_PORTS: usize = 8;
    if network.ports.is_empty() {
        return if analysis.profile.nodes.is_empty() { "unknown" } else { "none found" }.into();
    }
    let ports = Vec::from_iter(network.ports.iter().copied().take(MOST_PORTS)).join(", ");
    let sent = network.fabric_sent.map_or("what they sent is unknown".into(), |sent| {
        format!("they sent {} bytes during the run, for this job or any other", bytes(sent))
    });
    let nodes = counted(analysis.summary.nodes, "node");
    format!("{ports}, on {} of {nodes}; {sent}", network.nodes_with_fabric)
}

fn transport(route: &Route) -> String {
    let name = match route.transport {
        Transport::Unused => return "not used".into(),
        Transport::Tcp => "TCP",
        Transport::PartlyTcp => "partly TCP",
        Transport::SharedMemory => "shared memory, by elimination",
        Transport::Fabric => "the fabric",
        Transport::NotTcp => "unknown, but not TCP",
        Transport::Unknown => "unknown",
    };
    let Some(tcp) = route.tcp else { return format!("{name}: the ranks left no socket counters") };
    let against = match route.bytes {
        Bytes(0) => String::new(),
        messages => format!(", against {} of point-to-point messages", bytes(messages)),
    };
    let fabric = match route.transport {
        Transport::SharedMemory => ", and no fabric carried them",
        Transport::Fabric => ", and the ports' counters account for them",
        _ => "",
    };
    format!("{name}: the MPI's TCP sockets sent {} bytes{against}{fabric}", bytes(tcp))
}

fn volumes(network: &Network) -> Table {
    let mut table = Table::of(&["Messages sent"], &["Bytes", "", "Share"], &[]);
    let mut row =
        |label: &str, sent: Bytes, share: &str| table.row([label, &sent.0.to_string(), &bytes(sent), share]);
    row("Point-to-point, on-node", network.on_node.bytes, &percent(network.on_node.share));
    if network.to_self > Bytes(0) {
        row("  of these, to the sender itself", network.to_self, "");
    }
    row("Point-to-point, off-node", network.off_node.bytes, &percent(network.off_node.share));
    if network.unattributed > Bytes(0) {
        row("Collective, or to an unknown node", network.unattributed, "");
    }
    table
}
