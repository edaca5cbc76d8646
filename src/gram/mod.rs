//! Gram matrices Σᵢ wᵢ φ(xᵢ) ψ(xᵢ), of one grid or between two.
//!
//! There are three routes, chosen by counted cost:
//!
//! - [`Route::Hull`]: with few columns, moments on the one tensor that holds every subspace.
//! - [`Route::Pairs`]: moments for each pair of tensors in a cover.
//! - [`Route::Panel`]: dense products of a block of rows at a time, for many small subspaces.

mod contract;
mod dense;
mod moments;

use crate::cover::{CACHED_NODES, cover};
use crate::matrix::{Csr, ENTRIES, Entry};
use crate::project::{Load, project};
use crate::{Grid, Points, Result, Workers};
use moments::Plan;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Hull,
    Pairs,
    Panel,
}

/// The matrix to assemble: `left` by `right`, or by itself.
#[derive(Clone, Copy)]
pub struct Gram<'a> {
    pub left: &'a Grid,
    pub right: Option<&'a Grid>,
    /// The route to take, if not the cheapest.
    pub route: Option<Route>,
}

enum Assembled {
    Dense(Vec<f64>),
    /// In a symmetric matrix, one of each mirrored pair.
    Entries(Vec<Vec<Entry>>),
}

impl Gram<'_> {
    fn columns(&self) -> &Grid {
        self.right.unwrap_or(self.left)
    }

    pub fn shape(&self) -> (usize, usize) {
        (self.left.size(), self.columns().size())
    }

    /// The cost in nanoseconds, roughly, and the plan of moments unless a panel is cheaper.
    fn plan(&self, rows: usize) -> (f64, Option<Plan>) {
        let allowed = |route| self.route.is_none_or(|forced| forced == route);
        let mut best = (f64::INFINITY, None);
        if allowed(Route::Panel) {
            best.0 = dense::cost(self, rows);
        }
        let tensors = |grid: &Grid, route| match route {
            Route::Hull => vec![grid.hull()],
            _ => cover(&grid.axes, grid.subspaces(), (rows / 512).min(CACHED_NODES / 64)),
        };
        for route in [Route::Hull, Route::Pairs].into_iter().filter(|&route| allowed(route)) {
            let (left, right) = (tensors(self.left, route), self.right.map(|g| tensors(g, route)));
            if let Some(plan) = Plan::cheaper_than(best.0, self, left, right, rows) {
                best = (plan.cost, Some(plan));
            }
        }
        best
    }

    /// Nanoseconds that assembly takes on one core, roughly.
    pub fn cost(&self, rows: usize) -> f64 {
        self.plan(rows).0
    }

    /// The matrix, and the projections of some loads on the left grid. With few columns, reading
    /// the rows is a large part of the work, so one pass then gives both.
    fn assemble<'b>(
        &self,
        points: Points,
        weights: Load<'b>,
        loads: &[Load<'b>],
        workers: Workers,
    ) -> Result<(Assembled, Vec<f64>)> {
        points.check(&self.left.axes)?;
        let all = [&[weights], loads].concat();
        all.iter().try_for_each(|load| load.check(points.rows()))?;
        crate::error::require!(
            std::sync::Arc::ptr_eq(&self.left.axes, &self.columns().axes),
            "the two grids of a Gram matrix must share their axes"
        );
        let matrix = match self.plan(points.rows()).1 {
            Some(plan) if plan.is_one_table() && loads.len() == 1 && !loads[0].squared => {
                let (lists, sums) = plan.entries(self, points, &all, workers)?;
                return Ok((Assembled::Entries(lists), sums));
            }
            Some(plan) => Assembled::Entries(plan.entries(self, points, &all[..1], workers)?.0),
            None => Assembled::Dense(dense::products(self, points, weights, workers)?),
        };
        Ok((matrix, project(self.left, points, loads, workers)?))
    }

    /// The matrix, row-major, followed by the projection of each load on the left grid.
    pub fn dense<'b>(
        &self,
        points: Points,
        weights: Load<'b>,
        loads: &[Load<'b>],
        workers: Workers,
    ) -> Result<Vec<f64>> {
        let (rows, columns) = self.shape();
        let len = ENTRIES.check(rows as f64 * columns as f64)?;
        let (assembled, sums) = self.assemble(points, weights, loads, workers)?;
        let mut matrix = match assembled {
            Assembled::Dense(matrix) => matrix,
            Assembled::Entries(lists) => {
                let mut matrix = vec![0.0; len];
                for list in lists {
                    workers.check()?;
                    for (i, j, value) in list {
                        let (i, j) = if self.right.is_none() && j > i { (j, i) } else { (i, j) };
                        matrix[i as usize * columns + j as usize] = value;
                    }
                }
                matrix
            }
        };
        if self.right.is_none() {
            mirror(&mut matrix, rows);
        }
        matrix.reserve_exact(sums.len());
        matrix.extend(sums);
        Ok(matrix)
    }
}

/// The Gram matrix of one grid, without its zeros.
pub fn sparse(
    grid: &Grid,
    route: Option<Route>,
    points: Points,
    weights: Load,
    workers: Workers,
) -> Result<Csr> {
    crate::matrix::check_overlaps(grid, workers)?;
    let size = grid.size();
    match (Gram { left: grid, right: None, route }).assemble(points, weights, &[], workers)?.0 {
        Assembled::Entries(lists) => Csr::symmetric(size, lists, workers),
        Assembled::Dense(matrix) => {
            let lower = |i: usize| {
                let row = (0..=i).map(|j| (i as u32, j as u32, matrix[i * size + j]));
                row.filter(|entry| entry.2 != 0.0).collect()
            };
            Csr::symmetric(size, (0..size).map(lower).collect(), workers)
        }
    }
}

/// Copies the lower triangle to the upper, in tiles that fit the cache.
fn mirror(matrix: &mut [f64], size: usize) {
    for rows in crate::workers::pieces(0..size, 16) {
        for j in 0..rows.end {
            for i in rows.start.max(j + 1)..rows.end {
                matrix[j * size + i] = matrix[i * size + j];
            }
        }
    }
}

/// Runs of jobs whose tables fit the second-level cache together; each run takes one pass.
pub(crate) fn batches<T>(jobs: &[T], len: impl Fn(&T) -> usize) -> Vec<&[T]> {
    // A job also brings about one slot of its own into the block.
    let len = |job| len(job) + crate::block::BLOCK / 2;
    let (mut batches, mut start, mut held) = (vec![], 0, 0);
    for (k, job) in jobs.iter().enumerate() {
        if k > start && held + len(job) > CACHED_NODES {
            batches.push(&jobs[start..k]);
            (start, held) = (k, 0);
        }
        held += len(job);
    }
    batches.extend((start < jobs.len()).then(|| &jobs[start..]));
    batches
}
