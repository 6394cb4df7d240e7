//! The ranks of each node.

use std::collections::HashMap;

use super::Analysis;
use super::arithmetic::grouped;
use crate::profile::{Node, Rank};

#[derive(Clone, Debug)]
pub struct Host<'a> {
    pub name: &'a str,
    /// Absent where none of its ranks reached its end.
    pub node: Option<&'a Node>,
    /// In rank order.
    pub ranks: Vec<&'a Rank>,
}

/// In the order of their lowest ranks.
pub(super) fn hosts<'a>(analysis: &Analysis<'a>) -> Vec<Host<'a>> {
    let profile = analysis.profile;
    let nodes: HashMap<&str, &Node> = profile.nodes.iter().map(|node| (node.host.as_str(), node)).collect();
    let host = |ranks: Vec<&'a Rank>| Host {
        name: &ranks[0].host,
        node: nodes.get(&*ranks[0].host).copied(),
        ranks,
    };
    grouped(&profile.ranks, |rank| &rank.host).into_iter().map(host).collect()
}
