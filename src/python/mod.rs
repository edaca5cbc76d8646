//! The extension module `sgfit._core`: array layouts, the interpreter lock and errors.
//!
//! Arrays arrive as strided views, so any memory order is read correctly and none is copied.

mod axes;
mod detail;
mod expansion;
mod grid;
mod index_set;
mod runtime;

use numpy::{PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray2};
use pyo3::exceptions::{PyKeyboardInterrupt, PyValueError};
use pyo3::prelude::*;

use crate::{Error, Points};

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::Interrupted => PyKeyboardInterrupt::new_err(()),
            _ => PyValueError::new_err(error.to_string()),
        }
    }
}

type Vector<'py> = numpy::PyReadonlyArray1<'py, f64>;
type Matrix<'py> = PyReadonlyArray2<'py, f64>;
type NewMatrix<'py> = PyResult<Bound<'py, PyArray2<f64>>>;

fn points<'a>(values: &'a Matrix, located: bool) -> Points<'a> {
    Points { values: values.as_array(), located }
}

fn matrix(py: Python<'_>, values: Vec<f64>, shape: (usize, usize)) -> NewMatrix<'_> {
    PyArray1::from_vec(py, values).reshape(shape)
}

/// Each column's least value, greatest value and number of NaNs.
#[pyfunction]
fn summarise<'py>(py: Python<'py>, table: Matrix<'py>) -> NewMatrix<'py> {
    let table = table.as_array();
    let rows = runtime::run(py, table.len() as f64 * 0.3, |w| crate::summary::summarise(table, w))?;
    matrix(py, rows.concat(), (rows.len(), 3))
}

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::{
        axes::{PyAxes, PyAxis},
        detail::PyDetail,
        expansion::PyExpansion,
        grid::PyGrid,
        index_set::PyIndexSet,
        runtime::{set_simd, set_threads, simd_paths, threads},
        summarise,
    };
}
