"""Section 4 of Bohn (2017) as a tool: is a sample large enough for a grid, and how good is the fit?

`certify` reports what the sample in hand shows, and holds for any sample. All else here is a
priori: it assumes independent points from the stated measure, and least squares without a penalty.
"""

from sgfit.theory.certificate import Certificate, certify
from sgfit.theory.guarantees import (
    ErrorBound,
    Stability,
    chernoff_tails,
    condition_holds,
    error_bound,
    largest_theta,
    required_samples,
    stability,
)
from sgfit.theory.quadrature import best_approximation_error, squared_l2_error
from sgfit.theory.rates import (
    Rate,
    convergence_rate,
    error_order,
    level_for_samples,
    samples_for_level,
)
from sgfit.theory.spectrum import riesz_bounds
from sgfit.theory.suprema import sparse_grid_bound, subspace_bound, sup_sum_of_squares

__all__ = [
    "Certificate",
    "ErrorBound",
    "Rate",
    "Stability",
    "best_approximation_error",
    "certify",
    "chernoff_tails",
    "condition_holds",
    "convergence_rate",
    "error_bound",
    "error_order",
    "largest_theta",
    "level_for_samples",
    "required_samples",
    "riesz_bounds",
    "samples_for_level",
    "sparse_grid_bound",
    "squared_l2_error",
    "stability",
    "subspace_bound",
    "sup_sum_of_squares",
]
