"""The variables of a function, and the points of their sparse grid.

A continuous variable has the middle of its interval at depth 0, both ends at depth 1, and then
dyadic points. A categorical one has its first category at depth 0 and the others at depth 1. The
*anchor* is the point of depth 0, and a grid point lists only where it differs from that.

*Unit* coordinates lie in [0, 1] for a continuous variable, and are codes for a categorical one.
"""

from collections.abc import Iterable, Mapping, Set
from functools import lru_cache
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sgfit import _core
from sgfit.data.schema import Feature, Schema, label_key
from sgfit.model import Model
from sgfit.types import Floats, Index

Node: TypeAlias = tuple[int, int, int]
"""Column, depth, and number within the depth."""
Point: TypeAlias = tuple[Node, ...]

DEEPEST = 18
MOST_CATEGORIES = 1024


class Domain:
    def __init__(self, schema: Schema, intervals: Floats) -> None:
        self.schema, self.intervals = schema, intervals
        self.counts = [len(feature.categories) for feature in schema.features]
        """The categories of each variable; 0 if it is continuous."""
        steps = np.diff(intervals)[:, 0] / np.spacing(np.abs(intervals).max(axis=1))
        self.deepest = np.clip(np.log2(steps) - 2, 1, DEEPEST).astype(int).tolist()
        """Finer points would not be distinct as floats."""
        self.anchor = np.where(self.counts, 0.0, 0.5)
        pairs = zip(self.counts, intervals.tolist(), strict=True)
        self.axes = _core.Axes([_axis(count, *interval) for count, interval in pairs])

    @classmethod
    def from_bounds(cls, bounds: Any) -> "Domain":
        named = isinstance(bounds, Mapping)
        if isinstance(bounds, Mapping):
            given = list(bounds.items())
        else:
            given = list(enumerate(bounds)) if np.iterable(bounds) else []
        if not given:
            raise ValueError(
                f"bounds needs an interval or categories for each variable: {bounds!r}"
            )
        features, intervals = zip(*(_variable(name, values) for name, values in given), strict=True)
        return cls(Schema(features, named), np.array(intervals))

    @classmethod
    def of(cls, model: Model) -> "Domain":
        """That of an interpolant."""
        states = (model.expansion.axes[column].state() for column in range(len(model.schema.names)))
        return cls(
            model.schema,
            np.array([s[1:] if kind == "dyadic" else (0.0, 1.0) for kind, s in states]),
        )

    def equals(self, other: "Domain") -> bool:
        return self.schema == other.schema and np.array_equal(self.intervals, other.intervals)

    def firsts(self, column: int) -> list[Node]:
        count = self.counts[column]
        return [(column, 1, number) for number in range(count - 1 if count else 2)]

    def children(self, node: Node) -> list[Node]:
        column, depth, number = node
        if self.counts[column] or depth >= self.deepest[column]:
            return []
        return [
            (column, depth + 1, n)
            for n in ([number] if depth == 1 else [2 * number, 2 * number + 1])
        ]

    def shape(self, index: Index) -> list[int]:
        """The points of a subspace along each of its columns."""
        return [
            len(self.firsts(column)) if depth == 1 else 1 << (depth - 1) for column, depth in index
        ]

    def coordinate(self, node: Node) -> float:
        column, depth, number = node
        if depth == 1:
            return float(number + bool(self.counts[column]))
        return (2 * number + 1) / (1 << depth)

    def volume(self, node: Node) -> float:
        """The integral of the node's hat function."""
        count = self.counts[node[0]]
        return 1 / count if count else 0.5 ** max(node[1], 2)

    def units(self, points: Iterable[Point]) -> Floats:
        points = list(points)
        table = np.tile(self.anchor, (len(points), 1))
        for row, point in enumerate(points):
            for node in point:
                table[row, node[0]] = self.coordinate(node)
        return table

    def point_at(self, units: Floats) -> Point | None:
        """The grid point with these coordinates, if there is one."""
        nodes = [
            (column, 1, int(units[column]) - 1)
            if self.counts[column]
            else node_at(column, units[column])
            for column in np.flatnonzero(units != self.anchor).tolist()
        ]
        return tuple(nodes) if all(depth <= self.deepest[c] for c, depth, _ in nodes) else None

    def random(self, rng: np.random.Generator, count: int) -> Floats:
        table = rng.random((count, len(self.counts)))
        return np.where(self.counts, np.floor(table * self.counts), table)

    def numbers(self, units: Floats) -> Floats:
        """As the model's axes take them."""
        low, high = self.intervals.T
        return np.where(self.counts, units, np.clip(low * (1 - units) + high * units, low, high))

    def arguments(self, units: Floats) -> NDArray[Any]:
        """As the function takes them: floats, unless some category is not a number."""
        features = self.schema.features
        numeric = all(
            isinstance(label, Real) for feature in features for label in feature.categories
        )
        table: NDArray[Any] = self.numbers(units).astype(float if numeric else object)
        for column in np.flatnonzero(self.counts):
            table[:, column] = [features[column].categories[int(code)] for code in units[:, column]]
        return table


def node_at(column: int, x: float) -> Node:
    """For a continuous variable, anywhere but in the middle."""
    numerator, denominator = x.as_integer_ratio()
    if denominator == 1:
        return column, 1, numerator
    return column, denominator.bit_length() - 1, numerator // 2


def parent(point: Point, place: int) -> Point:
    """One depth lower in one of its columns."""
    column, depth, number = point[place]
    lower = () if depth == 1 else ((column, depth - 1, number if depth == 2 else number // 2),)
    return point[:place] + lower + point[place + 1 :]


def index_of(point: Point) -> Index:
    return tuple([node[:2] for node in point])


@lru_cache(maxsize=16)
def _axis(count: int, low: float, high: float) -> _core.Axis:
    if not count:
        return _core.Axis.dyadic("centred", low, high)
    mass = [1 / count, 0.0] * count
    return _core.Axis.nested([], [], [0] + [1] * (count - 1), mass[:-1], anchored=True)


def _variable(name: Any, values: Any) -> tuple[Feature, tuple[float, float]]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise ValueError(f"variable {name!r} needs (low, high) or a list of categories: {values!r}")
    unordered = isinstance(values, Set)
    values = sorted(values, key=str) if unordered else list(values)
    if (
        len(values) == 2
        and not unordered
        and all(isinstance(v, Real) and not isinstance(v, bool) for v in values)
    ):
        if not 0 < values[1] - values[0] < np.inf:
            raise ValueError(f"variable {name!r} needs finite bounds with low < high, got {values}")
        return Feature(name), (float(values[0]), float(values[1]))
    if not 0 < len(set(map(label_key, values))) == len(values) <= MOST_CATEGORIES:
        raise ValueError(f"variable {name!r} needs 1 to {MOST_CATEGORIES} distinct categories")
    return Feature(name, "category", 0, tuple(values), (1.0,) * len(values)), (0.0, 1.0)
