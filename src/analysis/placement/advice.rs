//! The thorough search behind `mpiprof place`, and how its result compares.

use super::exchange::{Exchange, LoadPrice};
use super::partition::Partitioner;
use super::{Job, Placement, Shape, load};
use crate::profile::Bytes;

/// The steps for each stage of the search. They take about half a second.
const BUDGET: usize = 150_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Objective {
    /// Keep the most bytes on-node
    Messages,
    /// Even out computation time over the nodes
    Load,
    /// Weigh both
    Hybrid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Measured,
    RoundRobin,
    Smp,
    Folded,
    /// From the user's file.
    Compared,
    Suggested,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Row {
    pub order: Order,
    pub nodes: usize,
    pub on_node_share: f64,
    pub off_node: Bytes,
    /// How far the busiest node's computation time is above the average node's.
    pub load_excess: f64,
}

pub struct Advice {
    pub placement: Placement,
    /// Whether nothing better than the run's own placement was found.
    pub unchanged: bool,
    pub grid: Option<Shape>,
    pub rows: Vec<Row>,
}

impl Advice {
    /// For nodes of these `sizes`. `compared` is the user's own order of all ranks.
    pub fn on(job: &Job, sizes: &[usize], objective: Objective, compared: Option<Vec<u32>>) -> Self {
        let (ranks, nodes) = (job.graph.ranks(), sizes.len());
        let mut known = vec![
            (Order::Measured, job.measured.clone()),
            (Order::RoundRobin, Placement::round_robin(ranks, nodes)),
            (Order::Smp, Placement::smp(sizes)),
            (Order::Folded, Placement::folded(ranks, nodes)),
        ];
        known.extend(compared.map(|order| (Order::Compared, Placement::filled(order, sizes))));
        let arranged = known.iter().filter(|(_, known)| known.members().len() == nodes);
        let arranged = arranged.map(|(_, known)| known.arranged_like(sizes));
        let fitting: Vec<_> = arranged.filter(|known| known.sizes() == sizes).collect();

        let by_messages = || by_messages(job, sizes, &fitting);
        let found = match objective {
            Objective::Messages => vec![by_messages()],
            Objective::Load => vec![by_load(job, sizes)],
            Objective::Hybrid => by_both(job, by_messages(), by_load(job, sizes)),
        };
        // The run's placement competes unless it had more nodes, or fuller ones, than were asked for.
        let could_stay = job.hosts.len() <= nodes && job.measured.sizes().iter().max() <= sizes.iter().max();
        let candidates = could_stay.then(|| job.measured.clone()).into_iter().chain(fitting).chain(found);
        let cost = |candidate: &Placement| objective.cost(&Row::of(Order::Suggested, job, candidate));
        let best = candidates.min_by_key(cost).expect("each search gives a candidate");

        let unchanged = could_stay && best == job.measured;
        let placement = if unchanged { best } else { best.arranged_like(sizes) };
        known.push((Order::Suggested, placement.clone()));
        let rows = known.iter().map(|(order, placement)| Row::of(*order, job, placement)).collect();
        Self { placement, unchanged, grid: job.grid.as_ref().map(|grid| grid.shape), rows }
    }
}

impl Row {
    fn of(order: Order, job: &Job, placement: &Placement) -> Self {
        Self {
            order,
            nodes: placement.members().len(),
            on_node_share: job.on_node_share(placement),
            off_node: job.off_node(placement),
            load_excess: load::excess(placement, &job.loads),
        }
    }
}

impl Objective {
    /// Less is better. Shares are in millionths, so that rounding breaks no tie.
    fn cost(self, row: &Row) -> (u64, Bytes) {
        let share = match self {
            Self::Messages => 0.0,
            Self::Load => row.load_excess,
            Self::Hybrid => row.load_excess + 1.0 - row.on_node_share,
        };
        ((share * 1e6).round() as u64, row.off_node)
    }
}

fn by_messages(job: &Job, sizes: &[usize], known: &[Placement]) -> Placement {
    let graph = &job.graph;
    // Starting from the report's result keeps what the report promised.
    let quick = job.quickly_placed(sizes);
    if graph.cut(&quick) == 0 {
        return quick;
    }
    // On a grid the blocks are hard to beat.
    let budget = if job.grid.is_some() { BUDGET } else { 3 * BUDGET };
    let start = graph.best_of(known.iter().cloned().chain([quick]));
    let improved = Partitioner::with_seed(0).repartition_groups(graph, start.clone(), budget);
    // On a tie the start wins, so a grid keeps its regular blocks.
    graph.best_of([start, improved])
}

fn by_load(job: &Job, sizes: &[usize]) -> Placement {
    load::refined(load::greedy(&job.loads, sizes), &job.loads)
}

/// The two extremes, and placements on the way from each towards the other.
fn by_both(job: &Job, by_messages: Placement, by_load: Placement) -> Vec<Placement> {
    const WEIGHTS: [f64; 7] = [0.5, 2.0, 8.0, 32.0, 128.0, 512.0, 2048.0];
    let total: f64 = job.loads.iter().sum();
    // At weight 1, a squared relative deviation of the nodes' loads costs as much as that share of the bytes.
    let unit = job.bytes.0 as f64 * by_load.members().len() as f64 / total.powi(2).max(1e-18);
    let mut candidates = vec![by_messages.clone(), by_load.clone()];
    let falling = WEIGHTS.into_iter().rev().collect();
    for (start, weights) in [(by_messages, WEIGHTS.to_vec()), (by_load, falling)] {
        let mut exchange = Exchange::new(&job.graph, start);
        for weight in weights {
            exchange.refine(Some(LoadPrice { loads: &job.loads, bytes: weight * unit }), BUDGET / 8);
            candidates.push(exchange.placement.clone());
        }
    }
    candidates
}
