//! Divides a grid into facets: one for a flat cell, two triangles for a bent one.

use super::facet::Facet;
use super::grid::Grid;
use super::planes::{PlaneId, PlanePool};
use crate::budget::Budget;
use crate::vector::{add, dot, scale};
use crate::{Damage, Vec3};

const MAX_FACETS: usize = 1024;

/// The cosine of about 2.5 degrees.
const NEARLY_PARALLEL: f32 = 0.999;

/// What a cell costs in time and memory besides its plane searches, in plane comparisons.
const CELL_COST: usize = 1000;

/// A cell's four corners go round it, and edge `n` leads from corner `n` to the next.
/// Half 0 has corners 0, 1, 2 and edges 0, 1. Half 1 has corners 2, 3, 0 and edges 2, 3.
#[derive(Clone, Copy)]
struct Cell {
    corners: [Vec3; 4],
    /// A half without area has no plane.
    halves: [Option<PlaneId>; 2],
}

impl Cell {
    fn triangle(&self, half: usize) -> [Vec3; 3] {
        [0, 1, 2].map(|n| self.corners[(2 * half + n) % 4])
    }

    /// The plane that stands upright on `half` along `edge`, made by raising corner `foot`.
    fn fence(
        &self,
        half: usize,
        edge: [usize; 2],
        foot: usize,
        pool: &mut PlanePool,
    ) -> Result<Option<PlaneId>, Damage> {
        let Some(ground) = self.halves[half].or(self.halves[1 - half]) else {
            return Ok(None);
        };
        let raised = add(self.corners[foot], scale(pool[ground].normal, 4.0));
        pool.through([self.corners[edge[0]], self.corners[edge[1]], raised])
    }

    /// What bounds each edge: the plane of the triangle beyond it, or a fence if that is no help.
    fn borders(
        &self,
        neighbours: [Option<&Self>; 4],
        pool: &mut PlanePool,
    ) -> Result<[Option<PlaneId>; 4], Damage> {
        let mut borders = [None; 4];
        for (edge, foot) in [(0, 0), (2, 3), (3, 0), (1, 1)] {
            let half = edge / 2;
            let beyond = neighbours[edge].and_then(|cell| cell.halves[1 - half]);
            borders[edge] = if beyond.is_none() || beyond == self.halves[half] {
                self.fence(half, [edge, (edge + 1) % 4], foot, pool)?
            } else {
                beyond
            };
        }
        Ok(borders)
    }

    /// Adds the cell's facets as the engines make them. Returns how many of them came to nothing.
    fn add_facets(
        &self,
        borders: [Option<PlaneId>; 4],
        pool: &mut PlanePool,
        facets: &mut Vec<Facet>,
    ) -> Result<usize, Damage> {
        let before = facets.len();
        if self.halves[0] == self.halves[1] {
            facets.extend(Facet::build(self.halves[0], &borders, &self.corners, pool)?);
            return Ok(usize::from(
                self.halves[0].is_some() && facets.len() == before,
            ));
        }
        for half in 0..2 {
            let (first, last) = (2 * half, 2 - 2 * half);
            let diagonal = match self.halves[1 - half].or(borders[last]) {
                None => self.fence(half, [last, first], last, pool)?,
                known => known,
            };
            let borders = [borders[first], borders[first + 1], diagonal];
            facets.extend(Facet::build(
                self.halves[half],
                &borders,
                &self.triangle(half),
                pool,
            )?);
        }
        Ok(before + self.halves.iter().flatten().count() - facets.len())
    }

    /// Adds the cell's two triangles, bounded by fences alone.
    fn add_fenced_facets(
        &self,
        pool: &mut PlanePool,
        facets: &mut Vec<Facet>,
    ) -> Result<(), Damage> {
        for half in 0..2 {
            let mut fences = [None; 3];
            for (n, fence) in fences.iter_mut().enumerate() {
                let edge = [n, (n + 1) % 3].map(|corner| (2 * half + corner) % 4);
                *fence = self.fence(half, edge, edge[0], pool)?;
            }
            facets.extend(Facet::build(
                self.halves[half],
                &fences,
                &self.triangle(half),
                pool,
            )?);
        }
        Ok(())
    }
}

/// Whether the cells face almost the same way without all sharing one plane.
fn is_nearly_flat(cells: &[Cell], pool: &PlanePool) -> bool {
    let planes = || cells.iter().flat_map(|cell| cell.halves).flatten();
    let Some(first) = planes().next() else {
        return false;
    };
    planes().any(|plane| plane != first)
        && planes().all(|plane| dot(pool[plane].normal, pool[first].normal) > NEARLY_PARALLEL)
}

/// The positions before and after `at` among `count`, which may form a ring.
fn adjacent(at: usize, count: usize, closed: bool) -> [Option<usize>; 2] {
    [
        (at > 0 || closed).then_some((at + count - 1) % count),
        (at + 1 < count || closed).then_some((at + 1) % count),
    ]
}

pub(super) fn facets(grid: &Grid, budget: &mut Budget) -> Result<Vec<Facet>, Damage> {
    let [rows, columns] = grid.cells();
    budget.spend((rows + 1) * (columns + 1) * CELL_COST)?;
    let positions = (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column)));
    let mut pool = PlanePool::new(budget);

    let mut cells = Vec::with_capacity(rows * columns);
    for (row, column) in positions.clone() {
        let corners = [(0, 0), (1, 0), (1, 1), (0, 1)]
            .map(|(down, across)| grid.rows[row + down][column + across]);
        let mut cell = Cell {
            corners,
            halves: [None; 2],
        };
        cell.halves = [
            pool.through(cell.triangle(0))?,
            pool.through(cell.triangle(1))?,
        ];
        cells.push(cell);
    }

    let mut facets = Vec::new();
    let mut lost = 0;
    for ((row, column), cell) in positions.zip(&cells) {
        let [above, below] =
            adjacent(row, rows, grid.closed[0]).map(|row| Some(&cells[row? * columns + column]));
        let [left, right] = adjacent(column, columns, grid.closed[1])
            .map(|column| Some(&cells[row * columns + column?]));
        let borders = cell.borders([left, below, right, above], &mut pool)?;
        lost += cell.add_facets(borders, &mut pool, &mut facets)?;
        Damage::check_limit(facets.len(), MAX_FACETS, "facets in a patch")?;
    }
    // A neighbour that is almost level with a facet cannot bound it, which in the engines leaves
    // holes that players fall through. A second layer that needs no neighbours closes them.
    if lost > 0 && is_nearly_flat(&cells, &pool) {
        for cell in &cells {
            cell.add_fenced_facets(&mut pool, &mut facets)?;
        }
    }
    Ok(facets)
}
