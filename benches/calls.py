"""The calls that take no table of the user's, each beside a peer or a floor."""

import io
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from scipy.linalg import eigvalsh
from sgfit import Grid, IndexSet, SparseGridRegressor, theory

from benches.peers.hat_matrix import HatMatrixRegressor
from benches.report import best, header, row
from benches.sweep import ratio, table, trees

Comparison = tuple[str, Callable[[], Any], str, Callable[[], Any]]


def curves(count: int) -> Any:
    figure = plt.figure(figsize=(5 * count**0.5, 3.8 * count**0.5), layout="constrained")
    for ax in np.ravel(figure.subplots(*[round(count**0.5)] * 2)):
        ax.plot(np.arange(40))
    return figure


def drawn(make: Callable[[], Any], form: str = "png", times: int = 1) -> None:
    for _ in range(times):
        (figure := make()).savefig(io.BytesIO(), format=form)
        plt.close(figure)


def python(*arguments: object) -> Callable[[], Any]:
    command = [sys.executable, *map(str, arguments)]
    return partial(subprocess.run, command, check=True, capture_output=True)


def of_a_model(folder: Path) -> Iterator[Comparison]:
    X, y = table(10_000, "text")
    model, peer = SparseGridRegressor(n_jobs=1, detail=False).fit(X, y), trees(X, y).booster_
    panels = len(model.terms_) + 2
    yield (
        "`plot()`, drawn",
        partial(drawn, model.plot),
        "nine plain curves",
        partial(drawn, partial(curves, 9)),
    )
    yield (
        "`report`",
        partial(model.report, folder / "report.html"),
        "as many plain curves in SVG",
        partial(drawn, partial(curves, 1), "svg", panels),
    )
    yield "`to_sql`", model.to_sql, "LightGBM's `dump_model`", peer.dump_model
    model.save(folder / "model")
    command = partial(python, Path(sys.executable).with_name("sgfit"))
    yield "`sgfit --help`", command("--help"), "importing Typer", python("-c", "import typer")
    explain = command("explain", folder / "model")
    yield "`sgfit explain`", explain, "importing LightGBM", python("-c", "import lightgbm")


def of_a_grid() -> Iterator[Comparison]:
    hats, peer = Grid.sparse(3, 4, "hat"), HatMatrixRegressor(3, 4)
    grid, T = Grid.sparse(3, 4), np.random.default_rng(0).random((100_000, 3))

    def gram() -> Any:
        design = peer.design(T)
        return design.T @ design

    def f(T: np.ndarray) -> np.ndarray:
        return np.exp(-(T**2).sum(axis=1))

    def spectrum() -> Any:
        return eigvalsh(grid.mass_matrix().toarray())

    design = partial(hats.design_matrix, T)
    yield "`design_matrix`", design, "the baseline's", partial(peer.design, T)
    yield "`gram_matrix`", partial(hats.gram_matrix, T), "the baseline's", gram
    yield "`normal_equations`", partial(hats.normal_equations, T, f(T)), "the same", gram
    yield (
        "`certify`",
        partial(theory.certify, grid, T),
        "that, and LAPACK's eigenvalues",
        lambda: eigvalsh(gram().toarray(), hats.mass_matrix().toarray()),
    )
    for call in (theory.riesz_bounds, theory.sup_sum_of_squares, theory.required_samples):
        yield f"`{call.__name__}`", partial(call, grid), "the mass matrix's eigenvalues", spectrum
    yield (
        "`best_approximation_error`",
        partial(theory.best_approximation_error, grid, f),
        "the function at 128³ points",
        lambda: f(np.random.default_rng(0).random((128**3, 3))),
    )


def of_a_lattice() -> Iterator[Comparison]:
    pairs = [{a: 2, b: 1} for a, b in combinations(range(300), 2)]
    halves = [pairs[::2], pairs[1::2]]

    def closed(generators: list[dict[int, int]]) -> set[Any]:
        return {
            tuple(factor for factor in ((a, i), (b, j)) if factor[1])
            for a, b in generators
            for i in range(3)
            for j in range(2)
        }

    (first, second), (one, other) = (IndexSet(h, 300) for h in halves), map(closed, halves)
    yield "`IndexSet(...)`", partial(IndexSet, pairs, 300), "a Python set", partial(closed, pairs)
    yield (
        "join and meet",
        lambda: (first | second, first & second),
        "those of Python sets",
        lambda: (one | other, one & other),
    )


def run(options: Namespace) -> None:
    plt.switch_backend("agg")
    header("Call", "Time, s", "Beside", "Our time / its")
    with tempfile.TemporaryDirectory() as folder:
        for comparisons in (of_a_model(Path(folder)), of_a_grid(), of_a_lattice()):
            for name, call, title, other in comparisons:
                row(name, seconds := best(call), title, ratio(seconds, best(other)))
