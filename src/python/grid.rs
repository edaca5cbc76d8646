//! `Grid`: subspaces over axes, and every sum over rows that is taken on them.

use numpy::PyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::axes::PyAxes;
use super::expansion::PyExpansion;
use super::{Matrix, NewMatrix, Vector, matrix, points, runtime};
use crate::gram::{Gram, Route};
use crate::index_set::Rule;
use crate::matrix::Csr;
use crate::project::{Load, project};
use crate::{Grid, Index};

/// A list of subspaces over some axes.
#[pyclass(frozen, name = "Grid", module = "sgfit._core")]
pub struct PyGrid(Grid);

type Array<'py, T> = Bound<'py, PyArray1<T>>;
/// The arguments of SciPy's `csr_array`: values, columns and row starts.
type Sparse<'py> = PyResult<(Array<'py, f64>, Array<'py, i32>, Array<'py, i32>)>;

fn sparse(py: Python<'_>, Csr { starts, columns, values }: Csr) -> Sparse<'_> {
    Ok((
        PyArray1::from_vec(py, values),
        PyArray1::from_vec(py, columns),
        PyArray1::from_vec(py, starts),
    ))
}

fn rule(name: &str, dim: usize, level: usize) -> PyResult<Rule> {
    if level > 64 {
        return Err(PyValueError::new_err(format!("the level must be at most 64, got {level}")));
    }
    Ok(match name {
        "sparse" => Rule::sparse(dim, level)?,
        "full" => Rule::full(dim, level)?,
        "total_depth" => Rule::total_depth(dim, level)?,
        _ => return Err(PyValueError::new_err(format!("no rule is called {name:?}"))),
    })
}

fn route(name: Option<&str>) -> PyResult<Option<Route>> {
    let route = |name| match name {
        "hull" => Ok(Route::Hull),
        "pairs" => Ok(Route::Pairs),
        "panel" => Ok(Route::Panel),
        _ => Err(PyValueError::new_err(format!("no route is called {name:?}"))),
    };
    name.map(route).transpose()
}

fn load<'a>(weights: &'a Option<Vector>) -> Load<'a> {
    Load { weights: weights.as_ref().map(|weights| weights.as_array()), ..Load::default() }
}

/// One for each column of the targets.
fn loads<'a>(
    targets: &'a Matrix,
    weights: &'a Option<Vector>,
    centres: Option<Vec<f64>>,
) -> Vec<Load<'a>> {
    let targets = targets.as_array();
    let centres = centres.unwrap_or_default().into_iter().chain(std::iter::repeat(0.0));
    let columns = (0..targets.ncols()).map(|k| Some(targets.index_axis_move(ndarray::Axis(1), k)));
    columns.zip(centres).map(|(values, centre)| Load { values, centre, ..load(weights) }).collect()
}

impl PyGrid {
    /// Nanoseconds for one pass over some rows, to the order of magnitude.
    fn pass(&self, rows: usize) -> f64 {
        (rows * self.0.subspaces().len()) as f64 + 50.0 * self.0.size() as f64
    }
}

#[pymethods]
impl PyGrid {
    #[new]
    fn new(axes: &PyAxes, subspaces: Vec<Index>) -> PyResult<Self> {
        Ok(Self(Grid::new(axes.0.clone(), subspaces)?))
    }

    #[staticmethod]
    fn from_rule(axes: &PyAxes, name: &str, level: usize) -> PyResult<Self> {
        Ok(Self(Grid::from_rule(axes.0.clone(), rule(name, axes.0.len(), level)?)?))
    }

    /// The size of `from_rule`'s grid, which is not built.
    #[staticmethod]
    fn count(axes: &PyAxes, name: &str, level: usize) -> PyResult<f64> {
        Ok(Grid::count(&axes.0, rule(name, axes.0.len(), level)?))
    }

    fn __getnewargs__(&self) -> (PyAxes, Vec<Index>) {
        (self.axes(), self.subspaces())
    }

    /// The same subspaces over other axes.
    fn on(&self, axes: &PyAxes) -> PyResult<Self> {
        Self::new(axes, self.subspaces())
    }

    #[getter]
    fn axes(&self) -> PyAxes {
        PyAxes(self.0.axes.clone())
    }

    #[getter]
    fn size(&self) -> usize {
        self.0.size()
    }

    fn subspaces(&self) -> Vec<Index> {
        self.0.subspaces().to_vec()
    }

