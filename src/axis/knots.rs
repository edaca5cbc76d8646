//! Nested knots from a column's values, and the search for a value among them.
//!
//! Each cell is split at one of its values near the median, until it holds no further distinct
//! value. Ties and discrete columns therefore end their chains by themselves.

use super::Nested;
use crate::error::require;
use crate::{Result, Simd};

/// A split lies this far from the cell's median toward its midpoint, so that tails get knots.
const VALUE_SHARE: f64 = 0.25;
/// The coordinate is the value itself between these quantiles and a margin beyond them.
const CORE: [f64; 2] = [0.02, 0.98];
/// That margin, and the scale of the logarithm beyond it, as a share of the core's length.
const MARGIN: f64 = 0.1;
/// A value beyond the margin that stands apart by this share of its cell is split off, so that it
/// gets a function of its own and does not bend those of the other values.
const GAP: f64 = 0.4;

/// A column's distribution, from which its axis is made.
pub struct Knots<'a> {
    /// The distinct values, increasing.
    pub values: &'a [f64],
    /// Their positive weights.
    pub weights: &'a [f64],
    /// The weight of the missing values.
    pub missing: f64,
    /// The first and last knot, if not the extreme values.
    pub bounds: Option<(f64, f64)>,
}

impl Knots<'_> {
    pub fn chain(&self, deepest: usize) -> Result<Nested> {
        let Self { values, weights, .. } = *self;
        require!(
            values.len() == weights.len() && values.windows(2).all(|w| w[0] < w[1]),
            "knots need increasing values, each with a weight"
        );
        if values.is_empty() {
            return Nested::categorical(&[1.0], 2);
        }
        let running = weights.iter().scan(0.0, |sum, weight| {
            *sum += weight;
            Some(*sum - weight / 2.0)
        });
        let ranks: Vec<f64> = running.collect();
        let coordinate = self.coordinate(&ranks);
        let mut chosen = vec![(0, 0)];
        if values.len() > 1 {
            self.split(&ranks, &coordinate, [0, values.len() - 1], [2, deepest], &mut chosen);
            chosen.push((values.len() - 1, 1));
        }
        let mut knots: Vec<f64> = chosen.iter().map(|&(k, _)| values[k]).collect();
        if let (Some((low, high)), [first, .., last]) = (self.bounds, &mut knots[..]) {
            (*first, *last) = (low.min(*first), high.max(*last));
        }
        let mut births: Vec<usize> = chosen.iter().map(|&(_, birth)| birth).collect();
        births.extend((self.missing > 0.0).then_some(1));
        let mut coordinates: Vec<f64> = knots.iter().map(|&x| coordinate(x)).collect();
        for k in 1..coordinates.len() {
            // Far out in a tail, distinct values can share a rounded coordinate.
            coordinates[k] = coordinates[k].max(coordinates[k - 1] + 1e-10);
        }
        let mass = self.mass(&knots, 1);
        Nested::new(knots, coordinates, births, mass)
    }

    /// A chain on given knots, halved by their number: linear between them, or for degree 0
    /// constant from each to the next.
    pub fn chain_on(&self, knots: Vec<f64>, degree: usize) -> Result<Nested> {
        fn halve(births: &mut [usize], depth: usize) {
            if let Some((below, [middle, above @ ..])) =
                births.split_at_mut_checked(births.len() / 2)
            {
                *middle = depth;
                halve(below, depth + 1);
                halve(above, depth + 1);
            }
        }
        require!(
            knots.len() > degree && degree <= 1,
            "a linear axis needs two knots, and steps one"
        );
        let mut births = vec![1; knots.len()];
        births[0] = 0;
        halve(&mut births[1..knots.len() - degree], 1 + degree);
        let mut mass = self.mass(&knots, degree);
        // A knot far from all rows still needs some mass for its functions to be defined.
        mass.iter_mut().step_by(2).for_each(|m| *m += 1e-6 / knots.len() as f64);
        let total: f64 = mass.iter().enumerate().map(|(k, m)| m * (1 + k % 2) as f64).sum();
        mass.iter_mut().for_each(|m| *m /= total);
        births.extend((self.missing > 0.0).then_some(1));
        let coordinates = if degree == 1 { knots.clone() } else { vec![] };
        Nested::new(knots, coordinates, births, mass)
    }

    /// The value in units of the core's length, with the far tails compressed.
    fn coordinate(&self, ranks: &[f64]) -> impl Fn(f64) -> f64 + use<> {
        let last = self.values.len() - 1;
        let total = ranks[last] + self.weights[last] / 2.0;
        let quantile = |share: f64| {
            (0..last).find(|&k| ranks[k] + self.weights[k] / 2.0 > share * total * (1.0 + 1e-9))
        };
        let [mut low, mut high] = CORE.map(|share| quantile(share).unwrap_or(last));
        if low == high {
            // One value fills the core, so the others set the scale.
            (low, high) = (low / 2, (high + last).div_ceil(2));
        }
        let (low, high) = self.bounds.unwrap_or((self.values[low], self.values[high]));
        let length = if high > low { high - low } else { 1.0 };
        move |x| {
            let u = (x - low) / length;
            let inside = u.clamp(-MARGIN, 1.0 + MARGIN);
            let beyond = (u - inside) / MARGIN;
            inside + MARGIN * beyond.abs().ln_1p().ln_1p().copysign(beyond)
        }
    }

    /// Appends, in order, the (value number, birth) of the knots strictly between two values.
    fn split(
        &self,
        ranks: &[f64],
        coordinate: &impl Fn(f64) -> f64,
        [low, high]: [usize; 2],
        [depth, deepest]: [usize; 2],
        chosen: &mut Vec<(usize, usize)>,
    ) {
        if high - low < 2 || depth > deepest {
            return;
        }
        let u = |k: usize| coordinate(self.values[k]);
        // The ends' own weights are left out: a heavy tie must not draw every split to itself.
        let first = ranks[low] + self.weights[low] / 2.0;
        let inside = ranks[high] - self.weights[high] / 2.0 - first;
        let (start, length) = (u(low), u(high) - u(low));
        let offset = |k: usize| {
            (1.0 - VALUE_SHARE) * (ranks[k] - first) / inside
                + VALUE_SHARE * (u(k) - start) / length
                - 0.5
        };
        let (mut below, mut above) = (low + 1, high - 1);
        while above - below > 1 {
            let middle = (below + above) / 2;
            if offset(middle) < 0.0 { below = middle } else { above = middle }
        }
        // The margin settles exact ties the same way in any units.
        let knot = if offset(above).abs() + 1e-4 < offset(below).abs() { above } else { below };
        let stray = |end: usize, next: usize| {
            (u(end) - 0.5).abs() > 0.5 + MARGIN && (u(end) - u(next)).abs() > GAP * length
        };
        let beside = [(high, high - 1), (low, low + 1)].into_iter().find(|&(e, n)| stray(e, n));
        let knot = beside.map_or(knot, |pair| pair.1);
        self.split(ranks, coordinate, [low, knot], [depth + 1, deepest], chosen);
        chosen.push((knot, depth));
        self.split(ranks, coordinate, [knot, high], [depth + 1, deepest], chosen);
    }

    fn mass(&self, knots: &[f64], degree: usize) -> Vec<f64> {
        let total = self.weights.iter().sum::<f64>() + self.missing;
        let mut mass = vec![0.0; 2 * knots.len() + 1];
        let mut cell = 0;
        for (&x, weight) in self.values.iter().zip(self.weights) {
            while knots.get(cell + 1).is_some_and(|&next| next <= x) {
                cell += 1;
            }
            let t =
                knots.get(cell + 1).map_or(0.0, |next| (x - knots[cell]) / (next - knots[cell]));
            let t = t.max(0.0) * degree as f64;
            for (k, product) in [(1.0 - t) * (1.0 - t), (1.0 - t) * t, t * t].iter().enumerate() {
                mass[2 * cell + k] += product * weight / total;
            }
        }
        mass[2 * knots.len()] = self.missing / total;
        mass.truncate(if self.missing > 0.0 { mass.len() } else { mass.len() - 2 });
        mass
    }
}

