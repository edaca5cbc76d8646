//! Exact operations on nodal tables: sums, and the split into ANOVA terms.
//!
//! All are made of three steps along one axis: refining to the next depth, averaging under the
//! axis's measure, and subtracting that average.

use std::collections::BTreeMap;

use crate::cover::{cover, nodes};
use crate::error::require;
use crate::index_set::depth_in;
use crate::transform::{add_scaled, dot};
use crate::{Axes, Expansion, Index, Result, Table, Workers};

/// Tables of one term are merged up to this many nodes; beyond it only into one that holds them.
const MERGED_NODES: usize = 1 << 14;

/// The nodes of a table after some column.
fn nodes_after(axes: &Axes, index: &[(usize, usize)], column: usize) -> usize {
    nodes(axes, &index[index.partition_point(|factor| factor.0 <= column)..]) as usize
}

impl Table {
    /// The same function at a greater depth in one column, which it may lack.
    fn refined(mut self, axes: &Axes, column: usize, depth: usize) -> Self {
        let (axis, inner) = (&axes[column], nodes_after(axes, &self.index, column));
        for d in depth_in(&self.index, column) + 1..=depth {
            let between = |p: &f64| (*p as usize * inner, p.ceil() as usize * inner, p.fract());
            let parents: Vec<_> = axis.level(d).parents.iter().map(between).collect();
            let mut finer =
                Vec::with_capacity(self.values.len() / axis.nodes(d - 1) * parents.len());
            let mix = |low: f64, high: f64, t: f64| low + t * (high - low);
            for slab in self.values.chunks(axis.nodes(d - 1) * inner) {
                if inner == 1 {
                    finer.extend(
                        parents.iter().map(|&(low, high, t)| mix(slab[low], slab[high], t)),
                    );
                    continue;
                }
                for &(low, high, t) in &parents {
                    let ends = slab[low..][..inner].iter().zip(&slab[high..]);
                    finer.extend(ends.map(|(&low, &high)| mix(low, high, t)));
                }
            }
            self.values = finer;
        }
        self.index = crate::index_set::join(&self.index, &[(column, depth)]);
        self.index.retain(|factor| factor.1 > 0);
        self
    }

    /// The average along one of the table's columns.
    fn averaged(&self, axes: &Axes, (column, depth): (usize, usize)) -> Self {
        let weights = axes[column].level(depth).weights();
        let inner = nodes_after(axes, &self.index, column);
        let mut values = vec![0.0; self.values.len() / weights.len()];
        for (slab, average) in
            self.values.chunks(weights.len() * inner).zip(values.chunks_mut(inner))
        {
            if inner == 1 {
                average[0] = dot(slab, &weights);
            } else {
                slab.chunks(inner)
                    .zip(&weights)
                    .for_each(|(part, &w)| add_scaled(average, w, part));
            }
        }
        Self { index: self.index.iter().copied().filter(|f| f.0 != column).collect(), values }
    }

    /// Visits each slab along a column with its node and the average there.
    fn with_average(
        &mut self,
        axes: &Axes,
        factor: (usize, usize),
        visit: impl Fn(usize, &mut [f64], &[f64]),
    ) -> Self {
        let average = self.averaged(axes, factor);
        let (count, inner) =
            (axes[factor.0].nodes(factor.1), nodes_after(axes, &self.index, factor.0));
        for (slab, own) in self.values.chunks_mut(count * inner).zip(average.values.chunks(inner)) {
            slab.chunks_mut(inner).enumerate().for_each(|(node, part)| visit(node, part, own));
        }
        average
    }

    /// Sets each spare node to the average along its axis.
    pub(crate) fn fill_spare_nodes(&mut self, axes: &Axes) {
        for factor in self.index.clone() {
            let spare = axes[factor.0].dimension(factor.1);
            self.with_average(axes, factor, |node, part, average| {
                if node == spare {
                    part.copy_from_slice(average);
                }
            });
        }
    }

    /// The integrals, along one column, against the nodal functions of a depth up to its own.
    fn tested(mut self, axes: &Axes, column: usize, depth: usize) -> Self {
        let (axis, inner) = (&axes[column], nodes_after(axes, &self.index, column));
        let own = depth_in(&self.index, column);
        let mut apply = |from: usize, to: usize, entries: Vec<(usize, usize, f64)>| {
            let mut values = vec![0.0; self.values.len() / from * to];
            for (slab, out) in self.values.chunks(from * inner).zip(values.chunks_mut(to * inner)) {
                for &(row, node, value) in entries.iter().filter(|entry| entry.2 != 0.0) {
                    add_scaled(&mut out[row * inner..][..inner], value, &slab[node * inner..]);
                }
            }
            self.values = values;
        };
        let mass = axis.level(own).mass.iter().enumerate().flat_map(|(k, &m)| {
            [(k / 2, k.div_ceil(2), m), (k.div_ceil(2), k / 2, m * (k % 2) as f64)]
        });
        apply(axis.nodes(own), axis.nodes(own), mass.collect());
        for d in (depth + 1..=own).rev() {
            let shares = axis.level(d).parents.iter().enumerate().flat_map(|(node, p)| {
                [(*p as usize, node, 1.0 - p.fract()), (*p as usize + 1, node, p.fract())]
            });
            apply(axis.nodes(d), axis.nodes(d - 1), shares.collect());
        }
        self.index.iter_mut().filter(|factor| factor.0 == column).for_each(|f| f.1 = depth);
        self
    }