    /// Where each subspace's coefficients start, and where the last one's end.
    fn offsets<'py>(&self, py: Python<'py>) -> Array<'py, isize> {
        PyArray1::from_iter(py, self.0.offsets().iter().map(|&offset| offset as isize))
    }

    fn points<'py>(&self, py: Python<'py>) -> NewMatrix<'py> {
        matrix(py, self.0.points()?, (self.0.size(), self.0.axes.len()))
    }

    /// The function with these coefficients (functions by outputs), in tables for about `rows` rows.
    fn expand(&self, py: Python<'_>, coefficients: Matrix, rows: usize) -> PyResult<PyExpansion> {
        let (height, size) = (coefficients.as_array().nrows(), self.0.size());
        if height != size {
            return Err(PyValueError::new_err(format!(
                "got {height} coefficients for {size} functions"
            )));
        }
        let coefficients: Vec<f64> = coefficients.as_array().t().iter().copied().collect();
        runtime::run(py, self.pass(0), |w| self.0.expand(&coefficients, rows, w)).map(PyExpansion)
    }

    /// An expansion's coefficients in this grid's basis, outputs by functions.
    fn hierarchize<'py>(&self, py: Python<'py>, expansion: &PyExpansion) -> NewMatrix<'py> {
        let coefficients = runtime::run(py, 0.0, |w| self.0.hierarchize(&expansion.0, w))?;
        matrix(py, coefficients, (expansion.0.outputs(), self.0.size()))
    }

    /// Φᵀ·(weights·(targets − centres)), one row an output; then, if `squared` is given, a last row
    /// with Σ squared·φ².
    #[pyo3(signature = (values, targets, weights=None, *, centres=None, squared=None, located=false))]
    fn project<'py>(
        &self,
        values: Matrix<'py>,
        targets: Matrix<'py>,
        weights: Option<Vector<'py>>,
        centres: Option<Vec<f64>>,
        squared: Option<Vector<'py>>,
        located: bool,
    ) -> NewMatrix<'py> {
        let (py, points) = (values.py(), points(&values, located));
        let mut loads = loads(&targets, &weights, centres);
        loads.extend(squared.is_some().then(|| Load { squared: true, ..load(&squared) }));
        let sums =
            runtime::run(py, self.pass(points.rows()), |w| project(&self.0, points, &loads, w))?;
        matrix(py, sums, (loads.len(), self.0.size()))
    }

    /// ΦᵀWΨ as a dense matrix, where Ψ belongs to `other` or else to this grid.
    #[pyo3(signature = (values, weights=None, *, other=None, located=false, route=None))]
    fn gram<'py>(
        &self,
        values: Matrix<'py>,
        weights: Option<Vector<'py>>,
        other: Option<&PyGrid>,
        located: bool,
        route: Option<&str>,
    ) -> NewMatrix<'py> {
        let gram =
            Gram { left: &self.0, right: other.map(|other| &other.0), route: self::route(route)? };
        let (py, points, weights) = (values.py(), points(&values, located), load(&weights));
        let entries = runtime::run(py, 10.0 * self.pass(points.rows()), |w| {
            gram.dense(points, weights, &[], w)
        })?;
        matrix(py, entries, gram.shape())
    }

    /// The normal equations: the rows of `gram`, and then those of `project`.
    #[pyo3(signature = (values, targets, weights=None, *, centres=None, located=false))]
    fn equations<'py>(
        &self,
        values: Matrix<'py>,
        targets: Matrix<'py>,
        weights: Option<Vector<'py>>,
        centres: Option<Vec<f64>>,
        located: bool,
    ) -> NewMatrix<'py> {
        let (py, points, size) = (values.py(), points(&values, located), self.0.size());
        let (loads, weights) = (loads(&targets, &weights, centres), load(&weights));
        let (gram, cost) =
            (Gram { left: &self.0, right: None, route: None }, 10.0 * self.pass(points.rows()));
        let sums = runtime::run(py, cost, |w| gram.dense(points, weights, &loads, w))?;
        matrix(py, sums, (size + loads.len(), size))
    }

    /// Nanoseconds that `gram` would take on one core, roughly.
    fn gram_cost(&self, rows: usize) -> f64 {
        Gram { left: &self.0, right: None, route: None }.cost(rows)
    }

    #[pyo3(signature = (values, weights=None, *, route=None))]
    fn sparse_gram<'py>(
        &self,
        values: Matrix<'py>,
        weights: Option<Vector<'py>>,
        route: Option<&str>,
    ) -> Sparse<'py> {
        let (py, points, weights) = (values.py(), points(&values, false), load(&weights));
        let (route, cost) = (self::route(route)?, 10.0 * self.pass(points.rows()));
        sparse(
            py,
            runtime::run(py, cost, |w| crate::gram::sparse(&self.0, route, points, weights, w))?,
        )
    }

    #[pyo3(signature = (values, located=false))]
    fn design<'py>(&self, values: Matrix<'py>, located: bool) -> Sparse<'py> {
        let (py, points) = (values.py(), points(&values, located));
        let cost = 20.0 * self.pass(points.rows());
        sparse(py, runtime::run(py, cost, |w| crate::matrix::design(&self.0, points, w))?)
    }

    fn mass<'py>(&self, py: Python<'py>) -> Sparse<'py> {
        sparse(py, runtime::run(py, 0.0, |w| crate::matrix::mass(&self.0, w))?)
    }
}
