"""What a fit minimises. Every loss is fitted as a sequence of weighted least-squares problems.

At the values η, a row of weight w has the score s = −½ ∂deviance/∂η and the curvature h = −∂s/∂η.
Newton's step is then least squares with the weights w·h and the targets η + s/h. A loss works in
its own units: the model's function is `centre` + `scale`·η.
"""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy.special import xlogy

from sgfit.data.rows import Block
from sgfit.link import Link
from sgfit.types import Floats

LONGEST_STEP = 50.0
"""The greatest |s/h|. A row's curvature is raised to keep to it, which adds 2% at most to the sum
of the curvatures and bounds what one row can ask for."""
TINY = 1e-12


@dataclass(frozen=True)
class Loss:
    """Squared error, and what the other losses share."""

    centre: float = 0.0
    scale: float = 1.0

    link: ClassVar[Link] = Link()
    quadratic: ClassVar[bool] = True
    known_noise: ClassVar[bool] = False
    """Whether the mean fixes the variance. Otherwise the dispersion is estimated."""
    widest: ClassVar[float] = 1e6
    """The greatest prior variance of a coefficient."""

    @property
    def measure(self) -> str:
        """The name of `reported`."""
        return "RMSE"

    @property
    def dilution(self) -> float:
        """About how many rows tell as much about a model as one does under squared error."""
        return 1.0

    def reported(self, deviance: float) -> float:
        """A mean deviance as users know it."""
        return float(self.scale * deviance**0.5)

    def fitted(self, y: Floats, weight: Floats | None) -> Self:
        """In units in which the best constant is near 0 and the effects are near 1 at most."""
        low, span = float(y.min()), float(np.ptp(y)) or 1.0
        centre = low + float(np.average(y - low, weights=weight))
        spread = float(np.sqrt(np.average(((y - centre) / span) ** 2, weights=weight))) or 1.0
        return replace(self, centre=centre, scale=spread * span)

    def standardised(self, y: Floats) -> Floats:
        return (y - self.centre) / self.scale

    def _deviances(self, y: Floats, eta: Floats) -> Floats:
        return (y - eta) ** 2

    def _slopes(self, y: Floats, eta: Floats) -> tuple[Floats, Floats]:
        return y - eta, np.ones(len(y))

    def deviances(self, block: Block, values: Floats) -> Floats:
        """Of each row, without its weight, at the values of a function."""
        return self._deviances(block.y[:, 0], block.shifted(values))

    def total(self, block: Block, values: Floats) -> float:
        return float(block.weights @ self.deviances(block, values))

    def newton(self, block: Block, values: Floats) -> tuple[Floats, Floats]:
        """Each row's step s/h and its weight w·h."""
        scores, curvatures = self._slopes(block.y[:, 0], block.shifted(values))
        if not self.quadratic:
            curvatures = np.maximum(curvatures, np.abs(scores) / LONGEST_STEP + TINY)
        return scores / curvatures, curvatures * block.weights


@dataclass(frozen=True)
class Huber(Loss):
    """Squared error up to a residual of `bend`, and absolute error beyond."""

    bend: float = 1.0

    quadratic = False

    @property
    def measure(self) -> str:
        return "root Huber loss"

    def fitted(self, y: Floats, weight: Floats | None) -> Self:
        centre = float(np.median(y))
        # A fifth of the rows may be wild. If four fifths are equal, the others set the scale.
        sizes = np.abs(y - centre)
        scale = np.quantile(sizes, 0.8) or (np.median(sizes[sizes > 0]) if sizes.any() else 1.0)
        return replace(self, centre=centre, scale=float(scale))

    def standardised(self, y: Floats) -> Floats:
        """Beyond the bend a target's size does not matter, and a huge one would drown the sums."""
        return np.clip(super().standardised(y), -1e6, 1e6)

    def narrowed(self, residuals: Floats) -> Self | None:
        """With the bend at 1.345 robust deviations, which loses 5% of the efficiency on normal
        noise; None if it is near there already."""
        bend = max(1.345 * 1.4826 * float(np.median(np.abs(residuals))), self.bend / 30)
        return replace(self, bend=bend) if bend < 0.7 * self.bend else None

    def _deviances(self, y: Floats, eta: Floats) -> Floats:
        sizes = np.abs(y - eta)
        inner = np.minimum(sizes, self.bend)
        return np.asarray(inner * (2 * sizes - inner))

    def _slopes(self, y: Floats, eta: Floats) -> tuple[Floats, Floats]:
        """The curvature is that of the least parabola above the loss, so every step descends."""
        curvatures = self.bend / np.maximum(np.abs(y - eta), self.bend)
        return curvatures * (y - eta), curvatures


