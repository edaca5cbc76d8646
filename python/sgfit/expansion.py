"""A function on some axes, as a sum of nodal tables."""

from collections.abc import Callable, Container, Iterable, Sequence
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from sgfit import _core
from sgfit.types import Floats, Index, Term

PREDICTION_ROWS = 1 << 20
"""The rows for which a fitted model's tables are sized."""


class Expansion:
    """Immutable axes and tables, each of shape (outputs, nodes along each of its columns)."""

    def __init__(self, core: _core.Expansion) -> None:
        self.core = core

    def __reduce__(self) -> tuple[Any, ...]:
        return Expansion, (self.core,)

    @classmethod
    def from_coefficients(cls, grid: _core.Grid, coefficients: Floats) -> "Expansion":
        """From hierarchical coefficients, functions by outputs."""
        return cls(grid.expand(coefficients, PREDICTION_ROWS))

    @classmethod
    def sum(cls, parts: Iterable[tuple[float, "Expansion"]]) -> "Expansion":
        """The weighted sum of expansions on the same axes."""
        return cls(_core.Expansion.sum([(scale, part.core) for scale, part in parts if scale]))

    def side_by_side(self, parts: Sequence[Self]) -> Callable[[Floats], Floats]:
        """Evaluates expansions with its axes and outputs in one pass: rows by parts by outputs."""
        tables = [part.core.tables() for part in parts]
        together = _core.Expansion(self.axes, self.outputs, [t for own in tables for t in own])
        return partial(together.evaluate_parts, lengths=list(map(len, tables)))

    def on(self, axes: _core.Axes) -> "Expansion":
        """The same tables over other axes."""
        return Expansion(_core.Expansion(axes, self.outputs, self.core.tables()))

    def output(self, number: int) -> "Expansion":
        tables = [(index, values[number : number + 1]) for index, values in self.tables()]
        return Expansion(_core.Expansion(self.axes, 1, tables))

    def affine(self, scale: float, shift: float) -> "Expansion":
        constant = _core.Expansion(self.axes, self.outputs, [((), np.full(self.outputs, shift))])
        return self.sum([(scale, self), (1.0, Expansion(constant))])

    def terms(self) -> dict[Term, "Expansion"]:
        """The pure ANOVA terms, the constant first: each averages to zero along its columns."""
        return {tuple(term): Expansion(part) for term, part in self.core.terms()}

    def only(self, terms: Container[Term]) -> "Expansion":
        """The part that lies in some terms, of which the constant must be one."""
        return self.sum((1.0, part) for term, part in self.terms().items() if term in terms)

    @property
    def axes(self) -> _core.Axes:
        return self.core.axes

    @property
    def outputs(self) -> int:
        return self.core.outputs

    @property
    def size(self) -> int:
        """The values that it holds."""
        return self.core.size

    def indices(self) -> Sequence[Sequence[tuple[int, int]]]:
        """The tensor grid of each table."""
        return self.core.indices()

    def tables(self) -> list[tuple[Index, Floats]]:
        return [(tuple(index), values) for index, values in self.core.tables()]

    @cached_property
    def _coefficients(self) -> dict[Index, Floats]:
        """Of each subspace that the tables can hold: functions by outputs."""
        indices = _core.IndexSet(len(self.axes), self.core.indices()).indices()
        grid = _core.Grid(self.axes, indices)
        parts = np.split(grid.hierarchize(self.core).T, grid.offsets()[1:-1])
        return dict(zip(map(tuple, indices), parts, strict=True))

    def _support(self) -> list[Index]:
        """The constant, and the subspaces in which the function is more than rounding."""
        sizes = {index: np.abs(part).max() for index, part in self._coefficients.items()}
        least = 1e-13 * max(sizes.values())
        return [index for index in sizes if sizes[index] > least or not index]

    def _on(self, subspaces: list[Index], rows: int = PREDICTION_ROWS) -> "Expansion":
        stacked = np.vstack([self._coefficients[index] for index in subspaces])
        return Expansion(_core.Grid(self.axes, subspaces).expand(stacked, rows))

    def index_set(self) -> _core.IndexSet:
        return _core.IndexSet(len(self.axes), self._support())

    def compact(self) -> "Expansion":
        """The same function in the smallest tables, where prediction wants the fewest."""
        return self._on(self._support(), rows=0)

    def mean(self) -> Floats:
        """Of each output, under the product of the axes' measures."""
        total = np.zeros(self.outputs)
        for index, table in self.tables():
            for column, depth in reversed(index):
                table = table @ self.axes[column].weights(depth)
            total += table
        return total

    def variances(self) -> dict[Term, Floats]:
        """Of each term and output, under the same measure."""
        return {term: np.array(f.core.mean_squares()) for term, f in self.terms().items() if term}

    def project(self, index_set: _core.IndexSet) -> "Expansion":
        """Hegland's P_I: the part in some subspaces, in the axes' own bases."""
        if index_set.dim != len(self.axes):
            raise ValueError(f"the index set has {index_set.dim} dimensions, not {len(self.axes)}")
        wanted = map(tuple, index_set.indices())
        return self._on([index for index in wanted if index in self._coefficients])

    def gradient(self, X: Floats) -> Floats:
        """Rows by columns by outputs. Between two knots the function is linear in each column, so
        a difference across them is exact. On a knot it is taken to the right, if it can be."""
        slopes, moved = np.zeros((*X.shape, self.outputs)), np.array(X, order="F")
        for column, depth in enumerate(finest_depths(X.shape[1], self.core.indices())):
            axis, x = self.axes[column], X[:, column]
            if not depth or not axis.degree or len(knots := knots_of(axis, depth)) < 2:
                continue
            cells = np.clip(np.searchsorted(knots, x, "right") - 1, 0, len(knots) - 2)
            part, ends = self.core.having(column), []
            for side in (0, 1):
                moved[:, column] = knots[cells + side]
                ends.append(part.evaluate(moved))
            moved[:, column] = x
            inside = (knots[0] <= x) & (x <= knots[-1])
            slopes[:, column] = (ends[1] - ends[0]) * (inside / np.diff(knots)[cells])[:, None]
        return slopes

    def evaluate(self, X: Floats) -> Floats:
        """The values at some points, rows by outputs."""
        return self.core.evaluate(X)

    def at(self, positions: Floats) -> Floats:
        """The first output at located rows."""
        return self.core.evaluate(positions, True)[:, 0]


