"""Streams and Dask give the models that memory does."""

import os
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from sgfit import (
    Batches,
    FixedGridRegressor,
    Grid,
    OutlierWarning,
    SparseGridClassifier,
    SparseGridRegressor,
)
from sgfit.data import rows
from sklearn.exceptions import NotFittedError

RNG = np.random.default_rng(0)
T = RNG.random((20_000, 2))
Z = np.exp(T.prod(axis=1)) + RNG.normal(0, 0.01, len(T))
W = RNG.random(len(T)) * (np.arange(len(T)) % 9 > 0) * np.linspace(1, 50, len(T))


def sorted_table(count=60_000):
    """Sorted by one column, with a category that only the last rows have."""
    X = pd.DataFrame(np.random.default_rng(1).random((count, 3)), columns=list("abc"))
    X = X.sort_values("a", ignore_index=True).assign(kind=np.tile(["x", "y"], count // 2))
    X.loc[count - 50 :, "kind"] = "late"
    X.loc[: count // 4, "c"] = np.nan
    f = np.sin(6 * X["a"]) * X["b"] + X["kind"].map({"x": 0, "y": 1, "late": 5})
    return X, f, f + np.random.default_rng(2).normal(0, 0.2, count)


def stream(*columns, cuts=(0, 0, 7, 5000, 5000, 12_345)):
    return Batches(
        [tuple(c[a:b] for c in columns) for a, b in zip(cuts, [*cuts[1:], None], strict=True)]
    )


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    timeout = dask.config.set({"distributed.comm.timeouts.connect": "5s"})
    with (
        timeout,
        LocalCluster(n_workers=2, silence_logs=50, **options) as cluster,
        Client(cluster) as own,
    ):
        yield own


def fixed(level=4):
    return FixedGridRegressor(Grid.sparse(2, level), alpha=0, bounds=[(0, 1)] * 2)


@pytest.mark.parametrize("model", [fixed(), FixedGridRegressor(Grid.sparse(2, 9), alpha=1e-5)])
def test_a_streamed_fixed_fit_equals_the_one_in_memory(model):
    expected = model.fit(T, Z, W).predict(T)
    np.testing.assert_allclose(model.fit(stream(T, Z, W)).predict(T), expected, rtol=0, atol=1e-9)


def test_partial_fits_equal_one_fit():
    model = fixed().partial_fit(T[:20], Z[:20], W[:20])
    with pytest.raises(NotFittedError, match="Add rows"):
        model.predict(T)
    for part in (slice(20, 9000), slice(9000, None)):
        model.partial_fit(T[part], Z[part], W[part])
    np.testing.assert_allclose(model.predict(T), fixed().fit(T, Z, W).predict(T), rtol=0, atol=1e-9)
    with pytest.raises(ValueError, match="outside its bounds"):
        model.partial_fit(T + 1, Z)
    with pytest.warns(UserWarning, match="starts anew"):
        fixed().fit(T, Z).partial_fit(T, Z)


@pytest.mark.parametrize("sampled", [5000, 100_000])
def test_a_streamed_adaptive_fit_equals_the_one_in_memory(monkeypatch, sampled):
    monkeypatch.setattr(rows, "SAMPLE_ROWS", sampled)
    X, f, y = sorted_table()
    memory, streamed = SparseGridRegressor().fit(X, y), SparseGridRegressor().fit(stream(X, y))
    assert streamed.terms_ == memory.terms_
    np.testing.assert_allclose(streamed.predict(X), memory.predict(X), atol=1e-6)
    assert np.abs(streamed.predict(X) - f)[-50:].max() < 0.1


def test_a_stream_takes_groups_and_names_an_outlier_by_its_row():
    y, groups = np.where(np.arange(len(T)) == 15_000, 1e6, Z), np.arange(len(T)) // 50
    with pytest.warns(OutlierWarning, match="row 15000 "):
        model = SparseGridRegressor().fit(stream(T, y, np.ones(len(T)), groups))
    assert model.score(T, Z) > 0.99


def test_a_stream_is_read_three_times(monkeypatch):
    monkeypatch.setattr(rows, "SAMPLE_ROWS", 5000)
    for model in (fixed(), SparseGridRegressor()):
        passes = []
        model.fit(Batches(lambda passes=passes: passes.append(1) or [(T, Z)]))
        assert len(passes) == 3


def test_bad_streams_are_named():
    once, shrinking = iter([(T, Z)]), iter(range(900, 0, -1))
    for read, message in [
        (lambda: once, "gave no batch"),
        (lambda: [(T[: (n := next(shrinking))], Z[:n])], "changed between two passes"),
        (lambda: [T], "batch 0 is not a tuple"),
        (lambda: [(T, Z), (T[:, :1], Z)], "differ in their columns"),
        (lambda: [([[1.5]], [1]), ([["a"]], [2])], "'number' in one batch and 'category'"),
    ]:
        with pytest.raises(ValueError, match=message):
            SparseGridRegressor().fit(Batches(read))
    with pytest.raises(ValueError, match="several times"):
        Batches(once)


def test_dask_arrays(client):
    X = da.from_array(T, chunks=(3000, 1))
    model, expected = fixed().fit(X, da.from_array(Z, chunks=7000), W), fixed().fit(T, Z, W)
    lazy = model.predict(X)
    assert isinstance(lazy, da.Array)
    np.testing.assert_allclose(lazy.compute(), expected.predict(T), rtol=0, atol=1e-9)
    assert model.contributions(X).compute().shape == (len(T), 3)
    with pytest.raises(ValueError, match="y must be a Dask collection with the rows"):
        fixed().fit(X, Z[1:])


def test_dask_data_frames(client, monkeypatch):
    monkeypatch.setattr(rows, "SAMPLE_ROWS", 5000)
    X, _, y = sorted_table()
    frame = dd.from_pandas(X.assign(y=y), npartitions=5)
    model, memory = (
        SparseGridRegressor().fit(frame[list(X)], frame["y"]),
        SparseGridRegressor().fit(X, y),
    )
    assert model.terms_ == memory.terms_
    np.testing.assert_allclose(
        model.predict(frame[list(X)]).compute(), memory.predict(X), atol=1e-6
    )
    assert model.predict_interval(frame[list(X)])[0].compute().shape == (len(X),)


@pytest.mark.parametrize("fatal", [3, 9, 15], ids=["first pass", "second pass", "last pass"])
def test_a_killed_worker_changes_nothing(client, tmp_path, fatal):
    def fragile(block, folder=str(tmp_path), fatal=fatal):
        with open(Path(folder, "reads"), "ab") as log:
            log.write(b".")
            log.flush()
            if log.tell() == fatal:
                os._exit(1)
        return block

    X, y = da.from_array(T, chunks=(3500, 2)), da.from_array(Z, chunks=3500)
    client.wait_for_workers(2)
    survived = fixed().fit(X.map_blocks(fragile, meta=T[:0]), y)
    assert (tmp_path / "reads").stat().st_size > 18
    np.testing.assert_array_equal(survived.coef_, fixed().fit(X, y).coef_)


def test_other_losses_stream_and_distribute(client, monkeypatch):
    monkeypatch.setattr(rows, "SAMPLE_ROWS", 8192)
    rng, X = np.random.default_rng(3), da.from_array(T, (6000, 2))
    labels = np.where(
        rng.random(len(T)) < T[:, 0], "b", np.where(rng.random(len(T)) < T[:, 1], "c", "d")
    )
    labels[-40:] = "a"
    expected = SparseGridClassifier().fit(T, labels)
    for model in (
        SparseGridClassifier().fit(stream(T, labels)),
        SparseGridClassifier().fit(X, labels),
    ):
        assert model.classes_.tolist() == list("abcd")
        np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(T), atol=1e-6)
    np.testing.assert_array_equal(expected.predict(X).compute(), expected.predict(T))
    assert expected.score(X, labels) == expected.score(T, labels) > 0.5
    counts, model = rng.poisson(W * Z), SparseGridRegressor(loss="poisson")
    expected = model.fit(T, counts, exposure=W).predict_interval(T, exposure=W)
    batches = Batches([(T[k], counts[k], None, None, W[k]) for k in np.split(np.arange(len(T)), 4)])
    np.testing.assert_allclose(model.fit(batches).predict_interval(T, exposure=W), expected)
    lazy = model.fit(X, counts, exposure=W).predict_interval(X, exposure=W)
    np.testing.assert_allclose(dask.compute(*lazy), expected)


def test_a_wide_array_is_changed_a_bounded_piece_at_a_time():
    X = np.broadcast_to(0.0, (200_000, 500))
    mapped = rows.MappedRows(rows.ArrayRows(X.T, X[:, :1]), lambda block: block)
    assert mapped.reduce(len, int.__add__) == len(X)
    assert mapped.reduce(lambda block: block.X.size, max) <= rows.SAMPLE_VALUES