/// Replaces values by their positions among the knots, held at the ends; NaN goes one further.
pub(super) fn locate(knots: &[f64], values: &mut [f64], simd: Simd) {
    /// Searches made side by side, which hides the latency of each.
    const LANES: usize = 8;
    let missing = knots.len() as f64;
    if knots.len() == 1 {
        return values.iter_mut().for_each(|x| *x = if x.is_nan() { missing } else { 0.0 });
    }
    let search = |lanes: &mut [f64; LANES]| {
        let mut cells = [0; LANES];
        let mut count = knots.len() - 1;
        while count > 1 {
            let half = count / 2;
            for (cell, x) in cells.iter_mut().zip(&*lanes) {
                *cell =
                    std::hint::select_unpredictable(knots[*cell + half] <= *x, *cell + half, *cell);
            }
            count -= half;
        }
        for (x, cell) in lanes.iter_mut().zip(cells) {
            let t = (*x - knots[cell]) / (knots[cell + 1] - knots[cell]);
            *x = if x.is_nan() {
                missing
            } else {
                cell as u32 as f64 + crate::block::within(t, 1.0)
            };
        }
    };
    simd.run(
        #[inline(always)]
        || {
            let (whole, rest) = values.as_chunks_mut::<LANES>();
            whole.iter_mut().for_each(search);
            if !rest.is_empty() {
                let mut lanes = [0.0; LANES];
                lanes[..rest.len()].copy_from_slice(rest);
                search(&mut lanes);
                rest.copy_from_slice(&lanes[..rest.len()]);
            }
        },
    )
}
