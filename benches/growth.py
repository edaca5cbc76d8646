"""Time and peak memory of each call at one size and at ten times that, each in a fresh process."""

import tempfile
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from itertools import combinations, islice
from pathlib import Path
from typing import Any

import dask.dataframe as dd
import numpy as np
import polars as pl
from sgfit import (
    FixedGridRegressor,
    Grid,
    IndexSet,
    SparseGridClassifier,
    SparseGridRegressor,
    interpolate,
    theory,
)
from threadpoolctl import threadpool_limits

from benches.report import apart, header, measured, row
from benches.surrogates import SURROGATES
from benches.sweep import command, table

Call = Callable[[], Any]


def fit(kind: Any, form: str, rows: int, columns: int | str, **options: Any) -> Call:
    X, y = table(rows, columns)
    if kind is SparseGridClassifier:
        y = y > np.median(y)
    elif options:
        y = np.random.default_rng(0).poisson(np.exp(y / 3))
    if form == "Dask":
        lazy = dd.from_pandas(X.assign(y=y), chunksize=250_000)
        X, y = lazy.drop(columns="y"), lazy["y"]
    return partial(kind(n_jobs=1, **options).fit, pl.from_pandas(X) if form == "Polars" else X, y)


def method(name: str, columns: int | str, rows: int) -> Call:
    X, y = table(rows, columns)
    return partial(getattr(SparseGridRegressor(n_jobs=1).fit(X[:10_000], y[:10_000]), name), X)


def on_file(verb: str, ending: str, folder: str, rows: int) -> Call:
    (X, y), path, model = table(rows, 20), Path(folder, f"rows.{ending}"), Path(folder, "model")
    getattr(pl.from_pandas(X.assign(y=y)), f"write_{ending}")(path)
    if verb == "fit":
        return partial(command, "fit", path, "-t", "y", "-o", model, "--n-jobs", 1)
    SparseGridRegressor(n_jobs=1).fit(X[:10_000], y[:10_000]).save(model)
    return partial(command, "predict", model, path, "-o", Path(folder, "out.csv"), "--n-jobs", 1)


def at_points(call: Callable[..., Any], rows: int) -> Call:
    return partial(call, Grid.sparse(3, 4), np.random.default_rng(0).random((rows, 3)))


def on_grid(call: Callable[..., Any], size: int) -> Call:
    """The first two-dimensional sparse grid with so many functions."""
    grids = (Grid.sparse(2, level) for level in range(1, 20))
    return partial(call, next(grid for grid in grids if grid.size >= size))


def on_lattice(size: int) -> Call:
    def everything(generators: list[dict[int, int]]) -> Any:
        whole, half = IndexSet(generators, 1000), IndexSet(generators[::2], 1000)
        return whole | half, whole & half, whole.combination_coefficients(sparse=True)

    return partial(
        everything, [{a: 1, b: 1} for a, b in islice(combinations(range(1000), 2), size)]
    )


def surrogate(budget: int) -> Call:
    return partial(interpolate, *SURROGATES["wing weight"], tol=0, max_evaluations=budget)


def cases(folder: str) -> list[tuple[str, str, int, Callable[[int], Call]]]:
    """The call, what grows, its first size, and what sets the call up at a size."""
    plain, labels, fixed = SparseGridRegressor, SparseGridClassifier, FixedGridRegressor
    rows = {
        "`fit`, 20 columns": partial(fit, plain, "pandas", columns=20),
        "`fit`, text": partial(fit, plain, "pandas", columns="text"),
        "`fit`, text in Polars": partial(fit, plain, "Polars", columns="text"),
        "`fit`, Dask": partial(fit, plain, "Dask", columns=20),
        "`fit`, classifier": partial(fit, labels, "pandas", columns=20),
        "`fit`, Poisson": partial(fit, plain, "pandas", columns=20, loss="poisson"),
        "`FixedGridRegressor().fit`": partial(fit, fixed, "pandas", columns=20),
        "`predict`, text": partial(method, "predict", "text"),
    }
    for name in ("predict", "predict_interval", "contributions", "attributions", "gradient"):
        rows[f"`{name}`"] = partial(method, name, 20)
    for verb in ("fit", "predict"):
        for ending in ("csv", "parquet"):
            rows[f"`sgfit {verb}`, {ending}"] = partial(on_file, verb, ending, folder)
    return [
        *((name, "rows", 100_000, make) for name, make in rows.items()),
        ("`fit`, 500 columns", "rows", 100_000, partial(fit, plain, "pandas", columns=500)),
        ("`fit`, 10,000 rows", "columns", 200, partial(fit, plain, "pandas", 10_000)),
        ("`fit`, classifier", "columns", 200, partial(fit, labels, "pandas", 10_000)),
        ("`FixedGridRegressor().fit`", "columns", 200, partial(fit, fixed, "pandas", 10_000)),
        ("`design_matrix`", "points", 50_000, partial(at_points, Grid.design_matrix)),
        ("`gram_matrix`", "points", 10**6, partial(at_points, Grid.gram_matrix)),
        ("`certify`", "points", 10**6, partial(at_points, theory.certify)),
        ("`mass_matrix`", "functions", 6000, partial(on_grid, Grid.mass_matrix)),
        ("`riesz_bounds`", "functions", 6000, partial(on_grid, theory.riesz_bounds)),
        ("`required_samples`", "functions", 6000, partial(on_grid, theory.required_samples)),
        ("`IndexSet`, its operations", "indices", 10_000, on_lattice),
        ("`interpolate`", "evaluations", 10_000, surrogate),
    ]


def measure(make: Callable[[int], Call], size: int) -> tuple[float, float]:
    with threadpool_limits(1):
        return measured(make(size))


def run(options: Namespace) -> None:
    tenfold = ["Time, s", "At ten times, s", "Factor", "Memory, MB", "At ten times, MB"]
    header("Call", "Size", *tenfold)
    with tempfile.TemporaryDirectory() as folder:
        for name, unit, size, make in cases(folder):
            (short, small), (long, large) = (
                apart(partial(measure, make, own)) for own in (size, 10 * size)
            )
            row(name, f"{size:,} {unit}", short, long, long / short, round(small), round(large))
