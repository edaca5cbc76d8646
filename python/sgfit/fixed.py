"""The fit on a fixed grid: equation (3) of Bohn (2017), or (7) and (8) of Hegland (2003).

It minimises  Σ w (y − f)² / Σ w + alpha·‖Lf‖².  In a basis whose depths are orthogonal and of unit
scale, ‖Lf‖² = Σ_α 4^|α| ‖c_α‖² over all subspaces but the constant. On dyadic axes that is
equivalent to the Sobolev seminorm with one mixed derivative in each column.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import eigh

from sgfit import _core
from sgfit.data.rows import Block, Rows
from sgfit.diagnostics import IMPORTANCE_ROWS, Diagnostics, on_held_out, on_training_rows
from sgfit.expansion import Expansion, dense_design
from sgfit.solver import DENSE, Problem, Solution, check_dense, cholesky, solve
from sgfit.types import Floats

DIAGNOSED_OUTPUTS = 32
"""With more outputs, diagnostics would cost more than the fit, and there are none."""
SEARCHED = 1500
"""The most functions for which alpha is searched, which takes an eigendecomposition."""
CHEAP = 600
"""Grids up to this size are all tried, since a periodic signal gains nothing at first."""
ALPHAS = np.logspace(-14, 4, 109)
CAUTION = 1.4
"""Each degree of freedom counts this much, against generalised cross-validation's overfitting."""
WORTHWHILE = 0.995
"""A deeper grid must lower the estimated squared error to this share."""


@dataclass(frozen=True)
class Choice:
    alpha: float
    error: float
    """The estimate of Hegland's (8), as a share of the targets' variance."""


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


def diagnose(
    rows: Rows, grid: _core.Grid, solution: Solution, expansion: Expansion
) -> tuple[Diagnostics, ...]:
    """For each output, from a sample's leave-one-out residuals r / (1 − leverage)."""
    if expansion.outputs > DIAGNOSED_OUTPUTS:
        return ()
    count, inverse = len(rows), solution.inverse
    exact = inverse is not None and count < 200 * grid.size
    sample = rows.sample(
        min(IMPORTANCE_ROWS, max(int(4e9 / grid.size**2), 300)) if exact else IMPORTANCE_ROWS
    )
    sample = sample.take(np.random.default_rng(0).permutation(len(sample)))

    def unit_variances(design: Floats) -> Floats:
        return (
            np.einsum("ij,ji->i", design, inverse(design.T)) if inverse else np.zeros(len(design))
        )

    if exact:
        leverage = sample.weights * unit_variances(dense_design(grid, sample.X))
    else:
        leverage = np.full(
            len(sample), (solution.freedom() if solution.freedom else grid.size) / count
        )
    fitted = sample.y - expansion.evaluate(sample.X)
    residuals = fitted / np.maximum(1 - leverage, 1e-6)[:, None]
    located, results = replace(sample, X=grid.axes.locate(sample.X).T), []
    for k, y in enumerate(sample.y.T):
        variance = float(
            np.average((y - np.average(y, weights=sample.weight)) ** 2, weights=sample.weight)
        )
        held_out = on_held_out(grid.axes, replace(located, y=y[:, None]), residuals[:, k], variance)
        noise = float(np.mean(sample.weights * fitted[:, k] * residuals[:, k]))
        covariance = (grid, lambda design, noise=noise: noise * unit_variances(design))
        results.append(on_training_rows(held_out, expansion.output(k), sample, covariance))
    return tuple(results)


def choose_alpha(sample: Block, grid: _core.Grid, rows: int) -> Choice:
    """By generalised cross-validation on a sample of `rows` rows, for the grid's smoothest part."""
    subspaces, sample = grid.subspaces(), sample.tempered()
    order = np.argsort(
        [len(index) + sum(depth for _, depth in index) for index in subspaces], kind="stable"
    )
    kept = order[np.diff(grid.offsets())[order].cumsum() <= SEARCHED]
    part = _core.Grid(grid.axes, [subspaces[number] for number in kept])
    weight = sample.weights / sample.total_weight
    y = sample.y - weight @ sample.y
    spread = np.sqrt(weight @ y**2)
    y = y / np.where(spread > 0, spread, 1.0)
    if part.size == 1:
        return Choice(1.0, 1.0)
    gram, rhs = part.gram(sample.X, weight), part.project(sample.X, y, weight).T
    # The constant is free, so it is eliminated; in these units the penalty is then the identity.
    scale = 1 / np.sqrt(roughness(part)[1:])
    centred = (gram[1:, 1:] - np.outer(gram[0, 1:], gram[0, 1:])) * np.outer(scale, scale)
    values, vectors = eigh(centred, driver="evd", overwrite_a=True, check_finite=False)
    values = np.maximum(values, 0.0)
    energy = np.mean((vectors.T @ (rhs[1:] * scale[:, None])) ** 2, axis=1)
    alphas = ALPHAS[values[-1] * 1e-12 <= ALPHAS, None]
    explained = (energy * (values + 2 * alphas) / (values + alphas) ** 2).sum(axis=1)
    residual = np.maximum(np.mean(spread > 0) - explained, 1e-14)
    freedom = CAUTION * (values / (values + alphas)).sum(axis=1) * (weight @ weight)
    errors = residual / np.maximum(1 - freedom, 1e-9) ** 2
    best = len(errors) - 1 - int(errors[::-1].argmin())
    # The penalty stands for a prior, whose weight falls as the rows grow.
    return Choice(float(alphas[best, 0]) * len(sample) / rows, float(errors[best]))


def choose_grid(
    sample: Block, axes: _core.Axes, rows: int, alpha: float | None
) -> tuple[_core.Grid, float]:
    """The total-depth grid and the penalty with the least estimated error, or the given penalty."""
    grid = _core.Grid.from_rule(axes, "total_depth", 0 if alpha == 0 else 1)
    choice, stalled = choose_alpha(sample, grid, rows), 0
    best = (grid, choice)
    for depth in range(1 if alpha == 0 else 2, 32):
        size = _core.Grid.count(axes, "total_depth", depth)
        most = len(sample) / 8 if alpha == 0 else 4 * DENSE if depth == 2 else DENSE
        if (stalled >= 2 and size > CHEAP) or not grid.size < size <= most:
            break
        grid = _core.Grid.from_rule(axes, "total_depth", depth)
        choice = choose_alpha(sample, grid, rows)
        paid = choice.error < WORTHWHILE * best[1].error
        if size > SEARCHED:
            # Only its smoothest part was judged, so it is also taken if the last step paid.
            best = (grid, choice) if paid else best if stalled or depth == 2 else (grid, best[1])
            break
        best, stalled = ((grid, choice), 0) if paid else (best, stalled + 1)
    return best[0], best[1].alpha if alpha is None else alpha
