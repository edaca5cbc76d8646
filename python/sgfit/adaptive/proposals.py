"""The tensor grids that the detail stage tries: random ones, and ones near those that helped."""

import random
from itertools import accumulate

from sgfit.adaptive.candidates import Lattice
from sgfit.adaptive.tuning import T
from sgfit.types import Index, term_of


class Proposals:
    def __init__(self, lattice: Lattice, seeds: list[Index], rows: int, seed: int) -> None:
        self._lattice, self._random = lattice, random.Random(seed)
        self._nodes = [[1 + size for size in accumulate(sizes)] for sizes in lattice.sizes]
        self._largest = min(max(T["nodes"] * rows, T["minnodes"]), 1 << 18)
        self._order = min(T["maxq"], lattice.rules.max_order, len(lattice.columns))
        self._seeds = [index for index in seeds if 0 < len(index) <= self._order]
        self._helped: list[Index] = []
        self._tables: set[Index] = set()
        self._room = T["total"]

    def used(self, grid: Index) -> None:
        self._helped.append(grid)
        if grid not in self._tables:
            self._tables.add(grid)
            self._room -= self._size(dict(grid))

    def draw(self, count: int) -> list[Index]:
        return list(dict.fromkeys(self._one() for _ in range(count)))

    def _size(self, depths: dict[int, int]) -> int:
        size = 1
        for column, depth in depths.items():
            size *= self._nodes[column][depth]
        return size

    def _one(self) -> Index:
        draw, helped = self._random.random, self._helped
        while True:
            if draw() < T["fresh"] or not (helped or self._seeds):
                depths = self._fresh()
            elif helped and (draw() < T["own"] or not self._seeds):
                back = int(self._random.expovariate(1 / T["pool"])) if draw() < 0.8 else int(draw() * len(helped))
                depths = dict(helped[-1 - back % len(helped)])
                if draw() > T["same"]:
                    self._mutate(depths)
            else:
                depths = dict(self._random.choice(self._seeds))
                self._mutate(depths)
                self._deepen(depths)
            grid = tuple(sorted(depths.items()))
            affordable = grid in self._tables or self._size(depths) <= min(self._largest, max(self._room, 2048))
            if grid and (affordable or len(grid) == 1) and self._lattice.allows(term_of(grid)):
                return grid

    def _column(self) -> int:
        """Often one that has helped, which matters when most columns are idle."""
        known = self._helped if self._helped and self._random.random() < 0.5 else self._seeds
        if known and self._random.random() < T["known"]:
            return self._random.choice(self._random.choice(known))[0]
        return self._random.choice(self._lattice.columns)

    def _fresh(self) -> dict[int, int]:
        depths = {self._column(): 1 for _ in range(self._random.randint(1, self._order))}
        self._deepen(depths)
        return depths

    def _deepen(self, depths: dict[int, int]) -> None:
        """To a random size, unevenly."""
        size, columns = self._size(depths), list(depths)
        target = self._largest ** self._random.uniform(T["lo"], 1)
        shares = [self._random.random() + T["even"] for _ in columns]
        for column in self._random.choices(columns, shares, k=16) if columns else ():
            nodes, depth = self._nodes[column], depths[column]
            if depth + 1 < len(nodes) and (larger := size // nodes[depth] * nodes[depth + 1]) <= target:
                size, depths[column] = larger, depth + 1

    def _mutate(self, depths: dict[int, int]) -> None:
        draw = self._random.random
        for _ in range(1 + (draw() < 0.4)):
            column, kind = self._random.choice(list(depths)), draw()
            depth = depths[column]
            if kind < 0.4:
                depth += 1 if kind < 0.25 else -1
            elif kind < 0.5 and len(depths) > 1:
                del depths[column]
                continue
            elif kind < 0.7 and len(depths) < self._order:
                column, depth = self._column(), self._random.randint(1, 4)
            else:
                del depths[column]
                column = self._column()
            depths[column] = min(max(depth, 1), len(self._nodes[column]) - 1)
