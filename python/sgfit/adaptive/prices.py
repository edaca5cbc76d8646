"""What a subspace must gain to enter the model, in nats.

Refining a present term is cheap. A new term must pay for the search that found it, or the best of
many idle candidates would get in. That price falls as more of the terms of its order prove real.
"""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations

import numpy as np

from sgfit.types import Floats, Index, Ints, Term, term_of


@dataclass(frozen=True)
class Tariff:
    subspace: float
    function: float
    """For each of a subspace's functions, which cost time in every later round."""
    part: float
    """For a new term that is part of a present one."""
    search: float
    """For any other new term, per unit of the logarithm of the odds against it."""


STRICT = Tariff(subspace=0.2, function=0.1, part=1.0, search=1.5)
"""Lets in an idle term in about one fit of a hundred."""
LOOSE = Tariff(subspace=0.0, function=0.0, part=0.0, search=0.1)
"""Takes nearly all that raises the evidence: averaged over folds, the best use of few rows."""
WARY = replace(LOOSE, search=0.4)
"""For the interactions of classes and counts, whose rows each tell little."""

CHANCES = 40
"""The chances that an idle term gets: its subspaces, in each of several rounds."""


class Prices:
    def __init__(
        self, tariff: Tariff, columns: int, present: Iterable[Term], required: frozenset[Term]
    ) -> None:
        self.tariff, self.columns, self.required = tariff, columns, required
        self._present: set[Term] = set()
        self._within: set[Term] = set()
        self._by_order: Counter[int] = Counter()
        for term in present:
            self.add(term)

    def add(self, term: Term) -> None:
        if term not in self._present:
            self._present.add(term)
            self._by_order[len(term)] += 1
            self._within.update(combinations(term, max(len(term) - 1, 0)))

    def of_size(self, sizes: Ints) -> Floats:
        """The prices of subspaces in present terms."""
        return self.tariff.subspace + self.tariff.function * sizes

    def entry(self, term: Term) -> float:
        """What is asked besides, if the term is new."""
        return 0.0 if term in self._present else self.of_term(term)

    def of_each(self, subspaces: list[Index], sizes: Ints) -> Floats:
        terms = list(map(term_of, subspaces))
        entries = {term: self.entry(term) for term in set(terms)}
        return self.of_size(sizes) + np.fromiter(map(entries.__getitem__, terms), np.float64)

    def of_term(self, term: Term) -> float:
        """The price of a term as if it were not present."""
        if term in self.required:
            return -math.inf
        if term in self._within:
            return self.tariff.part
        found = self._by_order[len(term)] - (term in self._present)
        return self.tariff.search * _odds(self.columns, len(term), found)


@lru_cache(maxsize=1024)
def _odds(columns: int, order: int, found: int) -> float:
    """The logarithm of the odds against a further term of an order."""
    return math.log(1 + CHANCES * (math.comb(columns, order) - found) / (1 + found))
