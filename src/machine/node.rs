//! The node's cores and fabric ports, from sysfs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{host, names_in, read};
use crate::profile::{Bytes, FabricPort, Node};

/// The active ports, with all that each had sent at one moment.
pub struct Fabric {
    sysfs: PathBuf,
    ports: Vec<FabricPort>,
}

impl Fabric {
    pub fn now() -> Self {
        Self::under(Path::new("/sys"))
    }

    fn under(sysfs: &Path) -> Self {
        let mut ports: Vec<_> = rdma_ports(sysfs).chain(slingshot_ports(sysfs)).collect();
        ports.sort_by(|a, b| a.name.cmp(&b.name));
        Self { sysfs: sysfs.to_owned(), ports }
    }

    /// This node, with what its ports have sent since `self` was taken.
    pub fn node(&self) -> Node {
        let growth = |port: &FabricPort| {
            let earlier = self.ports.iter().find(|earlier| earlier.name == port.name)?;
            // A counter that was reset meanwhile tells nothing.
            port.sent?.0.checked_sub(earlier.sent?.0).map(Bytes)
        };
        let ports = Self::under(&self.sysfs).ports.into_iter();
        Node {
            host: host(),
            cores: cores(&self.sysfs.join("devices/system/cpu")).unwrap_or_default(),
            fabric_ports: ports.map(|port| FabricPort { sent: growth(&port), ..port }).collect(),
        }
    }
}

/// InfiniBand, Omni-Path, RoCE and EFA.
fn rdma_ports(sysfs: &Path) -> impl Iterator<Item = FabricPort> {
    let class = sysfs.join("class/infiniband");
    // These two emulate RDMA over plain Ethernet.
    let devices = names_in(class.clone()).filter(|name| !name.starts_with("rxe") && !name.starts_with("siw"));
    devices.flat_map(move |device| {
        let ports = class.join(&device).join("ports");
        names_in(ports.clone()).filter_map(move |number| {
            let port = ports.join(&number);
            let active = read(port.join("state")).ends_with(": ACTIVE");
            active.then(|| FabricPort { name: format!("{device}:{number}"), sent: rdma_sent(&port) })
        })
    })
}

fn rdma_sent(port: &Path) -> Option<Bytes> {
    match read(port.join("counters/port_xmit_data")).parse::<u64>() {
        // An old adapter's 32-bit counter stops at its top.
        Ok(0xffff_ffff) => None,
        Ok(words) => words.checked_mul(4).map(Bytes),
        Err(_) => read(port.join("hw_counters/tx_bytes")).parse().ok().map(Bytes),
    }
}

fn slingshot_ports(sysfs: &Path) -> impl Iterator<Item = FabricPort> {
    let class = sysfs.join("class/cxi");
    names_in(class.clone()).filter_map(move |name| {
        let device = class.join(&name).join("device");
        // Versions of the driver differ in where they keep the state.
        let up = ["port/0/link/state", "port/0/link", "port/link"]
            .iter()
            .any(|link| read(device.join(link)) == "up");
        // The counter reads `value@time`.
        let sent = || read(device.join("telemetry/hni_sts_tx_ok_octets")).split('@').next()?.parse().ok();
        up.then(|| FabricPort { name, sent: sent().map(Bytes) })
    })
}

/// Reads one file a core, and none where cores have a single hardware thread.
fn cores(cpus: &Path) -> Option<Vec<Vec<u32>>> {
    let mut left: BTreeSet<u32> = processor_list(&read(cpus.join("online"))).collect();
    if read(cpus.join("smt/active")) == "0" {
        return Some(left.into_iter().map(|processor| vec![processor]).collect());
    }
    let mut cores = Vec::new();
    while let Some(&first) = left.first() {
        let siblings = read(cpus.join(format!("cpu{first}/topology/thread_siblings_list")));
        let threads: Vec<u32> = processor_list(&siblings).filter(|thread| left.remove(thread)).collect();
        if threads.is_empty() {
            return None;
        }
        cores.push(threads);
    }
    Some(cores)
}

