"""Penalised least squares on a grid: (ΦᵀWΦ + diag(penalty))·c = ΦᵀWy.

`solve` takes the cheapest of four ways:

- a small system is assembled and factored by Cholesky;
- a small system with so many rows that assembly costs more than iterating goes by conjugate
  gradients, preconditioned by the Cholesky factor of a sample's system;
- a large penalised system with few rows is solved through the products of those rows;
- any other large system goes by conjugate gradients with a diagonal preconditioner. One step is
  an evaluation and its transpose, so no matrix is held.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
from scipy.linalg import lapack
from scipy.sparse.linalg import LinearOperator, cg

from sgfit import _core
from sgfit.data.rows import Block, MappedRows, Rows
from sgfit.expansion import dense_design
from sgfit.threads import factoring_threads
from sgfit.types import Floats, Sparse

DENSE = 4096
"""The most unknowns for Cholesky. Beyond it one factorization outlasts a user's Ctrl-C."""
FEW_ROWS = 2048
"""The most for which a design matrix of up to 4·DENSE functions is held: 268 MB."""
SAMPLE_ROWS_EACH = 24
"""Rows for each unknown in the preconditioner's sample; each step then gains a factor near 5."""
PASSES = 60
"""Evaluations that a solve with that preconditioner costs, about."""
MOST_STEPS = 3000
SINGULAR = 1e-14
"""The reciprocal condition number, on a unit diagonal, below which a system counts as singular."""


class NotUniqueError(ValueError):
    """The rows do not determine every coefficient."""

    def __init__(self, rows: int, size: int) -> None:
        super().__init__(
            f"least squares has no unique solution: {rows:,} sample(s) do not determine the grid's "
            f"{size:,} functions. Add rows, lower the level, or penalise with alpha > 0."
        )

    def __reduce__(self) -> tuple[type[ValueError], tuple[str]]:
        return ValueError, (str(self),)


@dataclass(frozen=True)
class Solution:
    coefficients: Floats
    """Functions by outputs."""
    method: Literal["cholesky", "rows", "sampled cg", "cg"]
    steps: int = 0
    inverse: Callable[[Floats], Floats] | None = None
    """Applies the inverse of the penalised matrix, if that is cheap."""
    freedom: Callable[[], float] | None = None
    """Otherwise, estimates the effective number of coefficients."""


@dataclass(frozen=True)
class Problem:
    """Least squares over all rows. The grid's first function is the constant."""

    rows: Rows
    grid: _core.Grid
    centres: Floats
    """Taken from the targets before any sum, and given back to the constant."""

    def equations(self) -> tuple[Floats, Floats]:
        """ΦᵀWΦ and ΦᵀW(y − centres)."""
        total = self.rows.reduce(partial(_sums, self.grid, self.centres, True), operator.add)
        return total[: self.grid.size], total[self.grid.size :].T

    def diagonal_equations(self) -> tuple[Floats, Floats]:
        """The same, with only the diagonal of the matrix."""
        total = self.rows.reduce(partial(_sums, self.grid, self.centres, False), operator.add)
        return total[-1], total[:-1].T

    def product(self, coefficients: Floats) -> Floats:
        """ΦᵀWΦ·c for one vector."""
        grid = self.grid
        function = grid.expand(coefficients[:, None], len(self.rows))

        def evaluated(block: Block) -> Block:
            return replace(block, y=function.evaluate(block.X))

        def sums(block: Block) -> Floats:
            return np.asarray(grid.project(block.X, block.y, block.weight)[0])

        return MappedRows(self.rows, evaluated).reduce(sums, operator.add)


def _sums(grid: _core.Grid, centres: Floats, whole: bool, block: Block) -> Floats:
    """The right-hand sides as rows: below the whole matrix, or above its diagonal."""
    given = block.X, block.y, block.weight
    if whole:
        return grid.equations(*given, centres=centres.tolist())
    return grid.project(*given, centres=centres.tolist(), squared=block.weights)


def solve(problem: Problem, penalty: Floats, tolerance: float = 1e-12) -> Solution:
    """Raises `NotUniqueError` if the penalised system is singular to working precision."""
    count, size = len(problem.rows), problem.grid.size
    if np.count_nonzero(penalty == 0) > count:
        raise NotUniqueError(count, size)
    if DENSE < size <= 4 * DENSE and count <= FEW_ROWS and penalty[1:].all() and not penalty[0]:
        solution = _through_rows(problem, penalty)
    elif size > DENSE or _iterating_is_cheaper(problem):
        solution = _iterate(problem, penalty, tolerance)
    else:
        gram, rhs = problem.equations()
        inverse = cholesky(gram, penalty, count)
        solution = Solution(inverse(rhs), "cholesky", inverse=inverse)
    solution.coefficients[0] += problem.centres
    return solution


def check_dense(size: int) -> None:
    if size > 4 * DENSE:
        raise ValueError(
            f"the system has {size:,} unknowns, and the limit is {4 * DENSE:,}; use fit"
        )


