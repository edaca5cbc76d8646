//! `IndexSet`, with indices as sparse tuples.

use pyo3::prelude::*;

use crate::{Index, IndexSet};

/// A downset of sparse indices.
#[pyclass(frozen, eq, hash, name = "IndexSet", module = "sgfit._core")]
#[derive(PartialEq, Hash)]
pub struct PyIndexSet(IndexSet);

#[pymethods]
impl PyIndexSet {
    #[new]
    fn new(dim: usize, generators: Vec<Index>) -> PyResult<Self> {
        Ok(Self(IndexSet::generated(dim, generators)?))
    }

    fn __getnewargs__(&self) -> (usize, Vec<Index>) {
        (self.0.dim(), self.indices())
    }

    #[getter]
    fn dim(&self) -> usize {
        self.0.dim()
    }

    fn indices(&self) -> Vec<Index> {
        self.0.indices().to_vec()
    }

    fn join(&self, other: &Self) -> PyResult<Self> {
        Ok(Self(self.0.join(&other.0)?))
    }

    fn meet(&self, other: &Self) -> PyResult<Self> {
        Ok(Self(self.0.meet(&other.0)?))
    }

    fn is_subset(&self, other: &Self) -> PyResult<bool> {
        Ok(self.0.is_subset(&other.0)?)
    }

    fn maximal(&self) -> Vec<Index> {
        self.0.maximal()
    }

    fn frontier(&self) -> PyResult<Vec<Index>> {
        Ok(self.0.frontier()?)
    }

    fn combination_coefficients(&self) -> Vec<(Index, i64)> {
        self.0.combination_coefficients()
    }

    fn combination_update(&self, new: Index) -> PyResult<Vec<(Index, i64)>> {
        Ok(self.0.combination_update(&new)?)
    }

    fn __len__(&self) -> usize {
        self.0.indices().len()
    }

    fn __contains__(&self, index: Index) -> bool {
        self.0.contains(&index)
    }
}
