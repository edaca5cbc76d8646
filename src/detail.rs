//! The row work of the detail stage: boosting with tensor grids, without any matrix.
//!
//! For a grid with nodal weights φ, residuals r and row weights w, one pass gives at every node
//!
//! ```text
//! b = Σ φ·w·r,    m = Σ φ·w,    s = Σ (φ·w·r)².
//! ```
//!
//! The grid's score is Σ (b² − s)/(m + λ), which has mean zero on noise because s takes out each
//! row's product with itself. Its update is b/(m + λ). The three sums share one vector of single
//! precision, so a corner costs one addition.

use std::collections::{BTreeMap, HashMap};

use ndarray::Array2;
use wide::f32x4;

use crate::block::{BLOCK, Block, Slots};
use crate::cover::nodes;
use crate::error::require;
use crate::grid::check_on_axes;
use crate::workers::pieces;
use crate::{Axes, Expansion, Index, Points, Result, Simd, Table, Workers};

/// The most sloped axes in one grid.
const WIDEST: usize = 6;
const MOST_NODES: f64 = (1 << 22) as f64;
/// Located (row, slot) pairs that are kept between steps: 256 MB.
const CACHED: usize = 1 << 25;

/// b, m, s and padding.
type Sums = f32x4;

/// Every row's cell and fraction at one depth of one column.
struct Located {
    cells: Vec<u32>,
    fractions: Vec<f32>,
}

/// The residuals of some rows, of which the first are trained on and the others held out.
pub struct Detail {
    axes: Axes,
    positions: Array2<f64>,
    trained: usize,
    residuals: Vec<f32>,
    weights: Vec<f32>,
    located: HashMap<(usize, usize), Located>,
    tables: BTreeMap<Index, Vec<f64>>,
    /// The sums of the best grid in the last call of [`Self::scores`].
    best: Option<(Index, Vec<Sums>)>,
}

/// A grid with its rows located.
struct View<'a> {
    /// Each axis with its stride; the sloped ones come last.
    axes: Vec<(&'a Located, usize)>,
    sloped: usize,
    len: usize,
}

macro_rules! by_order {
    ($view:expr, $kernel:ident $arguments:tt) => {
        match $view.sloped {
            0 => $view.$kernel::<0, 1> $arguments,
            1 => $view.$kernel::<1, 2> $arguments,
            2 => $view.$kernel::<2, 4> $arguments,
            3 => $view.$kernel::<3, 8> $arguments,
            4 => $view.$kernel::<4, 16> $arguments,
            5 => $view.$kernel::<5, 32> $arguments,
            _ => $view.$kernel::<6, 64> $arguments,
        }
    };
}

