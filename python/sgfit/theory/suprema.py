"""S, the greatest sum of the squares of a basis, (6) in Bohn (2017), and the bounds on it.

Σφ² is convex in each column between two knots, so its maximum lies on the full grid. It is also
Σ_α Π_j S_(α_j)(t_j), where S_d sums the squares of one depth. For prewavelets every S_d peaks at
t = 1, as in the proof of Lemma 1, and so S is the value at one corner.
"""

from collections.abc import Sequence
from functools import cache
from math import prod
from typing import Any

import numpy as np
from scipy.linalg import cholesky, solve_triangular, solveh_banded

from sgfit.expansion import finest_depths
from sgfit.grid import Grid, check_grid
from sgfit.parameters import whole_number
from sgfit.theory.spectrum import extremes, read_mass
from sgfit.types import Floats

MOST_WORK = 2e10
"""Multiplications in a search of the full grid."""


def sup_sum_of_squares(grid: Grid, *, orthonormal: bool = False, mass: Any = None) -> float:
    """S, exactly: the greatest value of Σφ(t)² on the unit cube.

    Parameters
    ----------
    grid : Grid
    orthonormal : bool
        For an orthonormal basis of the same space, which has the least S/λmin of all bases.
    mass : array or sparse matrix of shape (size, size), optional
        The inner products of the grid's basis under the measure that it is made orthonormal in.

    Examples
    --------
    >>> round(sup_sum_of_squares(Grid.sparse(2, 2)), 2)
    43.56
    """
    check_grid(grid)
    if not orthonormal and grid.basis == "hat":
        return _search(grid, None)
    if orthonormal and mass is not None:
        matrix = read_mass(grid, mass)
        _check_work(grid, grid.size**2)
        extremes(matrix)
        return _search(grid, cholesky(matrix.toarray(), lower=True))
    if not orthonormal:
        return float(np.sum(grid.design_matrix(np.ones((1, grid.dim))).data ** 2))
    each = (prod(_kernel(d) - _kernel(d - 1) for _, d in index) for index in grid.core.subspaces())
    return float(sum(each))


@cache
def _kernel(depth: int) -> float:
    """The reproducing kernel of one axis's space at (1, 1): the last entry of its inverse nodal
    mass matrix."""
    if depth == 0:
        return 1.0
    cells = 2 ** (depth - 1)
    band, last = np.array([[4.0], [1.0]]).repeat(cells + 1, axis=1), np.zeros(cells + 1)
    band[0, [0, -1]], last[-1] = 2, 6 * cells
    return float(solveh_banded(band, last, lower=True)[-1])


def _check_work(grid: Grid, per_point: float) -> list[int]:
    """The knots of the full grid along each column."""
    counts = [2**depth // 2 + 1 for depth in finest_depths(grid.dim, grid.core.subspaces())]
    if (work := prod(map(float, counts)) * per_point) > MOST_WORK:
        raise ValueError(
            f"finding S would take {work:.1e} operations on the full grid, and the limit is "
            f"{MOST_WORK:.0e}; use a prewavelet basis, and with a mass matrix method='basis'"
        )
    return counts


def _search(grid: Grid, factor: Floats | None) -> float:
    """The greatest ‖factor⁻¹ φ(t)‖² on the full grid."""
    subspaces = len(grid.core.subspaces())
    counts = _check_work(grid, 30 * subspaces)
    step, best = max(2**22 // (subspaces if factor is None else grid.size), 1), 0.0
    for start in range(0, prod(counts), step):
        nodes = np.unravel_index(np.arange(start, min(start + step, prod(counts))), counts)
        values = grid.design_matrix(np.transpose(nodes) / np.maximum(np.array(counts) - 1, 1))
        if factor is None:
            squares: Floats = (values**2).sum(axis=1)
        else:
            squares = np.sum(solve_triangular(factor, values.toarray().T, lower=True) ** 2, axis=0)
        best = max(best, float(squares.max()))
    return best


def subspace_bound(levels: Sequence[int]) -> float:
    """Lemma 1: a bound on the sum of squares of the printed prewavelets with these levels.

    Levels are the paper's: level 0 holds both 1 and t.

    Examples
    --------
    >>> subspace_bound([0, 3])
    23.04
    """
    checked = [whole_number("a level", level, 0, 1000) for level in levels]
    return float(prod(2**level * 36 / 25 if level else 2 for level in checked))


def sparse_grid_bound(grid: Grid) -> float:
    """Theorem 4: (72/25)^dim · (size + 1) bounds S for the printed prewavelets of a sparse grid.

    Examples
    --------
    >>> round(sparse_grid_bound(Grid.sparse(2, 1)), 3)
    82.944
    """
    check_grid(grid)
    level = finest_depths(grid.dim, grid.core.subspaces())[0] - 1
    if level < 1 or 3.0 ** min(grid.dim, 30) > grid.size or grid != Grid.sparse(grid.dim, level):
        raise ValueError(
            "Theorem 4 and condition (18) hold for Grid.sparse(dim, level) with level ≥ 1 and the "
            f"basis 'prewavelet', not for {grid}"
        )
    return (72 / 25) ** grid.dim * (grid.size + 1)
