"""Which points to evaluate next: the one difference between Hegland's Algorithms 1, 2 and 3."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, product
from math import prod, sqrt
from statistics import fmean
from typing import Protocol

import numpy as np

from sgfit.interpolation.domain import DEEPEST, Domain, Node, Point, index_of, parent
from sgfit.interpolation.hierarchy import Hierarchy
from sgfit.types import Index

DECAY = 0.25
"""How a smooth function's surplus falls from one depth to the next."""
MEMORY = 0.15
"""The share of its prediction that a point passes on if its surplus is small by accident."""
LATELY = 0.9
"""What is left of the record of new terms after each further point. Where few terms are real, a run
of zeros soon ends the blind trials, and escapes find the others."""
SPREAD = 30
"""A batch ends at points so many times worse than its best, whose children may be better."""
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
        pairs = zip(domain.counts, domain.deepest, strict=True)
        deepest = [min(categories - 1, 1) if categories else depth for categories, depth in pairs]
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


@dataclass
class _Record:
    """How some predictions have come true."""

    found: float = 0.0
    predicted: float = 0.0
    count: int = 0

    def add(self, found: float, predicted: float, memory: float) -> None:
        self.found = memory * self.found + found
        self.predicted = memory * self.predicted + predicted
        self.count += 1

    def factor(self) -> float:
        """The first few observations leave some benefit of the doubt."""
        return min(self.found / self.predicted + 0.5**self.count, 4.0) if self.count else 1.0


class Adaptive:
    """Algorithm 1, with the gain of a step predicted and not tried, and within a subspace only
    the points that are worth it.

    Surpluses of smooth functions nearly factor, so a step along one column changes a surplus by
    the ratio that it had one depth lower in another column. Predictions are then scaled by how they
    have come true: in the same subspace, or else lately in new terms of the same order.
    """

    def __init__(self, hierarchy: Hierarchy) -> None:
        self._hierarchy, self._domain = hierarchy, hierarchy.domain
        self._sizes: dict[Point, float] = {}
        """The magnitude that each point passes on, or is predicted to have."""
        self._waiting: dict[Index, dict[Point, float]] = defaultdict(dict)
        self._ranked: dict[Index, list[tuple[float, Point]]] = {}
        self._by_subspace: dict[Index, _Record] = defaultdict(_Record)
        self._by_order: dict[int, _Record] = defaultdict(_Record)
        self._extensions: dict[Point, list[Node]] = defaultdict(list)
        """For each point, the first nodes of further columns at which a surplus was found."""

    def _factor(self, index: Index) -> float:
        if (own := self._by_subspace.get(index)) is not None:
            return own.factor() if own.found else 0.0
        return self._by_order[len(index)].factor() if _is_first(index) else 1.0

    def _candidates(self) -> Iterator[tuple[Index, float, list[tuple[float, Point]]]]:
        """Each subspace with its factor and its points, by their worth before that factor."""
        for index, waiting in self._waiting.items():
            if waiting and (factor := self._factor(index)):
                if index not in self._ranked:
                    volume = prod(map(self._domain.volume, next(iter(waiting)))) ** VOLUME_POWER
                    worth = ((size * volume, point) for point, size in waiting.items())
                    self._ranked[index] = sorted(worth, reverse=True)
                yield index, factor, self._ranked[index]

    def choose(self, wanted: int, most: int) -> list[Point]:
        found: dict[Point, None] = {}
        firsts = chain(*map(self._domain.firsts, range(len(self._domain.counts))))
        self._hierarchy.missing([(), *((node,) for node in firsts)], found)
        if found:
            return list(found)[:most]
        candidates = list(self._candidates())
        queue = [(-factor * own[0][0], k, 0) for k, (_, factor, own) in enumerate(candidates)]
        heapq.heapify(queue)
        best = 0.0
        while queue and len(found) < min(wanted, most):
            worth, k, place = heapq.heappop(queue)
            index, factor, own = candidates[k]
            if not self._hierarchy.has_room(index):
                continue
            if -worth < (best := max(best, -worth)) / SPREAD:
                break
            self._hierarchy.missing([own[place][1]], found)
            if place + 1 < len(own):
                heapq.heappush(queue, (-factor * own[place + 1][0], k, place + 1))
        return list(found)[:most]

    def remainder(self) -> float:
        each = ((f * sum(w for w, _ in own)) ** 2 / len(own) for _, f, own in self._candidates())
        return sqrt(sum(each))

    def learn(self, points: list[Point]) -> None:
        for point in points:
            index, size = index_of(point), abs(self._hierarchy.surpluses[point])
            self._ranked.pop(index, None)
            if predicted := self._waiting[index].pop(point, 0.0):
                self._by_subspace[index].add(size, predicted, 1.0)
                if _is_first(index):
                    self._by_order[len(index)].add(size, predicted, LATELY)
            for place, node in enumerate(point):
                if size and node[1] == 1:
                    self._extensions[parent(point, place)].append(node)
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
        """`point` is one depth above `source` in its column at the place `step`."""
        if point in self._hierarchy.surpluses:
            return
        ratios = []
        for place in range(len(point)):
            beside = parent(point, place)
            if place != step and beside in self._sizes:
                moved = len(beside) < len(point) and place < step
                if base := self._sizes.get(parent(beside, step - moved)):
                    ratios.append(min(self._sizes[beside] / base, 1.0))
        size, index = self._sizes[source] * (fmean(ratios) if ratios else DECAY), index_of(point)
        if before := self._waiting[index].get(point):
            size = (size + before) / 2
        if size:
            self._waiting[index][point] = self._sizes[point] = size
            self._ranked.pop(index, None)


def _is_first(index: Index) -> bool:
    """Whether a subspace is the lowest of its term."""
    return all(depth == 1 for _, depth in index)
