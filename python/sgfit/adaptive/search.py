"""Stage 1: grows, smooths and prunes an exact core.

This is Algorithm 1 of Hegland (2003), with the marginal likelihood as its estimate of the expected
error. A round screens candidates by the residual's projection on them, computes the exact gains of
a shortlist, adds many at once, updates the variances and prunes. Where the paper takes a random
step out of a stall, we screen widely.
"""

import copy
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Self

import numpy as np

from sgfit.adaptive.candidates import Lattice
from sgfit.adaptive.core import Core
from sgfit.adaptive.monitor import Monitor
from sgfit.adaptive.prices import LOOSE, STRICT, WARY, Prices
from sgfit.adaptive.screen import Screen
from sgfit.adaptive.selection import Shortlist, admit, worths
from sgfit.adaptive.wide import PAIRED_COLUMNS, interactions, likely_columns
from sgfit.data.rows import Block
from sgfit.diagnostics import Step
from sgfit.losses import Loss
from sgfit.types import Index

FIRST_ROWS = 8192
FEW_ROWS = 300
"""With fewer, as in a table of sums, the search also starts from all effects of categories."""
MAIN_ROUNDS, ROUNDS = 7, 40
LOOSE_ROUNDS = (2, 8)
"""The least and the most. The more of the target a core explains, the more of them pay."""
SMALL, CHEAP, FULL = 64, 200, 1000
"""Sizes of a core: one that the detail stage does best from, one whose rounds cost next to nothing,
and one whose factorizations outweigh all else."""
STALL = 0.002
"""A round stalls if it gains less for each row (0.2% of the error), or for each unit of size^1.5,
which is how the cost of a round grows."""
DOUBLING = 0.05
"""The share of the error that doubling a core must save, once it is no longer cheap."""
CHEAP_STEP = 2e8
"""Rows times functions squared. A larger start is pruned before any of Newton's steps."""
PARTNERS = 20
"""Columns that every member is tried with in a round. Beyond so many, the likeliest are taken."""


class Growth:
    """A core that takes in shortlists, and the record of what they did to it."""

    def __init__(self, lattice: Lattice, core: Core, monitor: Monitor) -> None:
        self.lattice, self.core, self.monitor = lattice, core, monitor
        self.path: list[Step] = []
        self._tariff = STRICT
        self._novelty: dict[Index, float] = {}

    def _prices(self) -> Prices:
        return Prices(
            self._tariff, len(self.lattice.columns), self.core.terms, self.lattice.rules.include
        )

    def _own_rows(self) -> Block | None:
        """The core's rows, if they are at hand."""
        return None

    def settle(self) -> None:
        self.core = self.core.settled(self._prices(), self._own_rows())

    def consider(self, shortlist: Shortlist, room: int) -> float:
        """Adds what pays and prunes. Returns the gain of the new subspaces that stay, in nats."""
        before = self.core
        admitted, novelty = admit(before.posterior, shortlist, self._prices(), room)
        self._novelty.update(zip(shortlist.subspaces, novelty.tolist(), strict=True))
        self.core = before.grown(shortlist, admitted)
        self.settle()
        stay = set(self.core.subspaces)
        gains = {shortlist.subspaces[one.number]: one.gain for one in admitted}
        changes = [("add", index, gain) for index, gain in gains.items() if index in stay]
        changes += [("prune", index, 0.0) for index in before.subspaces if index not in stay]
        rows, error = self.core.rows, self.core.loss.reported(self.core.deviance)
        self.path = self.path + [Step(*change, rows, error) for change in changes]
        self.monitor.show(f"{self.core.size:,} coefficients on {rows:,} rows")
        return sum(change[2] for change in changes)


