//! The ranks of each node.

use std::collections::HashMap;

use crate::profile::{Node, Profile, Rank};

#[derive(Clone, Debug)]
pub struct Host<'a> {
    pub name: &'a str,
    /// Absent where none of its ranks reached its end.
    pub node: Option<&'a Node>,
    /// In rank order.
    pub ranks: Vec<&'a Rank>,
}

/// In the order of their lowest ranks.
pub fn hosts(profile: &Profile) -> Vec<Host<'_>> {
    let nodes: HashMap<&str, &Node> = profile.nodes.iter().map(|node| (node.host.as_str(), node)).collect();
    let (mut hosts, mut index_of) = (Vec::new(), HashMap::new());
    for rank in &profile.ranks {
        let name = rank.host.as_str();
        let index = *index_of.entry(name).or_insert_with(|| {
            hosts.push(Host { name, node: nodes.get(name).copied(), ranks: Vec::new() });
            hosts.len() - 1
        });
        hosts[index].ranks.push(rank);
    }
    hosts
}
