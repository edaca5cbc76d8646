"""What the sample in hand shows about the stability of least squares.

For every f in the grid's space, the mean of f² over the sample lies between `lowest` and `highest`
times its integral. These are the extreme generalised eigenvalues of the Gram matrix against the
mass matrix. Both within ½ to 3/2 is the event whose probability Theorem 2 bounds.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import eigvalsh
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator

from sgfit import _core
from sgfit.axes import dyadic_axes
from sgfit.data.rows import ArrayRows, Rows
from sgfit.grid import Grid, check_grid
from sgfit.solver import Problem
from sgfit.theory.spectrum import DENSE, extremes, lanczos, read_mass
from sgfit.threads import fitting_threads
from sgfit.types import Floats, Sparse

ZERO = 1e-11
"""An eigenvalue below this share of the greatest is a rounded zero."""


@dataclass(frozen=True)
class Certificate:
    """It holds for any sample, however it was drawn.

    Attributes
    ----------
    lowest, highest : float
        The extremes of (mean of f² on the sample) / (integral of f²) over the grid's functions.
    n, size : int
        The points and the functions.
    measure : str
        What the integral is taken under.
    penalised : bool
        Whether it was asked of a fit with a penalty, which it does not describe.
    """

    lowest: float
    highest: float
    n: int
    size: int
    measure: str
    penalised: bool = False

    @property
    def stable(self) -> bool:
        return self.lowest >= 0.5 and self.highest <= 1.5

    @property
    def verdict(self) -> str:
        facts = (
            f"On these {self.n:,} points, the mean square of any function of the grid "
            f"({self.size:,} coefficients) is {self.lowest:.3g} to {self.highest:.3g} times its "
            f"mean square under {self.measure}."
        )
        remedy = "Add points where they are thin, lower the level, or penalise."
        if self.lowest == 0:
            text = f"Not unique. {facts} Some function vanishes on all of them. {remedy}"
        else:
            bound = (
                f"The norm of a least-squares fit is at most {self.lowest**-0.5:.3g} times the "
                "root mean square of its targets."
            )
            opening = "Stable." if self.stable else "Not stable: 0.5 to 1.5 is needed."
            text = f"{opening} {facts} {bound}" + ("" if self.stable else f" {remedy}")
        if self.penalised:
            text += " This fit has a penalty, and Bohn's bounds are for fits without one."
        return text

    def __str__(self) -> str:
        return self.verdict


def certify(grid: Grid, T: Any, *, mass: Any = None) -> Certificate:
    """Whether least squares on these very points is stable.

    Parameters
    ----------
    grid : Grid
    T : array of shape (n, dim)
        Points of the unit cube.
    mass : array or sparse matrix of shape (size, size), optional
        The inner products of the grid's basis under the measure in which errors count. By default
        the measure is uniform.

    Examples
    --------
    >>> T = np.random.default_rng(0).random((10_000, 2))
    >>> certify(Grid.sparse(2, 3), T).stable, certify(Grid.sparse(2, 7), T).stable
    (True, False)
    """
    points = check_grid(grid).check_points(T)
    if not len(points):
        raise ValueError("T has no points")
    rows = ArrayRows(points.T, np.empty((len(points), 0)))
    with fitting_threads(None):
        if mass is None:
            # The eigenvalues are the same in every basis, and this one is well conditioned.
            normalized = grid.core.on(dyadic_axes("normalized", [(0.0, 1.0)] * grid.dim))
            return certify_rows(normalized, rows, "the uniform measure")
        matrix = read_mass(grid, mass)
        extremes(matrix)
        return certify_rows(grid.core, rows, "the given measure", matrix)


def certify_rows(
    grid: _core.Grid, rows: Rows, measure: str, mass: "Sparse | None" = None
) -> Certificate:
    size, problem = grid.size, Problem(rows, grid, np.zeros(0))
    mass = csr_array(grid.mass(), shape=(size, size)) if mass is None else mass
    total = rows.total_weight
    if size <= 2 * DENSE:
        low, high = eigvalsh(problem.equations()[0] / total, mass.toarray())[[0, -1]]
    else:
        # Lanczos's tolerance is relative, so the spectrum is moved away from zero.
        def shifted(vector: Floats) -> Floats:
            return np.asarray(problem.product(vector) / total + mass @ vector)

        operator = LinearOperator((size, size), shifted, dtype=np.float64)
        low, high = lanczos(operator, 2, M=mass.tocsc(), which="BE", ncv=60, tol=1e-4) - 1
        low = 0.0 if low < 1e-4 else low
    low = 0.0 if low < ZERO * high or len(rows) < size else low
    return Certificate(float(low), float(high), len(rows), size, measure)
