//! The placement of a grid that the user describes, with no run.

use super::Placement;
use crate::profile::Run;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numbering {
    /// The last axis varies fastest, as in C and `MPI_Cart_create`.
    RowMajor,
    /// The first axis varies fastest, as in Fortran.
    ColumnMajor,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum GridError {
    #[error("the grid has {grid} dimensions but the cell has {cell}")]
    Dimensions { grid: usize, cell: usize },
    #[error("the cell does not fit the grid: in dimension {dimension}, {cell} does not divide {grid}")]
    Misfit { dimension: usize, grid: u32, cell: u32 },
    #[error("the grid has more than {} ranks, which is the limit", Run::MOST_RANKS)]
    TooLarge,
}

/// Gives each node one `cell` of the `grid`. Nodes are numbered as the ranks are.
pub fn grid_order(grid: &[u32], cell: &[u32], numbering: Numbering) -> Result<Placement, GridError> {
    if grid.len() != cell.len() {
        return Err(GridError::Dimensions { grid: grid.len(), cell: cell.len() });
    }
    let mut axes: Vec<(u32, u32)> = grid.iter().copied().zip(cell.iter().copied()).collect();
    if let Some(axis) = axes.iter().position(|&(grid, cell)| grid == 0 || !grid.is_multiple_of(cell)) {
        return Err(GridError::Misfit { dimension: axis + 1, grid: grid[axis], cell: cell[axis] });
    }
    let ranks = grid.iter().try_fold(1u32, |ranks, &size| ranks.checked_mul(size));
    let ranks = ranks.filter(|&ranks| ranks <= Run::MOST_RANKS).ok_or(GridError::TooLarge)?;
    if numbering == Numbering::RowMajor {
        axes.reverse();
    }
    let node_of = |mut rank: u32| {
        let (mut node, mut stride) = (0, 1);
        for &(size, width) in &axes {
            node += rank % size / width * stride;
            stride *= size / width;
            rank /= size;
        }
        node
    };
    Ok(Placement((0..ranks).map(node_of).collect()))
}
