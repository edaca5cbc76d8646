"""The evaluated grid points and their hierarchical surpluses.

A point comes after all its ancestors, so its surplus never changes. That is its value, less the
mean of its two neighbours along each of its columns in turn; the partial results are kept, so a
point costs two look-ups a column.
"""

from collections.abc import Iterable
from math import prod

import numpy as np

from sgfit import _core
from sgfit.expansion import Expansion
from sgfit.interpolation.domain import Domain, Point, index_of, node_at, parent
from sgfit.types import Index

ROUNDING = 2e-14
"""The share of the largest value below which a surplus is zero, before it grows with the order."""
FREE_NODES, NODES_A_POINT = 1 << 20, 300
"""Bounds all tables together. They are dense, and at a jump hold only a few surpluses each."""
TABLE_NODES = 1 << 20


class Hierarchy:
    def __init__(self, domain: Domain, negligible: float) -> None:
        self.domain, self._negligible = domain, negligible
        self._partials: dict[Point, list[float]] = {}
        self.surpluses: dict[Point, float] = {}
        """Zero for a point that is pruned."""
        self.subspaces: dict[Index, dict[int, float]] = {}
        """The non-zero surpluses, by their number within the subspace."""
        self.largest = 0.0
        self._nodes = 0

    def missing(self, points: Iterable[Point], found: dict[Point, None]) -> None:
        """Adds to `found` the points and their ancestors that are not yet here, ancestors first."""
        for point in points:
            if point not in self.surpluses and point not in found:
                self.missing((parent(point, place) for place in range(len(point))), found)
                found[point] = None

    def has_room(self, index: Index) -> bool:
        room = FREE_NODES + NODES_A_POINT * len(self.surpluses) - self._nodes
        return index in self.subspaces or self._table(index) <= min(TABLE_NODES, room)

    def _table(self, index: Index) -> int:
        return prod(
            self.domain.counts[column] + 1 if self.domain.counts[column] else 2**depth + 1
            for column, depth in index
        )

    def add(self, point: Point, value: float) -> None:
        partials = [value]
        for place, node in enumerate(point):
            if node[1] == 1:
                between = self._partials[parent(point, place)][place]
            else:
                x, step, between = self.domain.coordinate(node), 0.5 ** node[1], 0.0
                for side in (x - step, x + step):
                    own = () if side == 0.5 else (node_at(node[0], side),)
                    between += self._partials[point[:place] + own + point[place + 1 :]][place] / 2
            partials.append(partials[-1] - between)
        self._partials[point], self.largest = partials, max(self.largest, abs(value))
        small = max(self._negligible, ROUNDING * self.largest * 2 ** len(point))
        surplus = self.surpluses[point] = (
            partials[-1] if abs(partials[-1]) > small or not point else 0.0
        )
        if surplus or not point:
            index, number = index_of(point), 0
            for node, length in zip(point, self.domain.shape(index), strict=True):
                number = number * length + node[2]
            self._nodes += 0 if index in self.subspaces else self._table(index)
            self.subspaces.setdefault(index, {})[number] = surplus

    def expansion(self) -> Expansion:
        """NaN until the anchor is known."""
        subspaces = self.subspaces or {(): {0: np.nan}}
        grid = _core.Grid(self.domain.axes, list(subspaces))
        coefficients = np.zeros((grid.size, 1))
        for start, own in zip(grid.offsets().tolist(), subspaces.values(), strict=False):
            coefficients[start:][list(own), 0] = list(own.values())
        return Expansion.from_coefficients(grid, coefficients)
