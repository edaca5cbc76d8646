//! `Detail`.

use numpy::PyArray1;
use pyo3::prelude::*;

use super::axes::PyAxes;
use super::expansion::PyExpansion;
use super::{Matrix, Vector, runtime};
use crate::Index;
use crate::detail::Detail;

/// The state of one run of the detail stage. Rows after the first `trained` are held out.
#[pyclass(name = "Detail", module = "sgfit._core")]
pub struct PyDetail(Detail);

fn narrow(vector: Vector) -> Vec<f32> {
    vector.as_array().mapv(|x| x as f32).to_vec()
}

#[pymethods]
impl PyDetail {
    #[new]
    fn new(
        axes: &PyAxes,
        positions: Matrix,
        residuals: Vector,
        weights: Vector,
        trained: usize,
    ) -> PyResult<Self> {
        let (axes, positions) = (axes.0.clone(), positions.as_array().to_owned());
        Ok(Self(Detail::new(axes, positions, narrow(residuals), narrow(weights), trained)?))
    }

    fn reweigh(&mut self, residuals: Vector, weights: Vector) -> PyResult<()> {
        Ok(self.0.reweigh(narrow(residuals), narrow(weights))?)
    }

    fn scores(&mut self, py: Python<'_>, grids: Vec<Index>, damping: f32) -> PyResult<Vec<f64>> {
        let cost = 8.0 * (self.0.rows() * grids.len()) as f64;
        runtime::run(py, cost, |workers| self.0.scores(&grids, damping, workers))
    }

    /// Returns the held-out rows' weighted sum of squares.
    fn step(&mut self, py: Python<'_>, grid: Index, damping: f32, rate: f64) -> PyResult<f64> {
        runtime::run(py, 0.0, |workers| self.0.step(grid, damping, rate, workers.simd))
    }

    fn residuals<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        PyArray1::from_iter(py, self.0.residuals().iter().map(|&r| f64::from(r)))
    }

    fn expansion(&self) -> PyResult<PyExpansion> {
        Ok(PyExpansion(self.0.expansion()?))
    }
}
