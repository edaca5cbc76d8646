"""Chooses the grid and the penalty by generalised cross-validation, Hegland's (8)."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from sgfit import _core
from sgfit.data.rows import Block, spread
from sgfit.fixed.fit import roughness
from sgfit.solver import DENSE, FEW_ROWS, centred_design
from sgfit.types import Floats

BUDGET = (5e9, 5e3)
"""The nanoseconds that a chosen grid's Gram matrix may cost: so many, and so many for each row."""
MAIN_DEPTH = 6
"""Up to 33 knots."""
JUDGED_ROWS = 50_000
"""Over 30 for each function that is searched."""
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


def _spectrum(grid: _core.Grid, sample: Block) -> tuple[Floats, Floats]:
    """The Gram matrix's eigenvalues, and the squared right-hand side along each eigenvector.

    The constant is free, so it is eliminated, and the units are those that make the penalty the
    identity. With fewer rows than functions, the rows' own products have the same eigenvalues.
    """
    scale, few = 1 / np.sqrt(roughness(grid)[1:]), len(sample) < grid.size
    if few:
        design = centred_design(grid, sample, scale)[0]
        matrix, rhs = design @ design.T, sample.y * np.sqrt(sample.weights)[:, None]
    else:
        gram, rhs = np.split(grid.equations(sample.X, sample.y, sample.weight), [grid.size])
        matrix = (gram[1:, 1:] - np.outer(gram[0, 1:], gram[0, 1:])) * np.outer(scale, scale)
        rhs = rhs.T[1:] * scale[:, None]
    values, vectors = np.linalg.eigh(matrix)
    values = np.maximum(values, 0.0)
    return values, np.mean((vectors.T @ rhs) ** 2, axis=1) * (values if few else 1.0)


def judged(sample: Block) -> Block:
    """The rows that choices are made on, with weights of sum 1 and standardised targets."""
    sample = sample.take(spread(len(sample), JUDGED_ROWS)).tempered()
    weight = sample.weights / sample.total_weight
    y = sample.y - weight @ sample.y
    sizes = np.sqrt(weight @ y**2)
    return Block(sample.X, y / np.where(sizes > 0, sizes, 1.0), weight)


def choose_alpha(sample: Block, grid: _core.Grid, rows: int) -> Choice:
    """For the grid's smoothest part, from the `judged` sample of so many rows."""
    subspaces, weight = grid.subspaces(), sample.weights
    order = np.argsort(
        [len(index) + sum(depth for _, depth in index) for index in subspaces], kind="stable"
    )
    kept = order[np.diff(grid.offsets())[order].cumsum() <= SEARCHED]
    part = _core.Grid(grid.axes, [subspaces[number] for number in kept])
    if part.size == 1:
        return Choice(1.0, 1.0)
    values, energy = _spectrum(part, sample)
    alphas = ALPHAS[values[-1] * 1e-12 <= ALPHAS, None]
    explained = (energy * (values + 2 * alphas) / (values + alphas) ** 2).sum(axis=1)
    residual = np.maximum(np.mean(weight @ sample.y**2) - explained, 1e-14)
    freedom = CAUTION * (values / (values + alphas)).sum(axis=1) * (weight @ weight)
    errors = residual / np.maximum(1 - freedom, 1e-9) ** 2
    best = len(errors) - 1 - int(errors[::-1].argmin())
    # The penalty stands for a prior, whose weight falls as the rows grow.
    return Choice(float(alphas[best, 0]) * len(sample) / rows, float(errors[best]))


def _affordable(grid: _core.Grid, rows: int) -> bool:
    return grid.size <= DENSE and grid.gram_cost(rows) <= BUDGET[0] + BUDGET[1] * rows


def _grids(axes: _core.Axes, rows: int) -> Iterator[_core.Grid]:
    """Total-depth grids from depth 1 on, while they are affordable; and then the last of them with
    deeper main effects."""
    yield (grid := _core.Grid.from_rule(axes, "total_depth", 1))
    for depth in count(2):
        if not grid.size < _core.Grid.count(axes, "total_depth", depth) <= 4 * DENSE:
            break
        deeper = _core.Grid.from_rule(axes, "total_depth", depth)
        if not (_affordable(deeper, rows) or (depth == 2 and rows <= FEW_ROWS)):
            break
        yield (grid := deeper)
    wider = grid
    for own in range(depth, MAIN_DEPTH + 1):
        mains = [((c, own),) for c in range(len(axes)) if own < len(axes[c].sizes)]
        deeper = _core.Grid(axes, [*wider.subspaces(), *mains])
        if deeper.size > SEARCHED or not _affordable(deeper, rows):
            break
        wider = deeper
    if wider.size > grid.size:
        yield wider


def choose_grid(
    sample: Block, axes: _core.Axes, rows: int, alpha: float | None
) -> tuple[_core.Grid, float]:
    """The grid and the penalty with the least estimated error, or the given penalty."""
    grids = _grids(axes, rows)
    grid = _core.Grid(axes, [()]) if alpha == 0 else next(grids)
    best, stalled = (grid, choose_alpha(sample, grid, rows)), 0
    for step, grid in enumerate(grids):
        if (stalled >= 2 and grid.size > CHEAP) or (alpha == 0 and grid.size > len(sample) / 8):
            break
        choice = choose_alpha(sample, grid, rows)
        paid = choice.error < WORTHWHILE * best[1].error
        if grid.size > SEARCHED:
            # Only its smoothest part was judged, so it is also taken if the last step paid.
            best = (grid, choice) if paid else best if stalled or not step else (grid, best[1])
            break
        best, stalled = ((grid, choice), 0) if paid else (best, stalled + 1)
    return best[0], best[1].alpha if alpha is None else alpha