impl View<'_> {
    /// Visits each row with the nodes from its cell's first corner to its last, and its fractions.
    #[inline(always)]
    fn rows<const Q: usize>(&self, count: usize, mut visit: impl FnMut(usize, usize, [f32; Q])) {
        let sloped = &self.axes[self.axes.len() - Q..];
        for rows in pieces(0..count, BLOCK) {
            let mut places = [0u32; BLOCK];
            for (located, stride) in &self.axes {
                let cells = &located.cells[rows.clone()];
                places
                    .iter_mut()
                    .zip(cells)
                    .for_each(|(place, cell)| *place += cell * *stride as u32);
            }
            let fractions: [&[f32]; Q] =
                std::array::from_fn(|k| &sloped[k].0.fractions[rows.clone()]);
            for (k, &place) in places[..rows.len()].iter().enumerate() {
                visit(rows.start + k, place as usize, fractions.map(|t| t[k]));
            }
        }
    }

    /// The offset of each corner, with the first sloped axis in the highest bit.
    fn corners<const Q: usize, const C: usize>(&self) -> [usize; C] {
        let sloped = &self.axes[self.axes.len() - Q..];
        std::array::from_fn(|c| (0..Q).map(|k| (c >> (Q - 1 - k) & 1) * sloped[k].1).sum())
    }

    fn accumulate<const Q: usize, const C: usize>(
        &self,
        residuals: &[f32],
        weights: &[f32],
        simd: Simd,
    ) -> Vec<Sums> {
        let (mut sums, corners) = (vec![Sums::ZERO; self.len], self.corners::<Q, C>());
        simd.run(
            #[inline(always)]
            || {
                self.rows::<Q>(
                    residuals.len(),
                    #[inline(always)]
                    |row, place, fractions| {
                        let load = weights[row] * residuals[row];
                        let sides = fractions.map(|t| [1.0 - t, t].map(factor));
                        let cell = &mut sums[place..][..=corners[C - 1]];
                        let first = Sums::new([load, weights[row], load, 0.0]);
                        let first = first * Sums::new([1.0, 1.0, load, 1.0]);
                        // The last two axes are multiplied out once, and the others for each use.
                        let inner = Q.min(2);
                        let along = |axes: std::ops::Range<usize>, corner: usize, start: Sums| {
                            axes.fold(start, |part, k| part * sides[k][corner >> (Q - 1 - k) & 1])
                        };
                        let parts: [Sums; 4] =
                            std::array::from_fn(|c| along(Q - inner..Q, c, first));
                        for outer in (0..C).step_by(4) {
                            let scale = along(0..Q - inner, outer, Sums::ONE);
                            for (corner, part) in corners[outer..].iter().zip(parts) {
                                // SAFETY: the last corner is the farthest, and `cell` reaches it.
                                unsafe { *cell.get_unchecked_mut(*corner) += scale * part };
                            }
                        }
                    },
                )
            },
        );
        sums
    }

    fn evaluate<const Q: usize, const C: usize>(&self, table: &[f32], out: &mut [f32], simd: Simd) {
        let corners = self.corners::<Q, C>();
        simd.run(
            #[inline(always)]
            || {
                self.rows::<Q>(
                    out.len(),
                    #[inline(always)]
                    |row, place, fractions| {
                        let cell = &table[place..][..=corners[C - 1]];
                        // SAFETY: the last corner is the farthest, and `cell` reaches it.
                        let values = corners.map(|corner| unsafe { *cell.get_unchecked(corner) });
                        out[row] = crate::kernel::interpolate(values, fractions);
                    },
                )
            },
        );
    }
}

/// What one nodal weight multiplies the sums by.
#[inline(always)]
fn factor(weight: f32) -> Sums {
    let all = Sums::splat(weight);
    all * (all * Sums::new([0.0, 0.0, 1.0, 0.0]) + Sums::new([1.0, 1.0, 0.0, 0.0]))
}

/// Σ term(i) in sixteen running sums, added in one order on every instruction set.
#[inline(always)]
fn lanes<T>(items: &[T], term: impl Fn(&T) -> f32) -> f64 {
    let (whole, rest) = items.as_chunks::<16>();
    let mut sums = [0.0; 16];
    for chunk in whole {
        (0..16).for_each(|lane| sums[lane] += term(&chunk[lane]));
    }
    sums.into_iter().chain(rest.iter().map(term)).map(f64::from).sum()
}

impl Detail {
    /// `positions` are rows by columns, as [`crate::Axis::locate`] gives them.
    pub fn new(
        axes: Axes,
        positions: Array2<f64>,
        residuals: Vec<f32>,
        weights: Vec<f32>,
        trained: usize,
    ) -> Result<Self> {
        Points { values: positions.view(), located: true }.check(&axes)?;
        let (located, tables) = Default::default();
        let mut detail = Self {
            axes,
            positions,
            trained,
            residuals: vec![],
            weights: vec![],
            located,
            tables,
            best: None,
        };
        detail.reweigh(residuals, weights)?;
        Ok(detail)
    }

    pub fn rows(&self) -> usize {
        self.residuals.len()
    }

    pub fn residuals(&self) -> &[f32] {
        &self.residuals
    }

    /// Replaces the residuals and the weights, as a loss other than squared error must.
    pub fn reweigh(&mut self, residuals: Vec<f32>, weights: Vec<f32>) -> Result<()> {
        let rows = self.positions.nrows();
        require!(
            residuals.len() == rows && weights.len() == rows && self.trained <= rows,
            "the detail stage needs a residual and a weight for each of its {rows} rows"
        );
        (self.residuals, self.weights, self.best) = (residuals, weights, None);
        Ok(())
    }

    fn locate(&mut self, grids: &[Index], simd: Simd) -> Result<()> {
        if self.located.len() * self.rows() > CACHED {
            self.located.clear();
        }
        for index in grids {
            check_on_axes(&self.axes, index)?;
            require!(
                index.len() <= WIDEST && nodes(&self.axes, index) <= MOST_NODES,
                "a detail grid has at most {WIDEST} columns and {MOST_NODES} nodes, unlike {index:?}"
            );
            for &factor in index {
                self.located.entry(factor).or_insert_with(|| {
                    let (mut slots, rows) = (Slots::default(), self.residuals.len());
                    let slot = slots.of(factor);
                    let mut block = Block::new(&self.axes, &slots, rows, simd);
                    block.load(Points { values: self.positions.view(), located: true }, 0..rows);
                    let fractions = block.fractions(slot).iter().map(|&t| t as f32).collect();
                    Located { cells: block.cells(slot).to_vec(), fractions }
                });
            }
        }
        Ok(())
    }

