"""Judges models on their held-out rows."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from sgfit.adaptive.tuning import T
from sgfit.types import Floats, Ints

SIGNIFICANT = 2.5
"""Standard errors by which a richer model must beat a plainer one."""
NOTICEABLE = 0.002
"""The share of the squared error that it must also save."""
LEAST_SHARE = 0.05


@dataclass(frozen=True)
class Jury:
    """The held-out rows of all folds, end to end."""

    weight: Floats
    units: Ints

    def loss(self, residuals: Floats) -> float:
        return float(self.weight @ residuals**2 / self.weight.sum())

    def prefers(self, richer: Floats, plainer: Floats) -> bool:
        """A paired test of two models' residuals, in which each unit counts once."""
        starts = np.flatnonzero(np.diff(self.units, prepend=-1))
        savings = np.add.reduceat(self.weight * (plainer**2 - richer**2), starts)
        clear = savings.mean() * len(savings) ** 0.5 > T["sig"] * savings.std()
        if T["log"]: print("t", savings.mean() * len(savings) ** 0.5 / savings.std(), self.loss(richer)/self.loss(plainer))
        return bool(len(savings) > 4 and clear and self.loss(richer) < (1 - NOTICEABLE) * self.loss(plainer))

    def shares(self, residuals: list[Floats]) -> Floats:
        """The convex combination of some models with the least squared error."""
        columns = np.column_stack(residuals) * np.sqrt(self.weight)[:, None]
        columns /= np.linalg.norm(columns, axis=0).min() + 1e-150
        # The last row makes the shares sum to a constant, which scaling then sets to 1.
        shares = nnls(np.vstack([columns, np.ones(len(residuals))]), np.r_[np.zeros(len(columns)), 1])[0]
        shares[shares < LEAST_SHARE * shares.sum()] = 0
        return np.asarray(shares / shares.sum())
