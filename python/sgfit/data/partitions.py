"""Dask arrays and data frames. Workers sum over their own rows, and Dask adds the sums."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np

from sgfit.data.parts import Part
from sgfit.extras import needs
from sgfit.types import Floats

with needs("dask"):
    import dask.array as da
    from dask.delayed import delayed

T = TypeVar("T")


def _pieces(X: Any) -> list[Any]:
    """Each partition with all its columns."""
    if isinstance(X, da.Array) and X.ndim == 2 and X.numblocks[1] > 1:
        X = X.rechunk({1: -1})
    return list(np.ravel(X.to_delayed())) if isinstance(X, da.Array) else list(X.to_delayed())


def _aligned(name: str, values: Any, X: Any, count: int) -> list[Any]:
    if values is None or np.isscalar(values):
        return [values] * count
    sized = isinstance(X, da.Array) and not np.isnan(X.shape[0])
    if sized and (isinstance(values, da.Array) or not hasattr(values, "to_delayed")):
        values = da.asarray(values)
        values = values.rechunk({0: X.chunks[0]}) if len(X) == values.shape[0] else None
    pieces = _pieces(values) if hasattr(values, "to_delayed") else []
    if len(pieces) != count:
        raise ValueError(
            f"{name} must be a Dask collection with the rows and the {count} partitions of X"
        )
    return pieces


def _run(read: Callable[..., Part], task: Callable[[Part, int], T], number: int, *given: Any) -> T:
    return task(read(*given), number)


class Partitions:
    def __init__(self, read: Callable[..., Part], X: Any, others: tuple[Any, ...]) -> None:
        pieces, named = (
            _pieces(X),
            zip(("y", "sample_weight", "groups", "exposure"), others, strict=False),
        )
        self._read = read
        self._parts = list(
            zip(pieces, *(_aligned(*other, X, len(pieces)) for other in named), strict=True)
        )

    def fold(self, task: Callable[[Part, int], T], combine: Callable[[T, T], T]) -> T:
        """Along a fixed tree, so that the result does not depend on which worker did what."""
        run, join = delayed([partial(_run, self._read, task)], traverse=False)[0], delayed(combine)
        results = [run(number, *part) for number, part in enumerate(self._parts)]
        while len(results) > 1:
            pairs = (results[k : k + 2] for k in range(0, len(results), 2))
            results = [join(*pair) if len(pair) == 2 else pair[0] for pair in pairs]
        result: T = results[0].compute()
        return result


def map_rows(X: Any, function: Callable[[Any, Any], Floats], exposure: Any) -> Any:
    """A lazy array of a function's results on each partition. The columns are checked at once."""
    empty = np.empty((0, X.shape[1])) if isinstance(X, da.Array) else X._meta
    tail, pieces = function(empty, None if exposure is None else 1.0).shape[1:], _pieces(X)
    lengths = X.chunks[0] if isinstance(X, da.Array) else [np.nan] * len(pieces)
    shared, exposures = (
        delayed([function], traverse=False)[0],
        _aligned("exposure", exposure, X, len(pieces)),
    )
    parts = (
        da.from_delayed(shared(piece, own), (length, *tail), np.float64)
        for piece, own, length in zip(pieces, exposures, lengths, strict=True)
    )
    return da.concatenate(list(parts))
