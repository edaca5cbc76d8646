//! A function as a sum of nodal tables, and its evaluation.

use ndarray::{ArrayViewMut3, Axis, aview1, s};

use crate::block::{BLOCK, Block, Slots};
use crate::cover::{CACHED_NODES, nodes};
use crate::error::require;
use crate::grid::check_on_axes;
use crate::kernel::{Layout, Scratch, row_cost};
use crate::workers::{chunk_rows, pieces};
use crate::{Axes, Error, Index, Points, Result, Workers};

/// The values of one tensor grid's function: outputs by nodes, row-major.
#[derive(Clone)]
pub struct Table {
    pub index: Index,
    pub values: Vec<f64>,
}

pub struct Expansion {
    axes: Axes,
    outputs: usize,
    tables: Vec<Table>,
    layouts: Vec<Layout>,
    slots: Slots,
    /// Nanoseconds a row, roughly.
    cost: f64,
    /// Rows in a block. Tables that outgrow the cache are read by many rows at a visit.
    block: usize,
}

impl Expansion {
    pub fn new(axes: Axes, outputs: usize, tables: Vec<Table>) -> Result<Self> {
        require!(outputs > 0, "an expansion needs at least one output");
        for Table { index, values } in &tables {
            check_on_axes(&axes, index)?;
            let (got, needed) = (values.len(), nodes(&axes, index) * outputs as f64);
            require!(
                got as f64 == needed,
                "the table of {index:?} needs {needed} values, got {got}"
            );
        }
        let total: usize = tables.iter().map(|table| table.values.len()).sum();
        crate::transform::NODES.check(total as f64)?;
        let mut slots = Slots::default();
        let layouts =
            tables.iter().map(|t| Layout::new(&axes, &t.index, |_| 1, &mut slots)).collect();
        let each = tables.iter().map(|t| row_cost(t.index.iter().map(|f| axes[f.0].degree())));
        let cost = each.sum::<f64>() * outputs as f64 + slots.len() as f64;
        let block = if total > 2 * CACHED_NODES { 8 * BLOCK } else { BLOCK };
        Ok(Self { axes, outputs, tables, layouts, slots, cost, block })
    }

    pub fn axes(&self) -> &Axes {
        &self.axes
    }

    pub fn outputs(&self) -> usize {
        self.outputs
    }

    pub fn tables(&self) -> &[Table] {
        &self.tables
    }

    /// The number of values in all tables.
    pub fn size(&self) -> usize {
        self.tables.iter().map(|table| table.values.len()).sum()
    }

    pub fn shape(&self, table: usize) -> &[usize] {
        &self.layouts[table].shape
    }

    /// Nanoseconds that evaluation takes for one row, roughly.
    pub fn row_cost(&self) -> f64 {
        self.cost
    }

    /// Adds the function's values to `out`, rows by outputs.
    pub fn evaluate(&self, points: Points, out: &mut [f64], workers: Workers) -> Result<()> {
        let out = ArrayViewMut3::from_shape((points.rows(), 1, self.outputs), out);
        let out = out.map_err(|_| Error::Invalid("the output has the wrong length".into()))?;
        self.evaluate_parts(points, &[self.tables.len()], out, workers)
    }

    /// Adds to `out` the sums of runs of tables with these lengths: rows by runs by outputs.
    pub fn evaluate_parts(
        &self,
        points: Points,
        lengths: &[usize],
        mut out: ArrayViewMut3<f64>,
        workers: Workers,
    ) -> Result<()> {
        points.check(&self.axes)?;
        require!(
            out.dim() == (points.rows(), lengths.len(), self.outputs)
                && lengths.iter().sum::<usize>() == self.tables.len(),
            "the parts must hold every table, and the output a place for each"
        );
        // A row's value does not depend on its chunk, and each chunk sets up a block.
        let share = points.rows() / (8 * workers.threads());
        let chunk = chunk_rows(self.cost, 0).max(share).next_multiple_of(self.block);
        let chunks = pieces(0..points.rows(), chunk).zip(out.axis_chunks_iter_mut(Axis(0), chunk));
        workers.map(chunks, |(rows, mut out)| {
            let capacity = self.block.min(rows.len());
            let mut block = Block::new(&self.axes, &self.slots, capacity, workers.simd);
            let (mut scratch, mut sums) = (Scratch::default(), vec![0.0; capacity]);
            for (rows, mut out) in
                pieces(rows, capacity).zip(out.axis_chunks_iter_mut(Axis(0), capacity))
            {
                block.load(points, rows);
                for output in 0..self.outputs {
                    let mut tables = self.tables.iter().zip(&self.layouts).enumerate();
                    for (part, &length) in lengths.iter().enumerate() {
                        let mut column = out.slice_mut(s![.., part, output]);
                        let direct = column.is_standard_layout();
                        let own_sums = column.as_slice_mut().unwrap_or(&mut sums);
                        for (number, (table, layout)) in tables.by_ref().take(length) {
                            if number % 256 == 0 {
                                workers.check()?;
                            }
                            let own = &table.values[output * layout.len()..];
                            layout.gather(&block, own, own_sums, &mut scratch);
                        }
                        if !direct {
                            column += &aview1(&sums[..block.len]);
                            sums.fill(0.0);
                        }
                    }
                }
            }
            Ok(())
        })?;
        Ok(())
    }
}
