//! The two loops over rows: reading a nodal table, and adding into one.
//!
//! A table is a row-major tensor. Along an axis of degree p, a row in cell c with fraction t has
//! the weights (1 − t)^(p − k) t^k at the places max(p, 1)·c + k, for k = 0 … p. Degree 1 gives the
//! nodal functions. Degree 2 gives their products, which are the moments behind a Gram matrix.
//!
//! A few axes are unrolled; a loop over corners covers any others. Each loop first copies what it
//! captured into locals, or the compiler would read it again after every store.

use std::ops::{Add, Mul, Sub};

use crate::Axes;
use crate::block::{BLOCK, Block, Slots};

struct Factor {
    slot: usize,
    degree: usize,
    stride: usize,
}

/// How rows find their places in one table.
pub(crate) struct Layout {
    /// The axes of degree 0 come first.
    factors: Vec<Factor>,
    flat: usize,
    pub shape: Vec<usize>,
}

/// The length of a table along one axis, for functions raised to a power.
pub(crate) fn extent(axes: &Axes, (column, depth): (usize, usize), power: usize) -> usize {
    (axes[column].degree() * power).max(1) * (axes[column].nodes(depth) - 1) + 1
}

impl Layout {
    /// The table of an index's nodal functions, raised along each column to a power of 1 or 2.
    pub fn new(
        axes: &Axes,
        index: &[(usize, usize)],
        power: impl Fn(usize) -> usize,
        slots: &mut Slots,
    ) -> Self {
        let shape: Vec<usize> = index.iter().map(|&f| extent(axes, f, power(f.0))).collect();
        let factor = |(k, &(column, depth)): (usize, &(usize, usize))| Factor {
            slot: slots.of((column, depth)),
            degree: axes[column].degree() * power(column),
            stride: shape[k + 1..].iter().product(),
        };
        let mut factors: Vec<Factor> = index.iter().enumerate().map(factor).collect();
        factors.sort_by_key(|factor| factor.degree);
        let flat = factors.partition_point(|factor| factor.degree == 0);
        Self { factors, flat, shape }
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Adds the table's value at each row to `out`.
    pub fn gather(&self, block: &Block, table: &[f64], out: &mut [f64], scratch: &mut Scratch) {
        let (outer, inner) = self.split(4);
        self.corners(block, outer, None, scratch, |places, offset, weights| {
            let table = &table[offset..];
            match inner.len() {
                0 => gather::<0, 1>(block, inner, places, weights, table, out),
                1 => gather::<1, 2>(block, inner, places, weights, table, out),
                2 => gather::<2, 4>(block, inner, places, weights, table, out),
                3 => gather::<3, 8>(block, inner, places, weights, table, out),
                _ => gather::<4, 16>(block, inner, places, weights, table, out),
            }
        });
    }

    /// Adds each row's weights, times its load (1 if none), to the table.
    pub fn scatter(
        &self,
        block: &Block,
        loads: Option<&[f64]>,
        table: &mut [f64],
        scratch: &mut Scratch,
    ) {
        let (outer, inner) = self.split(2);
        self.corners(block, outer, loads, scratch, |places, offset, weights| {
            let table = &mut table[offset..];
            match inner {
                [] => scatter::<1, 1>(block, inner, places, weights, table),
                [a] if a.degree == 1 => scatter::<1, 2>(block, inner, places, weights, table),
                [_] => scatter::<1, 3>(block, inner, places, weights, table),
                [_, b] if b.degree == 1 => scatter::<2, 2>(block, inner, places, weights, table),
                [a, _] if a.degree == 1 => scatter::<2, 3>(block, inner, places, weights, table),
                _ => scatter::<3, 3>(block, inner, places, weights, table),
            }
        });
    }

    /// The axes that the corner loop takes, and the (at most `unrolled`) others.
    fn split(&self, unrolled: usize) -> (&[Factor], &[Factor]) {
        let sloped = &self.factors[self.flat..];
        sloped.split_at(sloped.len().saturating_sub(unrolled))
    }

    /// Visits each corner of the outer axes with the rows' places, its offset and the rows' weights.
    fn corners(
        &self,
        block: &Block,
        outer: &[Factor],
        loads: Option<&[f64]>,
        scratch: &mut Scratch,
        mut visit: impl FnMut(&[u32], usize, &[f64]),
    ) {
        let Scratch { places, ones, weights } = scratch;
        places.clear();
        places.resize(block.len, 0);
        ones.resize(ones.len().max(block.len), 1.0);
        weights.resize(weights.len().max(outer.len() * block.len), 0.0);
        block.simd.run(
            #[inline(always)]
            || {
                for factor in &self.factors {
                    let step = (factor.stride * factor.degree.max(1)) as u32;
                    let cells = block.cells(factor.slot);
                    places.iter_mut().zip(cells).for_each(|(place, cell)| *place += cell * step);
                }
            },
        );
        let loads = loads.unwrap_or(&ones[..block.len]);
        descend(block, outer, 0, loads, weights, &mut |offset, w| visit(places, offset, w));
    }
}

/// Nanoseconds that one row takes in a table with these degrees, roughly.
pub(crate) fn row_cost(degrees: impl Iterator<Item = usize>) -> f64 {
    0.8 + 0.25 * degrees.map(|degree| degree as f64 + 1.0).product::<f64>()
}

/// Buffers that one task reuses from table to table.
pub(crate) struct Scratch {
    places: Vec<u32>,
    ones: Vec<f64>,
    weights: Vec<f64>,
}

impl Default for Scratch {
    fn default() -> Self {
        Self { places: Vec::with_capacity(BLOCK), ones: vec![], weights: vec![] }
    }
}

fn descend(
    block: &Block,
    factors: &[Factor],
    offset: usize,
    weights: &[f64],
    spare: &mut [f64],
    visit: &mut impl FnMut(usize, &[f64]),
) {
    let Some((factor, rest)) = factors.split_first() else { return visit(offset, weights) };
    let (own, spare) = spare.split_at_mut(block.len);
    for k in 0..=factor.degree {
        // Each weight is a product of two linear terms a + b·t.
        let term = |rising: bool| if rising { (0.0, 1.0) } else { (1.0, -1.0) };
        let (a, b) = term(k > 0);
        let (c, d) = if factor.degree == 2 { term(k > 1) } else { (1.0, 0.0) };
        block.simd.run(
            #[inline(always)]
            || {
                let (a, b, c, d) = (a, b, c, d);
                for ((own, weight), t) in
                    own.iter_mut().zip(weights).zip(block.fractions(factor.slot))
                {
                    *own = weight * (a + b * t) * (c + d * t);
                }
            },
        );
        descend(block, rest, offset + k * factor.stride, own, spare, visit);
    }
}

/// The multilinear interpolant of a cell's corners, with the first axis in their highest bit.
#[inline(always)]
pub(crate) fn interpolate<T, const Q: usize, const C: usize>(
    mut values: [T; C],
    fractions: [T; Q],
) -> T
where
    T: Copy + Add<Output = T> + Sub<Output = T> + Mul<Output = T>,
{
    for (k, t) in fractions.into_iter().enumerate() {
        let half = C >> (k + 1);
        for corner in 0..half {
            values[corner] = values[corner] + t * (values[corner + half] - values[corner]);
        }
    }
    values[0]
}

/// `Q` linear axes, with `C` = 2^Q corners.
fn gather<const Q: usize, const C: usize>(
    block: &Block,
    factors: &[Factor],
    places: &[u32],
    weights: &[f64],
    table: &[f64],
    out: &mut [f64],
) {
    let fractions: [&[f64]; Q] = std::array::from_fn(|k| block.fractions(factors[k].slot));
    let offsets: [usize; C] = std::array::from_fn(|corner| {
        (0..Q).map(|k| (corner >> (Q - 1 - k) & 1) * factors[k].stride).sum()
    });
    with_stride(
        block,
        factors.last().map_or(0, |factor| factor.stride),
        #[inline(always)]
        move |across| {
            let (len, offsets) = (places.len(), offsets);
            let (weights, out, fractions) =
                (&weights[..len], &mut out[..len], fractions.map(|t| &t[..len]));
            let firsts = &table[..table.len().checked_sub(offsets[C - 1]).expect("a whole cell")];
            for row in 0..len {
                let place = places[row] as usize;
                assert!(place < firsts.len());
                // SAFETY: the last offset is the largest, and the table reaches it from any of
                // `firsts`. Checking each corner takes as long as the arithmetic.
                let corner = |c: usize| unsafe {
                    *table.get_unchecked(place + offsets[c & !1] + (c & 1) * across)
                };
                let values: [f64; C] = std::array::from_fn(corner);
                out[row] += weights[row] * interpolate(values, fractions.map(|t| t[row]));
            }
        },
    )
}

/// Runs a loop with the stride of its last axis. That is nearly always 1, and a copy of the loop
/// that knows so moves neighbouring nodes as one vector.
#[inline(always)]
fn with_stride(block: &Block, stride: usize, kernel: impl FnOnce(usize)) {
    block.simd.run(
        #[inline(always)]
        move || if stride == 1 { kernel(1) } else { kernel(std::hint::black_box(stride)) },
    )
}

/// The weights of an axis with `W` of them. Each is a product of two linear terms, so that all are
/// one vector.
#[inline(always)]
fn powers<const W: usize>(t: f64) -> [f64; W] {
    let term = |rising: bool| if rising { t } else { 1.0 - t };
    std::array::from_fn(|k| match W {
        1 => 1.0,
        2 => term(k > 0),
        _ => term(k > 0) * term(k > 1),
    })
}

/// Up to two axes, with `A` and `B` weights; an axis with one weight is absent.
fn scatter<const A: usize, const B: usize>(
    block: &Block,
    factors: &[Factor],
    places: &[u32],
    weights: &[f64],
    table: &mut [f64],
) {
    let part = |factor: Option<&Factor>| {
        factor.map_or((weights, 0), |f| (block.fractions(f.slot), f.stride))
    };
    let ((first, down), (second, across)) = (part(factors.first()), part(factors.last()));
    with_stride(
        block,
        across,
        #[inline(always)]
        move |across| {
            let (table, down) = (table, down);
            let firsts = table.len().saturating_sub((A - 1) * down + (B - 1) * across);
            for (((&place, weight), &s), &t) in places.iter().zip(weights).zip(first).zip(second) {
                assert!((place as usize) < firsts);
                let (u, v) = (powers::<A>(s), powers::<B>(t));
                for (a, u) in u.iter().enumerate() {
                    let scaled = weight * u;
                    for (b, v) in v.iter().enumerate() {
                        let node = place as usize + a * down + b * across;
                        // SAFETY: a < A and b < B, and the table reaches that far from `place`.
                        unsafe { *table.get_unchecked_mut(node) += scaled * v };
                    }
                }
            }
        },
    )
}
