//! The one pass that checks a table of numbers: each column's range and its gaps.

use ndarray::{ArrayView2, s};

use crate::workers::pieces;
use crate::{Result, Workers};

/// The least and the greatest value that is not NaN, and the number of NaNs.
pub type Summary = [f64; 3];

const EMPTY: Summary = [f64::INFINITY, f64::NEG_INFINITY, 0.0];

/// Summaries of the values at each place modulo `width`, kept side by side so that they vectorise.
#[inline(always)]
fn by_lane(values: &[f64], width: usize) -> Vec<Summary> {
    let [mut lows, mut highs, mut gaps] = EMPTY.map(|start| vec![start; width]);
    for chunk in values.chunks(width) {
        for (((low, high), gaps), &x) in lows.iter_mut().zip(&mut highs).zip(&mut gaps).zip(chunk) {
            *low = if x < *low { x } else { *low };
            *high = if x > *high { x } else { *high };
            *gaps += if x.is_nan() { 1.0 } else { 0.0 };
        }
    }
    (0..width).map(|lane| [lows[lane], highs[lane], gaps[lane]]).collect()
}

/// Adds summaries whose columns repeat in order.
fn merge(total: &mut [Summary], parts: impl IntoIterator<Item = Summary>) {
    for (k, part) in parts.into_iter().enumerate() {
        let own = &mut total[k % total.len()];
        *own = [own[0].min(part[0]), own[1].max(part[1]), own[2] + part[2]];
    }
}

pub fn summarise(table: ArrayView2<f64>, workers: Workers) -> Result<Vec<Summary>> {
    const LANES: usize = 64;
    let columns = table.ncols();
    let mut total = vec![EMPTY; columns];
    let parts = workers.map(pieces(0..table.nrows(), (1 << 18) / columns.max(1) + 1), |rows| {
        let part = table.slice(s![rows, ..]);
        let mut own = vec![EMPTY; columns];
        let scan = |own: &mut [Summary], values: &[f64]| {
            let width = own.len() * (LANES / own.len()).min(values.len()).max(1);
            merge(
                own,
                workers.simd.run(
                    #[inline(always)]
                    || by_lane(values, width),
                ),
            );
        };
        match part.as_slice() {
            Some(values) if columns > 0 => scan(&mut own, values),
            _ => {
                for (column, own) in part.columns().into_iter().zip(own.chunks_mut(1)) {
                    scan(own, column.as_standard_layout().as_slice().expect("standard layout"));
                }
            }
        }
        Ok(own)
    })?;
    merge(&mut total, parts.into_iter().flatten());
    Ok(total)
}
