"""`interpolate` beside Tasmanian: evaluations for equal error, and the speed of the result."""

from argparse import Namespace
from functools import partial
from statistics import geometric_mean

import numpy as np
from sgfit import interpolate
from sgfit.types import Bounds, Floats

from benches.peers.tasmanian import SETTINGS, refined
from benches.report import header, row, timed
from benches.surrogates import SURROGATES, Function

MOST = 30_000
"""Where Tasmanian has not reached an error with so many points, this is what it is charged."""
COMPARED = [500, 2000, 8000]
"""Our budgets at whose errors the two are compared."""


def needed(curve: list[tuple[int, float]], error: float) -> float:
    """The evaluations for an error, on log scales."""
    if not any(reached <= error for _, reached in curve):
        return np.inf
    counts, errors = np.log(sorted(curve)).T
    return float(np.exp(np.interp(-np.log(error), -np.minimum.accumulate(errors), counts)))


def compare(name: str, f: Function, bounds: list[Bounds]) -> tuple[float, float, float]:
    X = np.random.default_rng(5).uniform(*np.transpose(bounds), (10_000, len(bounds)))

    def error(values: Floats) -> float:
        return float(np.sqrt(np.mean((values.ravel() - f(X)) ** 2)) / f(X).std())

    ours = [interpolate(f, bounds, tol=0, max_evaluations=budget) for budget in COMPARED]
    errors = [error(s.predict(X)) for s in ours]
    counts, grids = [], []
    for setting in SETTINGS:
        curve = []
        for tol in np.logspace(-0.5, -9, 26):
            seconds, grid = timed(partial(refined, f, bounds, tol, *setting, MOST))
            if grid is None:
                break
            curve.append((grid.getNumLoaded(), error(grid.evaluateBatch(X))))
            grids.append((abs(np.log(curve[-1][1] / errors[1])), curve[-1][0], grid, seconds))
            if curve[-1][1] < errors[-1]:
                break
        counts.append([needed(curve, each) for each in errors])
    ratios = np.array([s.n_evaluations_ for s in ours]) / np.minimum(np.min(counts, axis=0), MOST)
    grid, seconds = min(grids, key=lambda entry: entry[:2])[2:]
    own = timed(partial(interpolate, f, bounds, tol=0, max_evaluations=COMPARED[1]), 3)[0]
    speed = timed(partial(grid.evaluateBatch, X), 3)[0] / timed(partial(ours[1].predict, X), 3)[0]
    row(name, len(bounds), errors[1], *ratios, speed, own, own / seconds)
    return geometric_mean(ratios), speed, own / seconds


def run(options: Namespace) -> None:
    titles = [f"Evaluations over Tasmanian's, at {budget:,}" for budget in COMPARED]
    titles += ["Predict, times faster", "Building at 2,000, s", "Over Tasmanian's"]
    header("Function", "Variables", "Relative error at 2,000", *titles)
    results = [compare(name, *problem) for name, problem in SURROGATES.items()]
    ratio, speed, building = map(geometric_mean, zip(*results, strict=True))
    row("geometric mean", "", "", "", ratio, "", speed, "", building)
