//! A few tensor grids that between them hold all of a grid's subspaces.
//!
//! Each subspace belongs to one tensor. Row work is then done once per tensor, in its nodal basis.

use std::collections::HashMap;

use crate::index_set::{depth_in, join};
use crate::{Axes, Grid, Index};

/// Tables up to this many nodes stay in the second-level cache, where a larger one costs a row no
/// more than a small one.
pub(crate) const CACHED_NODES: usize = 1 << 16;

/// A tensor grid with the numbers of the subspaces that it holds.
#[derive(Clone)]
pub(crate) struct Tensor {
    pub index: Index,
    pub members: Vec<usize>,
}

pub(crate) fn nodes(axes: &Axes, index: &[(usize, usize)]) -> f64 {
    index.iter().map(|&(column, depth)| axes[column].nodes(depth) as f64).product()
}

/// Covers the indices, widest first. An index joins a tensor that has all its columns if that needs
/// no deepening, or leaves the tensor with at most `room` nodes.
pub(crate) fn cover(axes: &Axes, indices: &[Index], room: usize) -> Vec<Tensor> {
    let sizes: Vec<f64> = indices.iter().map(|index| nodes(axes, index)).collect();
    let mut order: Vec<usize> = (0..indices.len()).collect();
    order.sort_by(|&a, &b| {
        indices[b].len().cmp(&indices[a].len()).then(sizes[b].total_cmp(&sizes[a]))
    });
    let mut tensors: Vec<Tensor> = vec![];
    // The tensors that have a column, or a pair of columns, keyed by the first and the last.
    let mut having: HashMap<[usize; 2], Vec<usize>> = HashMap::new();
    for member in order {
        let index = &indices[member];
        let candidates = match (index.first(), index.last()) {
            (Some(first), Some(last)) => having.get(&[first.0, last.0]).map_or(&[][..], |v| v),
            _ => &[0][..tensors.len().min(1)],
        };
        let holds = |t: usize| index.iter().all(|f| depth_in(&tensors[t].index, f.0) >= f.1);
        let can_hold = |t: usize| {
            index.iter().all(|f| depth_in(&tensors[t].index, f.0) > 0)
                && nodes(axes, &join(&tensors[t].index, index)) <= room as f64
        };
        let mut found = candidates.iter().copied();
        if let Some(t) = found.clone().find(|&t| holds(t)).or_else(|| found.find(|&t| can_hold(t)))
        {
            tensors[t].index = join(&tensors[t].index, index);
            tensors[t].members.push(member);
        } else {
            for (k, first) in index.iter().enumerate() {
                for last in &index[k..] {
                    having.entry([first.0, last.0]).or_default().push(tensors.len());
                }
            }
            tensors.push(Tensor { index: index.clone(), members: vec![member] });
        }
    }
    tensors
}

/// The cover for one pass over `rows` rows. A table's transform costs about as much per node as
/// eight rows do, and all tables together should stay in the last-level cache.
pub(crate) fn cover_for_rows(axes: &Axes, indices: &[Index], rows: usize) -> Vec<Tensor> {
    let mut room = (rows / 8).min(CACHED_NODES);
    loop {
        let tensors = cover(axes, indices, room);
        let total: f64 = tensors.iter().map(|tensor| nodes(axes, &tensor.index)).sum();
        if room == 0 || total <= 16.0 * CACHED_NODES as f64 {
            return tensors;
        }
        room /= 16;
    }
}

impl Grid {
    /// The one tensor that holds every subspace.
    pub(crate) fn hull(&self) -> Tensor {
        let mut depths = vec![0; self.axes.len()];
        for &(column, depth) in self.subspaces().iter().flatten() {
            depths[column] = depths[column].max(depth);
        }
        let index = depths.into_iter().enumerate().filter(|factor| factor.1 > 0).collect();
        Tensor { index, members: (0..self.subspaces().len()).collect() }
    }
}
