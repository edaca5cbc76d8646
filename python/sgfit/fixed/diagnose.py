"""The diagnostics of a fit on a fixed grid."""

from dataclasses import replace

import numpy as np

from sgfit import _core
from sgfit.data.rows import Rows
from sgfit.diagnostics import IMPORTANCE_ROWS, Diagnostics, on_held_out, on_training_rows
from sgfit.expansion import Expansion, dense_design
from sgfit.solver import Solution
from sgfit.types import Floats

DIAGNOSED_OUTPUTS = 32
"""With more outputs, diagnostics would cost more than the fit, and there are none."""


def diagnose(
    rows: Rows, grid: _core.Grid, solution: Solution, expansion: Expansion
) -> tuple[Diagnostics, ...]:
    """For each output, from a sample's leave-one-out residuals r / (1 − leverage)."""
    if expansion.outputs > DIAGNOSED_OUTPUTS:
        return ()
    count, inverse = len(rows), solution.inverse
    exact = inverse is not None and count < 200 * grid.size
    sample = rows.sample(
        min(IMPORTANCE_ROWS, max(int(4e9 / grid.size**2), 300)) if exact else IMPORTANCE_ROWS
    )
    sample = sample.take(np.random.default_rng(0).permutation(len(sample)))

    def unit_variances(design: Floats) -> Floats:
        return (
            np.einsum("ij,ji->i", design, inverse(design.T)) if inverse else np.zeros(len(design))
        )

    if exact:
        leverage = sample.weights * unit_variances(dense_design(grid, sample.X))
    else:
        leverage = np.full(
            len(sample), (solution.freedom() if solution.freedom else grid.size) / count
        )
    fitted = sample.y - expansion.evaluate(sample.X)
    residuals = fitted / np.maximum(1 - leverage, 1e-6)[:, None]
    located, results = replace(sample, X=grid.axes.locate(sample.X).T), []
    for k, y in enumerate(sample.y.T):
        variance = float(
            np.average((y - np.average(y, weights=sample.weight)) ** 2, weights=sample.weight)
        )
        held_out = on_held_out(grid.axes, replace(located, y=y[:, None]), residuals[:, k], variance)
        noise = float(np.mean(sample.weights * fitted[:, k] * residuals[:, k]))
        covariance = (grid, lambda design, noise=noise: noise * unit_variances(design))
        results.append(on_training_rows(held_out, expansion.output(k), sample, covariance))
    return tuple(results)
