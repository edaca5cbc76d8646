"""One part of the training data, checked: all of it, a batch or a partition."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from sgfit.data.classes import read_labels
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
    exposure: Floats | None
    """If given, `y` has been divided by it and the weight multiplied."""
    labels: list[Any] | None
    """For a classifier, what the numbers in `y` stand for."""

    @classmethod
    def read(
        cls,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        exposure: Any = None,
        *,
        labelled: bool = False,
    ) -> "Part":
        if y is None:
            raise ValueError("fit requires y to be passed, but the target y is None")
        table = read_table(X)
        targets, labels = read_labels(y) if labelled else (read_numbers("y", y), None)
        _check_length("y", len(targets), table.rows)
        weight = read_weights(sample_weight, table.rows)
        if (exposure := read_weights(exposure, table.rows, "exposure")) is not None:
            targets, weight = _rates(targets, weight, exposure)
        return cls(table, targets, weight, _read_groups(groups, table.rows), exposure, labels)


def _rates(y: Floats, weight: Floats | None, exposure: Floats) -> tuple[Floats, Floats]:
    """A total over an exposure is as likely as its rate with that weight."""
    counted = True if weight is None else weight > 0
    if wrong := np.count_nonzero((exposure == 0) & (y.T != 0) & counted):
        raise ValueError(f"{wrong:,} row(s) have zero exposure, but a target that is not zero")
    rates = (y.T / np.where(exposure > 0, exposure, 1.0)).T
    return rates, exposure if weight is None else weight * exposure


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


def read_weights(given: Any, rows: int, name: str = "sample_weight") -> Floats | None:
    if given is None:
        return None
    weight = read_numbers(name, np.full(rows, given) if np.isscalar(given) else given)
    if weight.ndim != 1:
        raise ValueError(f"{name} must have one value a row, got the shape {weight.shape}")
    _check_length(name, len(weight), rows)
    if wrong := np.count_nonzero(~(np.isfinite(weight) & (weight >= 0))):
        raise ValueError(f"{name} has {wrong:,} negative, missing or infinite value(s)")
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
