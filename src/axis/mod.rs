//! One column's chain of nested spaces V₀ ⊂ V₁ ⊂ …, numbered by depth, with V₀ the constants.
//!
//! To the kernels every axis is the same thing. A value becomes a *position* among the nodes of a
//! depth; its whole part is a cell, and its fraction gives the weights of the cell's two nodes.
//! Axes of degree 0 have whole positions and one weight.
//!
//! Depth d adds a few hierarchical functions to those before it. Each is stored as a [`Run`] of
//! values at nodes. Depths are built when first used, so a deep axis costs nothing until then.

mod band;
mod dyadic;
mod knots;
mod nested;

use std::sync::OnceLock;

use band::Band;
pub use dyadic::{Basis, Dyadic};
pub use knots::Knots;
pub use nested::Nested;

use crate::Simd;

/// A function's values at consecutive nodes; it vanishes at all others.
#[derive(Clone, Debug)]
pub struct Run {
    pub start: usize,
    pub values: Vec<f64>,
}

impl Run {
    /// The run of these values without the negligible ones at either end.
    fn trimmed(start: usize, values: &[f64]) -> Self {
        let small = values.iter().fold(0.0, |top: f64, v| top.max(v.abs())) * 1e-17;
        let first = values.iter().position(|v| v.abs() > small).unwrap_or(0);
        let last = values.iter().rposition(|v| v.abs() > small).unwrap_or(0);
        Self { start: start + first, values: values[first..=last].to_vec() }
    }

    pub fn end(&self) -> usize {
        self.start + self.values.len()
    }

    pub fn at(&self, node: usize) -> f64 {
        self.values.get(node.wrapping_sub(self.start)).copied().unwrap_or(0.0)
    }

    /// The function between its nodes.
    fn between(&self, position: f64) -> f64 {
        let (cell, t) = (position as usize, position.fract());
        self.at(cell) * (1.0 - t) + self.at(cell + 1) * t
    }

    /// The same function at the nodes of the next depth, whose positions here are `parents`.
    fn refined(&self, parents: &[f64]) -> Self {
        let first = parents.partition_point(|&p| p <= self.start as f64 - 1.0);
        let end = parents.partition_point(|&p| p < self.end() as f64);
        Self {
            start: first,
            values: parents[first..end].iter().map(|&p| self.between(p)).collect(),
        }
    }

    /// The inner product under a measure whose nodal mass matrix is `mass`, as in [`Level::mass`].
    pub fn inner(&self, other: &Run, mass: &[f64]) -> f64 {
        let nodes = self.start.max(other.start.saturating_sub(1))..self.end().min(other.end() + 1);
        let side = |k: usize| mass.get(k).copied().unwrap_or(0.0);
        nodes
            .map(|n| {
                let below = side((2 * n).wrapping_sub(1)) * other.at(n.wrapping_sub(1));
                self.at(n) * (below + mass[2 * n] * other.at(n) + side(2 * n + 1) * other.at(n + 1))
            })
            .sum()
    }
}

/// The nodes of one depth.
#[derive(Debug)]
pub struct Level {
    /// Each node's position among the nodes of the depth before, in increasing order.
    pub parents: Vec<f64>,
    /// The nodes that the depth before lacks, one for each function.
    pub new: Vec<usize>,
    /// The tridiagonal mass matrix of the nodal functions: ∫φₙ² at 2n and ∫φₙφₙ₊₁ at 2n + 1.
    pub mass: Vec<f64>,
}

impl Level {
    fn constants() -> Self {
        Self { parents: vec![0.0], new: vec![0], mass: vec![1.0] }
    }

    /// The integral of each nodal function.
    pub fn weights(&self) -> Vec<f64> {
        let side = |k: usize| self.mass.get(k).copied().unwrap_or(0.0);
        (0..self.parents.len())
            .map(|n| side((2 * n).wrapping_sub(1)) + side(2 * n) + side(2 * n + 1))
            .collect()
    }

