"""Downsets of multi-indices, written densely as users do."""

from collections.abc import Iterable, Iterator, Sequence

from sgfit import _core
from sgfit.parameters import whole_number
from sgfit.types import Index


class IndexSet:
    """The smallest set that holds some multi-indices and everything below them.

    Parameters
    ----------
    generators : iterable of tuples of int
        One depth for each column. Depth 0 is the constant, depth 1 adds the linear function, and
        depth l + 1 is Bohn's level l.

    Examples
    --------
    >>> indices = IndexSet([(2, 0), (1, 1)])
    >>> len(indices), (1, 0) in indices, (0, 2) in indices
    (5, True, False)
    """

    def __init__(self, generators: Iterable[Sequence[int]]) -> None:
        dense = [tuple(index) for index in generators]
        lengths = sorted({len(index) for index in dense})
        if len(lengths) != 1 or lengths == [0]:
            raise ValueError(f"an index set needs indices of one positive length, got {lengths}")
        self.core = _core.IndexSet(lengths[0], [_sparse(index) for index in dense])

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
        return (self._dense(index) for index in self.core.indices())

    def __contains__(self, index: Sequence[int]) -> bool:
        return len(index) == self.dim and _sparse(index) in self.core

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


def _sparse(index: Sequence[int]) -> Index:
    used = [(column, depth) for column, depth in enumerate(index) if depth != 0]
    return tuple((column, whole_number("a depth", depth, 0, 1 << 20)) for column, depth in used)
