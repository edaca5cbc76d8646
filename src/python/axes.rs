//! `Axis` and `Axes`.

use std::sync::Arc;

use ndarray::s;
use numpy::PyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::{Matrix, NewMatrix, Vector, matrix, points, runtime};
use crate::axis::{Basis, Chain, Dyadic, Knots, Nested};
use crate::{Axes, Axis};

const BASES: [(&str, Basis); 4] = [
    ("prewavelet", Basis::Prewavelet),
    ("normalized", Basis::Normalized),
    ("hat", Basis::Hat),
    ("centred", Basis::Centred),
];

/// One column's chain of nested spaces.
#[pyclass(frozen, name = "Axis", module = "sgfit._core")]
pub struct PyAxis(Arc<Axis>);

impl From<Chain> for PyAxis {
    fn from(chain: Chain) -> Self {
        Self(Arc::new(Axis::new(chain)))
    }
}

impl PyAxis {
    fn check(&self, depth: usize) -> PyResult<usize> {
        let deepest = self.0.depth();
        let error =
            || PyValueError::new_err(format!("the axis has depths up to {deepest}, not {depth}"));
        (depth <= deepest).then_some(depth).ok_or_else(error)
    }
}

#[pymethods]
impl PyAxis {
    #[staticmethod]
    fn dyadic(basis: &str, low: f64, high: f64) -> PyResult<Self> {
        let names = BASES.map(|known| known.0);
        let error =
            || PyValueError::new_err(format!("basis must be one of {names:?}, got {basis:?}"));
        let basis = BASES.iter().find(|known| known.0 == basis).ok_or_else(error)?.1;
        Ok(Chain::Dyadic(Dyadic::new(basis, low, high)?).into())
    }

    #[staticmethod]
    fn linear(
        values: Vector,
        weights: Vector,
        missing: f64,
        bounds: Option<(f64, f64)>,
        deepest: usize,
    ) -> PyResult<Self> {
        let [values, weights] = [values, weights].map(|vector| vector.as_array().to_vec());
        let knots = Knots { values: &values, weights: &weights, missing, bounds };
        Ok(Chain::Nested(knots.chain(deepest)?).into())
    }

    #[staticmethod]
    fn categorical(frequencies: Vector, flat: usize) -> PyResult<Self> {
        Ok(Chain::Nested(Nested::categorical(&frequencies.as_array().to_vec(), flat)?).into())
    }

    #[staticmethod]
    fn on_knots(
        values: Vector,
        weights: Vector,
        missing: f64,
        knots: Vec<f64>,
        degree: usize,
    ) -> PyResult<Self> {
        let [values, weights] = [values, weights].map(|vector| vector.as_array().to_vec());
        let column = Knots { values: &values, weights: &weights, missing, bounds: None };
        Ok(Chain::Nested(column.chain_on(knots, degree)?).into())
    }

    #[staticmethod]
    #[pyo3(signature = (knots, coordinates, births, mass, anchored=false))]
    fn nested(
        knots: Vec<f64>,
        coordinates: Vec<f64>,
        births: Vec<usize>,
        mass: Vec<f64>,
        anchored: bool,
    ) -> PyResult<Self> {
        Ok(Chain::Nested(Nested { anchored, ..Nested::new(knots, coordinates, births, mass)? })
            .into())
    }

    /// The name of a constructor and the plain arguments from which it makes this axis again.
    fn state<'py>(&self, py: Python<'py>) -> PyResult<(&'static str, Bound<'py, PyTuple>)> {
        Ok(match self.0.chain() {
            Chain::Dyadic(Dyadic { basis, low, high }) => {
                let name = BASES.iter().find(|known| known.1 == *basis).map(|known| known.0);
                ("dyadic", (name, low, high).into_pyobject(py)?)
            }
            Chain::Nested(Nested { knots, coordinates, births, mass, anchored }) => {
                ("nested", (knots, coordinates, births, mass, anchored).into_pyobject(py)?)
            }
        })
    }

    fn __reduce__<'py>(
        own: &Bound<'py, Self>,
    ) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyTuple>)> {
        let (constructor, arguments) = own.get().state(own.py())?;
        Ok((own.get_type().getattr(constructor)?, arguments))
    }

    #[getter]
    fn degree(&self) -> usize {
        self.0.degree()
    }

    /// The number of functions that each depth adds.
    #[getter]
    fn sizes(&self) -> Vec<usize> {
        (0..=self.0.depth()).map(|depth| self.0.functions(depth).len()).collect()
    }

    /// The integral of each nodal function of a depth.
    fn weights<'py>(&self, py: Python<'py>, depth: usize) -> PyResult<Bound<'py, PyArray1<f64>>> {
        Ok(PyArray1::from_vec(py, self.0.level(self.check(depth)?).weights()))
    }
}

/// One axis a column.
#[pyclass(frozen, sequence, name = "Axes", module = "sgfit._core")]
pub struct PyAxes(pub Axes);

#[pymethods]
impl PyAxes {
    #[new]
    fn new(axes: Vec<PyRef<PyAxis>>) -> Self {
        Self(axes.iter().map(|axis| axis.0.clone()).collect())
    }

    fn __getnewargs__(&self) -> (Vec<PyAxis>,) {
        (self.0.iter().cloned().map(PyAxis).collect(),)
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn __getitem__(&self, column: usize) -> PyResult<PyAxis> {
        let axis =
            self.0.get(column).ok_or_else(|| pyo3::exceptions::PyIndexError::new_err(column))?;
        Ok(PyAxis(axis.clone()))
    }

    /// The values' positions at the finest depths, columns by rows.
    fn locate<'py>(&self, py: Python<'py>, values: Matrix<'py>) -> NewMatrix<'py> {
        let points = points(&values, false);
        points.check(&self.0)?;
        let (rows, mut positions) = (points.rows(), vec![0.0; points.values.len()]);
        runtime::run(py, 5.0 * positions.len() as f64, |workers| {
            workers.map(positions.chunks_mut(rows.max(1)).enumerate(), |(column, out)| {
                crate::block::read(points.values.slice(s![.., column]), 0..rows, out);
                self.0[column].locate(out, workers.simd);
                Ok(())
            })
        })?;
        matrix(py, positions, (self.0.len(), rows))
    }
}
