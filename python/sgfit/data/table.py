"""Reads an array or a data frame as columns of numbers, times and labels.

Nothing here knows of a model. Numbers are not copied, and each text column is factorized once.
"""

import datetime as dt
import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_pandas_dataframe
from numpy.typing import NDArray
from scipy.sparse import issparse

from sgfit.types import Ints

ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


@dataclass(frozen=True)
class Labels:
    """A column as numbers into its distinct labels, with -1 for missing."""

    codes: Ints
    labels: Sequence[Any] | NDArray[Any]
    declared: bool = False
    """Whether the column's own type says that these are categories."""


Column: TypeAlias = NDArray[Any] | Labels
"""An array holds numbers, ``datetime64`` in UTC or ``timedelta64``."""


@dataclass(frozen=True)
class Table:
    rows: int
    columns: Sequence[Column] | NDArray[Any]
    """If the input was one array of numbers, its transpose."""
    names: tuple[Hashable, ...] | None


def read_table(X: Any) -> Table:
    if issparse(X):
        raise TypeError("X is sparse, but dense data is required; convert it with X.toarray()")
    if is_pandas_dataframe(X):
        return _from_pandas(X)
    if not isinstance(X, np.ndarray):
        frame = nw.from_native(X, pass_through=True)
        if isinstance(frame, nw.LazyFrame):
            raise ValueError("X is a lazy frame; collect it first")
        if isinstance(frame, nw.DataFrame):
            columns = [_from_series(series) for series in frame.iter_columns()]
            return Table(len(frame), columns, tuple(frame.columns))
    array = _as_array(X)
    if array.ndim != 2:
        raise ValueError(
            f"X must be a table of rows by columns, got {array.ndim} dimension(s). Reshape your "
            "data with X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
        )
    if array.dtype.kind in "fiub":
        return Table(len(array), array.T, None)
    return Table(len(array), [_from_array(column) for column in array.T], None)


def read_column(values: Any) -> Column:
    """One series, list or one-dimensional array."""
    series = nw.from_native(values, series_only=True, pass_through=True)
    if not isinstance(series, nw.Series):
        return _from_array(_as_array(values))
    return (
        _from_pandas_series(values) if series.implementation.is_pandas() else _from_series(series)
    )


def _as_array(values: Any) -> NDArray[Any]:
    if np.ma.isMaskedArray(values):
        return np.where(np.ma.getmaskarray(values), np.nan, values.data)
    array = np.asarray(values)
    if array.dtype.kind == "U" and not isinstance(values, np.ndarray):
        array = np.asarray(values, dtype=object)  # or NaN beside text would become "nan"
    return array


def _from_pandas(frame: Any) -> Table:
    names = tuple(frame.columns.tolist())
    if len(set(names)) < len(names):
        repeated = list(frame.columns[frame.columns.duplicated()])
        raise ValueError(f"X has more than one column called {repeated}; rename or drop them")
    # For a few rows, taking the columns one by one costs more than copying them all.
    if len(frame) <= 4096 and all(
        isinstance(t, np.dtype) and t.kind in "fiu" for t in frame.dtypes
    ):
        values = frame.to_numpy(np.float64)
        if not (np.abs(values) > 2**53).any():
            return Table(len(frame), values.T, names)
    return Table(len(frame), [_from_pandas_series(series) for _, series in frame.items()], names)


def _from_pandas_series(series: Any) -> Column:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _from_array(series.to_numpy())
    if dtype.kind in "fiub":
        return np.asarray(series.to_numpy(np.float64, na_value=np.nan))
    if dtype.kind in "Mm":
        return _from_series(nw.from_native(series, series_only=True))
    if dtype.name.startswith("period"):
        return _from_array(series.dt.to_timestamp().to_numpy())
    if dtype.name == "category":
        return Labels(series.array.codes, np.asarray(dtype.categories, object), declared=True)
    codes, labels = series.array.factorize()
    return Labels(codes, labels.tolist(), declared=dtype.name.startswith("dictionary"))


def _from_series(series: "nw.Series[Any]") -> Column:
    dtype = series.dtype
    if dtype == nw.Date:
        series = series.cast(nw.Datetime("ms"))
    elif isinstance(dtype, nw.Datetime) and dtype.time_zone:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if isinstance(series.dtype, nw.Datetime | nw.Duration):
        kind = "M8" if isinstance(series.dtype, nw.Datetime) else "m8"
        return np.asarray(series.to_numpy(), f"{kind}[{series.dtype.time_unit}]")
    if dtype.is_numeric() or dtype == nw.Boolean:
        plain = (dtype.is_float() or dtype.is_integer()) and not series.null_count()
        return (series if plain else series.cast(nw.Float64)).to_numpy()
    if dtype not in (nw.String, nw.Categorical, nw.Enum):
        return factorize(series.to_list())
    text = series.cast(nw.String)
    labels = text.drop_nulls().unique().to_list()
    if not labels:
        return Labels(np.full(len(text), -1), [], declared=dtype != nw.String)
    known = text.fill_null(labels[0]).replace_strict(
        labels, [*range(len(labels))], return_dtype=nw.Int64
    )
    codes = np.where(text.is_null().to_numpy(), -1, known.to_numpy())
    return Labels(codes, labels, declared=dtype != nw.String)


def _from_array(array: NDArray[Any]) -> Column:
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported: split it into real and imaginary columns")
    return array if array.dtype.kind in "fiubMm" else factorize(array.tolist())


def factorize(values: list[Any]) -> Labels:
    try:
        distinct = dict.fromkeys(values)
    except TypeError as error:
        raise TypeError(f"every argument must be a string or a number or a time: {error}") from None
    labels = [value for value in distinct if not _is_missing(value)]
    numbers = dict.fromkeys(distinct, -1) | {label: k for k, label in enumerate(labels)}
    return Labels(np.fromiter(map(numbers.__getitem__, values), np.intp, len(values)), labels)


def _is_missing(value: Any) -> bool:
    # pandas' NA is the one value whose comparison with itself is itself.
    differs = value != value
    return value is None or (differs is value and type(value).__name__ == "NAType") or bool(differs)


def as_number(label: Any) -> float | None:
    """The number that a label spells, NaN for blank text, or None."""
    if not isinstance(label, Real | Decimal | np.bool_ | str | bytes) or "_" in str(label):
        return None
    try:
        return float(label)
    except ValueError:
        return None if str(label).strip() else np.nan


def as_times(column: Labels) -> NDArray[Any] | None:
    """The column as ``datetime64`` or ``timedelta64``, if every label is one."""
    labels = list(column.labels)
    if all(isinstance(label, str) and ISO_DATE.match(label) for label in labels):
        with suppress(ValueError):
            labels = list(map(dt.datetime.fromisoformat, labels))
    if labels and all(isinstance(label, dt.date | np.datetime64) for label in labels):
        times = np.array([*map(_in_utc, labels), "NaT"], "M8[us]")
    elif labels and all(isinstance(label, dt.timedelta | np.timedelta64) for label in labels):
        times = np.array([*labels, "NaT"], "m8[us]")
    elif labels and all(isinstance(label, dt.time) for label in labels):
        since = [dt.datetime.combine(dt.date.min, t, None) - dt.datetime.min for t in labels]
        times = np.array([*since, "NaT"], "m8[us]")
    else:
        return None
    return times[column.codes]


def _in_utc(moment: Any) -> Any:
    zoned = isinstance(moment, dt.datetime) and moment.tzinfo
    return moment.astimezone(dt.UTC).replace(tzinfo=None) if zoned else moment
