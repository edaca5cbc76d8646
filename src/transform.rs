//! Between a grid's hierarchical coefficients and nodal tables.
//!
//! A tensor's transform is the product of its axes' transforms, applied one axis at a time. Its
//! cost depends on the nodes alone, never on the rows.

use crate::axis::Run;
use crate::cover::{Tensor, cover_for_rows, nodes};
use crate::error::{Limit, require};
use crate::index_set::depth_in;
use crate::{Expansion, Grid, Result, Simd, Table, Workers};

pub(crate) const NODES: Limit = Limit {
    what: "the grid's tables",
    unit: "nodes",
    limit: 1 << 28,
    remedy: "lower the level or the dimension",
};

/// `out += scale · x`.
#[inline(always)]
pub(crate) fn add_scaled(out: &mut [f64], scale: f64, x: &[f64]) {
    out.iter_mut().zip(x).for_each(|(out, x)| *out += scale * x);
}

/// Σ term(a, b) in 32 running sums, which hide an addition's latency. They are added in one order
/// on every instruction set.
#[inline(always)]
pub(crate) fn sum_of(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let len = a.len().min(b.len());
    let ((a, a_rest), (b, b_rest)) = (a[..len].as_chunks::<8>(), b[..len].as_chunks::<8>());
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).sum();
    if a.is_empty() {
        return rest;
    }
    let mut sums = [[0.0; 8]; 4];
    let mut add = |k: usize, a: &[f64; 8], b: &[f64; 8]| {
        (0..8).for_each(|lane| sums[k][lane] += term(a[lane], b[lane]));
    };
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    a.iter().zip(b).for_each(|(a, b)| (0..4).for_each(|k| add(k, &a[k], &b[k])));
    a_rest.iter().zip(b_rest).for_each(|(a, b)| add(0, a, b));
    let lanes: [f64; 8] =
        std::array::from_fn(|k| (sums[0][k] + sums[1][k]) + (sums[2][k] + sums[3][k]));
    let halves: [f64; 4] = std::array::from_fn(|k| lanes[k] + lanes[k + 4]);
    rest + ((halves[0] + halves[2]) + (halves[1] + halves[3]))
}

#[inline(always)]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    sum_of(a, b, |a, b| a * b)
}

/// Multiplies the slowest axis of a tensor by the matrix whose columns are `runs`, or by its
/// transpose, and makes it the fastest. Once every axis has had its turn, the order is restored.
fn turn(tensor: &[f64], runs: &[Run], extent: usize, transposed: bool, simd: Simd) -> Vec<f64> {
    let (from, to) = if transposed { (extent, runs.len()) } else { (runs.len(), extent) };
    let slab = tensor.len() / from;
    let mut product = vec![0.0; to * slab];
    simd.run(
        #[inline(always)]
        || {
            for (function, run) in runs.iter().enumerate() {
                for (node, &value) in (run.start..).zip(&run.values) {
                    let (to, from) = if transposed { (function, node) } else { (node, function) };
                    add_scaled(&mut product[to * slab..][..slab], value, &tensor[from * slab..]);
                }
            }
        },
    );
    let product = ndarray::ArrayView2::from_shape((to, slab), &product).expect("sized above");
    product.t().as_standard_layout().into_owned().into_raw_vec_and_offset().0
}

impl Grid {
    /// The places of a subspace's functions among all hierarchical functions of a tensor.
    fn places(&self, subspace: usize, tensor: &[(usize, usize)]) -> Vec<usize> {
        tensor.iter().fold(vec![0], |places, &(column, depth)| {
            let axis = &self.axes[column];
            let own = axis.functions(depth_in(&self.subspaces()[subspace], column));
            places
                .iter()
                .flat_map(|p| own.clone().map(move |f| p * axis.dimension(depth) + f))
                .collect()
        })
    }

