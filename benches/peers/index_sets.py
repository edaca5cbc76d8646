"""Downsets as Python sets of (column, depth) tuples."""

from collections import Counter
from collections.abc import Iterator
from itertools import product

from sgfit.types import Index


def closed(generators: list[dict[int, int]]) -> set[Index]:
    boxes = (
        product(*([(c, d) for d in range(top + 1)] for c, top in g.items())) for g in generators
    )
    return {tuple(factor for factor in index if factor[1]) for box in boxes for index in box}


def _moved(index: Index, column: int, step: int) -> Index:
    depths = dict(index)
    depths[column] = depths.get(column, 0) + step
    return tuple(sorted(factor for factor in depths.items() if factor[1]))


def _parents(index: Index) -> Iterator[Index]:
    return (_moved(index, column, -1) for column, _ in index)


def maximal(members: set[Index]) -> set[Index]:
    return members - {parent for index in members for parent in _parents(index)}


def frontier(members: set[Index], dim: int) -> list[Index]:
    above = {_moved(index, column, 1) for index in members for column in range(dim)}
    return [index for index in above - members if members.issuperset(_parents(index))]


def coefficients(members: set[Index]) -> dict[Index, int]:
    total: Counter[Index] = Counter()
    for index in members:
        for steps in product((0, 1), repeat=len(index)):
            below = tuple((c, d - s) for (c, d), s in zip(index, steps, strict=True) if d > s)
            total[below] += (-1) ** sum(steps)
    return {index: share for index, share in total.items() if share}
