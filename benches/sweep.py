"""Every call on tables that nothing was tuned to, by each interface, beside a peer or a floor."""

import contextlib
import io
import tempfile
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import dask
import dask.dataframe as dd
import duckdb
import lightgbm
import numpy as np
import pandas as pd
import polars as pl
from sgfit import FixedGridRegressor, IndexSet, SparseGridClassifier, SparseGridRegressor, load
from sgfit.cli.main import main

from benches.peers.boosting import early_stopped
from benches.report import best, header, ratio, row, timed

SHAPES = [
    (min(rows, 10**5) if columns == 500 else rows, columns)
    for rows in (100, 10**4, 10**6)
    for columns in (2, 20, 500, "text")
]
WORDS = [3, 8, 25, 60, 200, 1000, 5000, 10**9]
"""The labels that each text column draws from; the last is an identifier."""


def table(rows: int, columns: int | str) -> tuple[pd.DataFrame, np.ndarray]:
    """Skewed, rounded and partly missing columns, with a kink, a jump and two interactions."""
    rng, count = np.random.default_rng(7), 2 if columns == "text" else int(columns)
    values = rng.normal(size=(count, rows))
    a, b, c, d = values[np.arange(4) % count]
    y = (
        np.abs(a - 0.5)
        + np.tanh(a * b)
        + (c > 0.8)
        + 0.3 * c * np.cos(d)
        + rng.normal(0, 0.5, rows)
    )
    values[1::3], values[2::3] = np.exp(values[1::3]), values[2::3].round(1)
    values[3::4, ::10] = np.nan
    X = pd.DataFrame(values.T, columns=[f"x{k}" for k in range(count)])
    for k, words in enumerate(WORDS if columns == "text" else []):
        codes = (words * rng.random(rows) ** 2).astype(int)
        X[f"t{k}"], y = [f"label {code}" for code in codes], y + np.sin(codes) * (k % 2 == 0) / 2
    return X, y


def as_categories(X: pd.DataFrame) -> pd.DataFrame:
    """LightGBM takes text only so, and the conversion counts in its time."""
    return X.astype({name: "category" for name in X if name[0] == "t"})


def trees(X: pd.DataFrame, y: Any, kind: Any = lightgbm.LGBMRegressor, **options: Any) -> Any:
    """Early-stopped, or with its default 100 trees beyond a million values."""
    if X.size <= 10**6:
        return early_stopped(as_categories(X), y, kind, **options)
    return kind(n_jobs=1, verbose=-1, **options).fit(as_categories(X), y)


def computed(call: Callable[[Any], Any], X: Any) -> Any:
    """Dask's results are lazy."""
    return np.asarray(call(X))


def command(*arguments: object) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        assert not main([*map(str, arguments)])


