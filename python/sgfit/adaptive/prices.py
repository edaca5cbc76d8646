"""What a subspace must gain to enter the model, in nats.

Refining a present term is cheap. A new term must pay for the search that found it, or the best of
many idle candidates would get in. That price falls as more of the terms of its order prove real.
"""

import math
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import combinations

import numpy as np

from sgfit.adaptive.tuning import T
from sgfit.types import Floats, Index, Term, term_of


class Prices:
    def __init__(self, columns: int, present: Iterable[Term], required: frozenset[Term], strict=True) -> None:
        self.columns, self.required, self.strict = columns, required, strict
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

    def of(self, term: Term) -> float:
        """The price of one more subspace in a term."""
        return T["refine"] if term in self._present else self.of_new(term)

    def of_each(self, subspaces: list[Index]) -> Floats:
        terms = list(map(term_of, subspaces))
        known = {term: self.of(term) for term in set(terms)}
        return np.fromiter(map(known.__getitem__, terms), np.float64, len(terms))

    def of_new(self, term: Term) -> float:
        """The price of a term as if it were not present."""
        if term in self.required:
            return -math.inf
        if term in self._within:
            return T["refine"] + T["subterm"]
        found = self._by_order[len(term)] - (term in self._present)
        others = math.comb(self.columns, len(term)) - found
        return T["refine"] + (T["newterm"] if self.strict else T["loosen"]) * math.log(1 + T["mult"] * others / (1 + found))
