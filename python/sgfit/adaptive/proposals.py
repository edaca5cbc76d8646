"""The tensor grids that the detail stage tries: random ones, and ones near those that helped."""

import random
from bisect import bisect
from collections.abc import Sequence
from itertools import accumulate
from typing import TypeVar

from sgfit.adaptive.candidates import Lattice
from sgfit.types import Index, term_of

Item = TypeVar("Item")

WIDEST = 4
"""Columns in a grid. More cost twice as much each, and gained nothing."""
TABLE_NODES = [(16, 1 << 14), (4, 1 << 18)]
"""Nodes for each row, up to a limit. A table may have as many as either pair allows."""
ALL_NODES, ALL_NODES_A_ROW = 1 << 22, 512
"""Once a run's tables have so many nodes (32 MB), only small pairs are added. With k classes
there are k − 1 runs, and explanations write each table out k times, so each has less."""
LEAST_NODES = 64
FRESH, FROM_CORE, UNCHANGED = 0.3, 0.1, 0.15
"""The chance of a random grid; else of one near the core's; else of a helpful one as it was."""
RECENT = 40
"""Most helpful grids are drawn from so many last steps."""
FAMILIAR = 0.5
"""The chance that a column is drawn from those in use."""


class Proposals:
    def __init__(self, lattice: Lattice, seeds: list[Index], rows: int, seed: int) -> None:
        self._lattice, self._draw = lattice, random.Random(seed).random
        self._nodes = [[1 + size for size in accumulate(sizes)] for sizes in lattice.sizes]
        self._order = min(WIDEST, lattice.rules.max_order, len(lattice.columns))
        self._ranks = {column: rank for rank, column in enumerate(lattice.order)}
        self._seeds = [self._ranked(index) for index in seeds if 0 < len(index) <= self._order]
        self._helped: list[Index] = []
        self._tables: set[Index] = set()
        self._room = min(ALL_NODES, ALL_NODES_A_ROW * rows) // max(lattice.rules.classes**2 // 4, 1)
        by_rows = max(min(each * rows, most) for each, most in TABLE_NODES)
        self._largest = max(min(by_rows, self._room // 8), LEAST_NODES)
        self._small = min(max(self._largest // 8, LEAST_NODES), 2048)

    def used(self, grid: Index) -> None:
        self._helped.append(self._ranked(grid))
        if grid not in self._tables:
            self._tables.add(grid)
            self._room -= self._size(dict(grid))

    def draw(self, count: int) -> list[Index]:
        return list(dict.fromkeys(self._one() for _ in range(count)))

    def _ranked(self, index: Index) -> Index:
        """With its columns in the lattice's order, on which alone a random choice may depend."""
        return tuple(sorted(index, key=lambda factor: self._ranks[factor[0]]))

    def _size(self, depths: dict[int, int]) -> int:
        size = 1
        for column, depth in depths.items():
            size *= self._nodes[column][depth]
        return size

    def _pick(self, items: Sequence[Item]) -> Item:
        return items[int(self._draw() * len(items))]

    def _one(self) -> Index:
        draw, helped = self._draw, self._helped
        while True:
            if draw() < FRESH or not (helped or self._seeds):
                depths = {self._column(): 1 for _ in range(1 + int(draw() * self._order))}
                self._deepen(depths)
            elif helped and (draw() < 1 - FROM_CORE or not self._seeds):
                reach = min(RECENT, len(helped)) if draw() < 0.7 else len(helped)
                grid = helped[-1 - int(draw() * reach)]
                if draw() < UNCHANGED:
                    return tuple(sorted(grid))
                self._mutate(depths := dict(grid))
            else:
                self._mutate(depths := dict(self._pick(self._seeds)))
                self._deepen(depths)
            grid = tuple(sorted(depths.items()))
            room = max(self._room, self._small if len(grid) <= 2 else 0)
            affordable = grid in self._tables or self._size(depths) <= min(self._largest, room)
            if (affordable or len(grid) == 1) and self._lattice.allows(term_of(grid)):
                return grid

    def _column(self) -> int:
        """Often one that has helped, which matters when most columns are idle."""
        chance = self._draw() / FAMILIAR
        known = self._helped if chance < 0.5 else self._seeds
        if chance < 1 and known:
            return self._pick(self._pick(known))[0]
        return self._pick(self._lattice.columns)

    def _deepen(self, depths: dict[int, int]) -> None:
        """To a random size, which the columns share unevenly."""
        room = self._largest ** (0.4 + 0.6 * self._draw())
        shares = [self._draw() + 0.5 for _ in depths]
        left = sum(shares)
        for column, share in zip(depths, shares, strict=True):
            nodes = self._nodes[column]
            depths[column] = max(bisect(nodes, room ** (share / left) * 1.3) - 1, 1)
            room, left = room / nodes[depths[column]], left - share

    def _mutate(self, depths: dict[int, int]) -> None:
        for _ in range(1 + (self._draw() < 0.4)):
            column, kind = self._pick(list(depths)), self._draw()
            depth = depths[column]
            if kind < 0.4:
                depth += 1 if kind < 0.25 else -1
            elif kind < 0.5 and len(depths) > 1:
                del depths[column]
                continue
            elif kind < 0.7 and len(depths) < self._order:
                column, depth = self._column(), 1 + int(4 * self._draw())
            else:
                del depths[column]
                column = self._column()
            depths[column] = min(depth or 1, len(self._nodes[column]) - 1)
