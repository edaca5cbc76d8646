"""Where training data come from: memory, a stream of batches, or Dask's partitions.

A source only folds a task over its parts. All that a fit does with rows is written on that.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from typing import Any, Protocol, TypeVar, cast

import numpy as np

from sgfit.data.classes import Classes
from sgfit.data.parts import Part
from sgfit.data.rows import ArrayRows, Block, Rows, sample_rows, spread
from sgfit.data.schema import Schema
from sgfit.types import Ints

T = TypeVar("T")


class Source(Protocol):
    def fold(self, task: Callable[[Part, int], T], combine: Callable[[T, T], T]) -> T:
        """The results of a task on each part and its number, combined in order."""


class InMemory:
    def __init__(self, part: Part) -> None:
        self.part = part

    def fold(self, task: Callable[[Part, int], T], combine: Callable[[T, T], T]) -> T:
        return task(self.part, 0)


class Batches:
    """Training data that are read a batch at a time, for ``fit(Batches(...))``.

    Parameters
    ----------
    read : callable or iterable
        Gives the same batches every time that it is called or iterated. Each is a tuple
        of the arguments of `fit`: ``(X, y)``, or up to ``(X, y, sample_weight, groups, exposure)``.
        Batches of 100,000 rows or more are the most efficient.

    Examples
    --------
    >>> from sgfit import SparseGridRegressor
    >>> def read():
    ...     for seed in range(3):
    ...         X = np.random.default_rng(seed).random((1000, 4))
    ...         yield X, X[:, 2] ** 2
    >>> SparseGridRegressor().fit(Batches(read)).terms_
    [(2,)]
    """

    def __init__(self, read: Callable[[], Iterable[Any]] | Iterable[Any]) -> None:
        if isinstance(read, Iterator) or not (callable(read) or isinstance(read, Iterable)):
            raise ValueError(
                "a fit reads its batches several times, so pass a function that starts them anew"
            )
        self._read = read

    def __iter__(self) -> Iterator[Any]:
        number = -1
        for number, batch in enumerate(self._read() if callable(self._read) else self._read):
            if not isinstance(batch, tuple | list) or not 2 <= len(batch) <= 5:
                raise ValueError(
                    f"batch {number} is not a tuple of X, y and perhaps further arguments of fit"
                )
            yield batch
        if number < 0:
            raise ValueError("the stream gave no batch; it must give the same ones on every pass")


class Stream:
    def __init__(self, batches: Batches, read: Callable[..., Part]) -> None:
        self._batches, self._read = batches, read

    def fold(self, task: Callable[[Part, int], T], combine: Callable[[T, T], T]) -> T:
        return reduce(combine, (task(self._read(*each), k) for k, each in enumerate(self._batches)))


def is_dask(X: Any) -> bool:
    return "dask" in sys.modules and hasattr(X, "to_delayed")


def source_of(X: Any, *others: Any, labelled: bool = False) -> Source:
    """From the arguments of `Part.read`."""
    read = partial(Part.read, labelled=labelled)
    if isinstance(X, Batches):
        if any(other is not None for other in others):
            raise ValueError("with Batches, the targets, weights and the rest come in each batch")
        return Stream(X, read)
    if is_dask(X):
        from sgfit.data.partitions import Partitions

        return Partitions(read, X, others)
    return InMemory(read(X, *others))


def _array_rows(schema: Schema, classes: Classes, unit: float | None, part: Part) -> ArrayRows:
    given = np.ones(len(part.y)) if unit and part.weight is None else part.weight
    weight = None if unit is None or given is None else given / unit
    y = part.y if part.labels is None else classes.numbers(part.labels)[part.y.astype(np.intp)]
    y = y[:, None] if y.ndim == 1 else y
    return ArrayRows(schema.encode(part.table), y, weight, part.groups, part.exposure)


def rows_of(
    source: Source, schema: Schema, classes: Classes, counts: tuple[int, ...], unit: float | None
) -> Rows:
    """`counts` are the parts' rows of positive weight. Weights are divided by `unit`, if any."""
    encode = partial(_array_rows, schema, classes, unit)
    if isinstance(source, InMemory):
        return encode(source.part)
    return PartRows(source, encode, counts, sample_rows(len(schema.features)))


class PartRows:
    """The rows of a source with many parts. Its first pass also draws the sample, from the very
    rows that the same data in memory would give."""

    def __init__(
        self,
        source: Source,
        encode: Callable[[Part], ArrayRows],
        counts: tuple[int, ...],
        size: int,
    ) -> None:
        self._source, self._encode, self._size = source, encode, size
        self._starts = np.cumsum([0, *counts])
        self._sample: Block | None = None
        self._weight = 0.0

    def __len__(self) -> int:
        return int(self._starts[-1])

    def _first_pass(self) -> Block:
        if self._sample is None:
            self.reduce(len, int.__add__)
        return self._sample or self._first_pass()

    @property
    def total_weight(self) -> float:
        self._first_pass()
        return self._weight

    def sample(self, size: int) -> Block:
        sample = self._first_pass()
        return sample.take(spread(len(sample), size))

    def reduce(self, task: Callable[[Block], T], combine: Callable[[T, T], T]) -> T:
        wanted = np.empty(0, np.intp) if self._sample else spread(len(self), self._size)
        visit = partial(_visit, self._encode, self._starts, wanted, task, combine)
        results, pieces, count, weight = self._source.fold(visit, partial(_join, combine))
        if count != len(self):
            raise ValueError(CHANGED)
        self._sample, self._weight = self._sample or Block.joined(pieces), weight
        return cast(T, results[0])


CHANGED = "the data changed between two passes; a stream must give the same batches every time"

Visited = tuple[list[T], list[Block], int, float]
"""The task's result if there were rows, the sample's pieces, the rows and their weight."""


def _visit(
    encode: Callable[[Part], ArrayRows],
    starts: Ints,
    wanted: Ints,
    task: Callable[[Block], T],
    combine: Callable[[T, T], T],
    part: Part,
    number: int,
) -> Visited[T]:
    rows = encode(part)
    if number + 1 >= len(starts) or len(rows) != starts[number + 1] - starts[number]:
        raise ValueError(CHANGED)
    own = wanted[slice(*wanted.searchsorted(starts[number : number + 2]))] - starts[number]
    results = [rows.reduce(task, combine)] if len(rows) else []
    return results, [rows.take(own)] if len(own) else [], len(rows), rows.total_weight


def _join(combine: Callable[[T, T], T], first: Visited[T], second: Visited[T]) -> Visited[T]:
    results = first[0] + second[0]
    return (
        [combine(*results)] if len(results) == 2 else results,
        first[1] + second[1],
        first[2] + second[2],
        first[3] + second[3],
    )
