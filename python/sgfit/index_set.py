"""Downsets of multi-indices, written densely as users do."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress, count
from typing import Any

from sgfit import _core
from sgfit.parameters import whole_number
from sgfit.types import Index

Given = Sequence[int] | Mapping[int, int]


class IndexSet:
    """The smallest set that holds some multi-indices and everything below them.

    Parameters
    ----------
    generators : iterable of tuples of int, or of dicts
        One depth for each column, or {column: depth} for the columns whose depth is not 0. Depth 0
        is the constant, depth 1 adds the linear function, and depth l + 1 is Bohn's level l.
    dim : int, optional
        The number of columns, if no tuple shows it.

    Notes
    -----
    Index sets form a lattice under ``|``, ``&`` and ``<=``. Methods return dense tuples, or with
    ``sparse=True`` tuples of (column, depth) pairs, which stay small in any dimension.

    Examples
    --------
    >>> indices = IndexSet([(2, 0), (1, 1)])
    >>> len(indices), (1, 0) in indices, (0, 2) in indices
    (5, True, False)
    >>> indices.combination_coefficients()
    {(1, 0): -1, (1, 1): 1, (2, 0): 1}
    """

    def __init__(self, generators: Iterable[Given], dim: int | None = None) -> None:
        given = list(generators)
        lengths = {len(index) for index in given if not isinstance(index, Mapping)}
        lengths |= set() if dim is None else {whole_number("dim", dim, 1, 1 << 20)}
        if len(lengths) != 1 or 0 in lengths:
            raise ValueError(
                f"an index set needs indices of one positive length, or dim; got {sorted(lengths)}"
            )
        self.core = _core.IndexSet(lengths.pop(), [_sparse(index) for index in given])

    @classmethod
    def from_core(cls, core: _core.IndexSet) -> "IndexSet":
        result = cls.__new__(cls)
        result.core = core
        return result

    @property
    def dim(self) -> int:
        return self.core.dim

    def __len__(self) -> int:
        return len(self.core)

    def __iter__(self) -> Iterator[tuple[int, ...]]:
        """The indices by increasing total depth."""
        return map(self._dense, self.core.indices())

    def __contains__(self, index: Given) -> bool:
        return (isinstance(index, Mapping) or len(index) == self.dim) and _sparse(
            index
        ) in self.core

    def __or__(self, other: "IndexSet") -> "IndexSet":
        return self.from_core(self.core.join(check_index_set(other).core))

    def __and__(self, other: "IndexSet") -> "IndexSet":
        return self.from_core(self.core.meet(check_index_set(other).core))

    def __le__(self, other: "IndexSet") -> bool:
        return self.core.is_subset(check_index_set(other).core)

    def __lt__(self, other: "IndexSet") -> bool:
        return self <= other and len(self) < len(other)

    def covers(self, other: "IndexSet") -> bool:
        """Whether this set is the other with one more index."""
        return check_index_set(other) <= self and len(self) == len(other) + 1

    def maximal(self, *, sparse: bool = False) -> list[tuple[Any, ...]]:
        """The members with none above them."""
        return [self._written(index, sparse) for index in self.core.maximal()]

    def frontier(self, *, sparse: bool = False) -> list[tuple[Any, ...]]:
        """The indices that can be added one at a time: the search space of Proposition 4."""
        return [self._written(index, sparse) for index in self.core.frontier()]

    def combination_coefficients(self, *, sparse: bool = False) -> dict[tuple[Any, ...], int]:
        """The non-zero c_α in P_I = Σ c_α P_α, equation (17) of Hegland (2003)."""
        return {
            self._written(index, sparse): c for index, c in self.core.combination_coefficients()
        }

    def combination_update(
        self, index: Given, *, sparse: bool = False
    ) -> dict[tuple[Any, ...], int]:
        """What adding an index of the frontier adds to the coefficients, by Corollary 3."""
        if not isinstance(index, Mapping) and len(index) != self.dim:
            raise ValueError(f"the index needs {self.dim} depths, got {len(index)}")
        update = self.core.combination_update(_sparse(index))
        return {self._written(other, sparse): share for other, share in update}

    def _written(self, index: list[tuple[int, int]], sparse: bool) -> tuple[Any, ...]:
        return tuple(index) if sparse else self._dense(index)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, IndexSet) and self.core == other.core

    def __hash__(self) -> int:
        return hash(self.core)

    def __repr__(self) -> str:
        return f"<IndexSet of {len(self):,} indices in {self.dim:,} dimensions>"

    def _dense(self, index: Iterable[tuple[int, int]]) -> tuple[int, ...]:
        depths = [0] * self.dim
        for column, depth in index:
            depths[column] = depth
        return tuple(depths)


def check_index_set(given: object) -> IndexSet:
    if not isinstance(given, IndexSet):
        raise ValueError(f"this needs an IndexSet, got {given!r:.60}")
    return given


def _sparse(index: Given) -> Index:
    if isinstance(index, Mapping):
        used = sorted((whole_number("a column", c, 0, 1 << 20), d) for c, d in index.items() if d)
    else:
        used = list(zip(compress(count(), index), filter(None, index), strict=True))
    return tuple((column, whole_number("a depth", depth, 0, 1 << 20)) for column, depth in used)
