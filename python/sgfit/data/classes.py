"""A classifier's target: its labels, from counts that are taken in parts and merged."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from sgfit.data.schema import as_labels, label_key
from sgfit.data.table import Labels, read_column, read_table
from sgfit.types import Floats

MOST_CLASSES = 100
"""Time grows as the number of classes, and a model's size as its square."""


def read_labels(y: Any) -> tuple[Floats, list[Any]]:
    """Each row's number among the labels, in the shape of `y`; and the labels."""
    shape = y.shape if hasattr(y, "shape") else np.asarray(y).shape
    if len(shape) not in (1, 2) or shape[1:] not in [(), (1,)]:
        raise ValueError(f"y should be a 1d array with one label a row, got the shape {shape}")
    column = read_column(y) if len(shape) == 1 else read_table(y).columns[0]
    if not isinstance(column, Labels) and column.dtype.kind == "f":
        if np.isinf(column).any():
            raise ValueError(f"y has {np.isinf(column).sum():,} infinite value(s); drop those rows")
        if (column % 1 > 0).any():
            raise ValueError(
                "Unknown label type: y is continuous. Use SparseGridRegressor, or give it as text."
            )
        # Types that allow gaps are read as floats, but their labels should stay what they were.
        given = np.asarray(y).ravel()
        column = given if given.dtype.kind in "biu" else column
    column = as_labels(column)
    if missing := np.count_nonzero(column.codes < 0):
        raise ValueError(f"y has {missing:,} missing (NaN) label(s); drop those rows")
    return column.codes.astype(np.float64).reshape(shape), list(column.labels)


@dataclass(frozen=True)
class Classes:
    """The labels of rows with positive weight, in order, and their total weights."""

    labels: tuple[Any, ...] = ()
    weights: tuple[float, ...] = ()

    @classmethod
    def of(cls, labels: Sequence[Any], weights: Sequence[float]) -> "Classes":
        found: dict[str | None, tuple[Any, float]] = {}
        for label, weight in zip(labels, weights, strict=True):
            if weight > 0:
                first, total = found.get(key := label_key(label), (label, 0.0))
                found[key] = (first, total + weight)
            if len(found) > MOST_CLASSES:
                raise ValueError(
                    f"y has more than {MOST_CLASSES} classes, which is the limit. Merge the rare "
                    "ones, or use SparseGridRegressor if they are amounts."
                )
        numeric = all(isinstance(label, Real) for label, _ in found.values())
        ordered = sorted(found.values(), key=lambda entry: entry[0] if numeric else str(entry[0]))
        return cls(*zip(*ordered, strict=True))

    def __or__(self, other: "Classes") -> "Classes":
        return Classes.of(self.labels + other.labels, self.weights + other.weights)

    def numbers(self, labels: Sequence[Any]) -> Floats:
        """The place of each label; NaN for one that is no class."""
        places = {label_key(label): place for place, label in enumerate(self.labels)}
        return np.array([places.get(label_key(label), np.nan) for label in labels], np.float64)