def solve_equations(gram: Sparse, rhs: Floats, rows: int) -> Floats:
    """For a system that is already assembled."""
    size = len(rhs)
    check_dense(size)
    if rows < size:
        raise NotUniqueError(rows, size)
    return cholesky(gram.toarray(), np.zeros(size), rows)(rhs)


def _iterating_is_cheaper(problem: Problem) -> bool:
    count, grid = len(problem.rows), problem.grid
    if count < 4 * SAMPLE_ROWS_EACH * grid.size or (assembly := grid.gram_cost(count)) < 5e8:
        return False
    evaluation = grid.expand(np.zeros((grid.size, 1)), count).row_cost * count
    return assembly > 2 * PASSES * evaluation * len(problem.centres)


def cholesky(gram: Floats, penalty: Floats, rows: int) -> Callable[[Floats], Floats]:
    """The solver of gram + diag(penalty), which overwrites `gram`."""
    size = len(gram)
    diagonal = gram.diagonal() + penalty
    if not diagonal.all():
        raise NotUniqueError(rows, size)
    scale = 1 / np.sqrt(diagonal)
    gram *= scale
    gram *= scale[:, None]
    np.fill_diagonal(gram, 1.0)
    with factoring_threads(size):
        factor, failed = lapack.dpotrf(gram.T, lower=True, overwrite_a=True, clean=False)
    # With a unit diagonal the matrix's norm is at least 1.
    if failed or lapack.dpocon(factor, 1.0, "L")[0] < SINGULAR * size**0.5:
        raise NotUniqueError(rows, size)

    def solved(rhs: Floats) -> Floats:
        return np.asarray(scale * lapack.dpotrs(factor, (rhs.T * scale).T, lower=True)[0].T).T

    return solved


def centred_design(grid: _core.Grid, block: Block, scale: Floats) -> tuple[Floats, Floats]:
    """All functions but the constant less their means, times `scale` and the roots of the rows'
    weights; and those means."""
    design = dense_design(grid, block.X)[:, 1:]
    means = block.weights @ design / block.total_weight
    return (design - means) * np.sqrt(block.weights)[:, None] * scale, means


def _through_rows(problem: Problem, penalty: Floats) -> Solution:
    """c = P⁻¹Dᵀ(DP⁻¹Dᵀ + I)⁻¹y, where D is the design less its mean, which the constant takes."""
    block, scale = problem.rows.sample(len(problem.rows)), 1 / np.sqrt(penalty[1:, None])
    (design, means), y = centred_design(problem.grid, block, scale[:, 0]), block.y - problem.centres
    level, root = block.weights @ y / block.total_weight, np.sqrt(block.weights)[:, None]
    inverse = cholesky(design @ design.T, np.ones(len(y)), len(y))
    slopes = scale * (design.T @ inverse((y - level) * root))
    return Solution(
        np.vstack([level - means @ slopes, slopes]),
        "rows",
        freedom=lambda: len(y) + 1 - float(np.trace(inverse(np.eye(len(y))))),
    )


def _iterate(problem: Problem, penalty: Floats, tolerance: float) -> Solution:
    count, size = len(problem.rows), problem.grid.size
    diagonal, rhs = problem.diagonal_equations()
    if not (diagonal + penalty).all():
        raise NotUniqueError(count, size)
    # In these units every diagonal entry is 1, so the tolerance means the same for each function.
    scale = 1 / np.sqrt(diagonal + penalty)

    steps, inverse = 0, None

    def product(vector: Floats) -> Floats:
        nonlocal steps
        steps += 1
        return scale * (problem.product(scale * vector) + penalty * scale * vector)

    def solved(vector: Floats, tolerance: float = tolerance) -> Floats:
        result, unfinished = cg(system, vector, rtol=tolerance, maxiter=MOST_STEPS, M=inverse)
        if unfinished:
            raise NotUniqueError(count, size)
        return np.asarray(result)

    system = LinearOperator((size, size), product, dtype=np.float64)
    if size <= DENSE:
        sample = problem.rows.sample(SAMPLE_ROWS_EACH * size)
        gram = problem.grid.gram(sample.X, sample.weight)
        gram *= diagonal[0] / gram[0, 0]
        # Functions that the sample underrates get their true diagonal.
        lacking = np.where(gram.diagonal() < diagonal / 2, diagonal, 1e-10 * diagonal)
        rough = cholesky(gram, penalty + lacking, count)
        inverse = LinearOperator((size, size), lambda v: rough(v / scale) / scale, dtype=np.float64)
    if not penalty.any():
        # Conjugate gradients also converges on a singular system, but not to the vector behind it.
        probe = np.random.default_rng(0).standard_normal(size)
        if np.abs(solved(product(probe)) - probe).max() > 1e-4:
            raise NotUniqueError(count, size)
    coefficients = np.column_stack([scale * solved(scale * column) for column in rhs.T])

    def freedom() -> float:
        signs = np.random.default_rng(0).choice([-1.0, 1.0], size) * scale * np.sqrt(penalty)
        return size - float(signs @ solved(signs, 1e-3)) if penalty.any() else size

    return Solution(coefficients, "cg" if inverse is None else "sampled cg", steps, freedom=freedom)
