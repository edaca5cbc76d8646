//! A list of subspaces over some axes, which numbers their functions.
//!
//! Coefficients follow the list, row-major within each subspace. The list is usually a downset, but
//! need not be: the search also looks at candidates alone.

use std::sync::Arc;

use crate::error::{Limit, require};
use crate::index_set::{Rule, SUBSPACES, check_index};
use crate::{Axis, Index, Result};

/// One axis a column.
pub type Axes = Arc<[Arc<Axis>]>;

const FUNCTIONS: Limit =
    Limit { what: "the grid", unit: "functions", limit: 1 << 24, remedy: SUBSPACES.remedy };

pub struct Grid {
    pub axes: Axes,
    subspaces: Vec<Index>,
    /// Where each subspace's coefficients start, and where the last one's end.
    offsets: Vec<usize>,
}

pub(crate) fn check_on_axes(axes: &Axes, index: &[(usize, usize)]) -> Result<()> {
    check_index(index, axes.len())?;
    for &(column, depth) in index {
        let deepest = axes[column].depth();
        require!(depth <= deepest, "column {column} has depths up to {deepest}, not {depth}");
    }
    Ok(())
}

/// The number of functions in a subspace.
pub(crate) fn subspace_size(axes: &Axes, index: &[(usize, usize)]) -> f64 {
    index.iter().map(|&(column, depth)| axes[column].functions(depth).len() as f64).product()
}

impl Grid {
    pub fn new(axes: Axes, subspaces: Vec<Index>) -> Result<Self> {
        subspaces.iter().try_for_each(|index| check_on_axes(&axes, index))?;
        FUNCTIONS.check(subspaces.iter().map(|index| subspace_size(&axes, index)).sum())?;
        let mut offsets = vec![0];
        for index in &subspaces {
            offsets.push(offsets[offsets.len() - 1] + subspace_size(&axes, index) as usize);
        }
        Ok(Self { axes, subspaces, offsets })
    }

    /// The number of functions that [`Self::from_rule`] would give.
    pub fn count(axes: &Axes, rule: Rule) -> f64 {
        let rule = rule.within(axes.iter().map(|axis| axis.depth()));
        rule.count(|column, depth| axes[column].functions(depth).len() as f64)
    }

    /// The subspaces of a rule, as far as the axes reach.
    pub fn from_rule(axes: Axes, rule: Rule) -> Result<Self> {
        FUNCTIONS.check(Self::count(&axes, rule.clone()))?;
        let set = rule.within(axes.iter().map(|axis| axis.depth())).index_set()?;
        Self::new(axes, set.indices().to_vec())
    }

    pub fn subspaces(&self) -> &[Index] {
        &self.subspaces
    }

    pub fn offsets(&self) -> &[usize] {
        &self.offsets
    }

    pub fn size(&self) -> usize {
        self.offsets[self.subspaces.len()]
    }

    /// The place of a subspace's coefficients.
    pub fn range(&self, subspace: usize) -> std::ops::Range<usize> {
        self.offsets[subspace]..self.offsets[subspace + 1]
    }

    /// The node that each function belongs to, as a share of each axis's nodes: functions by
    /// columns. On dyadic axes these are the grid points in the unit cube.
    pub fn points(&self) -> Result<Vec<f64>> {
        let dim = self.axes.len();
        let len = crate::matrix::ENTRIES.check(self.size() as f64 * dim as f64)?;
        let mut points = vec![0.0; len];
        for (subspace, index) in self.subspaces.iter().enumerate() {
            for (mut rest, function) in self.range(subspace).enumerate() {
                for &(column, depth) in index.iter().rev() {
                    let (axis, new) = (&self.axes[column], &self.axes[column].level(depth).new);
                    let last = (axis.dimension(depth) - 1) as f64;
                    points[function * dim + column] = new[rest % new.len()] as f64 / last;
                    rest /= new.len();
                }
            }
        }
        Ok(points)
    }
}
