"""The fit on a fixed grid: equation (3) of Bohn (2017), or (7) and (8) of Hegland (2003).

It minimises  Σ w (y − f)² / Σ w + alpha·‖Lf‖².  In a basis whose depths are orthogonal and of unit
scale, ‖Lf‖² = Σ_α 4^|α| ‖c_α‖² over all subspaces but the constant. On dyadic axes that is
equivalent to the Sobolev seminorm with one mixed derivative in each column.
"""

from dataclasses import dataclass, replace

import numpy as np

from sgfit import _core
from sgfit.data.rows import Rows
from sgfit.solver import Problem, Solution, check_dense, cholesky, solve
from sgfit.types import Floats


def roughness(grid: _core.Grid) -> Floats:
    """The diagonal of LᵀL."""
    depths = np.array([sum(depth for _, depth in index) for index in grid.subspaces()])
    return np.repeat(np.where(depths > 0, 4.0**depths, 0.0), np.diff(grid.offsets()))


def fit_grid(rows: Rows, grid: _core.Grid, alpha: float, centres: Floats) -> Solution:
    if alpha == 0:
        return solve(Problem(rows, grid, centres), np.zeros(grid.size))
    total = rows.total_weight
    return solve(Problem(rows, grid, centres), alpha * total * roughness(grid), tolerance=1e-10)


@dataclass(frozen=True)
class Running:
    """The sums over all batches so far, in the units of the user's weights."""

    gram: Floats
    rhs: Floats
    """For the targets less their centres."""
    centres: Floats
    rows: int
    prior: float | None
    """alpha times the rows, if alpha was chosen from the first batch."""

    def __add__(self, other: "Running") -> "Running":
        return replace(
            self, gram=self.gram + other.gram, rhs=self.rhs + other.rhs, rows=self.rows + other.rows
        )

    @classmethod
    def of(cls, problem: Problem, unit: float, prior: float | None) -> "Running":
        check_dense(problem.grid.size)
        gram, rhs = problem.equations()
        return cls(unit * gram, unit * rhs, problem.centres, len(problem.rows), prior)

    def solve(self, grid: _core.Grid, alpha: float) -> Floats:
        coefficients = cholesky(
            self.gram.copy(), alpha * self.gram[0, 0] * roughness(grid), self.rows
        )(self.rhs)
        coefficients[0] += self.centres
        return coefficients
