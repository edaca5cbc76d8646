"""Pictures, exports and whole commands, each beside a peer or a floor."""

import io
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from sgfit import SparseGridRegressor

from benches.report import Comparison, compare
from benches.sweep import table, trees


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


def of_the_commands(folder: Path) -> Iterator[Comparison]:
    """Whole processes, on 100 rows."""
    X, y = table(100, 20)
    X.assign(y=y).to_csv(rows := folder / "rows.csv", index=False)
    command = partial(python, Path(sys.executable).with_name("sgfit"))
    script = partial(python, "-m", "benches.peers.script", rows, folder / "trees")
    model, out, title = folder / "small", folder / "out.csv", "a script with pandas and LightGBM"
    yield "`sgfit --help`", command("--help"), "importing Typer", python("-c", "import typer")
    yield "`sgfit fit`", command("fit", rows, "-t", "y", "-o", model), title, script()
    yield "`sgfit predict`", command("predict", model, rows, "-o", out), "the same", script(out)
    explain = command("explain", model)
    yield "`sgfit explain`", explain, "importing LightGBM", python("-c", "import lightgbm")


def run(options: Namespace) -> None:
    plt.switch_backend("agg")
    with tempfile.TemporaryDirectory() as folder:
        compare(chain(of_a_model(Path(folder)), of_the_commands(Path(folder))))
