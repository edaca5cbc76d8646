//! A block of rows, located on the depths that a call needs.
//!
//! Each (column, depth) in use is a *slot*. Loading a block fills, for every slot, the rows' cells
//! and their fractions within them. Kernels read nothing else of the rows.

use std::collections::HashMap;
use std::ops::Range;

use ndarray::{ArrayView1, ArrayView2, s};

use crate::axis::Coarsening;
use crate::error::require;
use crate::{Axes, Result, Simd};

/// Rows in a block: a few slots and a small table then fit the first-level cache together.
pub(crate) const BLOCK: usize = 512;

/// Rows by columns, with any strides.
#[derive(Clone, Copy)]
pub struct Points<'a> {
    pub values: ArrayView2<'a, f64>,
    /// Whether the values are already positions, as [`crate::Axis::locate`] gives them.
    pub located: bool,
}

impl Points<'_> {
    pub fn rows(&self) -> usize {
        self.values.nrows()
    }

    pub(crate) fn check(&self, axes: &Axes) -> Result<()> {
        let (columns, dim) = (self.values.ncols(), axes.len());
        require!(columns == dim, "the points have {columns} columns, but the grid has {dim}");
        Ok(())
    }
}

/// Copies part of a column, whatever its stride.
pub(crate) fn read(column: ArrayView1<f64>, rows: Range<usize>, out: &mut [f64]) {
    let part = column.slice_move(s![rows]);
    match part.as_slice() {
        Some(contiguous) => out.copy_from_slice(contiguous),
        None => ndarray::Zip::from(out).and(part).for_each(|to, from| *to = *from),
    }
}

/// A number held to [0, top]. NaN gives 0, so that no input can lead outside a table.
#[inline(always)]
pub(crate) fn within(x: f64, top: f64) -> f64 {
    let x = if x > 0.0 { x } else { 0.0 };
    if x < top { x } else { top }
}

/// The nearest whole number, as a float and as an integer. Adding 1.5·2⁵² leaves it in the low
/// bits, which vectorises on every instruction set, unlike `round` and `as`.
#[inline(always)]
fn nearest(x: f64) -> (f64, u32) {
    const SHIFT: f64 = 6_755_399_441_055_744.0;
    let shifted = x + SHIFT;
    (shifted - SHIFT, shifted.to_bits() as u32)
}

/// The (column, depth) pairs that a call needs, numbered as they were first asked for.
#[derive(Default)]
pub(crate) struct Slots {
    numbers: HashMap<(usize, usize), usize>,
    /// (column, depth, slot), by column.
    by_column: Vec<(usize, usize, usize)>,
}

impl Slots {
    pub fn of(&mut self, factor: (usize, usize)) -> usize {
        let next = self.numbers.len();
        *self.numbers.entry(factor).or_insert_with(|| {
            let place = self.by_column.partition_point(|entry| entry.0 <= factor.0);
            self.by_column.insert(place, (factor.0, factor.1, next));
            next
        })
    }

    pub fn len(&self) -> usize {
        self.by_column.len()
    }
}

pub(crate) struct Block<'a> {
    axes: &'a Axes,
    slots: &'a Slots,
    pub simd: Simd,
    capacity: usize,
    /// The number of rows now loaded.
    pub len: usize,
    finest: Vec<f64>,
    finest_cells: Vec<u32>,
    cells: Vec<u32>,
    fractions: Vec<f64>,
}

impl<'a> Block<'a> {
    pub fn new(axes: &'a Axes, slots: &'a Slots, capacity: usize, simd: Simd) -> Self {
        let all = capacity * slots.len();
        let (finest, cells, fractions) = (vec![0.0; capacity], vec![0; all], vec![0.0; all]);
        Self {
            axes,
            slots,
            simd,
            capacity,
            len: 0,
            finest,
            finest_cells: vec![0; capacity],
            cells,
            fractions,
        }
    }

    pub fn cells(&self, slot: usize) -> &[u32] {
        &self.cells[slot * self.capacity..][..self.len]
    }

    pub fn fractions(&self, slot: usize) -> &[f64] {
        &self.fractions[slot * self.capacity..][..self.len]
    }

    pub fn load(&mut self, points: Points, rows: Range<usize>) {
        self.len = rows.len();
        let (finest, finest_cells) = (&mut self.finest[..self.len], &mut self.finest_cells);
        for slots in self.slots.by_column.chunk_by(|a, b| a.0 == b.0) {
            let axis = &self.axes[slots[0].0];
            read(points.values.column(slots[0].0), rows.clone(), finest);
            if !points.located {
                axis.locate(finest, self.simd);
            }
            if let Coarsening::Table(table) = axis.coarsening(slots[0].1) {
                let last = (table.len() - 1) as f64;
                self.simd.run(
                    #[inline(always)]
                    || split(finest, finest_cells, 0.5, last),
                );
            }
            for &(_, depth, slot) in slots {
                let cells = &mut self.cells[slot * self.capacity..][..self.len];
                let positions = &mut self.fractions[slot * self.capacity..][..self.len];
                match axis.coarsening(depth) {
                    &Coarsening::Scale(scale) => self.simd.run(
                        #[inline(always)]
                        || {
                            let scaled = finest.iter().map(move |x| x * scale);
                            positions.iter_mut().zip(scaled).for_each(|(p, x)| *p = x)
                        },
                    ),
                    // Plain loads beat the gather instructions here.
                    Coarsening::Table(table) => {
                        for ((position, &cell), t) in
                            positions.iter_mut().zip(&*finest_cells).zip(&*finest)
                        {
                            let [low, rise] = table[cell as usize];
                            *position = low + t * rise;
                        }
                    }
                }
                let (half, last) =
                    (axis.degree() as f64 / 2.0, axis.nodes(depth) - 1 - axis.degree());
                self.simd.run(
                    #[inline(always)]
                    || split(positions, cells, half, last as f64),
                );
            }
        }
    }
}

/// Splits positions into cells, of which `last` is the last, and fractions. With `half` = ½ a
/// position on a node may fall to the cell on either side; with 0 it must be whole.
#[inline(always)]
fn split(positions: &mut [f64], cells: &mut [u32], half: f64, last: f64) {
    for (cell, position) in cells.iter_mut().zip(positions) {
        let whole;
        (whole, *cell) = nearest(within(*position - half, last));
        *position -= whole;
    }
}
