"""Friedman 1 beyond memory: streamed, through the command line, and on Dask."""

import contextlib
import io
import pickle
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sgfit import Batches, SparseGridRegressor

from benches.report import apart, header, megabytes, row, timed
from benches.simulations import FRIEDMAN, draw_friedman, friedman

BATCH = 500_000


def streamed(rows: int) -> tuple[float, float, float, float, bool]:
    def read() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return (draw_friedman(BATCH, seed) for seed in range(rows // BATCH))

    seconds, model = timed(partial(SparseGridRegressor(n_jobs=1).fit, Batches(read)))
    peak, reading = megabytes("VmHWM"), timed(lambda: sum(1 for _ in read()))[0]
    test = draw_friedman(100_000, 10**6)[0]
    error = float(np.mean((model.predict(test) - friedman(test)) ** 2))
    return seconds, reading, peak, error, set(model.terms_) == set(FRIEDMAN)


def command_line() -> None:
    import duckdb
    import pyarrow.parquet
    from sgfit.cli.main import main
    from sgfit.cli.reader import batches

    X, y = draw_friedman(10**7)
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "rows.parquet"))
        pyarrow.parquet.write_table(pyarrow.table([*X.T, y], names=[*"abcdefghij", "y"]), path)
        memory = timed(partial(SparseGridRegressor(n_jobs=1).fit, X, y), 2)[0]
        read = timed(lambda: sum(map(len, batches(duckdb.read_parquet(path)))), 2)[0]
        arguments = ["fit", path, "-t", "y", "-o", f"{folder}/model", "--n-jobs", "1"]
        with contextlib.redirect_stdout(io.StringIO()):
            whole = timed(partial(main, arguments), 2)[0]
    header(
        "`sgfit fit`, 1e7 rows of Parquet, s", "In memory, s", "One read, s", "Over fit and 3 reads"
    )
    row(whole, memory, read, whole / (memory + 3 * read))


def on_dask(workers: int, rows: int) -> tuple[float, float]:
    """Seconds, and megabytes of results that reach the client."""
    import dask.array as da
    from distributed import Client, LocalCluster

    def with_targets(seed: np.ndarray) -> np.ndarray:
        return np.column_stack(draw_friedman(10**6, int(seed[0, 0])))

    received = []

    def counted(gather: Callable, *arguments: object, **options: object) -> object:
        received.append(len(pickle.dumps(results := gather(*arguments, **options))))
        return results

    seeds = da.arange(rows // 10**6, chunks=1)[:, None]
    table = seeds.map_blocks(with_targets, chunks=(10**6, 11), meta=np.empty((0, 0)))
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=workers, **options) as cluster, Client(cluster) as client:
        fit = SparseGridRegressor(n_jobs=1).fit
        fit(table[: 2 * 10**6, :10], table[: 2 * 10**6, 10])  # so that the workers have imported
        client.gather = partial(counted, client.gather)
        return timed(partial(fit, table[:, :10], table[:, 10]))[0], sum(received) / 1e6


def run(options: Namespace) -> None:
    header(
        "Streamed rows", "Fit, s", "One read, s", "Peak memory, MB", "Squared error", "Right terms"
    )
    for rows in (10**7, 10**8):
        row(f"{rows:,}", *apart(partial(streamed, rows)))
    command_line()
    header("Dask workers", "Rows", "Fit, s", "Sent to the client, MB")
    for workers, rows in [(1, 10**8), (2, 10**8), (2, 10**7)]:
        row(workers, f"{rows:,}", *on_dask(workers, rows))