/// The numbers in a list such as `0-3,8`.
pub(super) fn processor_list(list: &str) -> impl Iterator<Item = u32> {
    let range = |item: &str| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        Some(first.parse::<u16>().ok()?..=last.parse().ok()?)
    };
    list.split(',').filter_map(range).flatten().map(u32::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(root: &Path, files: &[(&str, &str)]) {
        for (path, text) in files {
            let path = root.join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, format!("{text}\n")).unwrap();
        }
    }

    fn node_of(before: &[(&str, &str)], after: &[(&str, &str)]) -> Node {
        let sysfs = tempfile::tempdir().unwrap();
        write(sysfs.path(), before);
        let fabric = Fabric::under(sysfs.path());
        write(sysfs.path(), after);
        fabric.node()
    }

    #[test]
    fn hardware_threads_are_grouped_by_core() {
        let online = ("devices/system/cpu/online", "0-3,6");
        let siblings = [
            online,
            ("devices/system/cpu/cpu0/topology/thread_siblings_list", "0,2"),
            ("devices/system/cpu/cpu1/topology/thread_siblings_list", "1,3"),
            ("devices/system/cpu/cpu6/topology/thread_siblings_list", "6-7"),
        ];
        assert_eq!(node_of(&siblings, &[]).cores, [vec![0, 2], vec![1, 3], vec![6]]);
        assert_eq!(
            node_of(&[online, ("devices/system/cpu/smt/active", "0")], &[]).cores,
            [[0], [1], [2], [3], [6]]
        );
        assert!(node_of(&siblings[..2], &[]).cores.is_empty());
        assert!(node_of(&[], &[]).cores.is_empty());
    }

    #[test]
    fn active_ports_give_the_growth_of_their_counters() {
        let before = [
            ("class/infiniband/mlx5_0/ports/1/state", "4: ACTIVE"),
            ("class/infiniband/mlx5_0/ports/1/counters/port_xmit_data", "1000"),
            ("class/infiniband/mlx5_0/ports/2/state", "1: DOWN"),
            ("class/infiniband/mlx4_0/ports/1/state", "4: ACTIVE"),
            ("class/infiniband/mlx4_0/ports/1/counters/port_xmit_data", "4294967295"),
            ("class/infiniband/hfi1_0/ports/1/state", "4: ACTIVE"),
            ("class/infiniband/hfi1_0/ports/1/counters/port_xmit_data", "900"),
            ("class/infiniband/efa_0/ports/1/state", "4: ACTIVE"),
            ("class/infiniband/efa_0/ports/1/hw_counters/tx_bytes", "5"),
            ("class/infiniband/rxe0/ports/1/state", "4: ACTIVE"),
            ("class/cxi/cxi0/device/port/0/link", "up"),
            ("class/cxi/cxi0/device/telemetry/hni_sts_tx_ok_octets", "10@1.5"),
        ];
        let after = [
            ("class/infiniband/mlx5_0/ports/1/counters/port_xmit_data", "1250"),
            ("class/infiniband/hfi1_0/ports/1/counters/port_xmit_data", "3"),
            ("class/infiniband/efa_0/ports/1/hw_counters/tx_bytes", "12"),
            ("class/cxi/cxi0/device/telemetry/hni_sts_tx_ok_octets", "30@2.5"),
        ];
        let ports = node_of(&before, &after).fabric_ports;
        let ports: Vec<_> =
            ports.iter().map(|port| (port.name.as_str(), port.sent.map(|sent| sent.0))).collect();
        let expected = [
            ("cxi0", Some(20)),
            ("efa_0:1", Some(7)),
            ("hfi1_0:1", None),
            ("mlx4_0:1", None),
            ("mlx5_0:1", Some(1000)),
        ];
        assert_eq!(ports, expected);
    }
}