def measure(X: pd.DataFrame, y: np.ndarray, folder: Path) -> dict[str, tuple[float, float]]:
    """For each call, its seconds and those of what it is set beside."""
    results: dict[str, tuple[float, float]] = {}

    def add(name: str, call: Callable[[], Any], beside: float) -> None:
        results[name] = best(call), beside

    model, (peer_fit, peer) = SparseGridRegressor(n_jobs=1), timed(partial(trees, X, y))
    labels, counts = y > np.median(y), np.random.default_rng(0).poisson(np.exp(y / 3))
    add("`fit`, pandas / LightGBM", partial(model.fit, X, y), peer_fit)
    fifths = np.searchsorted(np.quantile(y, [0.2, 0.4, 0.6, 0.8]), y)
    for name, own, target, options in [
        ("two classes", SparseGridClassifier(), labels, {"kind": lightgbm.LGBMClassifier}),
        ("five classes", SparseGridClassifier(), fifths, {"kind": lightgbm.LGBMClassifier}),
        ("Poisson", SparseGridRegressor(loss="poisson"), counts, {"objective": "poisson"}),
        ("Huber", SparseGridRegressor(loss="huber"), y, {"objective": "huber"}),
    ]:
        beside, other = timed(partial(trees, X, target, **options), 1 if len(X) > 100 else 3)
        add(f"`fit`, {name} / LightGBM", partial(own.set_params(n_jobs=1).fit, X, target), beside)
        if name.endswith("classes"):
            beside = best(lambda: other.predict_proba(as_categories(X)))  # noqa: B023
            for call in (own.predict_proba, own.decision_function):
                add(f"`{call.__name__}`, {name} / LightGBM", partial(call, X), beside)
    add(
        "`FixedGridRegressor().fit` / LightGBM",
        partial(FixedGridRegressor(n_jobs=1).fit, X, y),
        peer_fit,
    )
    peer_predict = best(lambda: peer.predict(as_categories(X)))
    add("`predict`, pandas / LightGBM", partial(model.predict, X), peer_predict)
    few = X[:10_000]
    shapley = best(lambda: peer.predict(as_categories(few), pred_contrib=True))
    lazy = dd.from_pandas(X.assign(y=y), npartitions=4)
    forms = {"Polars": (pl.from_pandas(X), y), "Dask": (lazy.drop(columns="y"), lazy["y"])}
    forms |= {} if "t0" in X else {"NumPy": (np.ascontiguousarray(X), y)}
    for name, (own, target) in forms.items():
        other = SparseGridRegressor(n_jobs=1)
        gather = best(own.compute) if name == "Dask" else 0.0
        add(f"`fit`, {name} / LightGBM", partial(other.fit, own, target), gather + peer_fit)
        add(
            f"`predict`, {name} / LightGBM",
            partial(computed, other.predict, own),
            gather + peer_predict,
        )
        some = dd.from_pandas(few, npartitions=4) if name == "Dask" else own[: len(few)]
        add(
            f"`attributions`, {name} / LightGBM's SHAP",
            partial(computed, other.attributions, some),
            shapley,
        )
    add(
        "`predict_interval` / two of LightGBM's",
        partial(model.predict_interval, X),
        2 * peer_predict,
    )
    for call in (model.contributions, model.attributions, model.gradient):
        add(f"`{call.__name__}` / LightGBM's SHAP", partial(call, few), shapley)
    for call in (
        model.summary,
        model.sobol_indices,
        partial(model.term_table, "x0"),
        model.components,
        partial(model.project, IndexSet([{0: 3, 1: 3}], X.shape[1])),
    ):
        name = getattr(call, "func", call).__name__
        add(f"`{name}` / our fit", call, results["`fit`, pandas / LightGBM"][0])
    text, saved = folder / "trees", folder / "model"
    add(
        "`save` / LightGBM",
        partial(model.save, saved),
        best(partial(peer.booster_.save_model, text)),
    )
    add("`load` / LightGBM", partial(load, saved), best(partial(lightgbm.Booster, model_file=text)))
    for ending in ("csv", "parquet"):
        duckdb.from_df(X.assign(y=y)).create_view("rows")
        duckdb.sql(f"COPY rows TO '{(path := folder / f'rows.{ending}')}'")
        read = best(lambda: duckdb.sql(f"FROM '{path}'").df())
        fit = partial(command, "fit", path, "-t", "y", "-o", saved, "--n-jobs", 1)
        add(f"`sgfit fit`, {ending} / a read and LightGBM", fit, read + peer_fit)
        predict = partial(command, "predict", saved, path, "-o", folder / "out.csv", "--n-jobs", 1)
        add(f"`sgfit predict`, {ending} / a read and LightGBM", predict, read + peer_predict)
    return results


def run(options: Namespace) -> None:
    columns = {}
    # The first is run twice, so that no time includes an import.
    for shape in [SHAPES[0], *SHAPES]:
        X, y = table(*shape)
        with tempfile.TemporaryDirectory() as folder, dask.config.set(scheduler="synchronous"):
            columns[f"{len(X):,} × {shape[1]}"] = measure(X, y, Path(folder))
    header("Our time / the other's", *columns)
    first = next(iter(columns.values()))
    for name in first:
        row(
            name,
            *(ratio(*own[name]) if name in own else "" for own in columns.values()),
        )
    for name in ("`fit`, pandas / LightGBM", "`predict`, pandas / LightGBM"):
        row(
            name.replace(" / LightGBM", ", our seconds"),
            *(f"{own[name][0]:.2g}" for own in columns.values()),
        )
