"""Names, labels and parameters as JSON. A type that JSON lacks is a pair of a tag and a content."""

import datetime as dt
import math
from collections.abc import Callable, Mapping, Set
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from sgfit import _core
from sgfit.data.kinds import Knots, Steps, Taxonomy
from sgfit.grid import Grid
from sgfit.index_set import IndexSet


def encode(value: Any) -> Any:
    """Raises `TypeError` for what has no plain form."""
    match value:
        case None | bool() | str():
            return value
        case np.bool_():
            return bool(value)
        case np.datetime64() | np.timedelta64():
            return ["time", [value.dtype.str, int(value.astype(np.int64))]]
        case Integral():
            return int(value)
        case Real() | Decimal():
            return float(value) if math.isfinite(value) else ["float", str(float(value))]
        case dt.datetime() | dt.date():
            return [
                type(value).__name__ if type(value) is dt.date else "datetime",
                value.isoformat(),
            ]
        case dt.timedelta():
            return ["timedelta", [value.days, value.seconds, value.microseconds]]
        case Grid():
            return ["Grid", [value.basis, value.dim, value.core.subspaces()]]
        case Steps() | Knots() | Taxonomy():
            return [type(value).__name__, encode(*vars(value).values())]
        case Mapping():
            return ["dict", [[encode(key), encode(item)] for key, item in value.items()]]
        case tuple() | Set():
            return [
                "tuple" if isinstance(value, tuple) else "set",
                [encode(item) for item in value],
            ]
    if np.iterable(value) and not isinstance(value, bytes):
        return ["list", [encode(item) for item in value]]
    raise TypeError(f"{value!r:.60} cannot be saved, since it is not plain data")


def _grid(content: Any) -> Grid:
    basis, dim, subspaces = content
    return Grid(
        IndexSet.from_core(_core.IndexSet(dim, [indices(index) for index in subspaces])), basis
    )


def indices(index: Any) -> tuple[tuple[int, int], ...]:
    return tuple([(column, depth) for column, depth in index])


def decode(state: Any) -> Any:
    return _DECODERS[state[0]](state[1]) if isinstance(state, list) else state


_DECODERS: dict[str, Callable[[Any], Any]] = {
    "float": float,
    "time": lambda content: np.array(content[1], "<i8").view(np.dtype(content[0]))[()],
    "date": dt.date.fromisoformat,
    "datetime": dt.datetime.fromisoformat,
    "timedelta": lambda content: dt.timedelta(*content),
    "Grid": _grid,
    "Steps": lambda content: Steps(decode(content)),
    "Knots": lambda content: Knots(decode(content)),
    "Taxonomy": lambda content: Taxonomy(decode(content)),
    "dict": lambda content: {decode(key): decode(item) for key, item in content},
    "tuple": lambda content: tuple(map(decode, content)),
    "set": lambda content: set(map(decode, content)),
    "list": lambda content: list(map(decode, content)),
}
