"""One axis as a reader sees it: its knots or categories, and the points at which it is drawn."""

from functools import cached_property

import numpy as np

from sgfit import _core
from sgfit.expansion import knots_of
from sgfit.types import Floats, Ints

DRAWN = 40
"""Points along a numeric axis, or categories, in a picture."""
TAIL = 0.002
"""The share of the rows at either end that a picture may leave out."""


class Marginal:
    """An axis up to the deepest depth that a function uses."""

    def __init__(self, axis: _core.Axis, depth: int) -> None:
        self.axis, self.depth = axis, max(depth, 1)
        self.kind, self.state = axis.state()
        self.categorical = self.kind == "nested" and not self.state[0]

    @cached_property
    def knots(self) -> Floats:
        """Between which the function is linear or constant; or the codes of all categories."""
        return (
            np.arange(sum(self.axis.sizes), dtype=float)
            if self.categorical
            else knots_of(self.axis, self.depth)
        )

    @cached_property
    def weights(self) -> Floats:
        """Of the finest nodes of an axis from the data."""
        return self.axis.weights(len(self.axis.sizes) - 1)

    @cached_property
    def drawn(self) -> Floats:
        """The most frequent categories, the values of a discrete column, or even steps."""
        if self.categorical:
            return np.sort(
                np.argsort(-self.weights[: len(self.knots)], kind="stable")[:DRAWN]
            ).astype(float)
        if self.kind == "dyadic":
            return np.linspace(self.state[1], self.state[2], DRAWN)
        knots = np.array(self.state[0])
        if len(knots) <= DRAWN and self.axis.degree:
            return knots
        if len(knots) <= DRAWN:
            return np.linspace(knots[0], knots[-1] + np.ptp(knots) / len(knots), DRAWN)
        shares = self.weights[: len(knots)].cumsum()
        low, high = knots[shares.searchsorted(np.array([TAIL, 1 - TAIL]) * shares[-1])]
        low, high = (low, high) if low < high else (knots[0], knots[-1])
        return np.linspace(float(low), float(high), DRAWN)

    def typical(self, count: int) -> Floats:
        """The commonest categories, or values at even quantiles."""
        if self.categorical:
            return np.argsort(-self.weights[: len(self.knots)], kind="stable")[:count].astype(float)
        levels = (np.arange(count) + 0.5) / count
        if self.kind == "dyadic":
            return np.asarray(np.interp(levels, [0, 1], self.state[1:]))
        shares = self.weights[: len(self.state[0])].cumsum()
        return np.unique(np.array(self.state[0])[shares.searchsorted(levels * shares[-1])])

    def places(self, values: Floats) -> Ints:
        """Each value's nearest drawn point, or one past the last if it is not in the picture."""
        drawn = self.drawn
        places = ((drawn[1:] + drawn[:-1]) / 2).searchsorted(values)
        margin = np.ptp(drawn) / DRAWN
        inside = (
            drawn[places] == values
            if self.categorical
            else (drawn[0] - margin <= values) & (values <= drawn[-1] + margin)
        )
        return np.where(inside, places, len(drawn))
