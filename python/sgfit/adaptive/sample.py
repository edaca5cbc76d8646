"""The sample that the search runs on: located, standardised, and in an order of its own.

That order comes from a hash of each row's finest cells and of its target's bin, so it does not
depend on any units, or on the order of rows or columns. Any stretch of it is a random sample, and
near-duplicates lie together, so that they fall on one side of every split.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from sgfit.adaptive.candidates import Lattice
from sgfit.data.rows import Block
from sgfit.losses import Loss
from sgfit.types import Floats, Ints

COPIES = 4
"""Up to so many alike rows are taken for copies of one. More are repeated observations."""
TABLE_COPIES = 10
"""The same for a whole table that is repeated."""
FEW_DISTINCT = 16
"""Among fewer distinct rows than this, repeats are to be expected."""
TARGET_BINS = 64
FOLDS = 5
HELD_OUT = 1200
"""Held-out rows, or groups, that suffice to judge a model. Fewer take several folds."""
LEAST_ROWS = 40
"""With fewer, nothing is held out."""
GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Sample:
    block: Block
    """Positions for X, a target in the loss's units, and weights of mean 1."""
    units: Ints
    """For each row, the number of what may not be split: its group, or its near-duplicates."""
    order: Ints
    """Each row's place in the block that it came from."""
    loss: Loss

    @classmethod
    def standardised(cls, block: Block, units: Ints, order: Ints, loss: Loss) -> "Sample":
        weight = None if block.weight is None else block.weight / block.weight.mean()
        loss = loss.fitted(block.y[:, 0], weight)
        return cls(replace(block, y=loss.standardised(block.y), weight=weight), units, order, loss)

    @cached_property
    def folds(self) -> list[slice]:
        """The rows that each fold holds out."""
        count, enough = len(self.block), HELD_OUT * self.loss.dilution
        if count < LEAST_ROWS:
            return []
        size = min(count / FOLDS, max(enough, count / 10))
        independent = size if self.block.groups is None else size * (self.units[-1] + 1) / count
        folds = min(FOLDS, int(np.ceil(enough / independent)))
        marks = (size * np.arange(folds + 1)).astype(np.intp)
        ends = np.unique(
            np.where(marks > 0, np.searchsorted(self.units, self.units[marks - 1], "right"), 0)
        )
        return [slice(start, stop) for start, stop in pairwise(ends) if stop - start < count]

    @property
    def is_small(self) -> bool:
        """Whether it takes more than two folds to judge a model."""
        return len(self.block) < FOLDS * HELD_OUT * self.loss.dilution / 2

    def held_out_last(self, fold: slice) -> Block:
        return self.block.take(np.roll(np.arange(len(self.block)), -fold.stop))


def locate(lattice: Lattice, block: Block, loss: Loss) -> Sample:
    block = replace(block, X=lattice.axes.locate(block.X).T)
    y = block.y[:, 0]
    edges = np.sort(y)[np.arange(1, TARGET_BINS) * len(y) // TARGET_BINS]
    near, exact = _mixed(np.searchsorted(edges, y)), y.view(np.uint64)
    for column in filter(np.ptp, (block.X[:, number] for number in lattice.order)):
        near, exact = (
            _mixed(near + column.astype(np.uint64)),
            _mixed(exact) + column.view(np.uint64),
        )
    if block.exposure is not None:
        exact = _mixed(exact) + np.ascontiguousarray(block.exposure).view(np.uint64)
    if block.groups is not None:
        near = _mixed(block.groups)
    # Ties in the first key are rare, so the others are sorted only if there are any.
    order = np.argsort(near)
    if len(_runs(near[order])) < len(order):
        order = np.lexsort((exact, block.X.sum(axis=1), y, near))
    order, weight = _without_copies(order, (exact + near)[order], block.weight)
    starts = _runs(near[order])
    counts = np.diff(starts, append=len(order))
    places = near[order] / 2.0**64
    if block.groups is None:
        # A large set of alike rows is spread evenly, so that every fold trains on it.
        ranks = np.arange(len(order)) - np.repeat(starts, counts)
        places = (places + GOLDEN * ranks * np.repeat(counts > COPIES, counts)) % 1
    final = np.argsort(places, kind="stable")
    units = np.cumsum(np.diff(places[final], prepend=places[final[0]]) > 0)
    block = replace(block.take(order[final]), weight=None if weight is None else weight[final])
    return Sample.standardised(block, units, order[final], loss)


def _mixed(numbers: np.ndarray) -> np.ndarray:
    """Scrambles the bits of whole numbers."""
    bits = (numbers.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    return np.asarray(bits ^ (bits >> np.uint64(29)))


def _runs(keys: np.ndarray) -> Ints:
    """Where each run of equal keys starts."""
    return np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]])


def _without_copies(
    order: Ints, keys: np.ndarray, weight: Floats | None
) -> tuple[Ints, Floats | None]:
    """Merges a row's copies into its weight. As evidence they would pass for a lack of noise."""
    starts = _runs(keys)
    if not FEW_DISTINCT <= len(starts) < len(order):
        return order, None if weight is None else weight[order]
    counts = np.diff(starts, append=len(order))
    totals = counts if weight is None else np.add.reduceat(weight[order], starts)
    common = np.gcd.reduce(counts)
    kept = counts // (common if common <= TABLE_COPIES else 1)
    kept[kept <= COPIES] = 1
    weight = np.repeat(totals / kept, kept)
    return np.repeat(order[starts], kept), None if weight.min() == weight.max() else weight
