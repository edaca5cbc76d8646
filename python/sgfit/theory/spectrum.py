"""The extreme eigenvalues of a mass matrix.

Prewavelets of different levels are orthogonal, so their mass matrix falls into blocks, one for each
choice of the depths above 1. A block is a Kronecker product: of one banded matrix for each such
depth, and of a small matrix for the constants and linear functions in the other columns. Its
extreme eigenvalues are the products of theirs, whatever the size of the grid.
"""

import warnings
from collections import defaultdict
from functools import cache
from itertools import combinations
from math import prod
from typing import Any

import numpy as np
from scipy.linalg import eigvalsh, lapack
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import LinearOperator, aslinearoperator, eigsh, lobpcg

from sgfit import _core
from sgfit.axes import dyadic_axes
from sgfit.grid import Grid, check_grid
from sgfit.types import Floats, Index, Sparse

DENSE = 1500
"""The size about which a dense eigensolver loses to iterative ones."""
FACTORED = 1 << 14
"""The most functions whose mass matrix is factored as a dense one: 2 GB."""


def riesz_bounds(grid: Grid, mass: Any = None) -> tuple[float, float]:
    """The least and the greatest eigenvalue of the mass matrix of a grid's basis.

    Parameters
    ----------
    grid : Grid
    mass : array or sparse matrix of shape (size, size), optional
        The basis functions' inner products under a probability measure of your own. By default
        the measure is uniform on the unit cube.

    Examples
    --------
    >>> low, high = riesz_bounds(Grid.sparse(2, 8, "normalized"))
    >>> round(high / low, 3)
    4.613
    """
    check_grid(grid)
    if mass is not None:
        return extremes(read_mass(grid, mass))
    if grid.basis == "hat":
        if grid.size > FACTORED:
            raise ValueError(
                f"the grid has {grid.size:,} hats, and the limit for their eigenvalues is "
                f"{FACTORED:,}; prewavelets span the same space, and have no limit"
            )
        return extremes(grid.mass_matrix())
    blocks: dict[Index, list[Index]] = defaultdict(list)
    for index in grid.core.subspaces():
        deep = tuple(factor for factor in index if factor[1] > 1)
        blocks[deep].append(tuple(factor for factor in index if factor[1] == 1))
    bounds = []
    for deep, shallow in blocks.items():
        parts = [_level_extremes(grid.basis, depth) for _, depth in deep]
        parts += [_linear_extremes(_renumbered(shallow))] if grid.basis == "prewavelet" else []
        bounds.append([prod(part[end] for part in parts) for end in (0, 1)])
    return float(min(low for low, _ in bounds)), float(max(high for _, high in bounds))


def read_mass(grid: Grid, mass: Any) -> Sparse:
    matrix = csr_array(mass, dtype=np.float64)
    if matrix.shape != (grid.size, grid.size):
        raise ValueError(f"mass must have the shape {grid.size, grid.size}, got {matrix.shape}")
    if not np.isfinite(matrix.data).all() or abs(matrix - matrix.T).max() > 1e-10 * matrix.max():
        raise ValueError("mass must be a finite, symmetric matrix")
    if abs(matrix[0, 0] - 1) > 1e-6:
        raise ValueError(
            "mass must belong to a probability measure, so its first entry, the constant's, must "
            f"be 1; got {matrix[0, 0]:g}"
        )
    return matrix


def extremes(matrix: Sparse) -> tuple[float, float]:
    """Of a symmetric matrix, which must be positive definite."""
    size = matrix.shape[0]
    if size <= DENSE // 3:
        low, high = eigvalsh(matrix.toarray())[[0, -1]]
    else:
        high = lanczos(matrix, 1, which="LA", tol=1e-10)[0]
        low = _least_by_factor(matrix) if size <= FACTORED else _least_by_descent(matrix)
    if low <= 1e-14 * high:
        raise ValueError(
            f"the mass matrix must be positive definite, but its eigenvalues run from {low:.3g} to "
            f"{high:.3g}: the measure must give weight to every part of the grid"
        )
    return float(low), float(high)


