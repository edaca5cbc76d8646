"""Judges models by their residuals on held-out rows."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from sgfit.adaptive.sample import Sample
from sgfit.types import Floats, Ints

SIGNIFICANT = 2.5
"""Standard errors by which a richer model must beat a plainer one."""
SIGNIFICANT_IF_SMALL = 2.0
"""The same for a small table, where real gains seldom reach more."""
NOTICEABLE = 0.008
"""The share of the squared error that it must also save."""
LEAST_SHARE = 0.05
"""A model with less of a blend is not worth its size."""


@dataclass(frozen=True)
class Jury:
    """The held-out rows of all folds, end to end."""

    weight: Floats
    units: Ints
    bar: float

    @classmethod
    def of(cls, sample: Sample, rows: int) -> "Jury":
        """The folds hold out the sample's first rows."""
        bar = SIGNIFICANT_IF_SMALL if sample.is_small else SIGNIFICANT
        return cls(sample.block.weights[:rows], sample.units[:rows], bar)

    def loss(self, residuals: Floats) -> float:
        return float(self.weight @ residuals**2)

    def prefers(self, richer: Floats, plainer: Floats) -> bool:
        """Paired tests in which each unit counts once. Where a few rows hold most of the squares,
        the test of the absolute errors is the more powerful one."""
        starts = np.flatnonzero(np.diff(self.units, prepend=-1))
        errors = np.abs([plainer, richer])
        losses = np.array([errors**2, errors]) * self.weight
        savings = np.add.reduceat(losses[:, 0] - losses[:, 1], starts, axis=1)
        clear = savings.mean(axis=1) * len(starts) ** 0.5 > self.bar * savings.std(axis=1)
        noticeable = self.loss(richer) < (1 - NOTICEABLE) * self.loss(plainer) - 1e-16 * len(richer)
        return bool(len(starts) > 4 and clear.any() and noticeable)

    def needs(self, whole: Floats, part: Floats, plainer: Floats) -> bool:
        """Whether a model's lead is lost with only a part of it: significantly, or by half."""
        lead, lost = (self.loss(other) - self.loss(whole) for other in (plainer, part))
        return self.prefers(whole, part) or (lost > lead / 2 and self.prefers(whole, plainer))

    def shares(self, residuals: list[Floats]) -> Floats:
        """The convex combination of some models with the least squared error."""
        columns = np.column_stack(residuals) * np.sqrt(self.weight)[:, None]
        columns /= np.linalg.norm(columns, axis=0).min() + 1e-150
        # The last row makes the shares sum to a constant, which scaling then sets to 1.
        shares = nnls(
            np.vstack([columns, np.ones(len(residuals))]), np.r_[np.zeros(len(columns)), 1]
        )[0]
        shares[shares < LEAST_SHARE * shares.sum()] = 0
        return np.asarray(shares / shares.sum())
