"""Friedman 1 with millions of rows, beside default LightGBM; and prediction beside EBM."""

from argparse import Namespace
from functools import partial

import numpy as np
from interpret.glassbox import ExplainableBoostingRegressor
from lightgbm import LGBMRegressor
from sgfit import SparseGridRegressor

from benches.report import apart, header, measured, row, timed
from benches.simulations import FRIEDMAN, draw_friedman, friedman


def measure(name: str, rows: int, columns: int) -> tuple[float, float, float, float, str]:
    """Seconds to fit and to predict, squared error, peak memory beyond the input, and whether the
    terms are right."""
    model = (
        SparseGridRegressor(n_jobs=1) if name == "sgfit" else LGBMRegressor(n_jobs=1, verbose=-1)
    )
    (X, y), test = draw_friedman(rows, columns=columns), draw_friedman(100_000, 1, columns)[0]
    seconds, peak = measured(partial(model.fit, X, y), 3 if columns == 10 else 1)
    right = str(set(model.terms_) == set(FRIEDMAN)) if name == "sgfit" else ""
    error = float(np.mean((model.predict(test) - friedman(test)) ** 2))
    return seconds, timed(partial(model.predict, X))[0], error, peak, right


def run(options: Namespace) -> None:
    titles = [
        "Input, MB",
        "Fit, s",
        "Predict, s",
        "Squared error",
        "Peak memory, MB",
        "Right terms",
    ]
    header("Friedman 1", *titles)
    for name, rows, columns in [
        ("LightGBM", 10**6, 10),
        ("sgfit", 10**6, 10),
        ("sgfit", 10**7, 10),
        ("LightGBM", 10**6, 500),
        ("sgfit", 10**6, 500),
    ]:
        results = apart(partial(measure, name, rows, columns))
        row(f"{name}, {rows:,} × {columns}", f"{rows * 8 * (columns + 1) // 10**6:,}", *results)
    header("Predict 1e5 rows of Friedman 1", "sgfit, s", "EBM, s", "Times faster")
    (X, y), test = draw_friedman(5000), draw_friedman(100_000, 1)[0]
    models = (SparseGridRegressor(n_jobs=1), ExplainableBoostingRegressor(outer_bags=2, n_jobs=1))
    ours, theirs = (timed(partial(model.fit(X, y).predict, test), 5)[0] for model in models)
    row("fitted to 5,000 rows", ours, theirs, theirs / ours)
