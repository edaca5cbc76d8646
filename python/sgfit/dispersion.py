"""How far a new count or amount may lie from its mean m = exposure·μ.

Held-out rows give its variance as a·exposure·μ^p + b·m². Whole counts then follow the negative
binomial law with these two moments. Amounts have Tweedie's mass at zero and a gamma law above it.
The held-out rows' ranks under that law correct its levels, so a wrong shape costs no coverage.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betainc, gammainc, gammaincinv

from sgfit.calibration import quantiles_of
from sgfit.data.rows import Block
from sgfit.types import Floats

ROUNDS = 4
LEAST = 1e-12


@dataclass(frozen=True)
class Dispersion:
    power: float
    linear: float
    quadratic: float
    """p, a and b."""
    whole: bool
    ranks: Floats
    """Their quantiles at the levels k/(len + 1)."""

    def _moments(self, rates: Floats, exposure: Floats) -> tuple[Floats, Floats]:
        mean = rates * exposure + 1e-150
        variance = self.linear * exposure * rates**self.power + (self.quadratic + LEAST) * mean**2
        return mean, np.maximum(variance, (1 + 1e-6) * mean) if self.whole else variance

    def _amounts(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats, Floats]:
        """The chance of more than zero, and the shape and the scale there."""
        spread = variance / mean**2
        chance = -np.expm1(-1 / (spread * (2 - self.power) + 1e-300))
        shape = 1 / np.maximum((spread + 1) * chance - 1, LEAST)
        return chance, shape, mean / chance / shape

    def rank(self, totals: Floats, rates: Floats, exposure: Floats) -> Floats:
        """Uniform if the law is right: a value with a mass of its own is spread over that."""
        mean, variance = self._moments(rates, exposure)
        chances = np.random.default_rng(0).random(len(totals))
        if self.whole:
            size, counts = mean**2 / (variance - mean), totals.round()
            below, up_to = (betainc(size, counts + k, mean / variance) for k in (0, 1))
            return np.asarray(up_to - chances * (up_to - np.where(counts > 0, below, 0)))
        chance, shape, scale = self._amounts(mean, variance)
        above = 1 - chance + chance * gammainc(shape, totals / scale)
        return np.where(totals > 0, above, chances * (1 - chance))

    def _quantile(self, level: float, mean: Floats, variance: Floats) -> Floats:
        levels = np.arange(1, len(self.ranks) + 1) / (len(self.ranks) + 1)
        seen = float(np.interp(level, levels, self.ranks))
        if not levels[0] <= level <= levels[-1]:
            seen = (max if level > 0.5 else min)(seen, level)
        seen = min(max(seen, LEAST), 1 - LEAST)
        if self.whole:
            from scipy.stats import nbinom

            return np.asarray(nbinom.ppf(seen, mean**2 / (variance - mean), mean / variance))
        chance, shape, scale = self._amounts(mean, variance)
        return np.asarray(scale * gammaincinv(shape, np.maximum(1 - (1 - seen) / chance, 0)))

    def parts(self, rates: Floats, exposure: Floats, levels: tuple[float, ...]) -> list[Floats]:
        """Some quantiles; or without levels, the mean and the deviation."""
        mean, variance = self._moments(rates, exposure)
        quantiles = [self._quantile(level, mean, variance) for level in levels]
        return quantiles or [rates * exposure, np.sqrt(variance) * (exposure > 0)]


def disperse(power: float, held_out: Block, rates: Floats) -> Dispersion:
    """From rows with their predicted rates, which no fit has seen."""
    exposure = np.ones(len(rates)) if held_out.exposure is None else held_out.exposure
    totals, mean, weight = (
        held_out.y[:, 0] * exposure,
        rates * exposure,
        held_out.weights / exposure,
    )
    from scipy.optimize import nnls  # slow to import, and prediction does without it

    shapes = np.column_stack([exposure * rates**power, mean**2])
    variance, shares = shapes[:, 0], np.zeros(2)
    for _ in range(ROUNDS):
        # Where the mean is tiny, one rare event would decide a regression in relative terms.
        scales = np.sqrt(weight) / (variance + 0.1 * variance.mean() + 1e-300)
        norms = np.linalg.norm(shapes * scales[:, None], axis=0) + 1e-300
        shares = nnls(shapes * scales[:, None] / norms, (totals - mean) ** 2 * scales)[0] / norms
        variance = shapes @ shares + LEAST * mean**2
    whole = power == 1 and np.allclose(totals, totals.round(), rtol=1e-9, atol=1e-9)
    law = Dispersion(power, float(shares[0]), float(shares[1]), whole, np.empty(0))
    ranks = law.rank(totals, rates, exposure)
    return replace(law, ranks=quantiles_of(ranks, weight / weight.mean()))
