//! The hierarchical functions of some subspaces at a block of rows, one vector a function.
//!
//! A subspace over q columns with only a few functions costs less this way than through its 2^q
//! nodal weights, and the vectors feed dense matrix products.

use crate::block::{Block, Slots};
use crate::{Axes, Index};

/// Rows in a panel.
pub(crate) const PANEL: usize = 256;

/// Nanoseconds that one function takes at one row: along one axis, and as a product of those.
pub(crate) const AXIS_COST: f64 = 0.7;
pub(crate) const PRODUCT_COST: f64 = 0.12;

/// The one-dimensional functions that some subspaces are products of.
pub(crate) struct Panel {
    /// For each subspace and each of its columns, a range of `functions`.
    subspaces: Vec<Vec<std::ops::Range<usize>>>,
    /// Each function's slot and, for each cell, its value at the first node and its rise.
    functions: Vec<(usize, Vec<[f64; 2]>)>,
}

impl Panel {
    pub fn new<'a>(
        axes: &Axes,
        indices: impl Iterator<Item = &'a Index>,
        slots: &mut Slots,
    ) -> Self {
        let mut functions = vec![];
        let mut ranges = std::collections::HashMap::new();
        let mut range = |&(column, depth): &(usize, usize)| {
            let range = ranges.entry((column, depth)).or_insert_with(|| {
                let (axis, slot, start) =
                    (&axes[column], slots.of((column, depth)), functions.len());
                for f in axis.own(depth) {
                    let cells = (0..axis.nodes(depth)).map(|n| [f.at(n), f.at(n + 1) - f.at(n)]);
                    functions.push((slot, cells.collect()));
                }
                start..functions.len()
            });
            range.clone()
        };
        let subspaces = indices.map(|index| index.iter().map(&mut range).collect()).collect();
        Self { subspaces, functions }
    }

    /// Visits every function's values at the block's rows, in the order of the coefficients.
    pub fn visit(&self, block: &Block, buffer: &mut Vec<f64>, mut visit: impl FnMut(&[f64])) {
        let len = block.len;
        let order = self.subspaces.iter().map(Vec::len).max().unwrap_or(0);
        buffer.resize((self.functions.len() + order + 1) * len, 0.0);
        let (values, spare) = buffer.split_at_mut(self.functions.len() * len);
        for ((slot, cells), values) in self.functions.iter().zip(values.chunks_mut(len)) {
            for ((value, &cell), t) in
                values.iter_mut().zip(block.cells(*slot)).zip(block.fractions(*slot))
            {
                let [low, rise] = cells[cell as usize];
                *value = low + t * rise;
            }
        }
        for ranges in &self.subspaces {
            match ranges.split_first() {
                Some((first, rest)) => {
                    for own in values[first.start * len..first.end * len].chunks(len) {
                        multiply(block, values, rest, own, spare, &mut visit);
                    }
                }
                None => {
                    spare[..len].fill(1.0);
                    visit(&spare[..len]);
                }
            }
        }
    }
}

fn multiply(
    block: &Block,
    values: &[f64],
    ranges: &[std::ops::Range<usize>],
    prefix: &[f64],
    spare: &mut [f64],
    visit: &mut impl FnMut(&[f64]),
) {
    let Some((range, rest)) = ranges.split_first() else { return visit(prefix) };
    let (product, spare) = spare.split_at_mut(block.len);
    for own in values[range.start * block.len..range.end * block.len].chunks(block.len) {
        block.simd.run(
            #[inline(always)]
            || product.iter_mut().zip(prefix).zip(own).for_each(|((out, a), b)| *out = a * b),
        );
        multiply(block, values, rest, product, spare, visit);
    }
}
