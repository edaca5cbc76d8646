"""Cuts many candidates down to a shortlist, by the residual's projection on them."""

import numpy as np

from sgfit import _core
from sgfit.adaptive.candidates import Lattice
from sgfit.adaptive.core import Core
from sgfit.adaptive.evidence import functions_of, rough_gains
from sgfit.adaptive.prices import Prices
from sgfit.adaptive.selection import Shortlist
from sgfit.data.rows import Block
from sgfit.types import Floats, Index, term_of

SHORTLIST, SHORTLIST_SHARE = 150, 0.2
"""A shortlist has so many functions, and this share of the core's besides."""
UNPROMISING = 0.4
"""The share of that which is tried even if the screen sees no promise."""
SHARP_ROWS = 16_000
"""With more rows the screen is sharper and exact sums dearer, so the shortlist is shorter."""
NOISE_FLOOR = 0.1
"""The share of the average noise that is assumed wherever the residuals happen to be tiny."""
SIGN_FLIPS = 48
"""Random signs for the groups, whose projections estimate the sum of their squared scores."""


class Screen:
    """One core's residuals on some located rows."""

    def __init__(self, lattice: Lattice, core: Core, block: Block) -> None:
        block = core.tangent.working(block)
        self.lattice, self.core, self.block = lattice, core, block
        self.weight = block.weights
        self.scores = core.residuals(block) * self.weight
        self.noise = core.posterior.noise
        self.spread = (self.scores**2 + NOISE_FLOOR * self.noise * self.weight) / (1 + NOISE_FLOOR)

    def _grid(self, subspaces: list[Index]) -> _core.Grid:
        return _core.Grid(self.lattice.axes, subspaces)

    def shortlist(
        self, candidates: list[Index], prices: Prices, novelty: dict[Index, float], room: int
    ) -> Shortlist:
        """`novelty` is the share of a candidate that lay outside the core when last measured."""
        X, grid = self.block.X, self._grid(candidates)
        offsets = grid.offsets()
        sizes = np.diff(offsets)
        sums, squares = self.sums(grid)
        energies = np.add.reduceat(sums**2 / (squares + 1e-300), offsets[:-1])
        energies /= [novelty.get(index, 1.0) for index in candidates]
        # Overlap with the core hides part of a gain here, so only half the price is asked.
        surplus = rough_gains(energies, sizes) - 0.5 * prices.of_each(candidates, sizes)
        # A large subspace takes much of the shortlist, so it must promise more.
        order = np.argsort(-surplus / np.where(surplus > 0, sizes**0.5, 1), kind="stable")
        order = order[sizes[order] <= max(room, sizes.min())]
        length = (SHORTLIST + SHORTLIST_SHARE * self.core.size) * min(1, SHARP_ROWS / len(X)) ** 0.5
        length = min(length, length * UNPROMISING + 2 * sizes[surplus > 0].sum())
        chosen = order[: np.searchsorted(sizes[order].cumsum(), length) + 1]
        subspaces = [candidates[number] for number in chosen]
        own, functions = self._grid(subspaces), functions_of(offsets, chosen)
        both = self._grid(self.core.subspaces + subspaces)
        columns = both.gram(X, self.block.weight, other=own, located=True)
        old, new = columns[: self.core.size], columns[self.core.size :]
        inflation = self._inflation(own, sums[functions], squares[functions], new.diagonal())
        starts, entries = own.offsets(), [prices.entry(term_of(index)) for index in subspaces]
        for k in np.flatnonzero(
            (np.array(entries) > 2) & (surplus[chosen] > 0) & (sizes[chosen] > 1)
        ):
            part = slice(starts[k], starts[k + 1])
            exact = self._exact_inflation(subspaces[k], sums[functions[part]], new[part, part])
            inflation[k] = max(inflation[k], exact)
        rhs = sums[functions] + self.core.posterior.mean @ old
        return Shortlist(subspaces, starts, columns, rhs, inflation)

    def sums(self, grid: _core.Grid) -> Floats:
        """Σφ·w·r and Σ(φ·w·r)² for each function."""
        return grid.project(self.block.X, self.scores[:, None], squared=self.spread, located=True)

    def inflation(self, subspaces: list[Index]) -> Floats:
        grid, none = self._grid(subspaces), np.empty((len(self.block), 0))
        information = grid.project(self.block.X, none, squared=self.weight, located=True)[0]
        sums, squares = self.sums(grid)
        return self._inflation(grid, sums, squares, information)

    def _inflation(
        self, grid: _core.Grid, sums: Floats, squares: Floats, information: Floats
    ) -> Floats:
        """The noise where each subspace lives over the average, Σφ²r² / (σ²Σφ²), taken over all its
        functions and over those that score; and what the groups add."""
        expected, squares = information * self.noise + 1e-300, squares + 1e-300
        parts = [squares, sums**2 / expected, expected, sums**2 / squares + 1e-300]
        totals = np.add.reduceat(parts, grid.offsets()[:-1], axis=1)
        shared = np.add.reduceat(self._between_groups(grid), grid.offsets()[:-1]) / totals[2]
        return np.asarray((totals[:2] / totals[2:]).max(axis=0, initial=1.0) + shared)

    def _between_groups(self, grid: _core.Grid) -> Floats:
        """The variance that an offset of each group adds to each function's score."""
        if self.block.groups is None:
            return np.zeros(grid.size)
        groups = np.unique(self.block.groups, return_inverse=True)[1]
        loads = (self.scores, self.weight, self.scores**2, self.weight**2)
        sums, weights, squares, own = (np.bincount(groups, load) for load in loads)
        offset = max(np.sum(sums**2 - squares), 0.0) / (np.sum(weights**2 - own) + 1e-300)
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (SIGN_FLIPS, len(sums)))
        flipped = grid.project(self.block.X, signs[:, groups].T, self.weight, located=True)
        return np.asarray(offset * np.mean(flipped**2, axis=0))

    def _exact_inflation(self, index: Index, sums: Floats, gram: Floats) -> float:
        """From the scores' whole covariance, since a few rows can move several functions at once.
        Only a promising new term is worth this pass."""
        covariance = self._grid([index]).gram(self.block.X, self.spread, located=True)
        ridge = 1e-6 * np.eye(len(sums))
        plain, robust = (
            sums @ np.linalg.solve(m + m.max() * ridge, sums) for m in (gram, covariance)
        )
        return float(plain / (robust * self.noise))
