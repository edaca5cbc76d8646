"""Makes each column's axis from the training data."""

import numpy as np

from sgfit import _core
from sgfit.data.rows import Block
from sgfit.data.training import Training
from sgfit.types import Bounds, Floats

DEEPEST = 11
"""Up to 1,025 knots a column."""
FLAT_CATEGORIES = 16
"""Categories at depth 1. The rarer ones follow at later depths."""
SAMPLE_VALUES = 1 << 24
SAMPLE_ROWS = 1 << 18


def sample_of(training: Training) -> Block:
    """The bounded sample that knots are placed on and searches run on: at most 128 MB."""
    rows = max(SAMPLE_VALUES // len(training.schema.features), 4096)
    return training.rows.sample(min(rows, SAMPLE_ROWS))


def axes_from_data(training: Training, sample: Block) -> _core.Axes:
    """Categorical axes, and linear ones on knots from the sample."""
    ranges = training.survey.features
    # A value or a gap that the sample lacks gets the weight that one of all the rows would have.
    share = sample.total_weight / len(training.rows)
    axes = []
    for column, feature in enumerate(training.schema.features):
        if feature.kind == "category":
            frequencies = np.array(feature.frequencies or [1.0])
            axes.append(_core.Axis.categorical(frequencies, FLAT_CATEGORIES))
            continue
        values, weights, missing = _distribution(sample.X[:, column], sample.weight)
        low, high = ranges.low[column], ranges.high[column]
        if low <= high and (not len(values) or low < values[0]):
            values, weights = np.r_[low, values], np.r_[share, weights]
        if low <= high and high > values[-1]:
            values, weights = np.r_[values, high], np.r_[weights, share]
        missing = missing or share * ranges.missing[column]
        axes.append(_core.Axis.linear(values, weights, missing, training.bounds[column], DEEPEST))
    return _core.Axes(axes)


def _distribution(column: Floats, weight: Floats | None) -> tuple[Floats, Floats, float]:
    """The distinct values, their weights and the weight of the missing ones."""
    if weight is None:
        values, counts = np.unique(column, return_counts=True)
    else:
        values, places = np.unique(column, return_inverse=True)
        counts = np.bincount(places, weight)
    known = len(values) - int(np.isnan(values[-1]))
    return values[:known], counts[:known].astype(np.float64), float(counts[known:].sum())


def dyadic_axes(basis: str, bounds: list[Bounds]) -> _core.Axes:
    shared = {pair: _core.Axis.dyadic(basis, *pair) for pair in set(bounds)}
    return _core.Axes([shared[pair] for pair in bounds])


def knots_of(axis: _core.Axis, depth: int) -> Floats:
    """The values between which every function up to a depth is linear in its column."""
    kind, arguments = axis.state()
    if kind == "dyadic":
        return np.linspace(arguments[1], arguments[2], sum(axis.sizes[: depth + 1]))
    # The compressed tails bend a function at the finest knots, whatever its depth.
    knots, coordinates, births = map(np.array, arguments[:3])
    slopes = np.diff(coordinates) / np.diff(knots)
    needed = births[: len(knots)] <= depth
    needed[1:-1] |= np.abs(np.diff(slopes)) > 1e-9 * slopes[1:]
    return np.asarray(knots[needed])