    /// The mean product of two tables, for each output. Each column is integrated by the finer one.
    fn inner(&self, other: &Table, axes: &Axes, outputs: usize) -> Vec<f64> {
        let mut pair = [self.clone(), other.clone()];
        for (column, _) in crate::index_set::join(&self.index, &other.index) {
            pair.sort_by_key(|table| depth_in(&table.index, column));
            let [coarse, fine] = pair;
            let depth = depth_in(&coarse.index, column);
            pair = [coarse, fine.tested(axes, column, depth)];
        }
        let [a, b] = pair.each_ref().map(|table| table.values.chunks(table.values.len() / outputs));
        a.zip(b).map(|(a, b)| dot(a, b)).collect()
    }

    fn add(&mut self, other: &Table) {
        add_scaled(&mut self.values, 1.0, &other.values);
    }
}

/// The sum of some tables at the depths of `target`, which holds them all. Tables are added before
/// they are refined wherever they agree, so the full size is reached only a few times.
fn total(axes: &Axes, mut tables: Vec<Table>, target: &[(usize, usize)]) -> Table {
    let Some((&(column, depth), rest)) = target.split_last() else {
        return tables
            .into_iter()
            .reduce(|mut sum, table| (sum.add(&table), sum).1)
            .expect("not empty");
    };
    tables.sort_by_key(|table| std::cmp::Reverse(depth_in(&table.index, column)));
    let mut sum: Option<Table> = None;
    while let Some(last) = tables.last() {
        let own = depth_in(&last.index, column);
        let group = tables.split_off(tables.partition_point(|t| depth_in(&t.index, column) > own));
        let mut part = total(axes, group, rest);
        if let Some(before) = sum {
            part.add(&before.refined(axes, column, own));
        }
        sum = Some(part);
    }
    sum.expect("not empty").refined(axes, column, depth)
}

/// The same function in fewer tables.
fn merged(axes: &Axes, tables: Vec<Table>, workers: Workers) -> Result<Vec<Table>> {
    let indices: Vec<Index> = tables.iter().map(|table| table.index.clone()).collect();
    let mut tables: Vec<Option<Table>> = tables.into_iter().map(Some).collect();
    let groups = cover(axes, &indices, MERGED_NODES).into_iter().map(|tensor| {
        (tensor.members.iter().filter_map(|&member| tables[member].take()).collect(), tensor.index)
    });
    workers.map(groups, |(group, index)| Ok(total(axes, group, &index)))
}

impl Expansion {
    /// The weighted sum of expansions on the same axes.
    pub fn sum(parts: &[(f64, &Expansion)], workers: Workers) -> Result<Self> {
        require!(!parts.is_empty(), "a sum needs at least one expansion");
        let (axes, outputs) = (parts[0].1.axes(), parts[0].1.outputs());
        let mut tables = vec![];
        for &(scale, part) in parts {
            require!(
                std::sync::Arc::ptr_eq(part.axes(), axes) && part.outputs() == outputs,
                "expansions in a sum must share their axes and outputs"
            );
            tables.extend(part.tables().iter().map(|Table { index, values }| Table {
                index: index.clone(),
                values: values.iter().map(|value| scale * value).collect(),
            }));
        }
        Self::new(axes.clone(), outputs, merged(axes, tables, workers)?)
    }

    /// The mean of each output's square, under the product of the axes' measures.
    pub fn mean_squares(&self, workers: Workers) -> Result<Vec<f64>> {
        let tables = self.tables();
        let pairs = (0..tables.len()).flat_map(|a| (0..=a).map(move |b| (a, b)));
        let parts = workers.map(pairs, |(a, b)| {
            Ok((
                if a == b { 1.0 } else { 2.0 },
                tables[a].inner(&tables[b], self.axes(), self.outputs()),
            ))
        })?;
        let mut sums = vec![0.0; self.outputs()];
        parts.iter().for_each(|(count, part)| add_scaled(&mut sums, *count, part));
        Ok(sums)
    }

    /// The pure terms by their columns: each averages to zero along each of them.
    pub fn terms(&self, workers: Workers) -> Result<BTreeMap<Vec<usize>, Self>> {
        let axes = self.axes();
        let mut pending: BTreeMap<Index, Table> = BTreeMap::new();
        let keep = |pending: &mut BTreeMap<Index, Table>, table: Table| match pending
            .get_mut(&table.index)
        {
            Some(twin) => twin.add(&table),
            None => drop(pending.insert(table.index.clone(), table)),
        };
        self.tables().iter().for_each(|table| keep(&mut pending, table.clone()));
        // A table less its averages is pure, and the averages are tables of lower order.
        let mut pure: BTreeMap<Vec<usize>, Vec<Table>> = BTreeMap::new();
        while let Some(order) = pending.keys().map(Vec::len).max() {
            let (highest, lower) = pending.into_iter().partition(|entry| entry.0.len() == order);
            pending = lower;
            let split = workers.map(BTreeMap::into_values(highest), |mut table: Table| {
                let centre = |_, part: &mut [f64], average: &[f64]| add_scaled(part, -1.0, average);
                let each = table.index.clone().into_iter();
                Ok((
                    each.map(|factor| table.with_average(axes, factor, centre)).collect::<Vec<_>>(),
                    table,
                ))
            })?;
            for (averages, table) in split {
                averages.into_iter().for_each(|average| keep(&mut pending, average));
                pure.entry(table.index.iter().map(|factor| factor.0).collect())
                    .or_default()
                    .push(table);
            }
        }
        let terms = workers.map(pure, |(term, tables)| {
            Ok((term, Self::new(axes.clone(), self.outputs(), merged(axes, tables, workers)?)?))
        })?;
        Ok(terms.into_iter().collect())
    }
}
