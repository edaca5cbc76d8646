"""L2 errors against a known function.

A model is multilinear on each cell of its finest knots, so its squared error against a smooth
function is smooth there, and a Gauss rule on every cell integrates it to rounding. The error is
summed as it is: expanding the square would cancel at the 1e-10 that fine grids reach.
"""

from collections.abc import Callable, Iterator
from math import prod
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import spsolve

from sgfit import _core
from sgfit.axes import dyadic_axes
from sgfit.expansion import Expansion, finest_depths, knots_of
from sgfit.grid import Grid, check_grid
from sgfit.link import Link
from sgfit.model import Model
from sgfit.parameters import whole_number
from sgfit.threads import core_threads
from sgfit.types import Floats, Index

Function = Callable[[Floats], Any]

MOST_POINTS = 5 * 10**8
BLOCK = 1 << 18
AXIS_POINTS = 24
"""An axis with few cells still gets this many points, if the whole rule stays within a block."""


def squared_l2_error(model: Any, f: Function, *, order: int = 4) -> float:
    """The mean of (model − f)² over the box of a fitted model's bounds.

    Parameters
    ----------
    model : fitted estimator
        With one output, on columns of numbers.
    f : callable
        Takes points of shape (n, dim) and returns n values.
    order : int
        The least number of Gauss points in a cell, along each column. Raise it for a function that
        varies much within one cell.

    Examples
    --------
    >>> from sgfit import FixedGridRegressor
    >>> T = np.linspace(0, 1, 9)[:, None]
    >>> model = FixedGridRegressor(Grid.full(1, 1), alpha=0).fit(T, T[:, 0])
    >>> round(squared_l2_error(model, lambda T: T[:, 0] ** 2), 12) == round(1 / 30, 12)
    True
    """
    fitted = getattr(model, "model_", None)
    if not isinstance(fitted, Model):
        raise ValueError(f"model must be a fitted sgfit model, got {model!r:.60}")
    if fitted.expansion.outputs != 1 or any(c.kind != "number" for c in fitted.schema.features):
        raise ValueError("the L2 error needs a model with one output and only columns of numbers")
    return _error(fitted.expansion, fitted.link, f, order)


def best_approximation_error(grid: Grid, f: Function, *, order: int = 4) -> float:
    """The squared L2 error of the projection of f on a grid's space, as Theorem 3 needs it.

    `f` and `order` are as in `squared_l2_error`.

    Examples
    --------
    >>> f"{best_approximation_error(Grid.sparse(1, 1), lambda T: T[:, 0] ** 2):.6f}"
    '0.000347'
    """
    core = check_grid(grid).core.on(dyadic_axes("normalized", [(0.0, 1.0)] * grid.dim))
    subspaces = [tuple(index) for index in core.subspaces()]
    with core_threads(None):
        rule = _rule(core.axes, subspaces, order)
        sums = sum(core.project(T, _values(f, T)[:, None], w)[0] for T, w in rule)
    coefficients = spsolve(csr_array(core.mass()).tocsc(), np.asarray(sums))
    return _error(Expansion.from_coefficients(core, coefficients[:, None]), Link(), f, order)


def _error(expansion: Expansion, link: Link, f: Function, order: int) -> float:
    with core_threads(None):
        rule = _rule(expansion.axes, [tuple(index) for index in expansion.core.indices()], order)
        errors = (
            w @ (link.inverse(expansion.evaluate(T))[:, 0] - _values(f, T)) ** 2 for T, w in rule
        )
        return float(sum(errors))


def _values(f: Function, points: Floats) -> Floats:
    values = np.asarray(f(points), np.float64)
    if values.shape != points.shape[:1] or not np.isfinite(values).all():
        raise ValueError(
            f"f must return one finite value for each of {len(points):,} points, got an array of "
            f"the shape {values.shape} with {np.sum(~np.isfinite(values))} others"
        )
    return values


def _rule(axes: _core.Axes, indices: list[Index], order: int) -> Iterator[tuple[Floats, Floats]]:
    """Blocks of points with weights that sum to 1 in all."""
    order = whole_number("order", order, 1, 100)
    depths = finest_depths(len(axes), indices)
    knots = [knots_of(axes[column], max(depth, 1)) for column, depth in enumerate(depths)]
    least = min(AXIS_POINTS, BLOCK ** (1 / len(knots)))
    rules = [_along(each, max(order, int(least / max(len(each) - 1, 1)))) for each in knots]
    counts = [len(points) for points, _ in rules]
    if (total := prod(counts)) > MOST_POINTS:
        raise ValueError(
            f"the quadrature would have {total:.1e} points, and the limit is {MOST_POINTS:.0e}; "
            "lower `order`, or estimate the error on random points"
        )
    for start in range(0, total, BLOCK):
        nodes = np.unravel_index(np.arange(start, min(start + BLOCK, total)), counts)
        points, weights = np.stack(
            [rule.take(k, 1) for rule, k in zip(rules, nodes, strict=True)], 1
        )
        yield points.T, weights.prod(axis=0)


def _along(knots: Floats, order: int) -> Floats:
    """A row of points and a row of weights."""
    if len(knots) < 2:
        return np.array([knots if len(knots) else [np.nan], [1.0]])
    points, weights = np.polynomial.legendre.leggauss(order)
    halves = np.diff(knots)[:, None] / 2
    rule = [knots[:-1, None] + halves * (points + 1), halves * weights / (knots[-1] - knots[0])]
    return np.reshape(rule, (2, -1))
