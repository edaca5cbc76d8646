"""The search restricted to single tensor-product spaces: (12) and (13) of Hegland (2003).

A step deepens one column of the space V_α, and so takes in a whole slab of subspaces. The chain of
best steps goes on a little past its best member, and is then pruned back the same way. Spaces are
fitted and judged as any core is.
"""

from collections.abc import Iterator
from itertools import product
from math import prod

import numpy as np

from sgfit.adaptive.candidates import Lattice
from sgfit.adaptive.core import Core
from sgfit.adaptive.folds import Fit
from sgfit.adaptive.monitor import Monitor
from sgfit.adaptive.prices import STRICT, Prices
from sgfit.adaptive.screen import Screen
from sgfit.adaptive.search import FULL, PARTNERS
from sgfit.adaptive.wide import most_promising
from sgfit.data.rows import Block
from sgfit.diagnostics import Step
from sgfit.losses import Loss
from sgfit.types import Index, term_of

BEYOND = 3
"""Steps that the chain takes past its best member, to get over a step that gains nothing."""
ENTRY_DEPTHS = (2, 3)
"""A new column may also enter so deep, since a bump or a wave has no slope to be found by."""


class TensorSearch:
    def __init__(self, lattice: Lattice, loss: Loss, block: Block, monitor: Monitor) -> None:
        self._constant = Core.constant(lattice.axes, loss, block)
        self.lattice, self.block, self.monitor = lattice, block, monitor
        self._prices = Prices(STRICT, len(lattice.columns), [], lattice.rules.include)
        self._known: dict[Index, tuple[float, float]] = {}

    def run(self) -> Fit:
        required = self.lattice.first(tuple(sorted(set().union(*self.lattice.rules.include))))
        screen = Screen(self.lattice, self._constant, self.block)
        columns = most_promising(screen, PARTNERS)
        chain = [required]
        while len(chain) - 1 - chain.index(self._best(chain)) < BEYOND and self._go(
            chain, columns, 1
        ):
            pass
        grown = len(chain)
        while len(chain) - grown < 2 * BEYOND and self._go(chain, term_of(chain[-1]), -1):
            pass
        worth, errors = np.array([self._judge(index) for index in chain]).T
        path = [
            Step(
                "add" if k < grown else "prune",
                chain[k],
                worth[k] - worth[k - 1],
                len(self.block),
                errors[k],
            )
            for k in range(1, len(chain))
        ]
        return Fit(self._fit(self._best(chain)), path)

    def _best(self, spaces: list[Index]) -> Index:
        return max(spaces, key=lambda index: self._judge(index)[0])

    def _go(self, chain: list[Index], columns: tuple[int, ...], step: int) -> bool:
        spaces = [] if self.monitor.expired() else list(self._neighbours(chain, columns, step))
        chain += [self._best(spaces)] if spaces else []
        return bool(spaces)

    def _neighbours(
        self, chain: list[Index], columns: tuple[int, ...], step: int
    ) -> Iterator[Index]:
        """The spaces a step above or below the chain's last, and those with a new column."""
        sizes, last = self.lattice.sizes, dict(chain[-1])
        moves = [(column, last.get(column, 0) + step) for column in columns]
        moves += [(column, d) for column in columns if column not in last for d in ENTRY_DEPTHS]
        for column, depth in moves:
            depths = last | {column: depth}
            index = tuple(sorted(factor for factor in depths.items() if factor[1]))
            size = prod(sum(sizes[c][: depth + 1]) for c, depth in index)
            required = set(term_of(chain[0])) <= set(term_of(index))
            if (
                required
                and size <= FULL
                and self.lattice.size(index)
                and self.lattice.allows(term_of(index))
            ):
                yield index

    def _judge(self, index: Index) -> tuple[float, float]:
        """The evidence less the prices of the columns and the subspaces, and the error."""
        if index not in self._known:
            core = self._fit(index)
            entries = sum(max(self._prices.of_term((column,)), 0) for column, _ in index)
            price = entries + self._prices.of_size(core.posterior.sizes).sum()
            self._known[index] = (
                core.posterior.evidence(core.loss, self._constant.posterior.worth(core.loss))
                - price,
                core.loss.reported(core.deviance),
            )
            self.monitor.show(f"{core.size:,} coefficients")
        return self._known[index]

    def _fit(self, index: Index) -> Core:
        every = product(*([(column, d) for d in range(depth + 1)] for column, depth in index))
        subspaces = [tuple(factor for factor in factors if factor[1]) for factors in every]
        return self._constant.refitted(subspaces, self.block)
