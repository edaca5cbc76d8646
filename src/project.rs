//! The transpose of evaluation: Σᵢ loadᵢ·φ(xᵢ) for every function φ of a grid.
//!
//! The same pass gives Σᵢ loadᵢ·φ(xᵢ)², the diagonal of a Gram matrix. Each tensor of a cover goes
//! by its nodal table or by a dense panel, whichever is counted as cheaper.

use std::ops::Range;

use ndarray::ArrayView1;

use crate::block::{BLOCK, Block, Slots, read};
use crate::cover::{Tensor, cover_for_rows};
use crate::error::require;
use crate::kernel::{Layout, Scratch, extent, row_cost};
use crate::panel::{AXIS_COST, PANEL, PRODUCT_COST, Panel};
use crate::transform::{NODES, dot, sum_of};
use crate::workers::{chunk_rows, pieces};
use crate::{Grid, Points, Result, Workers};

/// One number a row: weight · (value − centre), where either may be absent.
#[derive(Clone, Copy, Default)]
pub struct Load<'a> {
    pub values: Option<ArrayView1<'a, f64>>,
    pub centre: f64,
    pub weights: Option<ArrayView1<'a, f64>>,
    /// Whether the load meets the squares of the functions.
    pub squared: bool,
}

impl Load<'_> {
    pub(crate) fn check(&self, rows: usize) -> Result<()> {
        for column in [self.values, self.weights].iter().flatten() {
            require!(column.len() == rows, "got {} values for {rows} rows", column.len());
        }
        Ok(())
    }

    fn power(&self) -> usize {
        1 + usize::from(self.squared)
    }

    pub(crate) fn read(&self, rows: Range<usize>, out: &mut Vec<f64>) {
        out.resize(rows.len(), 1.0);
        match (self.values, self.weights) {
            (None, None) => {}
            (None, Some(weights)) => read(weights, rows, out),
            (Some(values), weights) => {
                read(values, rows.clone(), out);
                out.iter_mut().for_each(|value| *value -= self.centre);
                if let Some(weights) = weights {
                    out.iter_mut().zip(rows).for_each(|(value, row)| *value *= weights[row]);
                }
            }
        }
    }
}

/// The sums of each load: loads by functions.
pub fn project(grid: &Grid, points: Points, loads: &[Load], workers: Workers) -> Result<Vec<f64>> {
    points.check(&grid.axes)?;
    loads.iter().try_for_each(|load| load.check(points.rows()))?;
    crate::matrix::ENTRIES.check(loads.len() as f64 * grid.size() as f64)?;
    if loads.is_empty() {
        return Ok(vec![]);
    }
    let rows = points.rows() as f64;
    let (mut nodal, mut dense) = (vec![], vec![]);
    for tensor in cover_for_rows(&grid.axes, grid.subspaces(), points.rows()) {
        let (cost, len) = nodal_cost(grid, &tensor, loads);
        let by_table = rows * cost + 3.0 * len * tensor.index.len() as f64;
        if by_table < rows * dense_cost(grid, &tensor.members, loads.len()) {
            NODES.check(len)?;
            nodal.push((tensor, cost, len as usize));
        } else {
            dense.extend(tensor.members);
        }
    }
    let mut sums = vec![0.0; loads.len() * grid.size()];
    let mut store = |members: &mut dyn Iterator<Item = &usize>, parts: &[f64]| {
        let functions = members.flat_map(|&member| grid.range(member));
        for (function, parts) in functions.zip(parts.chunks(loads.len())) {
            parts.iter().enumerate().for_each(|(k, part)| sums[k * grid.size() + function] = *part);
        }
    };
    let batches = crate::gram::batches(&nodal, |job| job.2);
    let parts = workers.map(&batches, |batch| by_tables(grid, batch, points, loads, workers))?;
    store(&mut nodal.iter().flat_map(|job| &job.0.members), &parts.concat());
    store(&mut dense.iter(), &by_panel(grid, &dense, points, loads, workers)?);
    Ok(sums)
}

/// Nanoseconds a row, and the length of the tables.
fn nodal_cost(grid: &Grid, tensor: &Tensor, loads: &[Load]) -> (f64, f64) {
    loads.iter().fold((0.0, 0.0), |(cost, len), load| {
        let degrees = tensor.index.iter().map(|f| grid.axes[f.0].degree() * load.power());
        let extents = tensor.index.iter().map(|&f| extent(&grid.axes, f, load.power()) as f64);
        (cost + row_cost(degrees), len + extents.product::<f64>())
    })
}

