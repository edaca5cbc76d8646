"""Judges models by their values on held-out rows."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from sgfit.adaptive.sample import Sample
from sgfit.data.rows import Block
from sgfit.losses import Loss
from sgfit.types import Floats, Ints

SIGNIFICANT = 2.5
"""Standard errors by which a richer model must beat a plainer one."""
SIGNIFICANT_IF_SMALL = 2.0
"""The same for a small table, where real gains seldom reach more."""
NOTICEABLE = 0.008
"""The share of the loss that it must also save."""
DOUBT = 1.5
"""Standard errors by which a blend must fall short of that for the judging to end early."""
LEAST_SHARE = 0.05
"""A model with less of a blend is not worth its size."""


@dataclass(frozen=True)
class Jury:
    """The held-out rows of all folds, end to end."""

    rows: Block
    loss: Loss
    units: Ints
    bar: float

    @classmethod
    def of(cls, sample: Sample, rows: int) -> "Jury":
        """The folds hold out the sample's first rows."""
        bar = SIGNIFICANT_IF_SMALL if sample.is_small else SIGNIFICANT
        return cls(sample.block.take(slice(rows)), sample.loss, sample.units[:rows], bar)

    def total(self, values: Floats) -> float:
        return self.loss.total(self.rows, values)

    def prefers(self, richer: Floats, plainer: Floats) -> bool:
        """Paired tests in which each unit counts once. Where a few rows hold most of the squares,
        the test of the absolute errors is the more powerful one."""
        starts = np.flatnonzero(np.diff(self.units, prepend=-1))
        deviances = np.array([self.loss.deviances(self.rows, each) for each in (plainer, richer)])
        kinds = [deviances] if self.loss.link.scale else [deviances, np.sqrt(deviances)]
        losses = np.array(kinds) * self.rows.weights
        savings = np.add.reduceat(losses[:, 0] - losses[:, 1], starts, axis=1)
        clear = savings.mean(axis=1) * len(starts) ** 0.5 > self.bar * savings.std(axis=1)
        noticeable = self.total(richer) < (1 - NOTICEABLE) * self.total(plainer) - 1e-16 * len(
            richer
        )
        return bool(len(starts) > 4 and clear.any() and noticeable)

    def could_prefer(self, values: list[Floats]) -> bool:
        """Whether, on more rows, a blend of some models might be noticeably better than the first.

        In units of one row's loss, the root of what the best blend saves has a deviation near 1.
        """
        kept = self.total(self.shares(values) @ np.array(values)) / (self.total(values[0]) + 1e-300)
        units = len(np.unique(self.units))
        return bool(max(1 - kept, 0.0) ** 0.5 + DOUBT / units**0.5 > NOTICEABLE**0.5)

    def needs(self, whole: Floats, part: Floats, plainer: Floats) -> bool:
        """Whether a model's lead is lost with only a part of it: significantly, or by half."""
        lead, lost = (self.total(other) - self.total(whole) for other in (plainer, part))
        return self.prefers(whole, part) or (lost > lead / 2 and self.prefers(whole, plainer))

    def shares(self, values: list[Floats]) -> Floats:
        """The convex combination of some models with the least loss, by a step from their mean."""
        mean = np.mean(values, axis=0)
        steps, weight = self.loss.newton(self.rows, mean)
        columns = ((mean + steps - np.array(values)) * np.sqrt(weight)).T
        columns /= np.linalg.norm(columns, axis=0).min() + 1e-150
        # The last row makes the shares sum to a constant, which scaling then sets to 1.
        shares = nnls(np.vstack([columns, np.ones(len(values))]), np.r_[np.zeros(len(columns)), 1])[
            0
        ]
        shares[shares < LEAST_SHARE * shares.sum()] = 0
        return np.asarray(shares / shares.sum())
