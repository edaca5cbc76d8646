"""Sources of rows. A fit sees only a bounded sample and sums over blocks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from sgfit.types import Floats, Ints

T = TypeVar("T")

BLOCK_VALUES = 1 << 20
"""Values in a block that has to be converted: 8 MB, which stays in the last-level cache."""
SUMMED_VALUES = 1 << 22
"""The same in a fit, where each block also pays to transform its sums."""
SAMPLE_VALUES, SAMPLE_ROWS = 1 << 24, 1 << 18
"""The bounds of the sample: 128 MB, and the rows beyond which a search gains little."""
MAPPED_ROWS = 1 << 20
"""Rows that are changed at a time, if they have no more values than a sample. That bounds the
temporary copies."""


@lru_cache
def _ones(count: int) -> Floats:
    """They take no memory."""
    return np.broadcast_to(1.0, count)


@dataclass(frozen=True)
class Block:
    """Some training rows, as numbers."""

    X: Floats
    y: Floats
    """Rows by outputs."""
    weight: Floats | None = None
    """Positive, if given."""
    groups: Ints | None = None
    exposure: Floats | None = None
    """If given, `y` is a rate, and the exposure is a factor of the weight."""
    offset: Floats | None = None
    """The part of the model's function that is fixed already."""

    def __len__(self) -> int:
        return len(self.y)

    @property
    def weights(self) -> Floats:
        return _ones(len(self)) if self.weight is None else self.weight

    @property
    def total_weight(self) -> float:
        return float(len(self) if self.weight is None else self.weight.sum())

    @classmethod
    def joined(cls, blocks: Sequence["Block"]) -> "Block":
        parts = zip(*(vars(block).values() for block in blocks), strict=True)
        joined: list[Any] = [None if each[0] is None else np.concatenate(each) for each in parts]
        return cls(*joined)

    def shifted(self, values: Floats) -> Floats:
        return values if self.offset is None else values + self.offset

    def reduce(self, task: Callable[["Block"], T], combine: Callable[[T, T], T]) -> T:
        """As rows of one block."""
        return task(self)

    def tempered(self) -> "Block":
        """Itself, unless a few heavy rows leave it less than a tenth of its rows' evidence. Their
        weights are then capped, for choosing a model; its coefficients use the true ones."""
        if self.weight is None:
            return self
        weight = self.weight
        while weight.sum() ** 2 < 0.1 * len(self) * (weight @ weight):
            weight = np.minimum(weight, weight.max() / 2)
        return self if weight is self.weight else replace(self, weight=weight)

    def take(self, rows: Ints | slice) -> "Block":
        X, *others = vars(self).values()
        return _block(X.T, others, rows)


class Summable(Protocol):
    def reduce(self, task: Callable[[Block], T], combine: Callable[[T, T], T]) -> T:
        """The results of a task on every block, combined in the order of the rows."""


class Rows(Summable, Protocol):
    """Anything that can be read more than once, a block at a time."""

    def __len__(self) -> int: ...

    @property
    def total_weight(self) -> float: ...

    def sample(self, size: int) -> Block:
        """At most `size` rows, spread evenly over the source."""


Columns = Sequence[NDArray[Any]] | NDArray[Any]


class ArrayRows:
    """Rows in memory. Those of weight zero are never read."""

    def __init__(
        self, columns: Columns, y: Floats, weight: Floats | None = None, *more: Any
    ) -> None:
        """`more` are the further fields of a `Block`."""
        self._columns, self._others, self._weight = columns, (y, weight, *more), weight
        self._kept = None if weight is None or weight.all() else np.flatnonzero(weight)
        self._count = len(y if self._kept is None else self._kept)
        self._step = block_rows(columns, SUMMED_VALUES, gathered=self._kept is not None)

    def __len__(self) -> int:
        return self._count

    @property
    def total_weight(self) -> float:
        return float(len(self) if self._weight is None else self._weight.sum())

    def take(self, rows: Ints | slice) -> Block:
        return _block(self._columns, self._others, rows if self._kept is None else self._kept[rows])

    def sample(self, size: int) -> Block:
        return self.take(slice(None) if size >= len(self) else spread(len(self), size))

    def reduce(self, task: Callable[[Block], T], combine: Callable[[T, T], T]) -> T:
        return reduce(combine, (task(self.take(rows)) for rows in slices(len(self), self._step)))


@dataclass(frozen=True)
class MappedRows:
    """Another source's rows, changed block by block."""

    source: Rows
    change: Callable[[Block], Block]

    def __len__(self) -> int:
        return len(self.source)

    @property
    def total_weight(self) -> float:
        """Before the change."""
        return self.source.total_weight

    def sample(self, size: int) -> Block:
        return self.change(self.source.sample(size))

    def reduce(self, task: Callable[[Block], T], combine: Callable[[T, T], T]) -> T:
        change = self.change

        def in_pieces(block: Block) -> T:
            step = min(MAPPED_ROWS, _rows_with(SAMPLE_VALUES, block.X.shape[1]))
            pieces = (block.take(rows) for rows in slices(len(block), step))
            return reduce(combine, (task(change(piece)) for piece in pieces))

        return self.source.reduce(in_pieces, combine)


def _rows_with(values: int, columns: int) -> int:
    """The rows that hold so many values, but never too few to be worth a call."""
    return max(values // columns, 4096)


def sample_rows(columns: int) -> int:
    """In the bounded sample that knots are placed on and searches run on."""
    return min(_rows_with(SAMPLE_VALUES, columns), SAMPLE_ROWS)


def spread(count: int, size: int) -> Ints:
    """One row at random from each of `size` stretches, so that no order or period misleads."""
    ends = np.arange(min(size, count) + 1) * count // min(size, count)
    return np.random.default_rng(0).integers(ends[:-1], ends[1:])


def block_rows(columns: Columns, values: int, gathered: bool = False) -> int:
    """Rows in a block. The core reads a float64 array where it lies, so that is one block."""
    in_place = isinstance(columns, np.ndarray) and columns.dtype == np.float64 and not gathered
    return 1 << 62 if in_place else _rows_with(values, len(columns))


def slices(count: int, step: int) -> Iterator[slice]:
    return (slice(start, start + step) for start in range(0, max(count, 1), step))


def as_matrix(columns: Columns, rows: Ints | slice) -> Floats:
    """Some rows of the columns as aligned float64, rows by columns."""
    if isinstance(columns, np.ndarray):
        if isinstance(rows, slice) or not columns.flags.c_contiguous:
            return np.require(columns[:, rows], np.float64, "A").T
        return np.asarray(columns.take(rows, axis=1), np.float64).T  # keeps each column together
    return np.array([column[rows] for column in columns], np.float64).T


def _block(columns: Columns, others: Sequence[Any], rows: Ints | slice) -> Block:
    taken: list[Any] = [None if each is None else each[rows] for each in others]
    return Block(as_matrix(columns, rows), *taken)
