//! Chains made from data: piecewise linear on nested knots, or constant on nested groups.
//!
//! Each finest node has a *birth*, the first depth at which it is a node. On a linear axis the
//! unborn nodes are interpolated between their neighbours; "missing" is one more node after the
//! knots. On a categorical axis they belong to the group of the last born node before them.
//!
//! Depths are orthogonal to one another under the column's own distribution, so every function
//! but the constant has mean zero. Within a depth the functions have like heights, not like norms:
//! one prior variance then shrinks a thinly supported function more than a well supported one.

use super::{Band, Level, Run};
use crate::error::require;
use crate::{Result, Simd};

#[derive(Clone, Debug)]
pub struct Nested {
    /// The knots in the column's units, increasing. Empty on a categorical axis.
    pub knots: Vec<f64>,
    /// The knots in the coordinate in which coarse functions are linear. Empty on an axis of
    /// steps, where a node reaches from its knot to the next.
    pub coordinates: Vec<f64>,
    /// One for each node: the knots and then "missing", if seen; or the categories.
    pub births: Vec<usize>,
    /// The mass matrix of the finest nodes, laid out as [`Level::mass`], with total 1.
    pub mass: Vec<f64>,
    /// Whether each function is 1 at its own node and 0 at the others, as interpolation needs.
    pub anchored: bool,
}

/// More depths than halving the nodes of any axis needs.
const DEEPEST: usize = 64;

impl Nested {
    pub fn new(
        knots: Vec<f64>,
        coordinates: Vec<f64>,
        births: Vec<usize>,
        mass: Vec<f64>,
    ) -> Result<Self> {
        let increasing = |v: &[f64]| v.windows(2).all(|w| (w[1] - w[0]).is_finite() && w[0] < w[1]);
        require!(
            [0, knots.len()].contains(&coordinates.len())
                && increasing(&knots)
                && increasing(&coordinates),
            "knots and their coordinates must be finite, increasing and equal in number"
        );
        let deepest = births.iter().copied().max().unwrap_or(0);
        require!(
            births.first() == Some(&0)
                && !births[1..].contains(&0)
                && deepest <= DEEPEST
                && (1..deepest).all(|depth| births.contains(&depth)),
            "depth 0 must hold the first node alone, and every further depth must add a node"
        );
        require!(
            knots.is_empty()
                || (births.len().wrapping_sub(knots.len()) <= 1
                    && births[knots.len() - usize::from(!coordinates.is_empty())..]
                        .iter()
                        .all(|&birth| birth <= 1)),
            "a linear axis needs a birth for each knot, with its ends and missing at depth 1"
        );
        require!(
            mass.len() == 2 * births.len() - 1
                && mass.iter().all(|m| m.is_finite() && *m >= 0.0)
                && mass.iter().step_by(2).all(|m| *m > 0.0),
            "every node of an axis needs a positive, finite mass"
        );
        Ok(Self { knots, coordinates, births, mass, anchored: false })
    }

    /// A categorical axis on the codes 0, 1, … with these frequencies, the most frequent first.
    ///
    /// Depth 1 tells the first `flat` categories apart, the last of them pooled with all the rest.
    /// Each further depth doubles the number of groups.
    pub fn categorical(frequencies: &[f64], flat: usize) -> Result<Self> {
        require!(!frequencies.is_empty() && flat > 1, "an axis needs at least one category");
        let total: f64 = frequencies.iter().sum();
        let birth = |code: usize| match code {
            0 => 0,
            _ => (code / flat).checked_ilog2().map_or(1, |doublings| doublings as usize + 2),
        };
        let mass = frequencies.iter().flat_map(|f| [0.0, f / total]).skip(1).collect();
        Self::new(vec![], vec![], (0..frequencies.len()).map(birth).collect(), mass)
    }

    pub(super) fn degree(&self) -> usize {
        usize::from(!self.coordinates.is_empty())
    }

    pub(super) fn dimensions(&self) -> Vec<usize> {
        let deepest = self.births.iter().copied().max().unwrap_or(0);
        (0..=deepest).map(|d| self.births.iter().filter(|&&birth| birth <= d).count()).collect()
    }

    /// NaN goes to the node after the knots, which is "missing" or else the spare node.
    /// So does a code that is not one of the axis's.
    pub(super) fn locate(&self, values: &mut [f64], simd: Simd) {
        if self.knots.is_empty() {
            let spare = self.births.len() as f64;
            values.iter_mut().for_each(|x| *x = if *x >= 0.0 && *x < spare { *x } else { spare });
        } else {
            super::knots::locate(&self.knots, values, simd);
            if self.degree() == 0 {
                values.iter_mut().for_each(|position| *position = position.floor());
            }
        }
    }

    /// The position at a depth of each finest node and of the spare node.
    pub(super) fn positions(&self, depth: usize) -> Vec<f64> {
        let count = self.births.len();
        if depth == 0 {
            return vec![0.0; count + 1];
        }
        let mut born: Vec<usize> = (0..count).filter(|&k| self.births[k] <= depth).collect();
        born.push(count);
        let u = &self.coordinates;
        let mut positions = Vec::with_capacity(count + 1);
        for (cell, ends) in born.windows(2).enumerate() {
            let (low, high) = (ends[0], ends[1]);
            let fraction =
                |k: usize| if high < u.len() { (u[k] - u[low]) / (u[high] - u[low]) } else { 0.0 };
            positions.extend((low..high).map(|k| cell as f64 + fraction(k)));
        }
        positions.push((born.len() - 1) as f64);
        positions
    }

