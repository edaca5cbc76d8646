"""A function on some axes, as a sum of nodal tables."""

from collections.abc import Container, Iterable

import numpy as np

from sgfit import _core
from sgfit.types import Floats, Index, Term

PREDICTION_ROWS = 1 << 20
"""The rows for which a fitted model's tables are sized."""


class Expansion:
    """Immutable axes and tables, each of shape (outputs, nodes along each of its columns)."""

    def __init__(self, core: _core.Expansion) -> None:
        self.core = core

    @classmethod
    def from_coefficients(cls, grid: _core.Grid, coefficients: Floats) -> "Expansion":
        """From hierarchical coefficients, functions by outputs."""
        return cls(grid.expand(coefficients, PREDICTION_ROWS))

    @classmethod
    def sum(cls, parts: Iterable[tuple[float, "Expansion"]]) -> "Expansion":
        """The weighted sum of expansions on the same axes."""
        return cls(_core.Expansion.sum([(scale, part.core) for scale, part in parts if scale]))

    def affine(self, scale: float, shift: float) -> "Expansion":
        one = _core.Expansion(self.axes, self.outputs, [((), np.ones(self.outputs))])
        return self.sum([(scale, self), (shift, Expansion(one))])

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

    def tables(self) -> list[tuple[Index, Floats]]:
        return [(tuple(index), values) for index, values in self.core.tables()]

    def evaluate(self, X: Floats, located: bool = False) -> Floats:
        """The values at some points, rows by outputs."""
        return self.core.evaluate(X, located)
