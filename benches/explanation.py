"""Sobol indices beside SALib and OpenTURNS; and, given --data, intervals and contributions."""

import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path

import numpy as np
from sgfit import SparseGridRegressor
from sgfit.types import Bounds, Floats

from benches.datasets import from_folder
from benches.peers.sensitivity import PEERS
from benches.report import header, row, timed
from benches.surrogates import ishigami

PATIENCE = 10
"""A method that takes more seconds is run on one sample, and the others on five."""
A = np.array([0, 1, 4.5, 9, 99, 99, 99, 99])


def g_function(X: Floats) -> Floats:
    return np.prod((np.abs(4 * X - 2) + A) / (1 + A), axis=1)


def closed_forms() -> list[Floats]:
    """The first-order and the total indices of both functions."""
    first, second, both = (1 + np.pi**4 / 50) ** 2 / 2, 49 / 8, np.pi**8 * 0.01 * (1 / 18 - 1 / 50)
    own = 1 / (3 * (1 + A) ** 2)
    whole = np.prod(1 + own)
    return [
        np.array([[first, second, 0], [first + both, second, both]]) / (first + second + both),
        np.array([own, own * whole / (1 + own)]) / (whole - 1),
    ]


def ours(X: Floats, y: Floats, bounds: list[Bounds]) -> list[Floats]:
    indices = SparseGridRegressor(bounds=bounds, n_jobs=1).fit(X, y).sobol_indices()
    return [indices.first_order, indices.total]


def sobol() -> None:
    header("Function", "Method", "Largest error, first order", "Largest error, total", "Time, s")
    problems = [("Ishigami", ishigami, [(-np.pi, np.pi)] * 3), ("g", g_function, [(0, 1)] * 8)]
    for (name, f, bounds), exact in zip(problems, closed_forms(), strict=True):
        for title, method in {"sgfit": ours, **PEERS}.items():
            errors, seconds = [], []
            for seed in range(5):
                X = np.random.default_rng(seed).uniform(*np.transpose(bounds), (5000, len(bounds)))
                time, found = timed(partial(method, X, f(X), bounds))
                errors.append(np.abs(found - exact[: len(found)]).max(axis=1))
                seconds.append(time)
                if time > PATIENCE:
                    break
            row(name, title, *[*np.max(errors, axis=0), "none given"][:2], np.mean(seconds))


def tables(folder: Path) -> None:
    header("Table", "Coverage of 90% intervals", "`contributions` / `predict`", "Report, MB")
    for dataset in from_folder(folder):
        inside = []
        for fold in reversed(range(5)):
            X, y, X_test, y_test = dataset.fold(fold)
            model = SparseGridRegressor(n_jobs=1).fit(X, y)
            lower, upper = model.predict_interval(X_test, 0.9)
            inside += list((lower <= y_test) & (y_test <= upper))
        many = X_test.sample(100_000, replace=True, random_state=0)
        slow, fast = (timed(partial(f, many), 3)[0] for f in (model.contributions, model.predict))
        with tempfile.TemporaryDirectory() as scratch:
            model.report(path := Path(scratch, "report.html"))
            row(dataset.name, f"{np.mean(inside):.1%}", slow / fast, path.stat().st_size / 1e6)


def run(options: Namespace) -> None:
    tables(options.data) if options.data else sobol()
