"""Sobol indices from given data: first-order ones, and total ones if the method has them."""

from typing import Any

import numpy as np
import openturns as ot
from SALib.analyze import delta, rbd_fast
from sgfit.types import Bounds, Floats

POLYNOMIALS = 455
"""All of degree up to 12 in three variables."""


def _problem(bounds: list[Bounds]) -> dict[str, Any]:
    names = [f"x{k}" for k in range(len(bounds))]
    return {"num_vars": len(bounds), "names": names, "bounds": bounds}


def by_rbd_fast(X: Floats, y: Floats, bounds: list[Bounds]) -> list[Floats]:
    return [np.array(rbd_fast.analyze(_problem(bounds), X, y, num_resamples=2, seed=1)["S1"])]


def by_delta(X: Floats, y: Floats, bounds: list[Bounds]) -> list[Floats]:
    return [np.array(delta.analyze(_problem(bounds), X, y, num_resamples=2, seed=1)["S1"])]


def by_polynomial_chaos(X: Floats, y: Floats, bounds: list[Bounds]) -> list[Floats]:
    """The first Legendre polynomials of a hyperbolic set, chosen by least-angle regression."""
    ot.TBB.SetThreadsNumber(1)
    marginals, dim = [ot.Uniform(*pair) for pair in bounds], len(bounds)
    numbering = ot.HyperbolicAnisotropicEnumerateFunction(dim, 0.6 if dim > 3 else 1.0)
    basis = ot.OrthogonalProductPolynomialFactory([ot.LegendreFactory()] * dim, numbering)
    selection = ot.LeastSquaresMetaModelSelectionFactory(ot.LARS(), ot.CorrectedLeaveOneOut())
    strategies = ot.FixedStrategy(basis, POLYNOMIALS), ot.LeastSquaresStrategy(selection)
    chaos = ot.FunctionalChaosAlgorithm(X, y[:, None], ot.JointDistribution(marginals), *strategies)
    chaos.run()
    indices = ot.FunctionalChaosSobolIndices(chaos.getResult())
    return [
        np.array([f(k) for k in range(dim)])
        for f in (indices.getSobolIndex, indices.getSobolTotalIndex)
    ]


PEERS = {
    "SALib, RBD-FAST": by_rbd_fast,
    "SALib, delta": by_delta,
    "OpenTURNS, sparse chaos": by_polynomial_chaos,
}
