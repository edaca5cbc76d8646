"""A function on some axes, as a sum of nodal tables."""



from sgfit import _core
from sgfit.types import Floats, Index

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
