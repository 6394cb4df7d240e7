//! Finds the grid in a pattern of messages, however its ranks are numbered.
//!
//! Every grid of the right size is a hypothesis, which predicts a number of links and their spread
//! over the ranks. The heaviest that many links are kept, so light traffic beside the stencil does
//! no harm. Where the spread fits too, the grid is laid over them point by point.

use itertools::{Itertools, iproduct};

use super::graph::{Graph, Weight};

type Point = [usize; 3];

/// A grid with one rank at each point. A 2-D grid has an axis of size 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub sizes: Point,
    /// An axis of size 2 is never periodic: its ends are neighbours anyway.
    pub periodic: [bool; 3],
    /// Along how many axes at once a neighbour may differ: 1 for faces, 2 with edges, 3 with corners.
    pub reach: usize,
}

pub struct Lattice {
    pub shape: Shape,
    /// The point of each rank.
    pub points: Vec<Point>,
}

impl Lattice {
    pub fn detect(graph: &Graph) -> Option<Self> {
        /// A pattern that looks like many grids and is none gets this many trial steps.
        const BUDGET: usize = 4_000_000;
        let edges = graph.heaviest_edges();
        let mut hypotheses = Shape::all(graph.ranks()).map(|shape| (shape.signature(), shape)).collect_vec();
        // Programs prefer grids that are nearly cubes.
        hypotheses.sort_by_key(|&(signature, shape)| (signature, shape.sizes.iter().sum::<usize>()));

        let (mut degrees, mut kept, mut squares) = (vec![0; graph.ranks()], 0, 0);
        let mut budget = BUDGET + 4 * graph.ranks();
        for alike in hypotheses.chunk_by(|a, b| a.0 == b.0) {
            let (links, expected_squares) = alike[0].0;
            for rank in edges.get(kept..links)?.iter().flat_map(|&(a, b, _)| [a, b]) {
                squares += 2 * degrees[rank as usize] + 1;
                degrees[rank as usize] += 1;
            }
            kept = links;
            if squares == expected_squares {
                let stencil = Graph::new(graph.ranks(), edges[..links].iter().copied());
                let mut overlay = Overlay::on(&stencil);
                if let Some(lattice) = alike.iter().find_map(|&(_, shape)| overlay.lay(shape, &mut budget)) {
                    return Some(lattice);
                }
            }
        }
        None
    }
}

impl Shape {
    /// Every grid of `ranks` points, in every order of its axes.
    fn all(ranks: usize) -> impl Iterator<Item = Self> {
        let sizes =
            divisors(ranks).flat_map(move |x| divisors(ranks / x).map(move |y| [x, y, ranks / x / y]));
        sizes.filter(|&[x, y, z]| x > 1 && (y > 1 || z == 1)).flat_map(|sizes| {
            let axes = sizes.iter().filter(|&&size| size > 1).count();
            let wraps = (0..8).map(|bits| [bits & 1 > 0, bits & 2 > 0, bits & 4 > 0]);
            let possible = wraps.filter(move |wraps| (0..3).all(|axis| !wraps[axis] || sizes[axis] > 2));
            iproduct!(possible, 1..=axes).map(move |(periodic, reach)| Self { sizes, periodic, reach })
        })
    }

    /// The number of links, and the sum over the points of their squared numbers of neighbours.
    fn signature(&self) -> (usize, usize) {
        // Along an axis, the two ends are alike and so is everything between them.
        let kinds = |axis: usize| [(0, self.sizes[axis].min(2)), (1, self.sizes[axis].saturating_sub(2))];
        let (mut ends, mut squares) = (0, 0);
        for kind in box_points([2; 3]) {
            let count: usize = (0..3).map(|axis| kinds(axis)[kind[axis]].1).product();
            let degree = if count > 0 { self.neighbours(kind).count() } else { 0 };
            ends += count * degree;
            squares += count * degree * degree;
        }
        (ends / 2, squares)
    }

    fn neighbours(&self, point: Point) -> impl Iterator<Item = Point> {
        let around = move |axis: usize| {
            let (at, last, wraps) = (point[axis], self.sizes[axis] - 1, self.periodic[axis]);
            let before = at.checked_sub(1).or(wraps.then_some(last));
            let after = if at < last { Some(at + 1) } else { wraps.then_some(0) };
            [Some(at), before, after].into_iter().flatten()
        };
        let block =
            around(0).flat_map(move |x| around(1).flat_map(move |y| around(2).map(move |z| [x, y, z])));
        block.filter(move |near| (1..=self.reach).contains(&(0..3).filter(|&a| near[a] != point[a]).count()))
    }

    fn index(&self, [x, y, z]: Point) -> usize {
        x + self.sizes[0] * (y + self.sizes[1] * z)
    }

    /// All points, each but the first beside an earlier one. A corner comes first and then a thin
    /// arm along each axis, so that a grid of the wrong size fails early.
    fn growth(&self) -> impl Iterator<Item = Point> + use<> {
        const ALL: usize = usize::MAX;
        let stages = [[2; 3], [3; 3], [ALL, 3, 3], [3, ALL, 3], [3, 3, ALL], [ALL, ALL, 3], [ALL; 3]];
        let sizes = self.sizes;
        (0..stages.len()).flat_map(move |stage| {
            let is_new =
                move |point: &Point| !stages[..stage].iter().any(|done| (0..3).all(|a| point[a] < done[a]));
            // An arm grows by whole cross-sections, since a single row of points would match any path.
            let slowest = stages[stage].iter().rposition(|&limit| limit == ALL).unwrap_or(2);
            let swapped = move |mut point: Point| {
                point.swap(slowest, 2);
                point
            };
            let extent = std::array::from_fn(|axis| stages[stage][axis].min(sizes[axis]));
            box_points(swapped(extent)).map(swapped).filter(is_new)
        })
    }
}