    /// The nodal transform: the table of a tensor's share of the coefficients.
    fn nodal(&self, tensor: &Tensor, coefficients: &[f64], simd: Simd) -> Vec<f64> {
        let size = tensor.index.iter().map(|&(column, depth)| self.axes[column].dimension(depth));
        let mut table = vec![0.0; size.product()];
        for &member in &tensor.members {
            for (place, function) in
                self.places(member, &tensor.index).iter().zip(self.range(member))
            {
                table[*place] = coefficients[function];
            }
        }
        tensor.index.iter().fold(table, |table, &(column, depth)| {
            let axis = &self.axes[column];
            turn(&table, axis.basis(depth), axis.nodes(depth), false, simd)
        })
    }

    /// The transpose of the nodal transform, for the functions or for their squares: the sums of
    /// the tensor's members, in their order, from the sums of its nodal functions.
    pub(crate) fn collect(
        &self,
        tensor: &Tensor,
        table: &[f64],
        power: usize,
        simd: Simd,
    ) -> Vec<f64> {
        let sums = tensor.index.iter().fold(table.to_vec(), |table, &(column, depth)| {
            let axis = &self.axes[column];
            let runs = if power == 2 { axis.squares(depth) } else { axis.basis(depth) };
            turn(
                &table,
                runs,
                crate::kernel::extent(&self.axes, (column, depth), power),
                true,
                simd,
            )
        });
        let places = tensor.members.iter().flat_map(|&member| self.places(member, &tensor.index));
        places.map(|place| sums[place]).collect()
    }

    /// The function with these coefficients (outputs by functions), in tables sized to be read by
    /// about `rows` rows.
    pub fn expand(&self, coefficients: &[f64], rows: usize, workers: Workers) -> Result<Expansion> {
        let (len, size) = (coefficients.len(), self.size());
        require!(
            len > 0 && len.is_multiple_of(size),
            "got {len} coefficients for {size} functions"
        );
        let outputs = len / size;
        let tensors = cover_for_rows(&self.axes, self.subspaces(), rows);
        NODES.check(tensors.iter().map(|t| nodes(&self.axes, &t.index) * outputs as f64).sum())?;
        let tables = workers.map(tensors, |tensor| {
            let each = coefficients.chunks(size).map(|own| self.nodal(&tensor, own, workers.simd));
            let values = each.collect::<Vec<_>>().concat();
            Ok(Table { index: tensor.index, values })
        })?;
        Expansion::new(self.axes.clone(), outputs, tables)
    }

    /// The hierarchical transform: an expansion's coefficients (outputs by functions) in this
    /// grid's basis. Any part outside the grid's subspaces is dropped.
    pub fn hierarchize(&self, expansion: &Expansion, workers: Workers) -> Result<Vec<f64>> {
        let mut coefficients = vec![0.0; expansion.outputs() * self.size()];
        for Table { index, values } in expansion.tables() {
            crate::grid::check_on_axes(&self.axes, index)?;
            let len = values.len() / expansion.outputs();
            require!(nodes(&self.axes, index) == len as f64, "the expansion has other axes");
            let below =
                |&s: &usize| self.subspaces()[s].iter().all(|f| depth_in(index, f.0) >= f.1);
            let members: Vec<usize> = (0..self.subspaces().len()).filter(below).collect();
            for (table, own) in values.chunks(len).zip(coefficients.chunks_mut(self.size().max(1)))
            {
                let mut table = table.to_vec();
                for &(column, depth) in index {
                    workers.check()?;
                    let axis = &self.axes[column];
                    let slab = table.len() / axis.nodes(depth);
                    let fibre =
                        |k: usize| table[k..].iter().step_by(slab).copied().collect::<Vec<_>>();
                    table = (0..slab).flat_map(|k| axis.hierarchize(depth, &fibre(k))).collect();
                }
                for &member in &members {
                    for (place, function) in
                        self.places(member, index).iter().zip(self.range(member))
                    {
                        own[function] += table[*place];
                    }
                }
            }
        }
        Ok(coefficients)
    }
}
