"""One part of the training data, checked: all of it, a batch or a partition."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from sgfit.data.schema import as_labels, as_values, label_key
from sgfit.data.table import Labels, Table, read_column, read_table
from sgfit.types import Floats, Ints


@dataclass(frozen=True)
class Part:
    table: Table
    y: Floats
    """With one or two dimensions, as it came."""
    weight: Floats | None
    groups: Ints | None
    """Keys that depend on a group's label alone."""

    @classmethod
    def read(cls, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> "Part":
        if y is None:
            raise ValueError("fit requires y to be passed, but the target y is None")
        table, targets = read_table(X), read_numbers("y", y)
        _check_length("y", len(targets), table.rows)
        return cls(
            table,
            targets,
            read_weights(sample_weight, table.rows),
            _read_groups(groups, table.rows),
        )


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
    return weight


def _read_groups(groups: Any, rows: int) -> Ints | None:
    if groups is None:
        return None
    column = read_column(groups)
    if not isinstance(column, Labels) and column.ndim != 1:
        raise ValueError(f"groups must have one label a row, got the shape {column.shape}")
    column = as_labels(column)
    _check_length("groups", len(column.codes), rows)
    if missing := np.count_nonzero(column.codes < 0):
        raise ValueError(f"groups has {missing:,} missing value(s); give every row a group")
    digests = (
        hashlib.blake2b(str(label_key(label)).encode(), digest_size=8).digest()
        for label in column.labels
    )
    return np.frombuffer(b"".join(digests), "<i8")[column.codes].astype(np.intp)
