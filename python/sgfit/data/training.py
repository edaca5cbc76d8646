"""Checks the arguments of `fit` and turns them into a schema and a source of rows."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sgfit.data.kinds import AxisKind, Taxonomy
from sgfit.data.rows import ArrayRows, Rows
from sgfit.data.schema import Schema, as_values, column_number
from sgfit.data.survey import Survey, survey
from sgfit.data.table import Labels, Table, read_column, read_table
from sgfit.types import Bounds, Floats, Ints


@dataclass(frozen=True)
class Training:
    """Checked training data."""

    schema: Schema
    rows: Rows
    survey: Survey
    bounds: tuple[Bounds | None, ...]
    kinds: Mapping[int, AxisKind]


def prepare(
    X: Any,
    y: Floats,
    sample_weight: Any = None,
    groups: Any = None,
    *,
    categorical: Any = None,
    bounds: Any = None,
    axes: Any = None,
) -> Training:
    table = read_table(X)
    shape = (table.rows, len(table.columns))
    for size, unit in zip(shape, ("sample", "feature"), strict=True):
        if size == 0:
            raise ValueError(f"X has 0 {unit}(s) (shape={shape}) while a minimum of 1 is required.")
    _check_length("y", len(y), table.rows)
    weight = read_weights(sample_weight, table.rows)
    kinds = _read_axes(axes, table)
    taxonomies = {column: kind for column, kind in kinds.items() if isinstance(kind, Taxonomy)}
    schema = Schema.infer(table, weight, _read_categorical(categorical, table) | set(taxonomies))
    features = [
        taxonomies[k].arrange(f) if k in taxonomies else f for k, f in enumerate(schema.features)
    ]
    schema = replace(schema, features=tuple(features))
    limits = _read_bounds(bounds, schema)
    rows = ArrayRows(schema.encode(table), y, weight, _read_groups(groups, table.rows))
    return Training(schema, rows, survey(rows, schema.names, limits), limits, kinds)


def read_numbers(name: str, values: Any) -> Floats:
    """A vector or a table of numbers as float64, in the same shape."""
    shape = values.shape if hasattr(values, "shape") else np.asarray(values).shape
    dimensions = len(shape)
    if dimensions not in (1, 2):
        raise ValueError(f"{name} should be a 1d array with one value a row, got {values!r:.60}")
    if dimensions == 2 and not shape[1]:
        raise ValueError(f"{name} has no columns")
    columns = [read_column(values)] if dimensions == 1 else read_table(values).columns
    if not isinstance(columns, np.ndarray):
        parts = [as_values(name, column) for column in columns]
        if any(part.dtype.kind in "Mm" for part in parts):
            raise ValueError(
                f"{name} holds times; convert them to numbers in a unit of your choice"
            )
        columns = parts[0][None] if len(parts) == 1 else np.array(parts)
    return np.require(columns[0] if dimensions == 1 else columns.T, np.float64, "A")


def _check_length(name: str, length: int, rows: int) -> None:
    if length != rows:
        raise ValueError(f"X has {rows:,} rows, but {name} has {length:,}")


def read_weights(sample_weight: Any, rows: int) -> Floats | None:
    """Weights whose greatest is 1, or None if all are equal."""
    if sample_weight is None:
        return None
    single = np.isscalar(sample_weight)
    weight = read_numbers(
        "sample_weight", np.full(rows, sample_weight) if single else sample_weight
    )
    if weight.ndim != 1:
        raise ValueError(f"sample_weight must have one value a row, got the shape {weight.shape}")
    _check_length("sample_weight", len(weight), rows)
    if wrong := np.count_nonzero(~(np.isfinite(weight) & (weight >= 0))):
        raise ValueError(f"sample_weight has {wrong:,} negative, missing or infinite value(s)")
    if not weight.any():
        raise ValueError(f"all {rows:,} values of sample_weight are zero; some must be positive")
    return None if weight.min() == weight.max() else weight / weight.max()


def _read_groups(groups: Any, rows: int) -> Ints | None:
    """Group numbers in the order of the labels, which does not depend on that of the rows."""
    if groups is None:
        return None
    column = read_column(groups)
    if isinstance(column, Labels):
        ranks = np.argsort(np.argsort([str(label) for label in column.labels]))
        column = np.append(ranks, np.nan)[column.codes]
    if column.ndim != 1:
        raise ValueError(f"groups must have one label a row, got the shape {column.shape}")
    _check_length("groups", len(column), rows)
    if missing := np.count_nonzero(np.isnan(column)):
        raise ValueError(f"groups has {missing:,} missing value(s); give every row a group")
    return np.unique(column, return_inverse=True)[1]


def _read_axes(given: Any, table: Table) -> dict[int, AxisKind]:
    given = {} if given is None else given
    if not isinstance(given, Mapping) or not all(isinstance(v, AxisKind) for v in given.values()):
        raise ValueError(f"axes must map columns to Steps, Knots or Taxonomy, got {given!r:.80}")
    count = len(table.columns)
    return {column_number(table.names, count, c, "axes"): kind for c, kind in given.items()}


def _read_categorical(given: Any, table: Table) -> set[int]:
    count = len(table.columns)
    columns: list[Any] = [] if given is None else [given] if np.isscalar(given) else list(given)
    if columns and all(isinstance(column, bool | np.bool_) for column in columns):
        if len(columns) != count:
            raise ValueError(f"categorical_features has {len(columns)} flags for {count} columns")
        return set(np.flatnonzero(columns).tolist())
    return {column_number(table.names, count, c, "categorical_features") for c in columns}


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