fn box_points([xs, ys, zs]: Point) -> impl Iterator<Item = Point> {
    (0..zs).flat_map(move |z| (0..ys).flat_map(move |y| (0..xs).map(move |x| [x, y, z])))
}

pub(super) fn divisors(number: usize) -> impl Iterator<Item = usize> {
    (1..=number).filter(move |&divisor| number.is_multiple_of(divisor))
}

/// A partial match of a grid's points with ranks, grown by backtracking.
struct Overlay<'a> {
    stencil: &'a Graph,
    rank_at: Vec<Option<u32>>,
    taken: Vec<bool>,
}

impl<'a> Overlay<'a> {
    fn on(stencil: &'a Graph) -> Self {
        Self { stencil, rank_at: vec![None; stencil.ranks()], taken: vec![false; stencil.ranks()] }
    }

    fn lay(&mut self, shape: Shape, budget: &mut usize) -> Option<Lattice> {
        /// In a true grid a wrong choice shows within a few points.
        const MOST_FRUITLESS_STEPS: usize = 500;
        /// The first 3 x 3 x 3 points fix the axes, so they are checked more thoroughly.
        const CORNER: usize = 27;
        let (mut growth, mut order) = (shape.growth(), Vec::new());
        // For each point that has been reached, the ranks that are still to be tried there.
        let mut untried: Vec<Vec<u32>> = Vec::new();
        let mut stalled = 0;
        while stalled < MOST_FRUITLESS_STEPS && *budget > 0 {
            if untried.len() == order.len() {
                let Some(point) = growth.next() else { return Some(self.lattice(shape)) };
                order.push(point);
                stalled = 0;
            }
            untried.push(self.candidates(&shape, order[untried.len()], untried.len() < CORNER));
            while let Some(depth) = untried.len().checked_sub(1) {
                let next = untried[depth].pop();
                self.put(shape.index(order[depth]), next);
                if next.is_some() {
                    break;
                }
                untried.pop();
            }
            stalled = if untried.is_empty() { MOST_FRUITLESS_STEPS } else { stalled + 1 };
            *budget -= 1;
        }
        order.into_iter().for_each(|point| self.put(shape.index(point), None));
        None
    }

    fn put(&mut self, index: usize, rank: Option<u32>) {
        if let Some(old) = std::mem::replace(&mut self.rank_at[index], rank) {
            self.taken[old as usize] = false;
        }
        if let Some(new) = rank {
            self.taken[new as usize] = true;
        }
    }

    /// The free ranks that have just the neighbours that `point` has among those laid so far.
    /// `thorough` also compares the neighbours in common, which tells a face from a diagonal.
    fn candidates(&self, shape: &Shape, point: Point, thorough: bool) -> Vec<u32> {
        let neighbours: Vec<Point> = shape.neighbours(point).collect();
        let laid: Vec<_> =
            neighbours.iter().filter_map(|&at| Some((at, self.rank_at[shape.index(at)]?))).collect();
        let has_degree = |&rank: &u32| self.stencil.links(rank).len() == neighbours.len();
        let Some(&(_, anchor)) = laid.first() else {
            // The corners of a grid are all alike.
            return (0..self.stencil.ranks() as u32).find(has_degree).into_iter().collect();
        };
        let peers = |rank| self.stencil.links(rank).iter().map(|link: &(u32, Weight)| link.0);
        let linked = |a, b| self.stencil.links(a).binary_search_by_key(&b, |link| link.0).is_ok();
        let shares_as_many = |rank, &(at, other): &(Point, u32)| {
            let in_grid = shape.neighbours(at).filter(|near| neighbours.contains(near)).count();
            peers(other).filter(|&peer| linked(rank, peer)).count() == in_grid
        };
        let free = peers(anchor).filter(|&rank| !self.taken[rank as usize]).filter(has_degree);
        let fitting = free
            .filter(|&rank| laid.iter().all(|&(_, other)| linked(other, rank)))
            .filter(|&rank| peers(rank).filter(|&peer| self.taken[peer as usize]).count() == laid.len())
            .filter(|&rank| !thorough || laid.iter().all(|other| shares_as_many(rank, other)));
        // With diagonals, ranks along a short axis have the same peers, and one stands for them all.
        let alike = |a, b| peers(a).filter(|&peer| peer != b).eq(peers(b).filter(|&peer| peer != a));
        fitting.fold(Vec::new(), |mut distinct, rank| {
            distinct.extend(distinct.iter().all(|&other| !alike(rank, other)).then_some(rank));
            distinct
        })
    }

    fn lattice(&self, shape: Shape) -> Lattice {
        let by_rank = box_points(shape.sizes).sorted_by_key(|&point| self.rank_at[shape.index(point)]);
        Lattice { shape, points: by_rank.collect() }
    }
}
