"""Checks the arguments of `fit` and turns them into a schema and a source of rows."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from operator import or_
from typing import Any

import numpy as np

from sgfit.data.census import Census
from sgfit.data.classes import Classes
from sgfit.data.kinds import AxisKind, Taxonomy
from sgfit.data.parts import Part
from sgfit.data.rows import Rows
from sgfit.data.schema import Schema, column_number
from sgfit.data.sources import Source, rows_of
from sgfit.data.survey import Survey, survey
from sgfit.data.table import read_column
from sgfit.types import Bounds


@dataclass(frozen=True)
class Training:
    """Checked training data."""

    schema: Schema
    rows: Rows
    survey: Survey
    bounds: tuple[Bounds | None, ...]
    kinds: Mapping[int, AxisKind]
    target_shape: tuple[int, ...]
    """Of one row's target."""
    weight_unit: float
    """What the rows' weights were divided by."""
    classes: Classes
    exposed: bool
    """Whether an exposure was given."""


@dataclass(frozen=True)
class _Count:
    """What the first pass learns of some parts."""

    columns: tuple[Census, ...]
    named: bool
    target_shape: tuple[int, ...]
    rows: int
    kept: tuple[int, ...]
    """For each part, its rows of positive weight."""
    least: float
    greatest: float
    """Of the weights."""
    classes: Classes
    exposed: bool

    @classmethod
    def of(cls, categorical: Any, axes: Any, part: Part, number: int) -> "_Count":
        table, weight = part.table, part.weight
        given = (table.names, len(table.columns))
        declared = _read_categorical(categorical, *given)
        declared |= {
            k for k, kind in _read_axes(axes, *given).items() if isinstance(kind, Taxonomy)
        }
        pairs = enumerate(zip(table.names or range(given[1]), table.columns, strict=True))
        columns = tuple(
            Census.of(name, column, weight, k in declared) for k, (name, column) in pairs
        )
        kept = table.rows if weight is None else int(np.count_nonzero(weight))
        ends = (1.0, 1.0) if weight is None else (weight.min(initial=np.inf), weight.max(initial=0))
        classes = Classes()
        if part.labels is not None:
            totals = np.bincount(part.y.ravel().astype(np.intp), weight, len(part.labels))
            classes = Classes.of(part.labels, totals.tolist())
        shape = (table.names is not None, part.y.shape[1:], table.rows, (kept,))
        return cls(columns, *shape, ends[0], ends[1], classes, part.exposure is not None)

    def __or__(self, other: "_Count") -> "_Count":
        shapes = [
            ([c.name for c in own.columns], own.target_shape, own.exposed) for own in (self, other)
        ]
        if shapes[0] != shapes[1]:
            raise ValueError(
                f"the batches differ in their columns, targets or exposure: {shapes!r:.300}"
            )
        columns = tuple(map(or_, self.columns, other.columns))
        ends = min(self.least, other.least), max(self.greatest, other.greatest)
        return _Count(
            columns,
            self.named,
            self.target_shape,
            self.rows + other.rows,
            self.kept + other.kept,
            *ends,
            self.classes | other.classes,
            self.exposed,
        )


def prepare(
    source: Source,
    *,
    categorical: Any = None,
    bounds: Any = None,
    axes: Any = None,
    schema: Schema | None = None,
) -> Training:
    """Two passes: one for the kinds and categories, and one that checks the numbers.

    A given `schema` takes the place of the one that the data suggest.
    """
    count = source.fold(partial(_Count.of, categorical, axes), or_)
    shape = (count.rows, len(count.columns))
    for size, noun in zip(shape, ("sample", "feature"), strict=True):
        if size == 0:
            raise ValueError(f"X has 0 {noun}(s) (shape={shape}) while a minimum of 1 is required.")
    if not count.greatest:
        name = "exposure times sample_weight" if count.exposed else "sample_weight"
        raise ValueError(f"all {count.rows:,} values of {name} are zero; some must be positive")
    features = [census.feature() for census in count.columns]
    kinds = _read_axes(axes, [f.name for f in features] if count.named else None, len(features))
    for column, kind in kinds.items():
        if isinstance(kind, Taxonomy):
            features[column] = kind.arrange(features[column])
    schema = schema or Schema(tuple(features), count.named)
    limits, unit = _read_bounds(bounds, schema), float(count.greatest)
    rows = rows_of(source, schema, count.classes, count.kept, unit if count.least < unit else None)
    return Training(
        schema,
        rows,
        survey(rows, schema.names, limits),
        limits,
        kinds,
        count.target_shape,
        unit,
        count.classes,
        count.exposed,
    )


def _read_axes(given: Any, names: Sequence[Hashable] | None, count: int) -> dict[int, AxisKind]:
    given = {} if given is None else given
    if not isinstance(given, Mapping) or not all(isinstance(v, AxisKind) for v in given.values()):
        raise ValueError(f"axes must map columns to Steps, Knots or Taxonomy, got {given!r:.80}")
    return {column_number(names, count, c, "axes"): kind for c, kind in given.items()}


def _read_categorical(given: Any, names: Sequence[Hashable] | None, count: int) -> set[int]:
    columns: list[Any] = [] if given is None else [given] if np.isscalar(given) else list(given)
    if columns and all(isinstance(column, bool | np.bool_) for column in columns):
        if len(columns) != count:
            raise ValueError(f"categorical_features has {len(columns)} flags for {count} columns")
        return set(np.flatnonzero(columns).tolist())
    return {column_number(names, count, c, "categorical_features") for c in columns}


def _read_bounds(given: Any, schema: Schema) -> tuple[Bounds | None, ...]:
    count = len(schema.features)
    pairs: list[Any] = [None] * count
    if isinstance(given, Mapping):
        names: Sequence[Hashable] | None = schema.names if schema.named else None
        for column, pair in given.items():
            pairs[column_number(names, count, column, "bounds")] = pair
    elif given is not None and (not np.iterable(given) or len(pairs := list(given)) != count):
        raise ValueError(f"bounds needs a (low, high) pair for each of {count} columns: {given}")
    checked: list[Bounds | None] = []
    for feature, pair in zip(schema.features, pairs, strict=True):
        if pair is None:
            checked.append(None)
            continue
        if feature.kind == "category":
            raise ValueError(f"column {feature.name!r} holds categories, so it takes no bounds")
        ends = feature.encode(read_column(pair if np.iterable(pair) else [pair])).astype(np.float64)
        if ends.shape != (2,) or not 0 < ends[1] - ends[0] < np.inf:
            raise ValueError(
                f"the bounds of column {feature.name!r} must be a finite (low, high) pair with "
                f"low < high, got {pair!r}"
            )
        checked.append((float(ends[0]), float(ends[1])))
    return tuple(checked)
