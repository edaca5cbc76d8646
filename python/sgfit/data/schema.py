"""What each column means to a model, and how a table becomes float64 under that meaning.

Numbers stay as they are, times become seconds and categories become codes. Training decides each
column's kind; at prediction a table must follow it.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from sgfit.data.table import Column, Labels, Table, as_number, as_times, factorize
from sgfit.types import Floats

MOST_CATEGORIES = 16_384
"""Rarer categories than this many count as unseen."""
UNSEEN = -1.0

Kind = Literal["number", "time", "duration", "category"]


@dataclass(frozen=True)
class Feature:
    """One column of a model."""

    name: Hashable
    kind: Kind = "number"
    origin: int = 0
    """Whole seconds taken from a time before it is rounded to float64."""
    categories: tuple[Any, ...] = ()
    """The labels by code, the most frequent first; None stands for missing."""
    frequencies: tuple[float, ...] = ()

    @cached_property
    def _codes(self) -> dict[str | None, int]:
        numbers = {
            f"{label_key(n)}.0": code
            for code, n in enumerate(self.categories)
            if isinstance(n, Real)
        }
        return numbers | {label_key(label): code for code, label in enumerate(self.categories)}

    def encode(self, column: Column) -> NDArray[Any]:
        """The column as numbers of any type, with NaN for a missing number."""
        if self.kind == "category":
            column = as_labels(column)
            if len(column.codes) < len(column.labels):
                # A categorical type lists all its labels, even beside one row.
                column = factorize([None if k < 0 else column.labels[k] for k in column.codes])
            codes = [self._codes.get(label_key(label), UNSEEN) for label in (*column.labels, None)]
            return np.array(codes, np.float32)[column.codes]
        values = as_values(self.name, column)
        kind = kind_of(values)
        if kind == self.kind:
            return values if kind == "number" else _seconds(values, self.origin)
        if np.isnan(values).all():
            return np.full(len(values), np.nan)
        raise ValueError(f"column {self.name!r} held {self.kind}s in training, but now has {kind}s")

    def decode(self, numbers: Floats) -> NDArray[Any]:
        """In the user's labels or units, with None, NaT or NaN for missing."""
        if self.kind == "category":
            return np.fromiter((*self.categories, None), object)[
                np.minimum(numbers, len(self.categories)).astype(np.intp)
            ]
        if self.kind == "number":
            return numbers
        times = (numbers * 1e6).round().astype("m8[us]")
        return times + np.datetime64(self.origin, "s") if self.kind == "time" else times


@dataclass(frozen=True)
class Schema:
    features: tuple[Feature, ...]
    named: bool

    @cached_property
    def names(self) -> tuple[Hashable, ...]:
        return tuple(feature.name for feature in self.features)

    @cached_property
    def _all_numbers(self) -> bool:
        return all(feature.kind == "number" for feature in self.features)

    def encode(self, table: Table) -> Sequence[NDArray[Any]] | NDArray[Any]:
        """Columns of numbers. An array that needs no change is passed on as it is."""
        if isinstance(table.columns, np.ndarray) and self._all_numbers:
            return table.columns
        pairs = zip(self.features, table.columns, strict=True)
        return [feature.encode(column) for feature, column in pairs]


def column_number(names: Sequence[Hashable] | None, count: int, column: Any, parameter: str) -> int:
    """The position of a column that a parameter gives by name or by position."""
    if names is not None and isinstance(column, Hashable) and column in names:
        return names.index(column)
    if isinstance(column, Integral) and 0 <= int(column) < count:
        return int(column)
    known = f"positions 0 to {count - 1}" if names is None else f"the columns {list(names[:30])}"
    raise ValueError(f"{parameter} names the column {column!r}, but X has {known}")


def label_key(label: Any) -> str | None:
    """The text by which labels are matched, so that 1, 1.0 and "1" are one category."""
    if label is None or isinstance(label, str):
        return label
    if isinstance(label, Integral | np.bool_) or (isinstance(label, Real) and label % 1 == 0):
        return str(int(label))  # type: ignore[arg-type]
    if isinstance(label, Real) and abs(float(label)) < 1e38:
        # A float32 label is written with the fewest digits, as its float64 twin was typed.
        narrow = np.float32(float(label))
        return str(narrow if float(narrow) == float(label) else float(label))
    return str(label)


def as_values(name: Hashable, column: Column) -> NDArray[Any]:
    """The numbers or times in a column that should have no categories."""
    if not isinstance(column, Labels):
        return column
    if (times := as_times(column)) is not None:
        return times
    numbers = [as_number(label) for label in column.labels]
    wrong = np.array([number is None for number in numbers] + [False])[column.codes]
    if wrong.any():
        raise ValueError(not_a_number(name, column, int(wrong.argmax())))
    return np.array([*numbers, np.nan], np.float64)[column.codes]


def not_a_number(name: Hashable, column: Labels, row: int) -> str:
    label = column.labels[column.codes[row]]
    return f"column {name!r} should hold numbers, but row {row} has {label!r}"


def as_labels(column: Column) -> Labels:
    if isinstance(column, Labels):
        return column
    if column.dtype.kind in "Mm":
        column = column.astype(f"{column.dtype.kind}8[us]")
    distinct, codes = np.unique(column, return_inverse=True)
    labels = factorize(distinct.tolist())
    return Labels(labels.codes[codes], labels.labels)


def kind_of(values: NDArray[Any]) -> Kind:
    kinds: dict[str, Kind] = {"M": "time", "m": "duration"}
    return kinds.get(values.dtype.kind, "number")


def _seconds(times: NDArray[Any], origin: int) -> Floats:
    if times.dtype.kind == "M":
        times = times - np.datetime64(origin, "s")
    return np.asarray(times / np.timedelta64(1, "s"))
