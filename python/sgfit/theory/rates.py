"""Corollaries 1 and 2 of Bohn (2017): convergence rates, and the coupling of level and sample.

They hold for Bohn's sparse grids, uniform points and a function of mixed Sobolev smoothness
0 < s ≤ 2. Rates are orders of magnitude: the constants depend on the function.
"""

import math
from dataclasses import dataclass

from scipy.optimize import brentq

from sgfit import _core
from sgfit.axes import dyadic_axes
from sgfit.grid import DEEPEST_LEVEL, Grid
from sgfit.parameters import real_number, whole_number
from sgfit.theory.guarantees import MOST_ROWS, required_samples, rows_for_ratio

MOST_COLUMNS = 100


@dataclass(frozen=True)
class Rate:
    """n^power · log(n)^log_power."""

    power: float
    log_power: float

    def __call__(self, n: float) -> float:
        return math.pow(n, self.power) * math.pow(math.log(n), self.log_power)


def _checked(dim: int, smoothness: float) -> tuple[int, float]:
    if not isinstance(smoothness, str) and not 0 < smoothness <= 2:
        raise ValueError(f"the corollaries hold for 0 < smoothness ≤ 2, got {smoothness!r}")
    return whole_number("dim", dim, 1, MOST_COLUMNS), real_number("smoothness", smoothness)


def _size(dim: int, level: int) -> float:
    level = whole_number("level", level, 1, DEEPEST_LEVEL)
    return _core.Grid.count(dyadic_axes("hat", [(0.0, 1.0)] * dim), "sparse", level)


def error_order(
    dim: int, level: int, n: int, *, smoothness: float = 2.0, theta: float = 1.0
) -> tuple[float, float, float]:
    """Corollary 1: the orders of the approximation, failure and noise parts of the squared error.

    Examples
    --------
    >>> error_order(2, 4, 1000)
    (6.103515625e-05, 0.001, 0.064)
    """
    dim, s = _checked(dim, smoothness)
    level, n = whole_number("level", level, 1, 1000), whole_number("n", n, 2, MOST_ROWS)
    logarithm = float(level) ** (dim - 1)
    failure = math.pow(n, -real_number("theta", theta))
    return math.pow(2, -2 * s * level) * logarithm, failure, 2**level * logarithm / n


def convergence_rate(dim: int, *, smoothness: float = 2.0, noisy: bool = True) -> Rate:
    """Corollary 2: the rate of the expected squared error at the best coupling, (21) or (23).

    Examples
    --------
    >>> convergence_rate(2), convergence_rate(2, noisy=False)
    (Rate(power=-0.8, log_power=1), Rate(power=-4.0, log_power=9.0))
    """
    dim, s = _checked(dim, smoothness)
    return Rate(-2 * s / (2 * s + 1), dim - 1) if noisy else Rate(-2 * s, (2 * s + 1) * dim - 1)


def samples_for_level(
    dim: int,
    level: int,
    *,
    smoothness: float = 2.0,
    noisy: bool = True,
    oversampling: float | None = None,
) -> int:
    """Corollary 2: the sample size that balances the errors of a sparse grid of N functions.

    With noise it solves (20), N = n^(1/(2s+1)) · log(n)^(dim−1), and is at least N. That balance is
    asymptotic and no guarantee; `required_samples` gives one. Without noise it is the least n for
    which (7) holds with θ = 2s, or the solution of n / log n = oversampling · (N + 1) if that
    factor is given. The paper's 384 assumes λmin = 1.

    Examples
    --------
    >>> samples_for_level(2, 6), samples_for_level(2, 6, noisy=False, oversampling=384)
    (39155508, 3333624)
    """
    dim, s = _checked(dim, smoothness)
    size = _size(dim, level)
    if noisy and oversampling is not None:
        raise ValueError("oversampling belongs to the noiseless coupling; pass noisy=False")
    if oversampling is not None:
        return round(rows_for_ratio(real_number("oversampling", oversampling) * (size + 1)))
    if not noisy:
        return required_samples(Grid.sparse(dim, level), theta=2 * s)

    def excess(log_n: float) -> float:
        return log_n / (2 * s + 1) + (dim - 1) * math.log(log_n) - math.log(size)

    return max(round(math.exp(brentq(excess, 1e-9, 700, xtol=1e-14))), int(size))


def level_for_samples(
    dim: int,
    n: int,
    *,
    smoothness: float = 2.0,
    noisy: bool = True,
    oversampling: float | None = None,
) -> int:
    """The reverse of `samples_for_level`: the highest level that asks for at most n points.

    Examples
    --------
    >>> level_for_samples(2, 1_000_000), level_for_samples(2, 1_000_000, noisy=False)
    (4, 4)
    """

    def needed(level: int) -> int:
        return samples_for_level(
            dim, level, smoothness=smoothness, noisy=noisy, oversampling=oversampling
        )

    if whole_number("n", n, 1, MOST_ROWS) < needed(1):
        raise ValueError(f"level 1 in {dim} dimensions asks for n ≥ {needed(1):,}, got {n:,}")
    level = 1
    while level < DEEPEST_LEVEL and _size(dim, level + 1) <= n and needed(level + 1) <= n:
        level += 1
    return level
