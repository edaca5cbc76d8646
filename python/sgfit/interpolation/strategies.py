"""Which points to evaluate next: the one difference between Hegland's Algorithms 1, 2 and 3."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import count, product
from math import prod
from typing import Protocol

import numpy as np

from sgfit.interpolation.domain import DEEPEST, Domain, Node, Point, index_of, parent
from sgfit.interpolation.hierarchy import Hierarchy
from sgfit.types import Index

DECAY = 0.25
"""How a smooth function's surplus falls from one depth to the next."""
MEMORY = 0.15
"""The share of its prediction that a point passes on if its surplus is small by accident."""
VOLUME_POWER = 0.6
"""A point's worth is its surplus times this power of its hat's integral. ½ would be its L2 norm;
neighbouring errors share their sign, which favours the wider hats."""


class Strategy(Protocol):
    def choose(self, wanted: int, most: int) -> list[Point]:
        """About `wanted` new points and at most `most`, ancestors first."""

    def learn(self, points: list[Point]) -> None:
        """Takes note of points that have joined the hierarchy."""

    def remainder(self) -> float:
        """The error that the points still to be chosen are expected to remove."""


def points_of(domain: Domain, index: Index) -> list[Point]:
    pairs = zip(index, domain.shape(index), strict=True)
    return list(product(*([(*factor, n) for n in range(length)] for factor, length in pairs)))


class Regular:
    """Algorithms 2 and 3: whole subspaces of the frontier, the least in some norm first."""

    def __init__(self, hierarchy: Hierarchy, norm: Callable[[list[int]], int]) -> None:
        self._hierarchy, self._subspaces = hierarchy, self._in_order(hierarchy.domain, norm)
        self._next: Index | None = ()

    @staticmethod
    def _in_order(domain: Domain, norm: Callable[[list[int]], int]) -> Iterator[Index]:
        """Each index is queued by the one below it in its last column."""
        deepest = [
            min(categories - 1, 1) if categories else DEEPEST for categories in domain.counts
        ]
        queue: list[tuple[int, int, Index]] = [(0, 0, ())]
        while queue:
            index = heapq.heappop(queue)[2]
            yield index
            first, depth = index[-1] if index else (-1, DEEPEST)
            children = [
                (*index, (column, 1))
                for column in range(first + 1, len(deepest))
                if deepest[column]
            ]
            children += [(*index[:-1], (first, depth + 1))] if depth < deepest[first] else []
            for child in children:
                depths = [depth for _, depth in child]
                heapq.heappush(queue, (norm(depths), sum(depths), child))

    def choose(self, wanted: int, most: int) -> list[Point]:
        found: dict[Point, None] = {}
        while (
            self._next is not None and len(found) < wanted and self._hierarchy.has_room(self._next)
        ):
            more = dict(found)
            self._hierarchy.missing(points_of(self._hierarchy.domain, self._next), more)
            if len(more) > most:
                break
            found, self._next = more, next(self._subspaces, None)
        return list(found)

    def learn(self, points: list[Point]) -> None:
        """The order does not depend on the values."""

    def remainder(self) -> float:
        """Unknown, so that no stall is ever declared."""
        return np.inf