    fn view(&self, index: &Index) -> View<'_> {
        let stride = |k: usize| nodes(&self.axes, &index[k + 1..]) as usize;
        let mut order: Vec<usize> = (0..index.len()).collect();
        order.sort_by_key(|&k| self.axes[index[k].0].degree());
        View {
            axes: order.into_iter().map(|k| (&self.located[&index[k]], stride(k))).collect(),
            sloped: index.iter().map(|factor| self.axes[factor.0].degree()).sum(),
            len: nodes(&self.axes, index) as usize,
        }
    }

    fn sums(&self, index: &Index, simd: Simd) -> Vec<Sums> {
        let (view, rows) = (self.view(index), ..self.trained);
        by_order!(view, accumulate(&self.residuals[rows], &self.weights[rows], simd))
    }

    /// Each grid's score at the damping λ.
    pub fn scores(&mut self, grids: &[Index], damping: f32, workers: Workers) -> Result<Vec<f64>> {
        self.locate(grids, workers.simd)?;
        let scored = workers.map(grids, |index| {
            let sums = self.sums(index, workers.simd);
            let score = workers.simd.run(
                #[inline(always)]
                || {
                    lanes(&sums, |node| {
                        let [b, m, s, _] = node.to_array();
                        (b * b - s) / (m + damping)
                    })
                },
            );
            Ok((score, sums))
        })?;
        let scores = scored.iter().map(|entry| entry.0).collect();
        let best = grids.iter().zip(scored).max_by(|a, b| a.1.0.total_cmp(&b.1.0));
        self.best = best.map(|(index, (_, sums))| (index.clone(), sums));
        Ok(scores)
    }

    /// Adds `rate` times the best multiple of a grid's update, and returns the held-out rows'
    /// weighted sum of squares.
    pub fn step(&mut self, index: Index, damping: f32, rate: f64, simd: Simd) -> Result<f64> {
        self.locate(std::slice::from_ref(&index), simd)?;
        let known = self.best.take().filter(|best| best.0 == index);
        let sums = known.map_or_else(|| self.sums(&index, simd), |best| best.1);
        let update: Vec<f32> = simd.run(
            #[inline(always)]
            || {
                sums.iter()
                    .map(|node| node.to_array())
                    .map(|[b, m, ..]| b / (m + damping))
                    .collect()
            },
        );
        let (view, mut values) = (self.view(&index), vec![0.0; self.rows()]);
        by_order!(view, evaluate(&update, &mut values, simd));
        let (residuals, weights, trained) = (&mut self.residuals, &self.weights, self.trained);
        let table = self.tables.entry(index).or_insert_with(|| vec![0.0; update.len()]);
        Ok(simd.run(
            #[inline(always)]
            || {
                let mut products = vec![0.0; values.len()];
                let mut sums = |a: &[f32], b: &[f32]| {
                    products
                        .iter_mut()
                        .zip(a)
                        .zip(b)
                        .zip(weights)
                        .for_each(|(((p, a), b), w)| *p = a * b * w);
                    [&products[..trained], &products[trained..]].map(|part| lanes(part, |p| *p))
                };
                let (along, length) = (sums(&values, residuals)[0], sums(&values, &values)[0]);
                let scale = if length > 0.0 { (rate * along / length) as f32 } else { 0.0 };
                residuals.iter_mut().zip(&values).for_each(|(r, value)| *r -= scale * value);
                table.iter_mut().zip(&update).for_each(|(sum, u)| *sum += f64::from(scale * u));
                sums(residuals, residuals)[1]
            },
        ))
    }

    /// The sum of all steps.
    pub fn expansion(&self) -> Result<Expansion> {
        let table = |(index, values): (&Index, &Vec<f64>)| {
            let mut table = Table { index: index.clone(), values: values.clone() };
            table.fill_spare_nodes(&self.axes);
            table
        };
        Expansion::new(self.axes.clone(), 1, self.tables.iter().map(table).collect())
    }
}
