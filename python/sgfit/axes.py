"""Makes each column's axis from the training data."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from sgfit import _core
from sgfit.data.kinds import AxisKind, Knots, Steps, Taxonomy
from sgfit.data.rows import Block, sample_rows
from sgfit.data.schema import Feature
from sgfit.data.table import read_column
from sgfit.data.training import Training
from sgfit.types import Bounds, Floats

DEEPEST = 11
"""Up to 1,025 knots a column."""
MOST_KNOTS = 4096
FLAT_CATEGORIES = 16
"""Categories at depth 1. The rarer ones follow at later depths."""


def sample_of(training: Training) -> Block:
    """The bounded sample, with its groups numbered from 0."""
    sample = training.rows.sample(sample_rows(len(training.schema.features)))
    groups = None if sample.groups is None else np.unique(sample.groups, return_inverse=True)[1]
    return replace(sample, groups=groups)


def axes_from_data(training: Training, sample: Block) -> _core.Axes:
    """Categorical axes, and linear ones on knots from the sample."""
    ranges = training.survey.features
    # A value or a gap that the sample lacks gets the weight that one of all the rows would have.
    share = sample.total_weight / len(training.rows)
    axes = []
    for column, feature in enumerate(training.schema.features):
        kind, bounds = training.kinds.get(column), training.bounds[column]
        if feature.kind == "category" or isinstance(kind, Taxonomy):
            axes.append(_categorical(feature, kind))
            continue
        values, weights, missing = _distribution(sample.X[:, column], sample.weight)
        low, high = ranges.low[column], ranges.high[column]
        if low <= high and (not len(values) or low < values[0]):
            values, weights = np.r_[low, values], np.r_[share, weights]
        if low <= high and high > values[-1]:
            values, weights = np.r_[values, high], np.r_[weights, share]
        missing = missing or share * ranges.missing[column]
        if kind is None or len(values) < 2:
            axes.append(_core.Axis.linear(values, weights, missing, bounds, DEEPEST))
        else:
            knots = _chosen_knots(feature, kind, values, weights, bounds or (low, high))
            axes.append(
                _core.Axis.on_knots(values, weights, missing, knots, int(isinstance(kind, Knots)))
            )
    return _core.Axes(axes)


def _categorical(feature: Feature, kind: AxisKind | None) -> _core.Axis:
    frequencies = np.array(feature.frequencies or [1.0])
    if kind is None:
        return _core.Axis.categorical(frequencies, FLAT_CATEGORIES)
    if not isinstance(kind, Taxonomy):
        raise ValueError(
            f"column {feature.name!r} holds categories, so its axis can only be a Taxonomy"
        )
    # A category is born at the first rank in which it differs from the one before it.
    ranks = [list(map(str.__eq__, *pair)).index(False) for pair in pairwise(kind.paths(feature))]
    births = [0, *(np.unique(ranks, return_inverse=True)[1] + 1).tolist()]
    return _core.Axis.nested(
        [], [], births, np.kron(frequencies / frequencies.sum(), [1, 0])[:-1].tolist()
    )


def _chosen_knots(
    feature: Feature, kind: Steps | Knots, values: Floats, weights: Floats, ends: Bounds
) -> list[float]:
    given = kind.values if isinstance(kind, Knots) else kind.edges
    if given is None:
        quantiles = np.linspace(0, weights.sum(), 2 ** (DEEPEST - 1), endpoint=False)
        last = (
            np.arange(len(values))
            if len(values) <= len(quantiles)
            else weights.cumsum().searchsorted(quantiles[1:])
        )
        last = last[last < len(values) - 1]
        knots = (values[last] + values[last + 1]) / 2
    else:
        knots = feature.encode(read_column(given)).astype(np.float64)
    if knots.ndim != 1 or not np.isfinite(knots).all() or len(knots) > MOST_KNOTS:
        raise ValueError(
            f"the axis of column {feature.name!r} needs up to {MOST_KNOTS:,} finite values"
        )
    if isinstance(kind, Steps):
        return sorted({ends[0], *knots[(ends[0] < knots) & (knots <= ends[1])]})
    return sorted({*knots, min([ends[0], *knots]), max([ends[1], *knots])})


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


def dyadic_box(training: Training, dim: int) -> list[Bounds]:
    """The range that each of a dyadic grid's axes is stretched over."""
    features, ranges = training.schema.features, training.survey.features
    if len(features) != dim:
        raise ValueError(f"X has {len(features)} feature(s), but the grid has {dim} dimensions")
    box = []
    for column, feature in enumerate(features):
        if feature.kind == "category" or (gaps := int(ranges.missing[column])):
            found = "categories" if feature.kind == "category" else f"{gaps:,} missing (NaN) values"
            raise ValueError(
                f"column {feature.name!r} has {found}, but a dyadic grid takes only numbers; "
                "leave out `grid`, or use SparseGridRegressor"
            )
        low, high = float(ranges.low[column]), float(ranges.high[column])
        box.append(training.bounds[column] or (low, high if high > low else low + 1 + abs(low)))
    return box
