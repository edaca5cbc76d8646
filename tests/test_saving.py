"""Saved models open whole, and damaged files are refused."""

import hashlib
import json
import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sgfit import (
    FixedGridRegressor,
    Grid,
    Knots,
    SparseGridClassifier,
    SparseGridRegressor,
    Steps,
    Taxonomy,
    interpolate,
    load,
)
from sgfit.saving import container

FORMATS = Path(__file__).parent / "formats"
ROWS = np.arange(240)
X = pd.DataFrame(
    {
        "x": np.where(ROWS % 11, np.sin(ROWS), np.nan),
        "city": np.array(["Lyon", "Nice", "Turin", None])[ROWS % 4],
        "when": pd.Timestamp("2020-01-01") + pd.to_timedelta(ROWS % 30, "D"),
        "band": pd.cut(np.cos(ROWS), [-1, 0, 1]),
        "size": ROWS % 7 / 6,
    }
)
Y = X["x"].fillna(2) * (1 + ROWS % 4) + (ROWS % 30 > 9) + X["band"].cat.codes + X["size"] ** 2
T = pd.DataFrame({"a": np.sin(ROWS) ** 2, "b": np.cos(7 * ROWS) ** 2})
AXES = {
    "when": Steps([np.datetime64("2020-01-11")]),
    "size": Knots([0.5]),
    "city": Taxonomy({"Lyon": "F", "Nice": "F", "Turin": "I"}),
}


def f(x):
    return np.exp(x[:, 0] * x[:, 1])


MODELS = {
    "adaptive": lambda: SparseGridRegressor(axes=AXES, include=[("x", "size")], detail=False).fit(
        X, Y
    ),
    "blend": lambda: SparseGridRegressor(bounds={"x": (-1, 1)}, n_jobs=np.int8(1)).fit(X, Y),
    "counts": lambda: SparseGridRegressor(loss="poisson", detail=False).fit(X, ROWS % 4 + ROWS % 3),
    "classes": lambda: SparseGridClassifier(detail=False).fit(X, pd.qcut(Y, 3, list("lmh"))),
    "two classes": lambda: SparseGridClassifier(class_weight={True: 2}).fit(X, Y > 2),
    "fixed": lambda: FixedGridRegressor(Grid.sparse(2, 2, "hat"), truncate=2).fit(T, np.exp(T)),
    "default fixed": lambda: FixedGridRegressor().fit(X, Y),
    "partial": lambda: FixedGridRegressor(Grid.sparse(2, 1), alpha=0).partial_fit(T, T["a"] ** 2),
    "interpolant": lambda: interpolate(f, {"a": (0, 1), "b": (0, 1)}, max_evaluations=100),
    "projection": lambda: MODELS["interpolant"]().components()[0].function,
}


def beyond_predictions(model, table):
    return model.predict_proba(table) if model.model_.classes else model.predict_interval(table)


def table_for(model):
    return T if len(model.model_.schema.names) == 2 else X


@pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)
def test_a_model_opens_whole(make, tmp_path):
    model = make()
    model.save(tmp_path / "first")
    table = table_for(model)
    for copy in (load(tmp_path / "first"), pickle.loads(pickle.dumps(model))):
        assert (type(copy), copy.terms_) == (type(model), model.terms_)
        np.testing.assert_array_equal(copy.predict(table), model.predict(table))
        np.testing.assert_array_equal(copy.contributions(table), model.contributions(table))
        if model.model_.diagnostics:
            np.testing.assert_array_equal(
                beyond_predictions(copy, table), beyond_predictions(model, table)
            )
        copy.save(tmp_path / "second")
        assert (tmp_path / "second").read_bytes() == (tmp_path / "first").read_bytes()


def test_loaded_models_go_on_working(tmp_path):
    for name in ("adaptive", "partial", "interpolant", "fixed"):
        MODELS[name]().save(tmp_path / name)
    adaptive = load(tmp_path / "adaptive")
    assert adaptive.search_path_ == MODELS["adaptive"]().search_path_
    np.testing.assert_array_equal(
        adaptive.predict(X), load(tmp_path / "adaptive").fit(X, Y).predict(X)
    )
    np.testing.assert_array_equal(load(tmp_path / "fixed").coef_, MODELS["fixed"]().coef_)
    halved = load(tmp_path / "partial").partial_fit(T, 0 * T["a"])
    np.testing.assert_allclose(2 * halved.coef_, MODELS["partial"]().coef_, atol=1e-12)
    assert interpolate(
        f, {"a": (0, 1), "b": (0, 1)}, tol=1e-4, start=load(tmp_path / "interpolant")
    ).converged_


@pytest.mark.parametrize("path", sorted(FORMATS.glob("*.sgfit")), ids=lambda path: path.name)
def test_files_of_every_format_open(path):
    model, expected = load(path), json.loads(path.with_suffix(".json").read_text())
    rows = table_for(model)[:4]
    assert model.predict(rows).ravel().tolist() == pytest.approx(expected["predictions"], abs=1e-11)
    np.testing.assert_allclose(beyond_predictions(model, rows), expected["beyond"], rtol=1e-12)
    assert [list(term) for term in model.terms_] == expected["terms"]


def test_the_present_format_has_its_files():
    assert len(list(FORMATS.glob(f"{container.VERSION}-*.sgfit"))) >= 3


def signed(content):
    return content + hashlib.sha256(content).digest()


DAMAGE = {
    "empty": (lambda b: b"", "not an sgfit model"),
    "a pickle": (lambda b: pickle.dumps([1] * 99), "not an sgfit model"),
    "truncated": (lambda b: b[: len(b) // 2], "truncated or was altered"),
    "only its header": (lambda b: b[:20], "truncated or was altered"),
    "one bit": (lambda b: b[:-99] + bytes([b[-99] ^ 1]) + b[-98:], "truncated or was altered"),
    "longer": (lambda b: b + b"\0", "truncated or was altered"),
    "newer": (lambda b: b[:6] + b"\x63" + b[7:], "format 99, newer than"),
    "oversized text": (lambda b: b[:8] + b"\xff" * 8 + b[16:], "oversized"),
    "another class": (
        lambda b: signed(b[:-32].replace(b"Interpolant", b"os.system\\n")),
        "damaged",
    ),
    "a wrong table": (
        lambda b: signed(b[:-32].replace(b'"outputs":1', b'"outputs":7')),
        r"needs \d+ values",
    ),
}


@pytest.mark.parametrize(("damage", "message"), DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_file_is_refused(damage, message, tmp_path):
    MODELS["interpolant"]().save(path := tmp_path / "model")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match=message):
        load(path)


def test_an_oversized_file_is_refused_unread(tmp_path):
    MODELS["interpolant"]().save(path := tmp_path / "model")
    os.truncate(path, 1 << 33)
    with pytest.raises(ValueError, match="oversized"):
        load(path)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError("no space left")

    (path := tmp_path / "model").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="no space"):
        MODELS["interpolant"]().save(path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_idle_columns_leave_only_their_range_in_the_file(tmp_path):
    X = np.random.default_rng(0).random((3000, 60))
    model = SparseGridRegressor().fit(X, np.sin(4 * X[:, 0]) + X[:, 1] * X[:, 59] * 0.1)
    model.save(path := tmp_path / "model")
    assert path.stat().st_size < 400_000
    assert np.array_equal(load(path).predict_interval(X), model.predict_interval(X))
