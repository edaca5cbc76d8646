"""Theorems 1 to 3 of Bohn (2017): when least squares is stable, and its expected error.

They rest on condition (7),  S ≤ c · λmin / (1 + θ) · n / log n,  in any one basis of the space.
The fitted function is the same in every basis, so by default we take an orthonormal one, which
proves the most.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal

from scipy.special import lambertw

from sgfit.grid import Grid
from sgfit.parameters import real_number, whole_number
from sgfit.theory.spectrum import riesz_bounds
from sgfit.theory.suprema import sparse_grid_bound, sup_sum_of_squares

Method = Literal["orthonormal", "basis", "coarse"]

C = 1.5 * math.log(1.5) - 0.5
"""The constant c of Theorem 2."""
MOST_ROWS = 10**30


@dataclass(frozen=True)
class Stability:
    """Theorem 2: except with `failure_probability`, least squares has a unique solution, whose L2
    norm is at most `norm_factor` times the root mean square of the targets."""

    theta: float
    failure_probability: float
    norm_factor: float
    assumptions: str


@dataclass(frozen=True)
class ErrorBound:
    """Theorem 3: `total` bounds the expected squared L2 error of the truncated fit."""

    approximation: float
    """From the error of the best approximation in the grid's space."""
    failure: float
    """From the samples on which the fit is not stable."""
    noise: float
    theta: float
    assumptions: str

    @property
    def total(self) -> float:
        return self.approximation + self.failure + self.noise


@dataclass(frozen=True)
class _Basis:
    """All that the theorems ask of a basis."""

    size: int
    squares: float
    low: float
    high: float
    measure: str

    @classmethod
    def of(cls, grid: Grid, mass: Any, method: Method) -> "_Basis":
        if method == "orthonormal":
            numbers = (sup_sum_of_squares(grid, orthonormal=True, mass=mass), 1.0, 1.0)
        elif method == "basis":
            numbers = (sup_sum_of_squares(grid), *riesz_bounds(grid, mass))
        elif method == "coarse":
            numbers = (sparse_grid_bound(grid), *riesz_bounds(grid, mass))
        else:
            raise ValueError(f"method must be 'orthonormal', 'basis' or 'coarse', got {method!r}")
        measure = "the uniform measure" if mass is None else "the measure of the given mass matrix"
        return cls(grid.size, *numbers, measure)

    @property
    def assumptions(self) -> str:
        return (
            f"Holds only for independent points from {self.measure} on the unit cube, and for "
            "least squares without a penalty or weights."
        )

    def largest_theta(self, n: int) -> float:
        n = whole_number("n", n, 2, MOST_ROWS)
        theta = C * self.low * n / (self.squares * math.log(n)) - 1
        return max(theta, 0.0) if n >= self.size else 0.0

    def required_samples(self, theta: float) -> int:
        ratio = self.squares * (1 + real_number("theta", theta)) / (C * self.low)
        return max(math.ceil(rows_for_ratio(ratio)), self.size)

    def theta(self, n: int, wanted: float | None) -> float:
        """A θ for which (7) holds: the wanted one, or else the largest."""
        largest = self.largest_theta(n)
        theta = largest if wanted is None else real_number("theta", wanted)
        if not 0 < theta <= largest:
            held = f"for 0 < theta ≤ {largest:.4g}" if largest else "for no theta > 0"
            raise ValueError(
                f"with n = {n:,}, condition (7) holds {held}; theta = {theta or 1:g} needs "
                f"n ≥ {self.required_samples(theta or 1):,}. `certify` judges the sample in hand."
            )
        return theta


def rows_for_ratio(ratio: float) -> float:
    """The n above e with n / log n = ratio, or 3 if there is none."""
    if ratio > MOST_ROWS:
        raise ValueError(f"the condition asks for more than {MOST_ROWS:.0e} rows")
    return 3.0 if ratio <= math.e else float(-ratio * lambertw(-1 / ratio, -1).real)