    /// The factored matrix that takes coefficients to surpluses: a function's values at the new
    /// nodes, less those of its interpolant on the old ones.
    fn surpluses(&self, functions: &[Run]) -> Band {
        let old = self.old();
        let entries = functions.iter().enumerate().flat_map(|(column, function)| {
            let old = &old;
            let reach = self.parents[function.start].floor() - 1.0
                ..=self.parents[function.end() - 1].ceil() + 1.0;
            let first = self.new.partition_point(|&n| self.parents[n] < *reach.start());
            let rows = (first..self.new.len())
                .take_while(move |&row| reach.contains(&self.parents[self.new[row]]));
            let small = 1e-13 * function.at(self.new[column]).abs();
            rows.map(move |row| (row, column, self.surplus(old, row, |n| function.at(n))))
                .filter(move |entry| entry.2.abs() > small)
        });
        Band::factored(self.new.len(), &entries.collect::<Vec<_>>())
    }

    /// The nodes shared with the depth before, in their order there.
    fn old(&self) -> Vec<usize> {
        (0..self.parents.len()).filter(|n| self.new.binary_search(n).is_err()).collect()
    }

    fn surplus(&self, old: &[usize], row: usize, value: impl Fn(usize) -> f64) -> f64 {
        let position = self.parents[self.new[row]];
        let (below, above, t) = (position as usize, position.ceil() as usize, position.fract());
        value(self.new[row]) - value(old[below]) * (1.0 - t) - value(old[above]) * t
    }
}

/// The kinds of chain.
#[derive(Clone, Debug)]
pub enum Chain {
    Dyadic(Dyadic),
    Nested(Nested),
}

/// Positions at one depth, from positions at the finest.
pub(crate) enum Coarsening {
    Scale(f64),
    /// For each finest cell, the position of its first node and the rise to its second.
    Table(Vec<[f64; 2]>),
}

#[derive(Default)]
struct Cache {
    level: OnceLock<Level>,
    own: OnceLock<Vec<Run>>,
    coarsening: OnceLock<Coarsening>,
    basis: OnceLock<Vec<Run>>,
    overlap: OnceLock<f64>,
    squares: OnceLock<Vec<Run>>,
    surpluses: OnceLock<(Band, Vec<usize>)>,
}

/// A chain with the depths built so far.
pub struct Axis {
    chain: Chain,
    /// The dimension of the space at each depth.
    dimensions: Vec<usize>,
    cache: Vec<Cache>,
}

impl Axis {
    pub fn new(chain: Chain) -> Self {
        let dimensions = match &chain {
            Chain::Dyadic(dyadic) => dyadic.dimensions(),
            Chain::Nested(nested) => nested.dimensions(),
        };
        let cache = dimensions.iter().map(|_| Cache::default()).collect();
        Self { chain, dimensions, cache }
    }

    pub fn chain(&self) -> &Chain {
        &self.chain
    }

    /// The greatest depth.
    pub fn depth(&self) -> usize {
        self.dimensions.len() - 1
    }

    /// The degree of the nodal functions within a cell.
    pub fn degree(&self) -> usize {
        match &self.chain {
            Chain::Dyadic(_) => 1,
            Chain::Nested(nested) => nested.degree(),
        }
    }

    /// Functions of different depths are orthogonal if either has at least this depth.
    pub fn orthogonal_from(&self) -> usize {
        match &self.chain {
            Chain::Dyadic(dyadic) => dyadic.orthogonal_from(),
            Chain::Nested(nested) => {
                if nested.anchored {
                    usize::MAX
                } else {
                    1
                }
            }
        }
    }

    /// The number of functions up to and including a depth.
    pub fn dimension(&self, depth: usize) -> usize {
        self.dimensions[depth]
    }

    /// The place of a depth's own functions among all of them.
    pub fn functions(&self, depth: usize) -> std::ops::Range<usize> {
        depth.checked_sub(1).map_or(0, |before| self.dimensions[before])..self.dimensions[depth]
    }

    /// The length of a table along this axis. A nested axis has one *spare* node after the others,
    /// for values that training never saw; it holds the average along the axis.
    pub fn nodes(&self, depth: usize) -> usize {
        self.dimensions[depth] + usize::from(depth > 0 && matches!(self.chain, Chain::Nested(_)))
    }

