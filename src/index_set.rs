//! Multi-indices and their downsets, (14) in Hegland (2003).
//!
//! Most depths of a multi-index are zero, so only the others are stored, and nothing here costs
//! more because the dimension is large.

use std::collections::HashSet;

use crate::Result;
use crate::error::{Limit, require};

/// The (column, depth) pairs with non-zero depth, by increasing column.
pub type Index = Vec<(usize, usize)>;

pub(crate) const SUBSPACES: Limit = Limit {
    what: "the index set",
    unit: "subspaces",
    limit: 1 << 20,
    remedy: "lower the level or the dimension, or use a total-depth grid for many columns",
};

const COLUMNS: Limit =
    Limit { what: "the index set", unit: "columns", limit: 1 << 20, remedy: "use fewer columns" };

/// The depth of an index in one column.
pub fn depth_in(index: &[(usize, usize)], column: usize) -> usize {
    index.iter().find(|factor| factor.0 == column).map_or(0, |factor| factor.1)
}

/// The least index above both.
pub fn join(first: &[(usize, usize)], second: &[(usize, usize)]) -> Index {
    let mut factors = [first, second].concat();
    factors.sort_unstable_by_key(|&(column, depth)| (column, std::cmp::Reverse(depth)));
    factors.dedup_by_key(|factor| factor.0);
    factors
}

/// The indices that lie one step below an index.
pub fn parents(index: &[(usize, usize)]) -> impl Iterator<Item = Index> {
    (0..index.len()).map(|k| {
        let mut parent = index.to_vec();
        parent[k].1 -= 1;
        parent.retain(|factor| factor.1 > 0);
        parent
    })
}

pub(crate) fn check_index(index: &[(usize, usize)], dim: usize) -> Result<()> {
    require!(
        index.windows(2).all(|pair| pair[0].0 < pair[1].0)
            && index.iter().all(|&(column, depth)| column < dim && depth > 0),
        "an index needs increasing columns below {dim} and positive depths, got {index:?}"
    );
    Ok(())
}

/// The downsets {α : αⱼ ≤ deepestⱼ and Σ max(αⱼ − free, 0) ≤ budget}.
#[derive(Clone, Debug)]
pub struct Rule {
    deepest: Vec<usize>,
    free: usize,
    budget: usize,
}

impl Rule {
    fn new(dim: usize, deepest: usize, free: usize, budget: usize) -> Result<Self> {
        require!(dim > 0, "the dimension must be at least 1");
        Ok(Self { deepest: vec![deepest; COLUMNS.check(dim as f64)?], free, budget })
    }

    /// Bohn's sparse grid, ζ(l) ≤ level.
    pub fn sparse(dim: usize, level: usize) -> Result<Self> {
        Self::new(dim, level + 1, 2, level.saturating_sub(1))
    }

    /// Bohn's full grid, max l ≤ level.
    pub fn full(dim: usize, level: usize) -> Result<Self> {
        Self::new(dim, level + 1, level + 1, 0)
    }

    /// Hegland's sparse grid, Σ α ≤ depth.
    pub fn total_depth(dim: usize, depth: usize) -> Result<Self> {
        Self::new(dim, depth, 0, depth)
    }

    /// The same rule, ending where the chains of some axes do.
    pub fn within(mut self, depths: impl Iterator<Item = usize>) -> Self {
        self.deepest.iter_mut().zip(depths).for_each(|(own, depth)| *own = depth.min(*own));
        self
    }

    /// Σ over the indices of Π size(column, depth), without listing them.
    pub fn count(&self, size: impl Fn(usize, usize) -> f64) -> f64 {
        let mut by_cost = vec![0.0; self.budget + 1];
        by_cost[0] = 1.0;
        for (column, &deepest) in self.deepest.iter().enumerate() {
            for spent in (0..=self.budget).rev() {
                let ways = |depth: usize| {
                    let before = spent.checked_sub(depth.saturating_sub(self.free));
                    before.map_or(0.0, |before| by_cost[before] * size(column, depth))
                };
                by_cost[spent] += (1..=deepest).map(ways).sum::<f64>();
            }
        }
        by_cost.iter().sum()
    }

    pub fn index_set(&self) -> Result<IndexSet> {
        let mut indices = Vec::with_capacity(SUBSPACES.check(self.count(|_, _| 1.0))?);
        self.extend(&mut vec![], self.budget, &mut indices);
        Ok(IndexSet::sorted(self.deepest.len(), indices))
    }

    fn extend(&self, index: &mut Index, budget: usize, indices: &mut Vec<Index>) {
        indices.push(index.clone());
        if budget + self.free == 0 {
            return;
        }
        for column in index.last().map_or(0, |factor| factor.0 + 1)..self.deepest.len() {
            for depth in 1..=self.deepest[column].min(budget + self.free) {
                index.push((column, depth));
                self.extend(index, budget - depth.saturating_sub(self.free), indices);
                index.pop();
            }
        }
    }
}

/// A set of indices that holds everything below each of its members.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct IndexSet {
    dim: usize,
    /// In the [`order`].
    indices: Vec<Index>,
}

/// By total depth, and then by factors.
pub(crate) fn order(first: &Index, second: &Index) -> std::cmp::Ordering {
    let total = |index: &Index| index.iter().map(|factor| factor.1).sum::<usize>();
    total(first).cmp(&total(second)).then_with(|| first.cmp(second))
}

impl IndexSet {
    pub(crate) fn in_order(dim: usize, indices: Vec<Index>) -> Self {
        Self { dim, indices }
    }

    fn sorted(dim: usize, mut indices: Vec<Index>) -> Self {
        indices.sort_unstable_by(order);
        Self { dim, indices }
    }

    /// The smallest downset that holds the generators and the constant.
    pub fn generated(dim: usize, mut generators: Vec<Index>) -> Result<Self> {
        for index in &generators {
            check_index(index, dim)?;
            SUBSPACES.check(index.iter().map(|factor| factor.1 as f64 + 1.0).product())?;
        }
        let mut members = HashSet::from([vec![]]);
        while let Some(index) = generators.pop() {
            if !members.contains(&index) {
                generators.extend(parents(&index));
                members.insert(index);
                SUBSPACES.check(members.len() as f64)?;
            }
        }
        Ok(Self::sorted(dim, members.into_iter().collect()))
    }

    pub fn dim(&self) -> usize {
        self.dim
    }

    pub fn indices(&self) -> &[Index] {
        &self.indices
    }

    pub fn contains(&self, index: &Index) -> bool {
        self.indices.binary_search_by(|member| order(member, index)).is_ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_lists_a_downset_of_the_size_that_it_counts() {
        for rule in [Rule::sparse(3, 4), Rule::full(2, 3), Rule::total_depth(7, 3)] {
            let rule = rule.unwrap();
            let set = rule.index_set().unwrap();
            assert_eq!(set.indices().len() as f64, rule.count(|_, _| 1.0));
            assert!(set.indices().iter().all(|i| parents(i).all(|parent| set.contains(&parent))));
        }
    }
}
