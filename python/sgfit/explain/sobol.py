"""Sobol indices, exactly: the variances of the pure terms under independent columns.

Other marginals change only each axis's mass matrix. The tables stay as they are, and are split
into terms again.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sgfit import _core
from sgfit.data.schema import Feature, column_number, label_key
from sgfit.diagnostics import ROUNDING
from sgfit.expansion import Expansion, finest_depths
from sgfit.model import Model
from sgfit.types import Floats

ORDER = 32
"""Gauss points in each cell, taken in the distribution's own probability scale."""
MOST_ATOMS = 10**6


@dataclass(frozen=True)
class SobolIndices:
    """Shares of the model's variance, for independent columns.

    Attributes
    ----------
    terms : dict
        The index of each term, the largest first.
    first_order, total : ndarray of shape (n_features,)
        Of each column's main effect, and of all terms that have it.
    variance : float
    marginals : dict
        For each column, "given", "uniform on its bounds" or "as in training".
    held_out_r2 : float or None
        The indices are the model's; this says how far they are the true function's too. For a
        loss other than squared error it is the share of that loss which the model explains.
    scale : str or None
        What varies, if it is not the prediction: "log mean" or "log-odds", pooled over classes.
    """

    terms: dict[tuple[Any, ...], float]
    first_order: Floats
    total: Floats
    variance: float
    marginals: dict[Any, str]
    held_out_r2: float | None
    scale: str | None


def sobol_indices(model: Model, distributions: Any) -> SobolIndices:
    held_out_r2, expansion, count = model.only.held_out_r2, model.expansion, len(model.schema.names)
    depths = finest_depths(count, expansion.indices())
    axes, marginals = [], {}
    for column, given in enumerate(_one_each(model, distributions)):
        feature, axis = model.schema.features[column], expansion.axes[column]
        bounds = model.bounds[column] if model.bounds else None
        dyadic = axis.state()[0] == "dyadic"
        marginals[feature.name] = (
            "given"
            if given is not None
            else "uniform on its bounds"
            if bounds or dyadic
            else "as in training"
        )
        changed = depths[column] and (given is not None or (bounds and not dyadic))
        axes.append(
            _measured(axis, depths[column], feature, bounds if given is None else given)
            if changed
            else axis
        )
    tables = []
    for index, table in expansion.tables():
        # A dyadic axis gains the spare node, which has no weight.
        spares = [
            (0, len(axes[column].weights(depth)) - length)
            for (column, depth), length in zip(index, table.shape[1:], strict=True)
        ]
        tables.append((index, np.pad(table, [(0, 0), *spares])))
    variances = Expansion(_core.Expansion(_core.Axes(axes), expansion.outputs, tables)).variances()
    variance = float(sum(each.mean() for each in variances.values()))
    shares = {
        t: float(each.mean()) / variance
        for t, each in variances.items()
        if each.mean() > ROUNDING**2 * variance
    }
    first_order, total = np.zeros((2, count))
    for term, share in shares.items():
        total[list(term)] += share
        first_order[term[0]] += share * (len(term) == 1)
    terms = {model.named(term): shares[term] for term in sorted(shares, key=lambda t: -shares[t])}
    return SobolIndices(
        terms, first_order, total, variance, marginals, held_out_r2, model.link.scale
    )


def _one_each(model: Model, distributions: Any) -> list[Any]:
    count = len(model.schema.names)
    each: list[Any] = [None] * count
    if isinstance(distributions, Mapping):
        names = model.schema.names if model.schema.named else None
        for column, given in distributions.items():
            each[column_number(names, count, column, "distributions")] = given
    elif distributions is not None:
        each = list(distributions) if np.iterable(distributions) else []
    if len(each) != count or any(isinstance(given, tuple) for given in each):
        raise ValueError(
            f"distributions needs a SciPy distribution, or None, for each of {count} columns"
        )
    return each


def _measured(axis: _core.Axis, depth: int, feature: Feature, distribution: Any) -> _core.Axis:
    """An axis with the same nodes up to a depth, under another distribution."""
    kind, state = axis.state()
    if kind == "dyadic":
        counts = np.cumsum(axis.sizes[: depth + 1])
        births = np.zeros(counts[-1], np.intp)
        for d in range(depth, 0, -1):
            births[:: (counts[-1] - 1) // (counts[d] - 1)] = d
        knots = np.linspace(state[1], state[2], counts[-1]).tolist()
        state = (knots, knots, [0, *births[1:].tolist()])
    knots, mass = np.array(state[0]), np.zeros(2 * len(state[2]) + 1)
    if feature.kind == "category":
        mass[:-2:2] = _probabilities(feature, distribution)
    else:
        points, weights = _rule(feature, knots, distribution)
        cells, t = np.divmod(np.interp(points, knots, np.arange(len(knots))), 1.0)
        t *= axis.degree
        for k, product in enumerate([(1 - t) ** 2, (1 - t) * t, t**2]):
            mass += np.bincount(2 * cells.astype(np.intp) + k, weights * product, len(mass))
    mass[::2] += 1e-300
    return _core.Axis.nested(state[0], state[1], state[2], mass[:-2].tolist())


def _probabilities(feature: Feature, given: Any) -> Floats:
    known = [label_key(label) for label in feature.categories]
    shares = {label_key(k): v for k, v in given.items()} if isinstance(given, Mapping) else {}
    values = np.array([shares.get(key, 0.0) for key in known], np.float64)
    if not set(shares) <= set(known) or not (values.min() >= 0 and 0 < values.sum() < np.inf):
        raise ValueError(
            f"column {feature.name!r} needs a dict from its categories to their weights"
        )
    return np.asarray(values / values.sum())


def _uniform(low: float, high: float) -> Any:
    from scipy.stats import uniform

    return uniform(low, high - low)


def _rule(feature: Feature, knots: Floats, distribution: Any) -> tuple[Floats, Floats]:
    """Points and weights for a distribution, or for the uniform one on some bounds."""
    if isinstance(distribution, tuple):
        distribution = _uniform(*distribution)
    inverse = getattr(distribution, "ppf", None) or getattr(distribution, "icdf", None)
    if inverse is None:
        raise ValueError(
            f"column {feature.name!r} needs a SciPy distribution, got {distribution!r:.60}"
        )
    if not hasattr(distribution, "pdf"):
        low, high = inverse([1e-14, 1 - 1e-14])
        atoms = np.arange(low, min(high, low + MOST_ATOMS) + 1)
        points, weights = atoms, distribution.pmf(atoms)
    else:
        # The first and the last stretch lie beyond the knots, where the model is constant.
        ends = np.r_[0, distribution.cdf(knots), 1]
        nodes, shares = np.polynomial.legendre.leggauss(ORDER)
        halves = np.diff(ends)[:, None] / 2
        points, weights = (
            inverse(ends[:-1, None] + halves * (nodes + 1)).ravel(),
            (halves * shares).ravel(),
        )
    if np.isnan(points).any() or not abs(weights.sum() - 1) < 1e-6:
        raise ValueError(
            f"the distribution of column {feature.name!r} is not proper or has too many atoms"
        )
    return points, weights
