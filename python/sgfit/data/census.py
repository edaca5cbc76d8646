"""Decides each column's kind and categories, from counts that can be taken in parts and merged."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sgfit.data.schema import (
    MOST_CATEGORIES,
    Feature,
    Kind,
    as_labels,
    as_values,
    kind_of,
    label_key,
    not_a_number,
)
from sgfit.data.table import Column, Labels, as_number, as_times
from sgfit.types import Floats, Ints

MOST_SINGLES = 64
"""More labels than this with one row each are identifiers, and count as unseen."""
COUNTED = 8 * MOST_CATEGORIES
"""The labels that are kept while counting, the most frequent first."""
NUMERIC_SHARE = 0.9
"""Text of which this share spells numbers, in more than ten ways, is a damaged numeric column."""
NUMBER_LIKE = re.compile(r"[-+$€£ ]*\d[\d.,' ]*[%$€£]?")
"""With separators or a unit, which mean different things in different places."""

Tally = tuple[Any, int, float]
"""A label with its rows and their weight."""


@dataclass(frozen=True)
class Census:
    """Of one column. Rows of weight zero count for nothing."""

    name: Hashable
    kind: Kind | None
    """None while the column has shown nothing but gaps."""
    origin: int | None = None
    tallies: dict[str | None, Tally] = field(default_factory=dict)

    @classmethod
    def of(
        cls, name: Hashable, column: Column, weight: Floats | None, categorical: bool
    ) -> "Census":
        if categorical or (isinstance(column, Labels) and _holds_categories(name, column)):
            return cls(name, "category", tallies=_tallies(as_labels(column), weight))
        values = as_values(name, column)
        if np.isnan(values[:1]).all() and np.isnan(values).all():
            gaps = Labels(np.full(len(values), -1), [])
            return cls(name, None, tallies=_tallies(gaps, weight))
        if values.dtype.kind != "M":
            return cls(name, kind_of(values))
        known = values[~np.isnat(values) & (True if weight is None else weight > 0)]
        return cls(
            name, "time", int(known.min().astype("M8[s]").astype(int)) if len(known) else None
        )

    def __or__(self, other: "Census") -> "Census":
        if self.kind and other.kind and self.kind != other.kind:
            raise ValueError(
                f"column {self.name!r} has the kind {self.kind!r} in one batch and {other.kind!r} "
                "in another; give it one type, or declare it categorical"
            )
        origin = min((o for o in (self.origin, other.origin) if o is not None), default=None)
        tallies = dict(self.tallies)
        _count(tallies, other.tallies.values())
        if len(tallies) > 2 * COUNTED:
            tallies = dict(sorted(tallies.items(), key=lambda entry: -entry[1][1])[:COUNTED])
        return Census(self.name, self.kind or other.kind, origin, tallies)

    def feature(self) -> Feature:
        if self.kind != "category":
            return Feature(self.name, self.kind or "number", self.origin or 0)
        singles = sum(count == 1 for _, count, _ in self.tallies.values())
        found = {k: t for k, t in self.tallies.items() if t[1] > 1 or singles <= MOST_SINGLES}
        total = sum(weight for _, _, weight in found.values())
        # Rounding, and then the labels, settle ties the same way in any order of the rows.
        order = sorted(found, key=lambda key: (-round(found[key][2] / total, 10), key is None, key))
        kept = [found[key] for key in order[:MOST_CATEGORIES]]
        return Feature(
            self.name, "category", 0, tuple(t[0] for t in kept), tuple(t[2] for t in kept)
        )


def _count(tallies: dict[str | None, Tally], more: Any) -> None:
    for label, count, weight in more:
        first, rows, total = tallies.get(key := label_key(label), (label, 0, 0.0))
        tallies[key] = (first, rows + count, total + weight)


def _tallies(column: Labels, weight: Floats | None) -> dict[str | None, Tally]:
    labels, places = [None, *column.labels], column.codes.astype(np.intp) + 1
    counts = np.bincount(places if weight is None else places[weight > 0], minlength=len(labels))
    weights = counts if weight is None else np.bincount(places, weight, len(labels))
    tallies: dict[str | None, Tally] = {}
    commonest = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), COUNTED)]
    _count(tallies, ((labels[k], int(counts[k]), float(weights[k])) for k in commonest))
    return tallies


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
            f"{not_a_number(name, column, int(known[numeric.argmin()]))}. Write plain numbers, "
            "with NaN for missing ones, or declare the column categorical."
        )
    return True