class Search(Growth):
    """One search, on located rows with a standardised target. It starts on the first of them."""

    def __init__(self, lattice: Lattice, loss: Loss, block: Block, monitor: Monitor) -> None:
        self._all = block
        self._rows = block.take(slice(FIRST_ROWS)) if len(block) > 1.5 * FIRST_ROWS else block
        super().__init__(lattice, Core.constant(lattice.axes, loss, self._rows), monitor)
        self._first_deviance = self.core.deviance
        self.small = self.core
        """The core when it was last small."""
        self.finished = True
        """Whether the search ended for lack of candidates rather than of room."""
        self.paused = False
        self._partners: tuple[int, ...] = ()
        self._history: list[tuple[int, float]] = []

    def _own_rows(self) -> Block:
        return self._rows

    def run(self) -> None:
        """Goes to the end, or pauses once the core is too large to be cheap.

        Main effects are settled first: with correlated columns, an interaction can stand in for a
        missing part of one.
        """
        self._start_linear()
        for term in sorted(self.lattice.rules.include):
            self._round(self._screen(), [self.lattice.first(term)], room=1 << 20)
        self._settle_mains()
        self._grow(until=CHEAP)
        if not self.paused:
            self.extend(self._all)

    def _start_linear(self) -> None:
        """From all linear effects at once, pruned. Taken one by one, each would drown in the others
        if they are many, if the rows are few, or if two columns count only by their difference."""
        lattice, rows, prices = self.lattice, self._rows, self._prices()
        linear = [index for column in lattice.columns for index in lattice.box((column,), 1)]
        room = min(FULL / 1.5, 0.8 * len(rows) - 1)
        if len(rows) > FEW_ROWS or sum(map(lattice.size, linear)) > room:
            linear = [index for index in linear if lattice.size(index) <= 2]
        if not 0 < (size := sum(map(lattice.size, linear))) <= room:
            return
        cheap = self.core.loss.quadratic or len(rows) * size**2 < CHEAP_STEP
        core = self.core.refitted([(), *linear], rows, reweigh=cheap)
        core = replace(core, inflation=Screen(lattice, core, rows).inflation(core.subspaces))
        if not cheap:
            core = core.settled(prices)
        self.core = self.small = core.settled(prices, rows)
        gains = worths(self.core.posterior, self.core.inflation)
        first = sorted(
            zip(self.core.subspaces[1:], gains[1:].tolist(), strict=True), key=lambda e: -e[1]
        )
        error = core.loss.reported(self.core.deviance)
        self.path = [Step("add", *entry, len(rows), error) for entry in first]

    def _settle_mains(self) -> None:
        for _ in range(MAIN_ROUNDS):
            mains = self.lattice.main_effects(len(self._rows))
            gain = self._round(self._screen(), [*mains, *self._steps()])
            if gain < 3 * self._stall() or self.monitor.expired():
                return

    def resume(self) -> None:
        if self.paused:
            self.paused = False
            self._grow()
            self.extend(self._all)

    def base(self, plain: bool) -> Core:
        """The core or its small beginning, fitted to all the search's rows."""
        core = self.core if plain else self.small
        return core.completed(self._all)

    def extend(self, block: Block) -> None:
        """Goes on with a block that begins with the rows so far, four times as many at a step."""
        while (used := len(self._rows)) < len(block):
            self._rows = block if 8 * used > len(block) else block.take(slice(4 * used))
            self.core = self.core.completed(self._rows)
            self._history = []
            if self.finished:
                # A few more rows would show a wide screen nothing new.
                self._grow(widely=len(self._rows) > 1.5 * used)

    def loosened(self) -> Self:
        """A copy that has gone on at lower prices."""
        other = copy.copy(self)
        other._tariff, other._history, other._novelty = LOOSE, [], dict(self._novelty)
        other.path = []
        diluted = self.core.loss.dilution > 1
        if diluted or len(self.lattice.columns) > PARTNERS:
            # Chance interactions would crowd out the weaker main effects.
            other._settle_mains()
        other._tariff = WARY if diluted else LOOSE
        rounds = 2 + 2.5 * np.log(self._first_deviance / self.core.deviance)
        other._grow(
            int(np.clip(rounds, *LOOSE_ROUNDS)), widely=len(self.lattice.columns) <= PAIRED_COLUMNS
        )
        return other

    def _grow(self, rounds: int = ROUNDS, until: float = np.inf, widely: bool = True) -> None:
        stalled = True
        for _ in range(rounds):
            if self.monitor.expired() or not self.lattice.columns:
                return
            if self._outgrown():
                break
            if self.core.size > until:
                self.paused = True
                return
            screen, wide = self._screen(), []
            if stalled and widely:
                likely = likely_columns(screen)
                self._partners = tuple(sorted(likely[:PARTNERS]))
                wide = self.lattice.main_effects(len(self._rows)) + interactions(screen, likely)
            wider = chain(*(self.lattice.widened(s, self._partners) for s in self.core.subspaces))
            stalls = self._round(screen, [*self._steps(), *wider, *wide]) < self._stall()
            if stalled and stalls:
                return
            stalled = stalls
        self.finished = False

    def _stall(self) -> float:
        """The gain below which a round is a stall."""
        rows = len(self._rows) * min(self.core.deviance / self.core.posterior.noise, 1.0)
        return max(STALL * max(rows, self.core.size**1.5), 2.0)

    def _outgrown(self) -> bool:
        """Whether the core is full, or so large that doubling it is no longer worth its cost."""
        size, error = self.core.size, self.core.deviance**0.5
        self._history.append((size, error))
        earlier = [entry for entry in self._history if entry[0] <= size / 1.3]
        if size < CHEAP or not earlier:
            return self._room() < 0.1 * size
        rate = np.log(earlier[-1][1] / error) / np.log2(size / earlier[-1][0])
        return self._room() < 0.1 * size or bool(rate < DOUBLING)

    def _room(self) -> int:
        return min(FULL, max(len(self._rows), 100)) - self.core.size

    def _screen(self) -> Screen:
        return Screen(self.lattice, self.core, self._rows)

    def _steps(self) -> Iterator[Index]:
        return (other for index in self.core.subspaces for other in self.lattice.steps(index))

    def _round(self, screen: Screen, candidates: list[Index], room: int = 0) -> float:
        present, room = set(self.core.subspaces), room or self._room()
        fresh = [index for index in dict.fromkeys(candidates) if index not in present]
        if not fresh:
            return 0.0
        gain = self.consider(screen.shortlist(fresh, self._prices(), self._novelty, room), room)
        if self.core.size <= SMALL or self.small.size == 1:
            self.small = self.core
        return gain
