//! `Expansion`.

use numpy::{PyArray1, PyArray3, PyArrayDyn, PyArrayMethods, PyReadonlyArrayDyn};
use pyo3::prelude::*;

use super::axes::PyAxes;
use super::{Matrix, NewMatrix, points, runtime};
use crate::{Expansion, Index, Table};

/// A sum of nodal tables, each of shape (outputs, nodes along each column).
#[pyclass(frozen, name = "Expansion", module = "sgfit._core")]
pub struct PyExpansion(pub Expansion);

type Tables<'py> = Vec<(Index, Bound<'py, PyArrayDyn<f64>>)>;

#[pymethods]
impl PyExpansion {
    #[new]
    fn new(
        axes: &PyAxes,
        outputs: usize,
        tables: Vec<(Index, PyReadonlyArrayDyn<f64>)>,
    ) -> PyResult<Self> {
        let table = |(index, values): (Index, PyReadonlyArrayDyn<f64>)| Table {
            index,
            values: values.as_array().as_standard_layout().into_owned().into_raw_vec_and_offset().0,
        };
        Ok(Self(Expansion::new(axes.0.clone(), outputs, tables.into_iter().map(table).collect())?))
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(PyAxes, usize, Tables<'py>)> {
        Ok((self.axes(), self.outputs(), self.tables(py)?))
    }

    #[getter]
    fn axes(&self) -> PyAxes {
        PyAxes(self.0.axes().clone())
    }

    #[getter]
    fn outputs(&self) -> usize {
        self.0.outputs()
    }

    /// Nanoseconds that evaluation takes for one row, roughly.
    #[getter]
    fn row_cost(&self) -> f64 {
        self.0.row_cost()
    }

    fn tables<'py>(&self, py: Python<'py>) -> PyResult<Tables<'py>> {
        let copy = |(number, table): (usize, &Table)| {
            let shape = [&[self.0.outputs()], self.0.shape(number)].concat();
            Ok((table.index.clone(), PyArray1::from_slice(py, &table.values).reshape(shape)?))
        };
        self.0.tables().iter().enumerate().map(copy).collect()
    }

    /// The weighted sum of expansions on the same axes, in as few tables as is cheap.
    #[staticmethod]
    fn sum(py: Python<'_>, parts: Vec<(f64, PyRef<Self>)>) -> PyResult<Self> {
        let parts: Vec<_> = parts.iter().map(|(scale, part)| (*scale, &part.0)).collect();
        let cost = parts.iter().map(|part| part.1.size() as f64).sum();
        runtime::run(py, cost, |workers| Expansion::sum(&parts, workers)).map(Self)
    }

    /// The pure ANOVA terms with their columns, the constant first.
    fn terms(&self, py: Python<'_>) -> PyResult<Vec<(Vec<usize>, Self)>> {
        let terms = runtime::run(py, 20.0 * self.0.size() as f64, |w| self.0.terms(w))?;
        Ok(terms.into_iter().map(|(term, part)| (term, Self(part))).collect())
    }

    /// The mean of each output's square, under the product of the axes' measures.
    fn mean_squares(&self, py: Python<'_>) -> PyResult<Vec<f64>> {
        let cost = 10.0 * (self.0.size() * self.0.tables().len()) as f64;
        runtime::run(py, cost, |workers| self.0.mean_squares(workers))
    }

    /// The tensor grid of each table.
    fn indices(&self) -> Vec<Index> {
        self.0.tables().iter().map(|table| table.index.clone()).collect()
    }

    /// The tables that vary along a column.
    fn having(&self, column: usize) -> PyResult<Self> {
        let tables = self.0.tables().iter().filter(|t| t.index.iter().any(|f| f.0 == column));
        Ok(Self(Expansion::new(
            self.0.axes().clone(),
            self.0.outputs(),
            tables.cloned().collect(),
        )?))
    }

    /// The number of values in all tables.
    #[getter]
    fn size(&self) -> usize {
        self.0.size()
    }

    /// The sums of runs of consecutive tables with these lengths: rows by runs by outputs.
    fn evaluate_parts<'py>(
        &self,
        values: Matrix<'py>,
        lengths: Vec<usize>,
    ) -> PyResult<Bound<'py, PyArray3<f64>>> {
        let (py, points) = (values.py(), points(&values, false));
        let result = PyArray3::zeros(py, (points.rows(), lengths.len(), self.0.outputs()), true);
        let mut guard = result.readwrite();
        let (out, cost) = (guard.as_array_mut(), points.rows() as f64 * self.0.row_cost());
        runtime::run(py, cost, |workers| self.0.evaluate_parts(points, &lengths, out, workers))?;
        drop(guard);
        Ok(result)
    }

    /// The function's values, rows by outputs.
    #[pyo3(signature = (values, located=false))]
    fn evaluate<'py>(&self, py: Python<'py>, values: Matrix<'py>, located: bool) -> NewMatrix<'py> {
        let points = points(&values, located);
        // NumPy asks for huge pages, which makes a large result cheaper to fill.
        let result = numpy::PyArray2::zeros(py, (points.rows(), self.0.outputs()), false);
        let mut guard = result.readwrite();
        let out = guard.as_slice_mut()?;
        let cost = points.rows() as f64 * self.0.row_cost();
        runtime::run(py, cost, |workers| self.0.evaluate(points, out, workers))?;
        drop(guard);
        Ok(result)
    }
}