def dense_design(grid: _core.Grid, X: Floats, located: bool = False) -> Floats:
    """Rows by functions, for a few rows."""
    return csr_array(grid.design(X, located), shape=(len(X), grid.size)).toarray()


def sums_by_column(grid: _core.Grid, mains: list[Index], values: Floats) -> Floats:
    """The sums of one value for each function of a grid of these main effects."""
    owners = np.repeat([index[0][0] for index in mains], np.diff(grid.offsets())).astype(np.intp)
    return np.asarray(np.bincount(owners, values, len(grid.axes)), np.float64)


def knots_of(axis: _core.Axis, depth: int) -> Floats:
    """The values between which every function up to a depth is linear, or constant."""
    kind, arguments = axis.state()
    if kind == "dyadic":
        return np.linspace(arguments[1], arguments[2], sum(axis.sizes[: depth + 1]))
    # The compressed tails bend a function at the finest knots, whatever its depth.
    knots, coordinates, births = map(np.array, arguments[:3])
    needed = births[: len(knots)] <= depth
    if axis.degree:
        slopes = np.diff(coordinates) / np.diff(knots)
        needed[1:-1] |= np.abs(np.diff(slopes)) > 1e-9 * slopes[1:]
    return np.asarray(knots[needed])


def finest_depths(dim: int, subspaces: Iterable[Sequence[tuple[int, int]]]) -> list[int]:
    depths = [0] * dim
    for column, depth in (factor for index in subspaces for factor in index):
        depths[column] = max(depths[column], depth)
    return depths