def chernoff_tails(
    size: int, delta: float, c_min: float, c_max: float, bound: float
) -> tuple[float, float]:
    """Theorem 1, for a sum of independent positive semidefinite matrices of order `size`.

    Each has eigenvalues of at most `bound`, and those of the sum's expectation run from `c_min` to
    `c_max`. Returns bounds on the probabilities that the sum has an eigenvalue of at most
    (1 − delta)·c_min, and one of at least (1 + delta)·c_max.

    Examples
    --------
    >>> [f"{p:.1e}" for p in chernoff_tails(9, 0.5, 1, 1, 0.005)]
    ['4.2e-13', '3.6e-09']
    """
    size, bound = whole_number("size", size, 1, MOST_ROWS), real_number("bound", bound)
    if not real_number("delta", delta, zero=True) < 1:
        raise ValueError(f"Theorem 1 holds for 0 ≤ delta < 1, got {delta}")
    if not real_number("c_min", c_min, zero=True) <= real_number("c_max", c_max, zero=True):
        raise ValueError(f"Theorem 1 needs 0 ≤ c_min ≤ c_max, got {c_min} and {c_max}")

    def tail(shift: float, extreme: float) -> float:
        return min(
            1.0, size * math.exp((shift - (1 + shift) * math.log1p(shift)) * extreme / bound)
        )

    return tail(-delta, c_min), tail(delta, c_max)


def required_samples(
    grid: Grid, theta: float = 1.0, *, mass: Any = None, method: Method = "orthonormal"
) -> int:
    """The least n for which (7) holds, so that a fit fails with probability at most 2·n^−theta.

    That assumes independent points from the measure, and no penalty.

    Parameters
    ----------
    grid : Grid
    theta : float
        Above 0.
    mass : array or sparse matrix of shape (size, size), optional
        The inner products of the grid's basis under the measure; by default it is uniform.
    method : {"orthonormal", "basis", "coarse"}
        The basis of the proof: an orthonormal one; the grid's own; or the grid's own with
        Theorem 4's bound for S, which is the paper's condition (18).

    Examples
    --------
    >>> required_samples(Grid.sparse(2, 6), theta=1)
    1411323
    """
    return _Basis.of(grid, mass, method).required_samples(theta)


def largest_theta(grid: Grid, n: int, *, mass: Any = None, method: Method = "orthonormal") -> float:
    """The largest θ for which n points meet (7), or 0 if they meet it for none.

    `mass` and `method` are as in `required_samples`.
    """
    return _Basis.of(grid, mass, method).largest_theta(n)


def condition_holds(
    grid: Grid, n: int, theta: float = 1.0, *, mass: Any = None, method: Method = "orthonormal"
) -> bool:
    """Whether n points meet (7). `mass` and `method` are as in `required_samples`."""
    return real_number("theta", theta) <= largest_theta(grid, n, mass=mass, method=method)


def stability(
    grid: Grid,
    n: int,
    theta: float | None = None,
    *,
    mass: Any = None,
    method: Method = "orthonormal",
) -> Stability:
    """Theorem 2, by default at the largest θ. It is an error if n does not meet (7).

    `mass` and `method` are as in `required_samples`.

    Examples
    --------
    >>> stability(Grid.sparse(2, 3), 100_000, theta=1).failure_probability
    2e-05
    """
    basis = _Basis.of(grid, mass, method)
    theta = basis.theta(n, theta)
    factor = math.sqrt(6) * basis.high / basis.low
    return Stability(theta, min(1.0, 2 * float(n) ** -theta), factor, basis.assumptions)


def error_bound(
    grid: Grid,
    n: int,
    *,
    best_error: float,
    truncate: float,
    noise_variance: float = 0.0,
    theta: float | None = None,
    mass: Any = None,
    method: Method = "orthonormal",
) -> ErrorBound:
    """Theorem 3, by default at the largest θ. It is an error if n does not meet (7).

    Parameters
    ----------
    grid : Grid
    n : int
    best_error : float
        The squared L2 error of the best approximation, as `best_approximation_error` gives it.
    truncate : float
        A bound r on the true function's magnitude, at which the fit must be truncated.
    noise_variance : float
        The greatest variance of the noise at any point.
    theta, mass, method
        As in `required_samples`.

    Examples
    --------
    >>> options = {"best_error": 5.8e-7, "truncate": 3, "noise_variance": 1e-4}
    >>> f"{error_bound(Grid.sparse(2, 3), 10**6, **options).total:.2e}"
    '6.21e-07'
    """
    best_error = real_number("best_error", best_error, zero=True)
    noise_variance = real_number("noise_variance", noise_variance, zero=True)
    truncate, basis = real_number("truncate", truncate), _Basis.of(grid, mass, method)
    theta, condition = basis.theta(n, theta), basis.high / basis.low
    return ErrorBound(
        approximation=(1 + 8 * C * condition / ((1 + theta) * math.log(n))) * best_error,
        failure=8 * truncate**2 * float(n) ** -theta,
        noise=8 * noise_variance * condition**2 * basis.size / n,
        theta=theta,
        assumptions=f"{basis.assumptions} The fit is truncated at {truncate:g}, which must bound "
        "the true function, and counts as zero where it is not unique.",
    )
