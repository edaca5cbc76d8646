"""Which subspaces the search looks at next."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from sgfit import _core
from sgfit.types import Index, Term, term_of

HIGHEST_ORDER = 8
"""A table over q columns costs a row 2^q steps."""
LARGEST = 64
"""The most functions in one subspace of the core. Finer structure is left to the detail stage."""
LARGEST_CATEGORICAL = 256
"""The same where all columns are categorical, so that two flat depths can meet; and for the main
effect of a column with so few values that they may be codes."""


@dataclass(frozen=True)
class Rules:
    """The user's limits on terms."""

    max_order: int = HIGHEST_ORDER
    include: frozenset[Term] = frozenset()
    exclude: frozenset[Term] = frozenset()
    one_tensor: bool = False
    detail: bool = True
    classes: int = 0

    def allow(self, term: Term) -> bool:
        """A term that contains an excluded one is excluded with it."""
        if any(set(banned) <= set(term) for banned in self.exclude):
            return False
        return len(term) <= self.max_order or any(set(term) <= set(own) for own in self.include)


def _fingerprint(axis: _core.Axis) -> tuple[int, float]:
    """It depends on a column's distribution, and not on its units."""
    weights = axis.weights(min(len(axis.sizes) - 1, 2))
    return sum(axis.sizes), round(float(weights @ np.arange(len(weights))), 6)


class Lattice:
    """The subspaces that some axes and rules allow, and the steps between them."""

    def __init__(self, axes: _core.Axes, rules: Rules) -> None:
        self.axes, self.rules = axes, rules
        self.sizes = [axes[column].sizes for column in range(len(axes))]
        self.order = sorted(range(len(axes)), key=lambda column: _fingerprint(axes[column]))
        """The columns in an order of their own, so that the table's does not change the model."""
        self.columns = [c for c in self.order if len(self.sizes[c]) > 1 and rules.allow((c,))]
        self._flat = {column for column in self.columns if axes[column].degree == 0}
        self.allows = cache(rules.allow)
        self._boxes: dict[tuple[Term, int], list[Index]] = {}
        self._mains: dict[int, list[Index]] = {}
        self._steps: dict[Index, list[Index]] = {}
        self._widened: dict[tuple[Index, tuple[int, ...]], list[Index]] = {}

    def size(self, index: Index) -> int:
        """The subspace's functions; 0 if an axis does not reach it."""
        size = 1
        for column, depth in index:
            size *= self.sizes[column][depth] if depth < len(self.sizes[column]) else 0
        return size

    def fits(self, index: Index) -> bool:
        size, term = self.size(index), term_of(index)
        coded = len(term) == 1 and sum(self.sizes[term[0]]) <= 2 * LARGEST_CATEGORICAL
        discrete = coded or self._flat.issuperset(term)
        small = size <= (LARGEST_CATEGORICAL if discrete else LARGEST)
        return size > 0 and small and self.allows(term)

    def steps(self, index: Index) -> list[Index]:
        """One depth up or down in any of the index's own columns."""
        if index not in self._steps:
            moved = (
                (*index[:k], *([(column, depth + step)] if depth + step else []), *index[k + 1 :])
                for k, (column, depth) in enumerate(index)
                for step in (1, -1)
            )
            self._steps[index] = [other for other in moved if self.fits(other)]
        return self._steps[index]

    def widened(self, index: Index, partners: tuple[int, ...]) -> list[Index]:
        """With the first depth of one more column."""
        if (index, partners) not in self._widened:
            term = term_of(index)
            wider = (tuple(sorted((*index, (c, 1)))) for c in partners if c not in term)
            self._widened[index, partners] = [other for other in wider if self.fits(other)]
        return self._widened[index, partners]

    def first(self, term: Term) -> Index:
        """A term's lowest subspace, over those of its columns that vary."""
        return tuple((column, 1) for column in term if len(self.sizes[column]) > 1)

    def box(self, term: Term, depth: int) -> list[Index]:
        """The subspaces of a term up to a depth in each column."""
        if (term, depth) not in self._boxes:
            every = product(*([(column, d) for d in range(1, depth + 1)] for column in term))
            self._boxes[term, depth] = [index for index in every if self.fits(index)]
        return self._boxes[term, depth]

    def main_effects(self, rows: int) -> list[Index]:
        """To a depth at which the screen of all columns stays cheap, and a cell has some rows."""
        depth = min(9 if len(self.columns) <= 30 else 6, max(rows.bit_length() - 2, 3))
        if depth not in self._mains:
            boxes = (self.box((column,), depth) for column in self.columns)
            self._mains[depth] = [index for box in boxes for index in box]
        return self._mains[depth]
