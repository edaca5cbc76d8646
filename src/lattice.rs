//! Downsets as a lattice, and the combination technique: section 3 of Hegland (2003).
//!
//! Every operation walks from an index to its few parents, never over all columns.

use std::collections::{BTreeMap, HashMap, HashSet};

use itertools::{EitherOrBoth, Itertools};

use crate::error::{Limit, require};
use crate::index_set::{SUBSPACES, check_index, depth_in, order, parents};
use crate::{Index, IndexSet, Result};

const FRONTIER: Limit = Limit {
    what: "the frontier",
    unit: "or more indices",
    limit: 1 << 22,
    remedy: "use a smaller index set",
};

/// The greatest index below both.
fn meet(first: &Index, second: &Index) -> Index {
    let lower = first.iter().map(|&(column, depth)| (column, depth.min(depth_in(second, column))));
    lower.filter(|factor| factor.1 > 0).collect()
}

/// One step up in a column that is the index's last or lies after it.
fn raised(index: &Index, column: usize) -> Index {
    let mut child = index.clone();
    match child.last_mut() {
        Some(last) if last.0 == column => last.1 += 1,
        _ => child.push((column, 1)),
    }
    child
}

impl IndexSet {
    /// The members of either set, in order.
    fn beside<'a>(
        &'a self,
        other: &'a Self,
    ) -> Result<impl Iterator<Item = EitherOrBoth<&'a Index>>> {
        let (own, others) = (self.dim(), other.dim());
        require!(own == others, "the index sets have {own} and {others} dimensions");
        Ok(self.indices().iter().merge_join_by(other.indices(), |a, b| order(a, b)))
    }

    pub fn join(&self, other: &Self) -> Result<Self> {
        let indices = self.beside(other)?.map(|index| index.into_left().clone()).collect_vec();
        SUBSPACES.check(indices.len() as f64)?;
        Ok(Self::in_order(self.dim(), indices))
    }

    pub fn meet(&self, other: &Self) -> Result<Self> {
        let shared = self.beside(other)?.filter_map(|index| Some(index.both()?.0.clone()));
        Ok(Self::in_order(self.dim(), shared.collect()))
    }

    pub fn is_subset(&self, other: &Self) -> Result<bool> {
        Ok(self.beside(other)?.all(|index| index.has_right()))
    }

    /// The members with none above them.
    pub fn maximal(&self) -> Vec<Index> {
        let below: HashSet<Index> = self.indices().iter().flat_map(|i| parents(i)).collect();
        self.indices().iter().filter(|index| !below.contains(*index)).cloned().collect()
    }

    /// The least indices outside the set (Proposition 4): each gives one cover of it.
    ///
    /// Each is reached once, by raising its last column. That step must also lead from a parent of
    /// its source to a member, which leaves few columns to try.
    pub fn frontier(&self) -> Result<Vec<Index>> {
        let members: HashSet<&Index> = self.indices().iter().collect();
        let mut steps: HashMap<Index, Vec<usize>> = HashMap::new();
        for index in &self.indices()[1..] {
            let source = parents(index).last().expect("only the constant has no parent");
            steps.entry(source).or_default().push(index[index.len() - 1].0);
        }
        steps.values_mut().for_each(|columns| columns.sort_unstable());
        let (every, mut frontier): (Vec<usize>, _) = ((0..self.dim()).collect(), vec![]);
        for index in self.indices() {
            let last = index.last().map_or(0, |factor| factor.0);
            let known = parents(index).map(|parent| steps.get(&parent).map_or(&[][..], |v| v));
            let later = known.map(|columns| &columns[columns.partition_point(|&c| c < last)..]);
            for &column in later.min_by_key(|columns| columns.len()).unwrap_or(&every) {
                let child = raised(index, column);
                if !members.contains(&child) && parents(&child).all(|p| members.contains(&p)) {
                    frontier.push(child);
                }
            }
            FRONTIER.check(frontier.len() as f64)?;
        }
        Ok(frontier)
    }

    /// The non-zero c_α of (17): the set's indicator, differenced once along each column.
    pub fn combination_coefficients(&self) -> Vec<(Index, i64)> {
        let numbers: HashMap<&Index, usize> = self.indices().iter().zip(0..).collect();
        let mut edges = vec![];
        for (child, index) in self.indices().iter().enumerate() {
            edges.extend(index.iter().zip(parents(index)).map(|(f, p)| (f.0, child, numbers[&p])));
        }
        // Parents come before their children, so within a column each value is read unchanged.
        edges.sort_unstable();
        let mut coefficients = vec![1i64; numbers.len()];
        for (_, child, parent) in edges {
            coefficients[parent] -= coefficients[child];
        }
        self.indices().iter().cloned().zip(coefficients).filter(|entry| entry.1 != 0).collect()
    }

    /// The non-zero d_α of Corollary 3, by which the coefficients change when `new` joins the set:
    /// P_new · Π (1 − P_α) multiplied out, with the shares of coinciding meets summed.
    pub fn combination_update(&self, new: &Index) -> Result<Vec<(Index, i64)>> {
        check_index(new, self.dim())?;
        require!(
            !self.contains(new) && parents(new).all(|parent| self.contains(&parent)),
            "the update needs an index of the frontier, and {new:?} is not one"
        );
        // Under P_new, the projections of the maximal members act as those of its parents do.
        SUBSPACES.check(2f64.powi(new.len() as i32))?;
        let mut update = BTreeMap::from([(new.clone(), 1)]);
        for parent in parents(new) {
            for (index, share) in update.clone() {
                *update.entry(meet(&index, &parent)).or_default() -= share;
            }
        }
        Ok(update.into_iter().filter(|entry| entry.1 != 0).collect())
    }
}