class Adaptive:
    """Algorithm 1, with the gain of a step predicted and not tried, and within a subspace only
    the points that are worth it.

    Surpluses of smooth functions nearly factor, so a step along one column changes a surplus by
    the ratio that it had one depth lower in another column. Predictions are then scaled by how they
    have come true: in the same subspace, or else in new terms of the same order.
    """

    def __init__(self, hierarchy: Hierarchy) -> None:
        self._hierarchy, self._domain = hierarchy, hierarchy.domain
        self._sizes: dict[Point, float] = {}
        """The magnitude that each point passes on, or is predicted to have."""
        self._waiting: dict[Index, dict[Point, float]] = defaultdict(dict)
        self._worth: dict[Index, list[tuple[float, Point]]] = {}
        self._record: dict[Index | int, list[float]] = defaultdict(lambda: [0.0, 0.0, 0.0])
        self._extensions: dict[Point, list[Node]] = defaultdict(list)

    def _factor(self, index: Index) -> float:
        new = len(index) > 1 and all(depth == 1 for _, depth in index)
        found, predicted, seen = self._record.get(index) or self._record[len(index) if new else 0]
        return (
            min(found / predicted + 0.5**seen * (found > 0 or index not in self._record), 4.0)
            if predicted
            else 1.0
        )

    def _ranked(self) -> Iterator[tuple[Index, float, list[tuple[float, Point]]]]:
        for index, waiting in self._waiting.items():
            if waiting and (factor := self._factor(index)):
                if index not in self._worth:
                    volume = prod(map(self._domain.volume, next(iter(waiting)))) ** VOLUME_POWER
                    self._worth[index] = sorted((-size * volume, p) for p, size in waiting.items())
                yield index, factor, self._worth[index]

    def choose(self, wanted: int, most: int) -> list[Point]:
        found: dict[Point, None] = {}
        starts = [
            (),
            *(
                (node,)
                for column in range(len(self._domain.counts))
                for node in self._domain.firsts(column)
            ),
        ]
        self._hierarchy.missing(starts, found)
        if found:
            return list(found)[:most]
        queue = [
            (factor * own[0][0], k, 0, factor, index, own)
            for k, (index, factor, own) in zip(count(), self._ranked())
        ]
        heapq.heapify(queue)
        first = None
        while queue and len(found) < min(wanted, most):
            worth, k, place, factor, index, own = heapq.heappop(queue)
            if not self._hierarchy.has_room(index):
                continue
            # The children of the best points may be worth more than what follows them here.
            if worth > (first := first or worth) / 30:
                break
            self._hierarchy.missing([own[place][1]], found)
            if place + 1 < len(own):
                heapq.heappush(
                    queue, (factor * own[place + 1][0], k, place + 1, factor, index, own)
                )
        return list(found)[:most]

    def remainder(self) -> float:
        return float(
            np.sqrt(
                sum(
                    (factor * sum(w for w, _ in own)) ** 2 / len(own)
                    for _, factor, own in self._ranked()
                )
            )
        )

    def learn(self, points: list[Point]) -> None:
        surpluses = self._hierarchy.surpluses
        for point in points:
            index, size = index_of(point), abs(surpluses[point])
            self._worth.pop(index, None)
            if predicted := self._waiting[index].pop(point, 0.0):
                new = len(index) > 1 and all(depth == 1 for _, depth in index)
                for key in (index, len(index)) if new else (index,):
                    self._record[key] = list(
                        map(sum, zip(self._record[key], (size, predicted, 1), strict=True))
                    )
            self._sizes[point] = size
            if size and point:
                for place, node in enumerate(point):
                    self._extensions[parent(point, place)] += [node] if node[1] == 1 else []
            self._sizes[point] = max(size, MEMORY * predicted * min(self._factor(index), 1))
        # The anchor's own value says nothing of how the function varies.
        self._sizes[()] = sum(self._sizes[(node,)] for node in self._extensions[()]) or 1.0
        for point in filter(None, points):
            if self._sizes[point]:
                self._offer_children(point)

    def _offer_children(self, point: Point) -> None:
        for place, node in enumerate(point):
            for child in self._domain.children(node):
                self._offer(point, (*point[:place], child, *point[place + 1 :]), place)
        columns = {node[0] for node in point}
        lower = (self._extensions.get(parent(point, place), []) for place in range(len(point)))
        for node in min(lower, key=len) if self._hierarchy.surpluses[point] else []:
            if node[0] not in columns:
                wider = tuple(sorted((*point, node)))
                self._offer(point, wider, wider.index(node))

    def _offer(self, source: Point, point: Point, step: int) -> None:
        if point in self._hierarchy.surpluses:
            return
        ratios = []
        for place in range(len(point)):
            if (
                place != step
                and (side := self._sizes.get(beside := parent(point, place))) is not None
            ):
                base = self._sizes.get(
                    parent(beside, step - (len(beside) < len(point) and place < step))
                )
                ratios += [min(side / base, 1.0)] if base else []
        size = self._sizes[source] * (sum(ratios) / len(ratios) if ratios else DECAY)
        index = index_of(point)
        if before := self._waiting[index].get(point):
            size = (size + before) / 2
        if size:
            self._waiting[index][point] = self._sizes[point] = size
            self._worth.pop(index, None)
