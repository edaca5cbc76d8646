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

    fn __len__(&self) -> usize {
        self.0.indices().len()
    }

    fn __contains__(&self, index: Index) -> bool {
        self.0.contains(&index)
    }
}
