//! The moment routes: for each pair of tensors, one table of sums over the rows.
//!
//! On a cell of their common refinement, the product of two tensors' functions has degree two in
//! the columns that they share and degree one in the others. Those moments determine the pair's
//! whole block of the Gram matrix, so a row costs 3^shared · 2^others additions however many
//! hierarchical functions it meets.

use super::contract::contract;
use super::{Gram, batches};
use crate::block::Slots;
use crate::cover::Tensor;
use crate::index_set::{depth_in, join};
use crate::kernel::{Layout, extent, row_cost};
use crate::matrix::Entry;
use crate::project::{Load, accumulate};
use crate::{Index, Points, Result, Workers};

/// The most moments in one table: a gigabyte.
const MOMENTS: f64 = (1u64 << 27) as f64;
/// Nanoseconds that the contraction spends on a pair, on a moment per axis, and on a matrix entry.
const PAIR_COST: f64 = 3000.0;
const MOMENT_COST: f64 = 12.0;
const ENTRY_COST: f64 = 15.0;
/// And on a moment for each pair of functions that meet it on the first axis. Functions that are
/// orthogonal under the data's own measure reach far, so on deep axes this outweighs all else.
const OVERLAP_COST: f64 = 0.08;

struct Pair {
    left: usize,
    right: usize,
    index: Index,
    len: usize,
    row_cost: f64,
}

pub(super) struct Plan {
    left: Vec<Tensor>,
    right: Option<Vec<Tensor>>,
    pairs: Vec<Pair>,
    pub cost: f64,
}

/// 2 in the columns that both tensors have, else 1.
fn power(left: &Tensor, right: &Tensor, column: usize) -> usize {
    1 + usize::from(depth_in(&left.index, column) > 0 && depth_in(&right.index, column) > 0)
}

impl Plan {
    /// The plan for these covers, unless it costs more than `bound` or has too large a table.
    pub fn cheaper_than(
        bound: f64,
        gram: &Gram,
        left: Vec<Tensor>,
        right: Option<Vec<Tensor>>,
        rows: usize,
    ) -> Option<Self> {
        let axes = &gram.left.axes;
        let share = if right.is_none() { 0.5 } else { 1.0 };
        let mut cost = share * gram.shape().0 as f64 * gram.shape().1 as f64 * ENTRY_COST;
        let mut pairs = vec![];
        for (a, first) in left.iter().enumerate() {
            for (b, second) in right.as_deref().unwrap_or(&left[..=a]).iter().enumerate() {
                let index = join(&first.index, &second.index);
                let powers = index.iter().map(|&factor| (factor, power(first, second, factor.0)));
                let len: f64 = powers.clone().map(|(f, p)| extent(axes, f, p) as f64).product();
                // A row waits for memory in a table that outgrows the cache.
                let slowdown = if len > 2e5 { 2.0 } else { 1.0 };
                let row_cost = slowdown * row_cost(powers.map(|(f, p)| axes[f.0].degree() * p));
                cost += rows as f64 * row_cost + PAIR_COST + MOMENT_COST * len * index.len() as f64;
                if cost >= bound || len > MOMENTS {
                    return None;
                }
                if let Some(&(column, _)) = index.first() {
                    let overlap = |t: &Tensor| axes[column].overlap(depth_in(&t.index, column));
                    cost += OVERLAP_COST * len * overlap(first) * overlap(second);
                }
                pairs.push(Pair { left: a, right: b, index, len: len as usize, row_cost });
            }
        }
        (cost < bound).then_some(Self { left, right, pairs, cost })
    }

    /// Whether one table holds all the moments of a grid with itself.
    pub fn is_one_table(&self) -> bool {
        self.right.is_none() && self.pairs.len() == 1
    }

    /// The entries under the first load. A plan of one table also gives the projection of a second
    /// load, if there is one.
    pub fn entries(
        &self,
        gram: &Gram,
        points: Points,
        loads: &[Load],
        workers: Workers,
    ) -> Result<(Vec<Vec<Entry>>, Vec<f64>)> {
        let grid = gram.left;
        let tensors = |pair: &Pair| {
            (&self.left[pair.left], &self.right.as_ref().unwrap_or(&self.left)[pair.right])
        };
        let parts = workers.map(batches(&self.pairs, |pair| pair.len), |batch| {
            let mut slots = Slots::default();
            let layout = |pair: &Pair| {
                let (first, second) = tensors(pair);
                let power = |column| power(first, second, column);
                (Layout::new(&grid.axes, &pair.index, power, &mut slots), 0)
            };
            let mut layouts: Vec<_> = batch.iter().map(layout).collect();
            let nodal = |k| (Layout::new(&grid.axes, &self.left[0].index, |_| 1, &mut slots), k);
            layouts.extend((1..loads.len()).map(nodal));
            let cost = batch.iter().map(|pair| pair.row_cost).sum();
            let tables = accumulate(grid, &slots, &layouts, cost, points, loads, workers)?;
            let mut rest = &tables[..];
            let mut lists = vec![];
            for (pair, (layout, _)) in batch.iter().zip(&layouts) {
                let table = rest.split_off(..pair.len).expect("one table a pair");
                let (first, second) = tensors(pair);
                let sides = [(grid, first), (gram.columns(), second)];
                let mirrored = self.right.is_none() && pair.left == pair.right;
                lists.extend(contract(
                    sides,
                    &pair.index,
                    &layout.shape,
                    table,
                    mirrored,
                    workers,
                )?);
            }
            let mut sums = vec![];
            if loads.len() > 1 {
                let functions = self.left[0].members.iter().flat_map(|&member| grid.range(member));
                sums.resize(grid.size(), 0.0);
                let own = grid.collect(&self.left[0], rest, 1, workers.simd);
                functions.zip(own).for_each(|(function, sum)| sums[function] = sum);
            }
            Ok((lists, sums))
        })?;
        let (lists, sums): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        Ok((lists.into_iter().flatten().collect(), sums.concat()))
    }
}
