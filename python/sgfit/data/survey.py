"""The one pass that checks the training rows and finds each column's range."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from sgfit import _core
from sgfit.data.rows import Block, Rows
from sgfit.types import Bounds, Floats

LARGEST = 1e150
"""The greatest magnitude of a target: its square must still be a float."""


@dataclass(frozen=True)
class Ranges:
    """For each column of a table."""

    low: Floats
    high: Floats
    missing: Floats

    @classmethod
    def of(cls, table: Floats) -> "Ranges":
        return cls(*_core.summarise(table).T)

    def __or__(self, other: "Ranges") -> "Ranges":
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return Ranges(low, high, self.missing + other.missing)

    def infinite(self) -> list[int]:
        return np.flatnonzero((self.low == -np.inf) | (self.high == np.inf)).tolist()


@dataclass(frozen=True)
class Survey:
    features: Ranges
    targets: Ranges


def infinite_values(name: Hashable, count: int) -> ValueError:
    return ValueError(f"column {name!r} has {count:,} infinite value(s); use NaN for missing ones")


def survey(rows: Rows, names: Sequence[Hashable], bounds: Sequence[Bounds | None]) -> Survey:
    """Refuses infinite features, features outside their bounds and targets that are not finite."""

    def ranges(block: Block) -> tuple[Ranges, Ranges]:
        return Ranges.of(block.X), Ranges.of(block.y)

    def count_outside(column: int, low: float, high: float) -> int:
        def count(block: Block) -> int:
            return int(np.count_nonzero((block.X[:, column] < low) | (block.X[:, column] > high)))

        return rows.reduce(count, int.__add__)

    features, targets = rows.reduce(ranges, lambda a, b: (a[0] | b[0], a[1] | b[1]))
    top = float(np.finfo(np.float64).max)
    for column in features.infinite():
        raise infinite_values(names[column], count_outside(column, -top, top))
    for column, given in enumerate(bounds):
        if given is None:
            continue
        # Rounding, as of float32 input, may put a value just past a bound.
        slack = 1e-6 * (given[1] - given[0])
        low, high = given[0] - slack, given[1] + slack
        if features.low[column] < low or features.high[column] > high:
            raise ValueError(
                f"column {names[column]!r} has {count_outside(column, low, high):,} value(s) "
                f"outside its bounds {given}: they run from {features.low[column]:g} to "
                f"{features.high[column]:g}. Widen the bounds, or drop those rows."
            )
    if targets.missing.any() or targets.infinite():
        count = rows.reduce(lambda block: int((~np.isfinite(block.y)).sum()), int.__add__)
        raise ValueError(f"y has {count:,} missing (NaN) or infinite value(s); drop those rows")
    if (largest := max(-targets.low.min(), targets.high.max())) > LARGEST:
        raise ValueError(f"y reaches {largest:g}, and the limit is {LARGEST:g}; rescale it")
    return Survey(features, targets)