@dataclass(frozen=True)
class Logistic(Loss):
    """For targets of 0 and 1."""

    link = Link("logit")
    quadratic, known_noise = False, True
    widest = 100.0
    """Keeps the coefficients finite where the classes are separable."""

    @property
    def measure(self) -> str:
        return "log loss"

    @property
    def dilution(self) -> float:
        """1/(p·(1 − p)), within what a search can afford."""
        return min(2 + 2 * float(np.cosh(self.centre)), 8.0)

    def reported(self, deviance: float) -> float:
        return deviance / 2

    def fitted(self, y: Floats, weight: Floats | None) -> Self:
        ones = len(y) * float(np.average(y, weights=weight))
        return replace(self, centre=float(np.log((ones + 0.5) / (len(y) - ones + 0.5))))

    def standardised(self, y: Floats) -> Floats:
        return y

    def _deviances(self, y: Floats, eta: Floats) -> Floats:
        against = (1 - 2 * y) * (eta + self.centre)
        return np.asarray(2 * (np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against)))))

    def _slopes(self, y: Floats, eta: Floats) -> tuple[Floats, Floats]:
        p = self.link.inverse(eta + self.centre)
        return y - p, p * (1 - p)


@dataclass(frozen=True)
class Tweedie(Loss):
    """A variance that grows as the mean to a power from 1 (Poisson) to 2 (gamma); a log link."""

    power: float = 1.0

    link = Link("log")
    quadratic = False
    widest = 100.0

    @property
    def measure(self) -> str:
        return {1.0: "Poisson", 2.0: "gamma"}.get(self.power, "Tweedie") + " deviance"

    @property
    def dilution(self) -> float:
        return 4.0

    def reported(self, deviance: float) -> float:
        return deviance * float(np.exp((2 - self.power) * self.centre))

    def fitted(self, y: Floats, weight: Floats | None) -> Self:
        return replace(self, centre=float(np.log(np.average(y, weights=weight) or 1.0)))

    def standardised(self, y: Floats) -> Floats:
        return np.asarray(y * np.exp(-self.centre))

    def balance(self, y: Floats, eta: Floats) -> tuple[Floats, Floats]:
        """y·μ^(1 − p) and μ^(2 − p), whose difference is the score."""
        eta = np.minimum(np.maximum(eta, -300), 300)
        return y * np.exp((1 - self.power) * eta), np.exp((2 - self.power) * eta)

    def _deviances(self, y: Floats, eta: Floats) -> Floats:
        (seen, expected), p = self.balance(y, eta), self.power
        if p == 1:
            halves = xlogy(y, y) - y * eta - y + expected
        elif p == 2:
            halves = seen - 1 + eta - np.log(y)
        else:
            halves = y ** (2 - p) / ((1 - p) * (2 - p)) - seen / (1 - p) + expected / (2 - p)
        return np.asarray(2 * np.maximum(halves, 0))

    def _slopes(self, y: Floats, eta: Floats) -> tuple[Floats, Floats]:
        seen, expected = self.balance(y, eta)
        return seen - expected, (self.power - 1) * seen + (2 - self.power) * expected
