"""`to_sql` equals `predict` in real databases."""

import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest
from sgfit import (
    FixedGridRegressor,
    Grid,
    SparseGridClassifier,
    SparseGridRegressor,
    Steps,
    Taxonomy,
    interpolate,
)

NAME, LABEL = 'it\'s "size"; --', "O'Brien'); DROP TABLE t; --"


def in_duckdb(expression, table):
    with duckdb.connect() as connection:
        connection.register("source", table)
        query = f"SELECT {expression} FROM source ORDER BY row_number"
        return np.ravel(connection.sql(query).fetchall())


def in_sqlite(expression, table):
    with closing(sqlite3.connect(":memory:")) as connection:
        table.to_sql("source", connection)
        query = f"SELECT {expression} FROM source ORDER BY row_number"
        return np.ravel(connection.execute(query).fetchall())


@pytest.fixture(params=[in_duckdb, in_sqlite])
def check(request):
    def compare(model, table, expected):
        values = request.param(model.to_sql(), table.assign(row_number=range(len(table))))
        np.testing.assert_allclose(values, expected, rtol=1e-9, atol=1e-9)

    return compare


def table_of(count, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            NAME: rng.lognormal(size=count),
            "gaps": np.where(rng.random(count) < 0.2, np.nan, rng.normal(size=count)),
            "label": rng.choice([LABEL, "b", None, *"cdefghijklmnopqrstu"], count),
            "count": rng.integers(0, 7, count),
            "flag": rng.random(count) < 0.3,
            "code": pd.Categorical(rng.integers(1, 4, count)),
        }
    )


@pytest.mark.parametrize(
    "model",
    [
        SparseGridRegressor(detail=False),
        SparseGridRegressor(max_order=1),
        SparseGridRegressor(
            detail=False, axes={"gaps": Steps(), "code": Taxonomy({1: "x", 2: "x", 3: "y"})}
        ),
    ],
)
def test_missing_unseen_and_out_of_range_values(check, model):
    X = table_of(4000, 0)
    slope = X["label"].isin([LABEL, "t"]) + 2.0 * X["label"].isna()
    y = (
        np.log(X[NAME]) * X["gaps"].fillna(3) * (1 + X["flag"])
        + slope * X["count"]
        + X["code"].astype(int)
    )
    model.fit(X, y + np.random.default_rng(1).normal(0, 0.3, len(X)))
    new = table_of(300, 2).astype({"code": float, "count": float})
    new.loc[::7, [NAME, "count", "code"]] = np.nan
    new.loc[::5, ["gaps", "label", "code"]] = [1e9, "unseen", 9]
    new.loc[::11, NAME] = -4
    check(model, new, model.predict(new))


def test_a_truncated_grid_an_interpolant_and_a_constant(check):
    T = np.random.default_rng(0).random((2000, 2))
    new = 1.4 * T[:100] - 0.2
    models = [
        FixedGridRegressor(Grid.sparse(2, 5), truncate=0.8).fit(T, np.sin(9 * T.prod(axis=1))),
        interpolate(lambda x: np.exp(x[:, 0] * x[:, 1]), [(0, 1)] * 2, tol=1e-4),
        SparseGridRegressor().fit(T, np.full(2000, -2.5)),
    ]
    for model in models:
        check(model, pd.DataFrame(new, columns=["x0", "x1"]), model.predict(new))


def test_a_time_needs_an_expression_and_nan_is_missing():
    X = pd.DataFrame({"t": pd.date_range("2020", periods=500), "x": [1.0, 2, np.nan, 4] * 125})
    model = SparseGridRegressor().fit(X, np.sin(np.arange(500) / 40) + X["x"].fillna(9))
    with pytest.raises(ValueError, match="give column 't' in seconds"):
        model.to_sql()
    expression = model.to_sql({"t": "epoch(t)", "x": "coalesce(x, 'NaN'::DOUBLE)"})
    np.testing.assert_allclose(
        in_duckdb(expression, X.assign(row_number=X.index)), model.predict(X), 1e-9
    )


def test_a_model_too_large_names_the_setting_for_a_smaller_one():
    T = np.random.default_rng(0).random((20_000, 2))
    y = np.sin(90 * T[:, 0] + 9 * np.sin(11 * T[:, 1])) * np.sin(170 * T[:, 1])
    with pytest.raises(ValueError, match=r"limit is 30,000.*detail=False"):
        SparseGridRegressor().fit(T, y).to_sql()
    assert len(SparseGridRegressor(detail=False).fit(T, y).to_sql()) < 10**6


@pytest.mark.parametrize("database", [in_duckdb, in_sqlite])
@pytest.mark.parametrize("labels", [[0, 1], [LABEL, "b", "c"]])
def test_a_classifier_gives_labels_and_probabilities(database, labels):
    table, new = table_of(800, 0), table_of(200, 1).assign(row_number=range(200))
    score = table["count"] + 2 * table["flag"] + np.random.default_rng(2).logistic(size=800)
    model = SparseGridClassifier(detail=False).fit(table, pd.qcut(score, len(labels), labels))
    X = new.drop(columns="row_number")
    assert database(model.to_sql(), new).tolist() == model.predict(X).tolist()
    for label, expected in zip(model.classes_, model.predict_proba(X).T, strict=True):
        np.testing.assert_allclose(
            database(model.to_sql(probability_of=label), new), expected, 1e-9
        )


def test_a_log_link(check):
    table = table_of(800, 0)
    y = np.random.default_rng(2).poisson(1 + table["count"])
    model = SparseGridRegressor(loss="poisson", detail=False).fit(table, y)
    check(model, table, model.predict(table))
