//! From a table of moments to the Gram entries of two tensors' subspaces.
//!
//! Each axis in turn is summed against a pair of its hierarchical functions, depth first. Only the
//! pairs that overlap and lead to a member of each tensor are followed, and subspaces with the same
//! leading depths share the work on those axes.

use crate::axis::Run;
use crate::cover::Tensor;
use crate::index_set::depth_in;
use crate::matrix::Entry;
use crate::transform::{add_scaled, dot};
use crate::{Axis, Grid, Index, Result, Workers};

/// Subspaces by their depths along the remaining axes; a leaf knows its first coefficient.
#[derive(Default)]
struct Trie {
    children: Vec<(usize, Trie)>,
    offset: usize,
}

impl Trie {
    fn new(grid: &Grid, tensor: &Tensor, columns: &Index) -> Self {
        let mut root = Self::default();
        for &member in &tensor.members {
            let mut node = &mut root;
            for &(column, _) in columns {
                let depth = depth_in(&grid.subspaces()[member], column);
                let place = node.children.iter().position(|c| c.0 == depth).unwrap_or_else(|| {
                    node.children.push((depth, Self::default()));
                    node.children.len() - 1
                });
                node = &mut node.children[place].1;
            }
            node.offset = grid.range(member).start;
        }
        root
    }
}

/// One axis of the table.
struct Step<'a> {
    axis: &'a Axis,
    basis: &'a [Run],
    nodes: usize,
    /// Whether the moments are tridiagonal mass matrices rather than one number a node.
    banded: bool,
    /// The moments at one place along this axis.
    slab: usize,
}

/// A function chosen on the axes so far: where it can go on, and its number within its subspace.
#[derive(Clone, Copy)]
struct Partial<'a> {
    trie: &'a Trie,
    number: usize,
}

impl<'a> Step<'a> {
    /// Each way to go on along this axis, with the function's number on the axis.
    #[inline(always)]
    fn choices(&'a self, from: Partial<'a>) -> impl Iterator<Item = (usize, Partial<'a>)> {
        from.trie.children.iter().flat_map(move |(depth, trie)| {
            let own = self.axis.functions(*depth);
            let first = from.number * own.len();
            own.zip(first..).map(move |(function, number)| (function, Partial { trie, number }))
        })
    }

    /// The moments times one function, at the nodes that it reaches.
    #[inline(always)]
    fn fold(&self, f: &Run, table: &[f64], folded: &mut [f64]) -> std::ops::Range<usize> {
        let (slab, reach) = (self.slab, usize::from(self.banded));
        let nodes = f.start.saturating_sub(reach)..self.nodes.min(f.end() + reach);
        folded[nodes.start * slab..nodes.end * slab].fill(0.0);
        for (node, &value) in (f.start..).zip(&f.values) {
            for to in node.saturating_sub(reach)..self.nodes.min(node + reach + 1) {
                let from = if self.banded { node + to } else { node };
                match slab {
                    1 => folded[to] += value * table[from],
                    _ => add_scaled(&mut folded[to * slab..][..slab], value, &table[from * slab..]),
                }
            }
        }
        nodes
    }
}

/// Follows one left function along the first of `steps`, with every right function that it meets.
/// While `tied`, the two sides have chosen alike so far, and only one of each mirrored pair goes on.
#[expect(clippy::too_many_arguments, reason = "the state of a recursion")]
fn follow(
    steps: &[Step],
    table: &[f64],
    (function, left): (usize, Partial),
    right: Partial,
    tied: bool,
    spare: &mut [f64],
    entries: &mut Vec<Entry>,
    workers: Workers,
) -> Result<()> {
    let (step, rest) = (&steps[0], &steps[1..]);
    let (folded, spare) = spare.split_at_mut(step.nodes * step.slab);
    let (sum, spare) = spare.split_at_mut(step.slab);
    if step.slab > 64 {
        workers.check()?;
    }
    workers.simd.run(
        #[inline(always)]
        || {
            let reached = step.fold(&step.basis[function], table, folded);
            for (other, right) in step.choices(right) {
                let g = &step.basis[other];
                let nodes = reached.start.max(g.start)..reached.end.min(g.end());
                if nodes.is_empty() || (tied && other > function) {
                    continue;
                }
                let values = &g.values[nodes.start - g.start..nodes.end - g.start];
                let Some(next) = rest.first() else {
                    let (i, j) = (left.trie.offset + left.number, right.trie.offset + right.number);
                    let value = dot(values, &folded[nodes]);
                    entries.extend((value != 0.0).then_some((i as u32, j as u32, value)));
                    continue;
                };
                sum.fill(0.0);
                nodes.zip(values).for_each(|(n, &v)| add_scaled(sum, v, &folded[n * step.slab..]));
                let tied = tied && other == function;
                for choice in next.choices(left) {
                    follow(rest, sum, choice, right, tied, spare, entries, workers)?;
                }
            }
            Ok(())
        },
    )
}

/// The entries between the members of two tensors, from their moments on the common `index`.
/// If they are `mirrored`, one tensor on both sides, each pair of functions appears once.
pub(super) fn contract(
    sides: [(&Grid, &Tensor); 2],
    index: &Index,
    shape: &[usize],
    table: &[f64],
    mirrored: bool,
    workers: Workers,
) -> Result<Vec<Vec<Entry>>> {
    let tries = sides.map(|(grid, tensor)| Trie::new(grid, tensor, index));
    let [left, right] = [0, 1].map(|side| Partial { trie: &tries[side], number: 0 });
    let step = |(k, &(column, depth)): (usize, &(usize, usize))| {
        let axis = &*sides[0].0.axes[column];
        let (nodes, slab) = (axis.nodes(depth), shape[k + 1..].iter().product());
        Step { axis, basis: axis.basis(depth), nodes, banded: shape[k] > nodes, slab }
    };
    let steps: Vec<Step> = index.iter().enumerate().map(step).collect();
    let Some(first) = steps.first() else {
        return Ok(vec![vec![(left.trie.offset as u32, right.trie.offset as u32, table[0])]]);
    };
    let choices: Vec<_> = first.choices(left).collect();
    // Tasks take every sixteenth function, since the coarse ones come first and cost the most.
    let tasks = if table.len() > 4096 { 16 } else { 1 };
    workers.map(0..tasks.min(choices.len()), |task| {
        let mut spare = vec![0.0; steps.iter().map(|step| (step.nodes + 1) * step.slab).sum()];
        let mut entries = vec![];
        for &choice in choices[task..].iter().step_by(tasks) {
            follow(&steps, table, choice, right, mirrored, &mut spare, &mut entries, workers)?;
        }
        Ok(entries)
    })
}