def _least_by_factor(matrix: Sparse) -> float:
    """The inverse's greatest eigenvalue stands apart, however ill-conditioned the matrix is."""
    factor, failed = lapack.dpotrf(matrix.toarray().T, lower=True, overwrite_a=True, clean=False)

    def solved(vector: Floats) -> Floats:
        return np.asarray(lapack.dpotrs(factor, vector, lower=True)[0])

    inverse = LinearOperator(matrix.shape, solved, dtype=np.float64)
    return 0.0 if failed else 1 / float(lanczos(inverse, 1, which="LA", tol=1e-10)[0])


def _least_by_descent(matrix: Sparse) -> float:
    """It converges only if the matrix is well conditioned."""
    start = np.random.default_rng(0).standard_normal((matrix.shape[0], 4))
    scale, tolerance = diags_array(1 / matrix.diagonal()), 1e-8 * matrix.diagonal().min()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # the residual is judged below
        values, vectors = lobpcg(matrix, start, M=scale, largest=False, tol=tolerance, maxiter=3000)
    low, vector = float(values.min()), vectors[:, values.argmin()]
    if np.linalg.norm(matrix @ vector - low * vector) > 1e-3 * abs(low):
        raise ValueError(
            "the mass matrix is too ill-conditioned for its least eigenvalue to be found with more "
            f"than {FACTORED:,} functions; use the normalized basis, or a lower level"
        )
    return low


def lanczos(operator: Any, count: int, **options: Any) -> Floats:
    """Some eigenvalues, increasing. The start is random, or a grid's symmetry would hide some."""
    start = np.random.default_rng(0).standard_normal(operator.shape[0])
    return np.sort(eigsh(operator, count, v0=start, return_eigenvectors=False, **options))


def _mass(basis: str, dim: int, subspaces: list[Index]) -> Sparse:
    grid = _core.Grid(dyadic_axes(basis, [(0.0, 1.0)] * dim), subspaces)
    return csr_array(grid.mass(), shape=(grid.size, grid.size))


def _renumbered(subspaces: list[Index]) -> tuple[Index, ...]:
    """With columns counted from 0, so that blocks of one pattern are solved once."""
    columns = sorted({column for index in subspaces for column, _ in index})
    numbers = {column: number for number, column in enumerate(columns)}
    return tuple(tuple((numbers[column], 1) for column, _ in index) for index in subspaces)


@cache
def _linear_extremes(subspaces: tuple[Index, ...]) -> tuple[float, float]:
    dim = 1 + max((column for index in subspaces for column, _ in index), default=0)
    if len(subspaces) == 2**dim > 2:
        low, high = _linear_extremes(((), ((0, 1),)))
        return low**dim, high**dim
    if len(subspaces) <= DENSE:
        return extremes(_mass("prewavelet", dim, list(subspaces)))
    # The matrix is dense, but the changes of basis between t and √3(2t − 1) are not.
    numbers = {index: number for number, index in enumerate(subspaces)}
    parts = (
        (k, numbers[part], len(index) - size, size)
        for k, index in enumerate(subspaces)
        for size in range(len(index) + 1)
        for part in combinations(index, size)
    )
    rows, columns, dropped, kept = np.array(list(parts)).T

    def squared_norm(constant: float, slope: float) -> float:
        change = aslinearoperator(csr_array((constant**dropped * slope**kept, (rows, columns))))
        return float(lanczos(change @ change.T, 1, which="LA", tol=1e-12)[0])

    return 1 / squared_norm(-(3**0.5), 12**0.5), squared_norm(0.5, 12**-0.5)


@cache
def _level_extremes(basis: str, depth: int) -> tuple[float, float]:
    """By bisection on whether a shifted matrix has a Cholesky factor: O(size) a step, although
    the eigenvalues crowd together at both ends."""
    matrix = _mass(basis, 1, [((0, depth),)])
    size = matrix.shape[0]
    band = np.array([np.pad(matrix.diagonal(k), (0, k)) for k in range(min(3, size))])

    def least(band: Any) -> float:
        low, high = -4.0, 4.0
        while high - low > 1e-14:
            middle = (low + high) / 2
            failed = lapack.dpbtrf(np.vstack([band[0] - middle, band[1:]]), lower=True)[1]
            low, high = (low, middle) if failed else (middle, high)
        return low

    return least(band), -least(-band)
