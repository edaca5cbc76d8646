"""How often `terms_` is right, on functions whose terms are known."""

from argparse import Namespace
from dataclasses import replace
from functools import partial

import numpy as np
from sgfit import SparseGridRegressor

from benches.report import header, row, timed
from benches.simulations import SIMULATIONS

SEEDS = 20


def run(options: Namespace) -> None:
    header("Function", "Rows × columns", "Right terms", "Squared error against it", "Fit, s")
    for simulation in SIMULATIONS:
        test = replace(simulation, rows=10_000).draw(SEEDS)[0]
        right, errors, times = 0, [], []
        for seed in range(SEEDS):
            seconds, model = timed(
                partial(SparseGridRegressor(n_jobs=1).fit, *simulation.draw(seed))
            )
            right += set(simulation.terms) <= set(model.terms_) and not simulation.spurious(
                model.terms_
            )
            errors.append(np.mean((model.predict(test) - simulation.function(test)) ** 2))
            times.append(seconds)
        shape = f"{simulation.rows:,} × {simulation.columns}"
        row(simulation.name, shape, f"{right} of {SEEDS}", np.mean(errors), np.mean(times))