    pub(super) fn level(&self, depth: usize) -> Level {
        let count = self.births.len();
        let born: Vec<usize> = (0..count).filter(|&k| self.births[k] <= depth).collect();
        let coarser = self.positions(depth - 1);
        let parents = born.iter().chain([&count]).map(|&k| coarser[k]).collect();
        let new = (0..born.len()).filter(|&node| self.births[born[node]] == depth).collect();
        let mass = restrict(&self.mass, &self.positions(depth), born.len() + 1);
        Level { parents, new, mass }
    }

    pub(super) fn functions(&self, level: &Level, before: &Level) -> Vec<Run> {
        if self.anchored {
            let (weights, spare) = (level.weights(), level.parents.len() - 1);
            let indicator = |&node: &usize| {
                let mut values = vec![0.0; spare + 1 - node];
                (values[0], values[spare - node]) = (1.0, weights[node]);
                Run { start: node, values }
            };
            return level.new.iter().map(indicator).collect();
        }
        let mut functions = match self.degree() {
            0 => contrasts(level),
            _ if before.parents.len() == 1 => self.first_functions(level),
            _ => prewavelets(level, before),
        };
        let norms: f64 = functions.iter().map(|f| f.inner(f, &level.mass)).sum();
        let scale = (functions.len() as f64 / norms).sqrt();
        functions.iter_mut().flat_map(|f| &mut f.values).for_each(|value| *value *= scale);
        functions
    }

    /// The centred linear function, zero where the value is missing, and the centred indicator of
    /// "missing". The first has unit variance; the second has a jump of 2, as a balanced one would.
    fn first_functions(&self, level: &Level) -> Vec<Run> {
        let weights = level.weights();
        let knots = self.knots.len().min(2);
        let known: f64 = weights[..knots].iter().sum();
        let mut functions = vec![];
        if knots == 2 {
            let line = Run { start: 0, values: vec![-weights[1], weights[0]] };
            let scale = (known / line.inner(&line, &level.mass)).sqrt();
            functions.push(Run { start: 0, values: vec![-weights[1] * scale, weights[0] * scale] });
        }
        if self.births.len() > self.knots.len() {
            let mut values = vec![-2.0 * weights[knots]; knots];
            values.push(2.0 * known);
            functions.push(Run { start: 0, values });
        }
        functions
    }
}

/// The mass matrix of coarser nodal functions, given the positions of the fine nodes among them.
fn restrict(fine: &[f64], positions: &[f64], nodes: usize) -> Vec<f64> {
    let mut mass = vec![0.0; 2 * nodes - 1];
    for (k, &m) in fine.iter().enumerate().filter(|(_, m)| **m > 0.0) {
        let (first, second) = (positions[k / 2], positions[k.div_ceil(2)]);
        let cell = first as usize;
        let (s, t) = (first - cell as f64, second - cell as f64);
        let both = m * (1 + k % 2) as f64;
        mass[2 * cell] += both * (1.0 - s) * (1.0 - t);
        mass[2 * cell + 1] += both * (s + t - 2.0 * s * t) / 2.0;
        mass[2 * cell + 2] += both * s * t;
    }
    mass
}

/// Each new node's hat function, less its projection on the depth before.
fn prewavelets(level: &Level, before: &Level) -> Vec<Run> {
    let coarse = before.parents.len() - 1;
    let entries = (0..2 * coarse - 1).flat_map(|k| {
        let (row, column, m) = (k / 2, k.div_ceil(2), before.mass[k]);
        // The ridge acts only where the data leave a node all but undetermined.
        let ridge = if row == column { 1e-14 * m } else { 0.0 };
        [(row, column, m + ridge), (column, row, m + ridge)]
    });
    let band = Band::factored(coarse, &entries.collect::<Vec<_>>());
    let function = |&node: &usize| {
        let t = level.parents[node].fract();
        let cell = level.parents[node] as usize;
        let m = &level.mass[2 * node - 1..];
        let mut projection = Run { start: 0, values: vec![0.0; coarse] };
        projection.values[cell] = m[0] + m[1] * (1.0 - t);
        projection.values[cell + 1] = m[1] * t + m[2];
        band.solve(&mut projection.values);
        let mut values: Vec<f64> = level.parents.iter().map(|&p| -projection.between(p)).collect();
        values[node] += 1.0;
        Run::trimmed(0, &values)
    };
    level.new.iter().map(function).collect()
}

/// Each new group against the groups before it that have the same parent (Helmert's contrasts).
fn contrasts(level: &Level) -> Vec<Run> {
    let weights = level.weights();
    let function = |&node: &usize| {
        let start = level.parents.partition_point(|&p| p < level.parents[node]);
        let earlier: f64 = weights[start..node].iter().sum();
        let share = weights[node] / (earlier + weights[node]);
        let mut values = vec![-share; node - start];
        values.push(1.0 - share);
        Run { start, values }
    };
    level.new.iter().map(function).collect()
}
