//! Piecewise linear functions on the dyadic knots of an interval, under the uniform measure.
//!
//! Depth 0 is the constant, depth 1 adds the linear function, and depth l + 1 is level l ≥ 1 of
//! Bohn (2017), section 3, with 2^l cells. Positions at the finest depth are points of [0, 1].

use super::{Level, Run};
use crate::error::require;
use crate::{Result, Simd};

/// Level 20: a million cells along one axis.
const DEEPEST: usize = 21;

/// Bases of the same spaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// The prewavelets as Bohn prints them.
    Prewavelet,
    /// The prewavelets with 2t − 1 in place of t, each scaled to unit norm.
    Normalized,
    /// 1, t and the hat functions at the new knots of each level.
    Hat,
    /// Hats whose first point is the middle, which suits interpolation in many columns. Depth 1
    /// adds both ends, and depth l is level l.
    Centred,
}

#[derive(Clone, Debug)]
pub struct Dyadic {
    pub basis: Basis,
    pub low: f64,
    pub high: f64,
}

impl Dyadic {
    pub fn new(basis: Basis, low: f64, high: f64) -> Result<Self> {
        require!(
            low < high && (high - low).is_normal(),
            "bounds must be finite with low < high, got ({low}, {high})"
        );
        Ok(Self { basis, low, high })
    }

    pub(super) fn dimensions(&self) -> Vec<usize> {
        (0..=DEEPEST).map(|depth| self.cells(depth) + 1).collect()
    }

    fn cells(&self, depth: usize) -> usize {
        if self.basis == Basis::Centred && depth > 0 { 1 << depth } else { (1 << depth) / 2 }
    }

    pub(super) fn orthogonal_from(&self) -> usize {
        match self.basis {
            Basis::Normalized => 1,
            Basis::Prewavelet => 2,
            Basis::Hat | Basis::Centred => usize::MAX,
        }
    }

    pub(super) fn locate(&self, values: &mut [f64], simd: Simd) {
        let (low, scale) = (self.low, 1.0 / (self.high - self.low));
        simd.run(
            #[inline(always)]
            move || {
                values
                    .iter_mut()
                    .for_each(move |x| *x = crate::block::within((*x - low) * scale, 1.0))
            },
        )
    }

    pub(super) fn level(&self, depth: usize) -> Level {
        let cells = self.cells(depth);
        let width = 1.0 / cells as f64;
        let share = |k: usize| match k {
            _ if k == 0 || k == 2 * cells => 2.0,
            _ if k % 2 == 1 => 1.0,
            _ => 4.0,
        };
        let mass: Vec<f64> = (0..=2 * cells).map(|k| share(k) * width / 6.0).collect();
        let spacing = if depth == 1 { 0.0 } else { 0.5 };
        let parents = (0..=cells).map(|node| node as f64 * spacing).collect();
        let first = usize::from(depth > 1 || self.basis != Basis::Centred);
        let new: Vec<usize> = (first..=cells).step_by(2).collect();
        Level { parents, new, mass }
    }

    pub(super) fn functions(&self, level: &Level) -> Vec<Run> {
        let cells = level.parents.len() - 1;
        level.new.iter().map(|&node| self.function(cells, node, &level.mass)).collect()
    }

    fn function(&self, cells: usize, node: usize, mass: &[f64]) -> Run {
        let (start, mask): (usize, &[f64]) = match (self.basis, cells) {
            (Basis::Hat | Basis::Centred, _) | (Basis::Prewavelet, 1) => (node, &[1.0]),
            (_, 1) => (0, &[-1.0, 1.0]),
            (_, 2) => (0, &[-1.0, 1.0, -1.0]),
            _ if node == 1 => (0, &[-1.2, 1.1, -0.6, 0.1]),
            _ if node == cells - 1 => (node - 2, &[0.1, -0.6, 1.1, -1.2]),
            _ => (node - 2, &[0.1, -0.6, 1.0, -0.6, 0.1]),
        };
        let mut function = Run { start, values: mask.to_vec() };
        let scale = match self.basis {
            Basis::Normalized => function.inner(&function, mass).sqrt().recip(),
            Basis::Prewavelet if cells > 2 => (cells as f64).sqrt(),
            _ => 1.0,
        };
        function.values.iter_mut().for_each(|value| *value *= scale);
        function
    }
}
