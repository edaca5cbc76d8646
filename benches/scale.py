"""Friedman 1 with millions of rows, beside default LightGBM; and prediction beside EBM."""

from argparse import Namespace
from functools import partial

import numpy as np
from interpret.glassbox import ExplainableBoostingRegressor
from lightgbm import LGBMRegressor
from sgfit import SparseGridRegressor

from benches.report import apart, header, measured, row, timed
from benches.simulations import FRIEDMAN, draw_friedman, friedman


def measure(name: str, rows: int) -> tuple[float, float, float, str]:
    """Seconds, squared error, peak memory beyond the input and whether the terms are right."""
    model = (
        SparseGridRegressor(n_jobs=1) if name == "sgfit" else LGBMRegressor(n_jobs=1, verbose=-1)
    )
    (X, y), test = draw_friedman(rows), draw_friedman(100_000, 1)[0]
    seconds, peak = measured(partial(model.fit, X, y), 3)
    right = str(set(model.terms_) == set(FRIEDMAN)) if name == "sgfit" else ""
    return seconds, float(np.mean((model.predict(test) - friedman(test)) ** 2)), peak, right


def run(options: Namespace) -> None:
    header("Friedman 1", "Input, MB", "Fit, s", "Squared error", "Peak memory, MB", "Right terms")
    for name, rows in [("LightGBM", 10**6), ("sgfit", 10**6), ("sgfit", 10**7)]:
        row(f"{name}, {rows:,} rows", rows * 88 // 10**6, *apart(partial(measure, name, rows)))
    header("Predict 1e5 rows of Friedman 1", "sgfit, s", "EBM, s", "Times faster")
    (X, y), test = draw_friedman(5000), draw_friedman(100_000, 1)[0]
    models = (SparseGridRegressor(n_jobs=1), ExplainableBoostingRegressor(outer_bags=2, n_jobs=1))
    ours, theirs = (timed(partial(model.fit(X, y).predict, test), 5)[0] for model in models)
    row("fitted to 5,000 rows", ours, theirs, theirs / ours)
