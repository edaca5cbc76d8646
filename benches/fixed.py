"""`FixedGridRegressor` with alpha=0, beside the SciPy baseline and SG++."""

import os
import subprocess
import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path

import numpy as np
from sgfit import FixedGridRegressor, Grid
from sgfit.types import Floats

from benches.peers.hat_matrix import HatMatrixRegressor
from benches.report import header, row, timed


def sample(rows: int, dim: int, seed: int = 0) -> tuple[Floats, Floats]:
    """Bohn's function (25), in any dimension, with his noise."""
    rng = np.random.default_rng(seed)
    T = rng.random((rows, dim))
    return T, np.exp(-(T**2).sum(axis=1)) + T.prod(axis=1) + rng.normal(0, 0.01, rows)


def ours(dim: int, level: int, n_jobs: int = 1) -> FixedGridRegressor:
    return FixedGridRegressor(
        Grid.sparse(dim, level), alpha=0, bounds=[(0, 1)] * dim, n_jobs=n_jobs
    )


def sgpp(python: str, T: Floats, y: Floats, level: int, test: Floats) -> tuple[float, str, Floats]:
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in.npz"), Path(folder, "out.npy")
        np.savez(source, T=T, y=y, test=test)
        command = [python, Path(__file__).parent / "peers/sgpp.py", source, str(level), target]
        environment = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONSAFEPATH": "1"}
        seconds, steps = subprocess.check_output(command, env=environment, text=True).split()[-2:]
        return float(seconds), steps, np.load(target)


def run(options: Namespace) -> None:
    header("Work", "sgfit, s", "Beside", "Its time, s", "Its time / ours", "Largest difference")
    for dim, level, rows in [(2, 6, 10**6), (5, 3, 10**5)]:
        (T, y), test = sample(rows, dim), sample(10**6, dim, seed=1)[0]
        work = f"{dim} dimensions, level {level}"
        fit, model = timed(partial(ours(dim, level).fit, T, y), 5)
        peer_fit, peer = timed(partial(HatMatrixRegressor(dim, level).fit, T, y))
        predict, values = timed(partial(model.predict, test), 5)
        peer_predict, peer_values = timed(partial(peer.predict, test))
        gap = float(np.abs(values - peer_values).max())
        row(f"fit, {work}, {rows:,} rows", fit, "baseline", peer_fit, peer_fit / fit, gap)
        if options.sgpp:
            seconds, steps, peer_values = sgpp(options.sgpp, T, y, level, test[:10_000])
            sgpp_gap = float(np.abs(values[:10_000] - peer_values).max())
            row(
                "the same",
                fit,
                f"SG++, stopped after {steps} steps",
                seconds,
                seconds / fit,
                sgpp_gap,
            )
        work = f"predict, {work}, 1,000,000 rows"
        row(work, predict, "baseline", peer_predict, peer_predict / predict, gap)
    T, y = sample(10**7, 2)
    one, two = (timed(partial(ours(2, 6, n_jobs).fit, T, y), 9)[0] for n_jobs in (1, 2))
    floor = timed(lambda: (T.sum(), y.sum()), 9)[0]
    work = "fit, 2 dimensions, level 6, 10,000,000 rows"
    row(work, one, "NumPy's sum of X and y", floor, f"1 / {one / floor:.1f}", "")
    row("the same on two threads", two, "one thread", one, one / two, "")
    seconds, model = timed(partial(ours(2, 12).fit, T[: 10**6], y[: 10**6]))
    row(f"fit, 2 dimensions, level 12, 1,000,000 rows, {model.n_iter_} passes", seconds, *[""] * 4)
