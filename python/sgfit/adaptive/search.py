"""Stage 1: grows, smooths and prunes an exact core.

This is Algorithm 1 of Hegland (2003), with the marginal likelihood as its estimate of the expected
error. A round screens candidates by the residual's projection on them, computes the exact gains of
a shortlist, adds many at once, updates the variances and prunes. Where the paper takes a random
step out of a stall, we screen widely.
"""

from collections.abc import Iterable

import numpy as np

from sgfit.adaptive.candidates import Lattice
from sgfit.adaptive.core import Core
from sgfit.adaptive.monitor import Monitor, Step
from sgfit.adaptive.prices import Prices
from sgfit.adaptive.screen import Screen
from sgfit.adaptive.selection import Shortlist, admit
from sgfit.adaptive.tuning import T
from sgfit.data.rows import Block
from sgfit.types import Index

PARTNERS = 20
"""Columns that every member is tried with in a round. Beyond so many, the likeliest are taken."""


class Search:
    """One search, on located rows with a standardised target."""

    def __init__(self, lattice: Lattice, block: Block, monitor: Monitor) -> None:
        """Starts on the block's first rows, and takes more as it goes."""
        self.lattice, self.monitor = lattice, monitor
        self._all, self._used = block, min(len(block), T["first"]) if len(block) > 1.5 * T["first"] else len(block)
        self.core = self.small = Core.constant(lattice.axes, self._rows())
        """The core now, and when it was last small."""
        self.path: list[Step] = []
        self.finished = True
        """Whether the search ended for lack of candidates rather than of room."""
        self.strict = True
        self._novelty: dict[Index, float] = {}
        self._history: list[tuple[int, float]] = []

    def _rows(self) -> Block:
        return self._all.take(slice(self._used))

    def _prices(self) -> Prices:
        return Prices(len(self.lattice.columns), self.core.terms, self.lattice.rules.include, self.strict)

    def run(self) -> None:
        """Main effects are settled first: with correlated columns, an interaction can stand in for
        a missing part of one."""
        required = [index for term in sorted(self.lattice.rules.include) for index in self.lattice.box(term, 1)]
        mains = self.lattice.main_effects()
        for _ in range(T["mains"]):
            if self.monitor.expired() or self._round(self._screen(), [*mains, *self._steps()]) < T["mstop"] * self._enough():
                break
        for index in required:
            self._round(self._screen(), [index], 1 << 20)
        self.grow()
        self.extend(self._all)

    def extend(self, block: Block) -> None:
        """Goes on with a block that begins with the rows so far, four times as many at a step."""
        self._all = block
        while self._used < len(block):
            before, self._used = self._used, len(block) if 6 * self._used > len(block) else 4 * self._used
            more = block.take(slice(before, self._used))
            same = self.small is self.core
            self.core = self.core.with_rows(more)
            self.small = self.core if same else self.small.with_rows(more)
            self._history.clear()
            if self.finished or T["regrow"]:
                self.grow()

    def grow(self) -> None:
        stalled, partners = True, tuple(self.lattice.columns)
        for _ in range(T["rounds"]):
            if self.monitor.expired() or not partners:
                return
            if self._outgrown():
                self.finished = False
                return
            screen, wide = self._screen(), []
            if stalled:
                likely = screen.likely_columns()
                partners = tuple(sorted(likely[:PARTNERS]))
                wide = self.lattice.main_effects() + (screen.wide(likely) if self.lattice.rules.interactions else [])
            wider = (other for index in self.core.subspaces for other in self.lattice.widened(index, partners))
            gain = self._round(screen, [*self._steps(), *wider, *wide])
            if stalled and gain < self._enough():
                return
            stalled = gain < self._enough()
        self.finished = False

    def _enough(self) -> float:
        """The gain below which a round is a stall."""
        return max(T["stop"] * min(self._used, T["stopn"]), T["least"])

    def _outgrown(self) -> bool:
        """Whether the core is full, or so large that doubling it is no longer worth its cost."""
        size, error = self.core.size, self.core.posterior.noise**0.5
        self._history.append((size, error))
        earlier = [entry for entry in self._history if entry[0] <= size / 1.4]
        if size >= 0.95 * self._most():
            return True
        if size < T["cheap"] or not earlier:
            return False
        return bool(np.log(earlier[-1][1] / error) < T["double"] * np.log2(size / earlier[-1][0]))

    def _most(self) -> int:
        return int(min(T["cap"], max(T["capn"] * self._used, 100)))

    def _screen(self) -> Screen:
        return Screen(self.lattice, self.core, self._rows())

    def _steps(self) -> Iterable[Index]:
        return (other for index in self.core.subspaces for other in self.lattice.steps(index))

    def _round(self, screen: Screen, candidates: list[Index], extra: int = 0) -> float:
        present, room = set(self.core.subspaces), self._most() + extra - self.core.size
        fresh = [index for index in dict.fromkeys(candidates) if index not in present]
        if not fresh:
            return 0.0
        return self.consider(screen.shortlist(fresh, self._prices(), self._novelty, room), room)

    def consider(self, shortlist: Shortlist, room: int) -> float:
        """Adds what pays and prunes. Returns the gain of the new subspaces that stay, in nats."""
        before = self.core
        admitted, novelty = admit(before.posterior, shortlist, self._prices(), room)
        self._novelty.update(zip(shortlist.subspaces, novelty, strict=True))
        self.core = before.grown(shortlist, admitted)
        self.core = self.core.settled(self._prices())
        if self.core.size <= T["small"] or self.small.size == 1:
            self.small = self.core
        stay, error = set(self.core.subspaces), self.core.posterior.noise**0.5
        added = [(shortlist.subspaces[one.number], one.gain) for one in admitted]
        added = [(index, gain) for index, gain in added if index in stay]
        steps = [("add", index, gain) for index, gain in added]
        steps += [("prune", index, 0.0) for index in before.subspaces if index not in stay]
        self.path += [Step(*step, self._used, self.core.size, error) for step in steps]
        self.monitor.show(f"{self.core.size:,} coefficients on {self._used:,} rows")
        if T["log"]: print(self._used, len(shortlist.subspaces), len(admitted), len(stay), self.core.size, len(self.core.terms), round(sum(g for _, g in added)), error)
        return sum(gain for _, gain in added)
