//! The panel route: ΦᵀWΨ by matrix products, a block of rows at a time.

use ndarray::linalg::general_mat_mul;
use ndarray::{ArrayView2, ArrayViewMut2, s};

use super::Gram;
use crate::block::{Block, Slots};
use crate::matrix::ENTRIES;
use crate::panel::{AXIS_COST, PANEL, Panel};
use crate::project::Load;
use crate::workers::{chunk_rows, pieces};
use crate::{Points, Result, Workers};

/// Nanoseconds for one multiplication and addition in a matrix product.
const PRODUCT_COST: f64 = 0.022;
/// Rows of the result in one product. Of a symmetric matrix only the lower stripes are made.
const STRIPE: usize = 192;

pub(super) fn cost(gram: &Gram, rows: usize) -> f64 {
    let (height, width) = (gram.shape().0 as f64, gram.shape().1 as f64);
    if ENTRIES.check(height * width).is_err() {
        return f64::INFINITY;
    }
    let made =
        if gram.right.is_none() { (width + STRIPE as f64).min(2.0 * width) / 2.0 } else { width };
    rows as f64 * (height * made * PRODUCT_COST + (height + width) * AXIS_COST)
}

/// The matrix, or at least its lower triangle if it is symmetric.
pub(super) fn products(
    gram: &Gram,
    points: Points,
    weights: Load,
    workers: Workers,
) -> Result<Vec<f64>> {
    let (height, width) = gram.shape();
    let len = ENTRIES.check(height as f64 * width as f64)?;
    let axes = &gram.left.axes;
    let mut slots = Slots::default();
    let subspaces =
        gram.left.subspaces().iter().chain(gram.right.iter().flat_map(|g| g.subspaces()));
    let panel = Panel::new(axes, subspaces, &mut slots);
    let weighted = weights.values.is_some() || weights.weights.is_some();
    let chunk = chunk_rows(cost(gram, 1), len).max(8 * PANEL);
    workers.sum(0..points.rows(), chunk, &|rows| {
        let mut matrix = vec![0.0; len];
        let mut sums =
            ArrayViewMut2::from_shape((height, width), &mut matrix).expect("sized above");
        let mut block = Block::new(axes, &slots, PANEL, workers.simd);
        let (mut buffer, mut values, mut scaled, mut loads) = (vec![], vec![], vec![], vec![]);
        for rows in pieces(rows, PANEL) {
            block.load(points, rows.clone());
            values.clear();
            panel.visit(&block, &mut buffer, |function| values.extend_from_slice(function));
            let mut right = &values[values.len() - width * block.len..];
            if weighted {
                weights.read(rows, &mut loads);
                scaled.clear();
                for function in right.chunks(block.len) {
                    scaled.extend(function.iter().zip(&loads).map(|(f, w)| f * w));
                }
                right = &scaled;
            }
            let left = ArrayView2::from_shape((height, block.len), &values).expect("filled above");
            let right = ArrayView2::from_shape((width, block.len), right).expect("filled above");
            for stripe in pieces(0..height, if gram.right.is_none() { STRIPE } else { 16 * STRIPE })
            {
                workers.check()?;
                let end = if gram.right.is_none() { stripe.end } else { width };
                let (a, b) = (left.slice(s![stripe.clone(), ..]), right.slice(s![..end, ..]));
                general_mat_mul(1.0, &a, &b.t(), 1.0, &mut sums.slice_mut(s![stripe, ..end]));
            }
        }
        Ok(matrix)
    })
}
