"""What each column means to a model, and how a table becomes float64 under that meaning.

Numbers stay as they are, times become seconds and categories become codes. Training decides each
column's kind; at prediction a table must follow it.
"""

import re
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from sgfit.data.table import Column, Labels, Table, as_number, as_times, factorize
from sgfit.types import Floats, Ints

MOST_CATEGORIES = 16_384
"""Rarer categories than this many count as unseen."""
MOST_SINGLES = 64
"""More labels than this with one row each are identifiers, and count as unseen."""
NUMERIC_SHARE = 0.9
"""Text of which this share spells numbers, in more than ten ways, is a damaged numeric column."""
NUMBER_LIKE = re.compile(r"[-+$€£ ]*\d[\d.,' ]*[%$€£]?")
"""With separators or a unit, which mean different things in different places."""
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
            column = _as_labels(column)
            if len(column.codes) < len(column.labels):
                # A categorical type lists all its labels, even beside one row.
                column = factorize([None if k < 0 else column.labels[k] for k in column.codes])
            codes = [self._codes.get(label_key(label), UNSEEN) for label in (*column.labels, None)]
            return np.array(codes, np.float32)[column.codes]
        values = as_values(self.name, column)
        kind = _kind_of(values)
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

    @classmethod
    def infer(cls, table: Table, weight: Floats | None, categorical: Collection[int]) -> "Schema":
        """The schema of a training table. Rows of weight zero count for nothing."""
        names = table.names or range(len(table.columns))
        columns = enumerate(zip(names, table.columns, strict=True))
        features = [_infer(name, column, weight, k in categorical) for k, (name, column) in columns]
        return cls(tuple(features), table.names is not None)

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
        raise ValueError(_not_a_number(name, column, int(wrong.argmax())))
    return np.array([*numbers, np.nan], np.float64)[column.codes]


def _not_a_number(name: Hashable, column: Labels, row: int) -> str:
    label = column.labels[column.codes[row]]
    return f"column {name!r} should hold numbers, but row {row} has {label!r}"


def _as_labels(column: Column) -> Labels:
    if isinstance(column, Labels):
        return column
    if column.dtype.kind in "Mm":
        column = column.astype(f"{column.dtype.kind}8[us]")
    distinct, codes = np.unique(column, return_inverse=True)
    labels = factorize(distinct.tolist())
    return Labels(labels.codes[codes], labels.labels)


def _kind_of(values: NDArray[Any]) -> Kind:
    kinds: dict[str, Kind] = {"M": "time", "m": "duration"}
    return kinds.get(values.dtype.kind, "number")


def _seconds(times: NDArray[Any], origin: int) -> Floats:
    if times.dtype.kind == "M":
        times = times - np.datetime64(origin, "s")
    return np.asarray(times / np.timedelta64(1, "s"))


def _infer(name: Hashable, column: Column, weight: Floats | None, categorical: bool) -> Feature:
    if categorical or (isinstance(column, Labels) and _holds_categories(name, column)):
        return _categories(name, _as_labels(column), weight)
    values = as_values(name, column)
    if values.dtype.kind != "M":
        return Feature(name, _kind_of(values))
    known = values[~np.isnat(values) & (True if weight is None else weight > 0)]
    return Feature(name, "time", int(known.min().astype("M8[s]").astype(int)) if len(known) else 0)


def _holds_categories(name: Hashable, column: Labels) -> bool:
    if column.declared:
        return True
    if as_times(column) is not None:
        return False
    spelled = np.array([as_number(label) is not None for label in column.labels], bool)
    known: Ints = np.flatnonzero(column.codes >= 0)
    numeric = spelled[column.codes[known]]
    if numeric.all():
        return False
    alike = spelled | np.array([bool(NUMBER_LIKE.fullmatch(str(label))) for label in column.labels])
    if alike.sum() > 10 and max(alike[column.codes[known]].mean(), alike.mean()) >= NUMERIC_SHARE:
        raise ValueError(
            f"{_not_a_number(name, column, int(known[numeric.argmin()]))}. Write plain numbers, "
            "with NaN for missing ones, or declare the column categorical."
        )
    return True


def _categories(name: Hashable, column: Labels, weight: Floats | None) -> Feature:
    labels = [None, *column.labels]
    places = column.codes.astype(np.intp) + 1
    counts = np.bincount(places if weight is None else places[weight > 0], minlength=len(labels))
    masses = counts if weight is None else np.bincount(places, weight, len(labels))
    least = 2 if np.count_nonzero(counts == 1) > MOST_SINGLES else 1
    found: dict[str | None, tuple[Any, float]] = {}
    for k in np.flatnonzero(counts >= least):
        label, mass = found.get(key := label_key(labels[k]), (labels[k], 0.0))
        found[key] = (label, mass + float(masses[k]))
    # Rounding, and then the labels, settle ties the same way in any order of the rows.
    total = float(masses.sum())
    order = sorted(found, key=lambda key: (-round(found[key][1] / total, 10), key is None, key))
    kept = [found[key] for key in order[:MOST_CATEGORIES]]
    return Feature(name, "category", 0, tuple(k[0] for k in kept), tuple(k[1] for k in kept))
