"""The way out of a stall: candidates that no step from the core need lead to."""

from collections.abc import Iterator
from itertools import chain, combinations

import numpy as np

from sgfit import _core
from sgfit.adaptive.screen import Screen
from sgfit.expansion import sums_by_column
from sgfit.types import Index, term_of

PAIRED_COLUMNS = 40
"""The most columns among which all pairs are screened beyond their first depths."""
PAIR_ROWS = 8e6
"""The budget of that screen, in pairs times rows."""
PRODUCT_ROWS = 2e9
"""The budget of the screen of products, in multiplications."""
PAIRS_A_ROW, PRODUCTS_A_ROW = 4, 50
"""Few rows could not tell the best of more pairs' subspaces, or of more products, from chance."""
BEST_PRODUCTS = 60


def most_promising(screen: Screen, count: int) -> tuple[int, ...]:
    """The columns whose main effects score highest."""
    lattice, mains = screen.lattice, screen.lattice.main_effects(len(screen.block))
    sums, squares = screen.sums(grid := _core.Grid(lattice.axes, mains))
    scores = sums_by_column(grid, mains, sums**2 / (squares + 1e-300) - 1)
    return tuple(sorted(lattice.columns, key=lambda column: -scores[column])[:count])


def likely_columns(screen: Screen) -> list[int]:
    """The core's columns, the strongest first; then those that the residual's size depends on, as
    it does on the columns of an interaction without main effects."""
    lattice, posterior = screen.lattice, screen.core.posterior
    strength = np.zeros(len(lattice.axes))
    for index, energy in zip(posterior.subspaces, posterior.sums(posterior.mean**2), strict=True):
        for column, _ in index:
            strength[column] += energy
    mains = [index for column in lattice.columns for index in lattice.box((column,), 3)]
    grid, size = _core.Grid(lattice.axes, mains), np.abs(screen.scores)
    sums = grid.project(screen.block.X, (size - size.mean())[:, None], located=True)[0]
    hints = sums_by_column(grid, mains, sums**2 / (size.var() * len(size) + 1e-300) - 1)
    # Turn about, so that neither kind crowds out the other.
    ranks = [np.argsort(np.argsort(-key, kind="stable")) for key in (strength, hints)]
    place = np.minimum(np.where(strength > 0, ranks[0], np.inf), 3 * ranks[1] + 2).tolist()
    return sorted(lattice.columns, key=place.__getitem__)


def interactions(screen: Screen, likely: list[int]) -> list[Index]:
    """All pairs of the likeliest columns, and the best products."""
    lattice, rows = screen.lattice, len(screen.block)
    if lattice.rules.max_order == 1:
        return []
    affordable = int(min(2 * PAIR_ROWS / rows, PAIRS_A_ROW * rows / 2) ** 0.5)
    pairs = list(combinations(sorted(likely[: min(max(affordable, 10), PAIRED_COLUMNS)]), 2))
    depth = min(4 if len(pairs) < 200 else 3, int((PAIRS_A_ROW * rows / (len(pairs) or 1)) ** 0.5))
    boxes = (lattice.box(pair, max(depth, 2)) for pair in pairs)
    return [*chain(*boxes), *_products(screen, likely)]


def _factors(screen: Screen, likely: list[int], functions: float) -> Iterator[Index]:
    """Small subspaces, the likeliest first, with so many functions in all."""
    lattice, seen = screen.lattice, set()
    pairs = (sorted((other, c)) for k, c in enumerate(likely[:64]) for other in likely[:k])
    for index in chain(
        (((column, 1),) for column in likely),
        (index for index in screen.core.subspaces[1:] if lattice.size(index) <= 2),
        (index for column in likely for index in lattice.box((column,), 2)),
        (index for pair in pairs for index in lattice.box(tuple(pair), 1)),
    ):
        if index not in seen and (size := lattice.size(index)) <= 4:
            if (functions := functions - size) < 0:
                return
            seen.add(index)
            yield index


def _products(screen: Screen, likely: list[int]) -> list[Index]:
    """The best products of a small subspace and a first depth, from one matrix product."""
    axes = screen.lattice.axes
    firsts: list[Index] = [((column, 1),) for column in likely]
    right = _core.Grid(axes, firsts)
    rows = min(len(screen.block), max(int(PRODUCT_ROWS / right.size**2), 2000))
    entries = min(2 * PRODUCT_ROWS / rows, PRODUCTS_A_ROW * rows)
    small = list(_factors(screen, likely, max(entries / right.size, right.size)))
    if not small:
        return []
    left, X = _core.Grid(axes, small), screen.block.X[:rows]
    # The product of a grid with itself is symmetric, and costs half.
    other = None if small == firsts else right
    energies = left.gram(X, screen.scores[:rows], other=other, located=True) ** 2
    for grid in (left, right):
        starts = grid.offsets()
        energies = np.add.reduceat(energies, starts[:-1]).T / np.diff(starts) ** 0.5
    places = {column: place for place, column in enumerate(likely)}
    own = [(row, places[column]) for row, index in enumerate(small) for column in term_of(index)]
    energies[tuple(zip(*own, strict=True))] = 0
    top = min(BEST_PRODUCTS, energies.size)
    best = np.flatnonzero(energies.ravel() >= max(np.partition(energies, -top, None)[-top], 1e-300))
    rows_and_columns = zip(*np.unravel_index(best[: 2 * top], energies.shape), strict=True)
    found = (tuple(sorted(small[row] + firsts[column])) for row, column in rows_and_columns)
    return [index for index in found if screen.lattice.fits(index)]