/// Nanoseconds a row. The functions of a shallow depth are shared by so many subspaces as to be free.
fn dense_cost(grid: &Grid, members: &[usize], loads: usize) -> f64 {
    let each = members.iter().map(|&member| {
        let sizes = grid.subspaces()[member].iter().map(|f| grid.axes[f.0].functions(f.1).len());
        let along_axes: usize = sizes.filter(|&size| size > 4).sum();
        along_axes as f64 * AXIS_COST
            + (grid.range(member).len() * (1 + loads)) as f64 * PRODUCT_COST
    });
    each.sum()
}

/// Functions by loads, in the order of the tensors' members.
fn by_tables(
    grid: &Grid,
    jobs: &[(Tensor, f64, usize)],
    points: Points,
    loads: &[Load],
    workers: Workers,
) -> Result<Vec<f64>> {
    let mut slots = Slots::default();
    let mut layouts = vec![];
    for (tensor, ..) in jobs {
        let each = loads.iter().enumerate();
        layouts.extend(each.map(|(k, load)| {
            (Layout::new(&grid.axes, &tensor.index, |_| load.power(), &mut slots), k)
        }));
    }
    let cost = jobs.iter().map(|job| job.1).sum();
    let tables = accumulate(grid, &slots, &layouts, cost, points, loads, workers)?;
    let mut rest = &tables[..];
    let mut sums = vec![];
    for ((tensor, ..), layouts) in jobs.iter().zip(layouts.chunks(loads.len())) {
        workers.check()?;
        let collect = |(layout, load): &(Layout, usize)| {
            let table = rest.split_off(..layout.len()).expect("one table a layout");
            grid.collect(tensor, table, loads[*load].power(), workers.simd)
        };
        let parts: Vec<Vec<f64>> = layouts.iter().map(collect).collect();
        sums.extend((0..parts[0].len()).flat_map(|f| parts.iter().map(move |part| part[f])));
    }
    Ok(sums)
}

/// One pass that fills a table for each (layout, number of its load), all end to end.
pub(crate) fn accumulate(
    grid: &Grid,
    slots: &Slots,
    layouts: &[(Layout, usize)],
    cost: f64,
    points: Points,
    loads: &[Load],
    workers: Workers,
) -> Result<Vec<f64>> {
    let len = layouts.iter().map(|(layout, _)| layout.len()).sum();
    workers.sum(0..points.rows(), chunk_rows(cost, len), &|rows| {
        let mut tables = vec![0.0; len];
        let mut block = Block::new(&grid.axes, slots, BLOCK, workers.simd);
        let (mut scratch, mut values) = (Scratch::default(), vec![vec![]; loads.len()]);
        for rows in pieces(rows, BLOCK) {
            workers.check()?;
            block.load(points, rows.clone());
            loads.iter().zip(&mut values).for_each(|(load, out)| load.read(rows.clone(), out));
            let mut start = 0;
            for (layout, load) in layouts {
                layout.scatter(&block, Some(&values[*load]), &mut tables[start..], &mut scratch);
                start += layout.len();
            }
        }
        Ok(tables)
    })
}

/// Functions by loads, in the order of the members.
fn by_panel(
    grid: &Grid,
    members: &[usize],
    points: Points,
    loads: &[Load],
    workers: Workers,
) -> Result<Vec<f64>> {
    if members.is_empty() {
        return Ok(vec![]);
    }
    let mut slots = Slots::default();
    let panel = Panel::new(&grid.axes, members.iter().map(|&m| &grid.subspaces()[m]), &mut slots);
    let len = loads.len() * members.iter().map(|&m| grid.range(m).len()).sum::<usize>();
    let chunk = chunk_rows(dense_cost(grid, members, loads.len()), len).max(8 * PANEL);
    workers.sum(0..points.rows(), chunk, &|rows| {
        let mut sums = vec![0.0; len];
        let mut block = Block::new(&grid.axes, &slots, PANEL, workers.simd);
        let (mut buffer, mut values) = (vec![], vec![vec![]; loads.len()]);
        for rows in pieces(rows, PANEL) {
            workers.check()?;
            block.load(points, rows.clone());
            loads.iter().zip(&mut values).for_each(|(load, out)| load.read(rows.clone(), out));
            let mut places = sums.iter_mut();
            panel.visit(&block, &mut buffer, |function| {
                workers.simd.run(
                    #[inline(always)]
                    || {
                        for ((load, values), sum) in loads.iter().zip(&values).zip(&mut places) {
                            *sum += if load.squared {
                                sum_of(function, values, |f, w| f * f * w)
                            } else {
                                dot(function, values)
                            };
                        }
                    },
                )
            });
        }
        Ok(sums)
    })
}