    /// Replaces values by their positions at the finest depth.
    pub fn locate(&self, values: &mut [f64], simd: Simd) {
        match &self.chain {
            Chain::Dyadic(dyadic) => dyadic.locate(values, simd),
            Chain::Nested(nested) => nested.locate(values, simd),
        }
    }

    pub(crate) fn coarsening(&self, depth: usize) -> &Coarsening {
        self.cache[depth].coarsening.get_or_init(|| match &self.chain {
            Chain::Dyadic(_) => Coarsening::Scale((self.dimensions[depth] - 1) as f64),
            Chain::Nested(nested) => {
                let positions = nested.positions(depth);
                Coarsening::Table(positions.windows(2).map(|p| [p[0], p[1] - p[0]]).collect())
            }
        })
    }

    pub fn level(&self, depth: usize) -> &Level {
        self.cache[depth].level.get_or_init(|| match &self.chain {
            _ if depth == 0 => Level::constants(),
            Chain::Dyadic(dyadic) => dyadic.level(depth),
            Chain::Nested(nested) => nested.level(depth),
        })
    }

    /// The hierarchical functions that a depth adds, at its nodes.
    pub fn own(&self, depth: usize) -> &[Run] {
        self.cache[depth].own.get_or_init(|| match &self.chain {
            _ if depth == 0 => vec![Run { start: 0, values: vec![1.0] }],
            Chain::Dyadic(dyadic) => dyadic.functions(self.level(depth)),
            Chain::Nested(nested) => nested.functions(self.level(depth), self.level(depth - 1)),
        })
    }

    /// How many of the functions up to a depth are non-zero at a node, on average.
    pub(crate) fn overlap(&self, depth: usize) -> f64 {
        *self.cache[depth].overlap.get_or_init(|| {
            let reach: usize = self.own(depth).iter().map(|run| run.values.len()).sum();
            reach as f64 / self.nodes(depth) as f64
                + depth.checked_sub(1).map_or(0.0, |d| self.overlap(d))
        })
    }

    /// All functions up to a depth, at its nodes: the columns of the nodal transform.
    pub fn basis(&self, depth: usize) -> &[Run] {
        self.cache[depth].basis.get_or_init(|| {
            let level = self.level(depth);
            let before = if depth == 0 { &[] } else { self.basis(depth - 1) };
            let refined = before.iter().map(|function| function.refined(&level.parents));
            refined.chain(self.own(depth).iter().cloned()).collect()
        })
    }

    /// The squares of [`Self::basis`] in the layout of [`Level::mass`], or at nodes for degree 0.
    pub(crate) fn squares(&self, depth: usize) -> &[Run] {
        let step = self.degree() + 1;
        let square = |function: &Run| {
            let v = &function.values;
            let product = |k: usize| match k % step {
                0 => v[k / step] * v[k / step],
                _ => 2.0 * v[k / 2] * v[k / 2 + 1],
            };
            let values = (0..=step * (v.len() - 1)).map(product).collect();
            Run { start: step * function.start, values }
        };
        self.cache[depth].squares.get_or_init(|| self.basis(depth).iter().map(square).collect())
    }

    /// The hierarchical transform: coefficients from values at the nodes of a depth.
    pub(crate) fn hierarchize(&self, depth: usize, values: &[f64]) -> Vec<f64> {
        let mut values = values.to_vec();
        let mut coefficients = vec![0.0; self.dimensions[depth]];
        for d in (1..=depth).rev() {
            let level = self.level(d);
            let (band, old) =
                self.cache[d].surpluses.get_or_init(|| (level.surpluses(self.own(d)), level.old()));
            let own = &mut coefficients[self.functions(d)];
            for (row, surplus) in own.iter_mut().enumerate() {
                *surplus = level.surplus(old, row, |node| values[node]);
            }
            band.solve(own);
            for (function, coefficient) in self.own(d).iter().zip(own) {
                for (value, f) in values[function.start..].iter_mut().zip(&function.values) {
                    *value -= *coefficient * f;
                }
            }
            values = old.iter().map(|&node| values[node]).collect();
        }
        coefficients[0] = values[0];
        coefficients
    }
}
