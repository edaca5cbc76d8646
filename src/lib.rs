//! The numerical core of sgfit: bases, lattices and all work that is done per row.
//!
//! A model is a sum of tensor-product subspaces. Each column has an [`Axis`], a chain of nested
//! spaces numbered by depth. An [`Index`] picks one depth per column, and a [`Grid`] is a list of
//! them over some axes.
//!
//! Rows meet the model in the *nodal* basis, where a tensor over q columns has at most 2^q
//! non-zeros. The *hierarchical* basis appears in the one-dimensional transforms of tables, whose
//! cost does not depend on the rows, and in the dense panels that serve very small subspaces.

mod algebra;
pub mod axis;
mod block;
mod cover;
pub mod detail;
mod error;
mod expansion;
pub mod gram;
mod grid;
pub mod index_set;
mod kernel;
mod lattice;
pub mod matrix;
mod panel;
pub mod project;
#[cfg(feature = "python")]
mod python;
pub mod summary;
mod transform;
mod workers;

pub use axis::Axis;
pub use block::Points;
pub use error::{Error, Result};
pub use expansion::{Expansion, Table};
pub use grid::{Axes, Grid};
pub use index_set::{Index, IndexSet};
pub use workers::{Simd, Workers};
