"""How far a new observation may lie from its prediction.

Held-out residuals r give a scale s(x), with log s additive in the prediction and in the few columns
on which |r| clearly depends. That is a gamma regression, whose Gram matrix is the same at every
step. Intervals are then s(x) times the quantiles of r/s, as in conformal prediction.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, ndtri

from sgfit import _core
from sgfit.data.rows import Block
from sgfit.expansion import Expansion, sums_by_column
from sgfit.types import Floats, Index, Ints

MOST_COLUMNS = 6
CHANCE = 0.01
"""That any idle column is taken to affect the scale."""
LEAST_ROWS = 100
"""With fewer the scale is constant."""
STEPS = 8
QUANTILES = 1023


@dataclass(frozen=True)
class Calibration:
    by_row: Expansion
    by_prediction: Expansion
    """The two parts of log s."""
    quantiles: Floats
    """Of r/s, at the levels k/(len + 1)."""
    deviation: float
    """Of r/s."""

    def scale(self, X: Floats, predictions: Floats) -> Floats:
        logs = self.by_row.evaluate(X) + self.by_prediction.evaluate(predictions[:, None])
        return np.exp(logs[:, 0])

    def quantile(self, level: float) -> float:
        """Beyond what the residuals show, at least as far out as for normal errors."""
        levels = np.arange(1, len(self.quantiles) + 1) / (len(self.quantiles) + 1)
        seen = float(np.interp(level, levels, self.quantiles))
        if levels[0] <= level <= levels[-1]:
            return seen
        return (max if level > 0.5 else min)(seen, self.deviation * float(ndtri(level)))

    def parts(self, X: Floats, predictions: Floats, levels: tuple[float, ...]) -> list[Floats]:
        """Some quantiles; or without levels, the mean and the deviation."""
        scale = self.scale(X, predictions)
        quantiles = [predictions + scale * self.quantile(level) for level in levels]
        return quantiles or [predictions, scale * self.deviation]


def calibrate(axes: _core.Axes, held_out: Block, residuals: Floats) -> Calibration:
    """From some located rows and their residuals, which no fit has seen."""
    predictions, weight = held_out.y[:, 0] - residuals, held_out.weights / held_out.weights.mean()
    values, counts = np.unique(predictions, return_counts=True)
    own = _core.Axes([_core.Axis.linear(values, counts.astype(float), 0.0, None, 4)])
    both = _core.Axes([*(axes[column] for column in range(len(axes))), own[0]])
    X = np.vstack([held_out.X.T, own.locate(predictions[:, None])]).T
    unit = float(np.average(np.abs(residuals), weights=weight)) or 1e-300
    sizes = np.abs(residuals) / unit + 0.01
    subspaces = [(), *(_relevant(both, X, sizes, held_out.groups) if len(X) >= LEAST_ROWS else [])]
    grid = _core.Grid(both, subspaces)
    depths = np.repeat(
        [index[0][1] if index else 0 for index in subspaces], np.diff(grid.offsets())
    )
    penalty = np.where(depths, 2.0**depths, 0.0)
    inverse = np.linalg.inv(grid.gram(X, weight, located=True) + np.diag(penalty))
    coefficients, logs = np.zeros(grid.size), np.zeros(len(X))
    for _ in range(STEPS):
        # Capped, so that one far-off row cannot set the scale around it.
        working = np.minimum(sizes * np.exp(-logs) - 1, 4.0)
        scores = grid.project(X, working[:, None], weight, located=True)[0]
        coefficients += inverse @ (scores - penalty * coefficients)
        logs = grid.expand(coefficients[:, None], 0).evaluate(X, located=True)[:, 0]
    coefficients[0] += np.log(unit)
    first = sum(not index or index[0][0] < len(axes) for index in subspaces)
    row_part, own_part = np.split(coefficients[:, None], [grid.offsets()[first]])
    own_grid = _core.Grid(own, [(), *(((0, index[0][1]),) for index in subspaces[first:])])
    scaled = residuals / unit / np.exp(logs)
    return Calibration(
        Expansion.from_coefficients(_core.Grid(axes, subspaces[:first]), row_part),
        Expansion.from_coefficients(own_grid, np.vstack([[0.0], own_part])),
        quantiles_of(scaled, weight),
        float(np.sqrt(np.average(scaled**2, weights=weight))),
    )


def _relevant(axes: _core.Axes, X: Floats, sizes: Floats, groups: Ints | None) -> list[Index]:
    """The first depths of the columns on which the residuals' ranks depend."""
    mains: list[Index] = [
        ((column, depth),)
        for column in range(len(axes))
        for depth, size in enumerate(axes[column].sizes[:5])
        if 0 < depth <= (4 if len(X) > 1000 else 3) and size <= 16
    ]
    grid, ranks = _core.Grid(axes, mains), np.sort(sizes).searchsorted(sizes) / len(sizes)
    ranks = (ranks - ranks.mean()) / (ranks.std() or 1.0)
    if groups is not None:
        # Rows of one group repeat each other's evidence.
        ranks /= np.sqrt(max(np.sum(np.bincount(groups, ranks) ** 2) / len(X), 1.0))
    sums, squares = grid.project(X, ranks[:, None], squared=np.ones(len(X)), located=True)
    scores = sums_by_column(grid, mains, sums**2 / (squares + 1e-300))
    freedom = sums_by_column(grid, mains, np.ones(grid.size))
    excess = scores - chdtri(np.maximum(freedom, 1), CHANCE / len(axes))
    best = np.argsort(-excess)[: min(MOST_COLUMNS, len(X) // LEAST_ROWS)]
    return [index for index in mains if index[0][0] in best[excess[best] > 0]]


def quantiles_of(values: Floats, weight: Floats) -> Floats:
    order, count = np.argsort(values), min(len(values), QUANTILES)
    levels = (weight[order].cumsum() + (1 - weight[order]) / 2) / (len(values) + 1)
    return np.asarray(np.interp(np.arange(1, count + 1) / (count + 1), levels, values[order]))
