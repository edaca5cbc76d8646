"""Dyadic grids on the unit cube, and their matrices."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from scipy.sparse import csr_array

from sgfit import _core
from sgfit.axes import dyadic_axes
from sgfit.data.parts import read_numbers
from sgfit.data.survey import Ranges
from sgfit.index_set import IndexSet, check_index_set
from sgfit.parameters import whole_number
from sgfit.threads import core_threads
from sgfit.types import Floats, Sparse

Basis = Literal["prewavelet", "normalized", "hat"]

DEEPEST_LEVEL = 20


@dataclass(frozen=True, eq=False)
class NormalEquations:
    """The least-squares system of one sample. ``first + second`` is that of both samples.

    Attributes
    ----------
    grid : Grid
    gram : scipy.sparse.csr_array of shape (size, size)
        ΦᵀΦ / n.
    rhs : ndarray of shape (size,) or (size, n_outputs)
        Φᵀy / n.
    n : int
        The number of rows.
    """

    grid: "Grid"
    gram: Sparse
    rhs: Floats
    n: int

    def __add__(self, other: "NormalEquations") -> "NormalEquations":
        if not isinstance(other, NormalEquations):
            return NotImplemented
        if self.grid != other.grid or self.rhs.shape != other.rhs.shape:
            raise ValueError(
                f"equations pool only on one grid and with as many targets, got {self.grid} with "
                f"{self.rhs.shape} and {other.grid} with {other.rhs.shape}"
            )
        n = self.n + other.n
        first, second = self.n / max(n, 1), other.n / max(n, 1)
        gram = self.gram * first + other.gram * second
        return NormalEquations(self.grid, gram, self.rhs * first + other.rhs * second, n)


class Grid:
    """Piecewise linear functions on the unit cube, from a downset of tensor-product subspaces.

    Parameters
    ----------
    index_set : IndexSet
    basis : {"prewavelet", "normalized", "hat"}
        The prewavelets as printed in Bohn (2017); the same with 2t − 1 for t and unit norms; or
        1, t and the hierarchical hats. All three span the same space.

    Examples
    --------
    >>> grid = Grid.sparse(dim=2, level=3)
    >>> grid.size
    49
    >>> grid.design_matrix([[0.1, 0.7], [0.5, 1.0]]).shape
    (2, 49)
    """

    def __init__(self, index_set: IndexSet, basis: Basis = "prewavelet") -> None:
        check_index_set(index_set)
        self.basis = basis
        self.core = _core.Grid(_unit_axes(basis, index_set.dim), index_set.core.indices())

    @classmethod
    def sparse(cls, dim: int, level: int, basis: Basis = "prewavelet") -> "Grid":
        """Bohn's sparse grid. Level 1 has 3^dim points, so it suits up to about seven columns."""
        return cls._by_rule("sparse", dim, whole_number("level", level, 0, DEEPEST_LEVEL), basis)

    @classmethod
    def full(cls, dim: int, level: int, basis: Basis = "prewavelet") -> "Grid":
        """The full grid, with (2^level + 1)^dim points."""
        return cls._by_rule("full", dim, whole_number("level", level, 0, DEEPEST_LEVEL), basis)

    @classmethod
    def total_depth(cls, dim: int, depth: int, basis: Basis = "prewavelet") -> "Grid":
        """Hegland's sparse grid, whose depths sum to at most `depth`: the one for many columns."""
        depth = whole_number("depth", depth, 0, DEEPEST_LEVEL + 1)
        return cls._by_rule("total_depth", dim, depth, basis)

    @classmethod
    def _by_rule(cls, rule: str, dim: int, level: int, basis: Basis) -> "Grid":
        grid = cls.__new__(cls)
        grid.basis = basis
        grid.core = _core.Grid.from_rule(_unit_axes(basis, dim), rule, level)
        return grid

    @property
    def dim(self) -> int:
        return len(self.core.axes)

    @property
    def size(self) -> int:
        """The number of basis functions."""
        return self.core.size

    @property
    def index_set(self) -> IndexSet:
        """The subspaces, in the order of the functions."""
        return IndexSet.from_core(_core.IndexSet(self.dim, self.core.subspaces()))

    @property
    def points(self) -> Floats:
        """The grid point of each function, of shape (size, dim)."""
        return self.core.points()

    def design_matrix(self, T: Any) -> Sparse:
        """Φ, of shape (n, size): every function at the points `T`, of shape (n, dim)."""
        with core_threads(None):
            points = self.check_points(T)
            return csr_array(self.core.design(points), shape=(len(points), self.size))

    def mass_matrix(self) -> Sparse:
        """The functions' inner products in L2 of the unit cube, of shape (size, size)."""
        return csr_array(self.core.mass(), shape=(self.size, self.size))

    def gram_matrix(self, T: Any) -> Sparse:
        """ΦᵀΦ / n, of shape (size, size). Φ is never formed."""
        with core_threads(None):
            points = self.check_points(T)
            gram = csr_array(self.core.sparse_gram(points), shape=(self.size, self.size))
        gram.data /= max(len(points), 1)
        return gram

    def normal_equations(self, T: Any, y: Any) -> NormalEquations:
        """The system for the targets `y`, of shape (n,) or (n, n_outputs), at the points `T`."""
        points, targets = read_numbers("T", T), read_numbers("y", y)
        if len(targets) != len(points):
            raise ValueError(f"T has {len(points):,} rows, but y has {len(targets):,}")
        if wrong := np.count_nonzero(~np.isfinite(targets)):
            raise ValueError(f"y has {wrong:,} missing (NaN) or infinite value(s); drop those rows")
        gram = self.gram_matrix(points)
        with core_threads(None):
            sums = self.core.project(points, targets[:, None] if targets.ndim == 1 else targets)
        rhs = sums[0] if targets.ndim == 1 else sums.T
        return NormalEquations(self, gram, rhs / max(len(points), 1), len(points))

    def check_points(self, T: Any) -> Floats:
        """`T` as float64, if it is a table of points in the unit cube."""
        points = read_numbers("T", T)
        if points.shape[1:] != (self.dim,):
            raise ValueError(f"T must have the shape (n, {self.dim}), got {points.shape}")
        ranges = Ranges.of(points)
        for column in np.flatnonzero((ranges.low < 0) | (ranges.high > 1) | (ranges.missing > 0)):
            count = np.count_nonzero(~((points[:, column] >= 0) & (points[:, column] <= 1)))
            raise ValueError(
                f"column {column} of T has {count:,} value(s) that are missing or outside [0, 1]; "
                "a grid lies on the unit cube, so scale the points to it"
            )
        return points

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Grid) and (self is other or self._key() == other._key())

    def __hash__(self) -> int:
        return hash((self.basis, self.dim, self.size))

    def _key(self) -> object:
        return self.basis, self.dim, self.core.subspaces()

    def __deepcopy__(self, memo: object) -> "Grid":
        return self

    def __repr__(self) -> str:
        return f"<Grid of {self.size:,} {self.basis} functions in {self.dim:,} dimensions>"


def check_grid(grid: object) -> Grid:
    if not isinstance(grid, Grid):
        raise ValueError(f"grid must be a Grid, got {grid!r:.60}")
    return grid


def _unit_axes(basis: Basis, dim: int) -> _core.Axes:
    if basis not in get_args(Basis):
        raise ValueError(f"basis must be one of {get_args(Basis)}, got {basis!r}")
    return dyadic_axes(basis, [(0.0, 1.0)] * whole_number("dim", dim, 1, 1 << 20))
