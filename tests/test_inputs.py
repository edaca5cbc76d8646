"""Tables as users bring them, and the right result for each."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sgfit import SparseGridRegressor
from sgfit.data import rows
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

N = 1500


def fit(X, y, **options):
    return SparseGridRegressor().fit(X, y, **options)


def truth(X):
    return np.sin(X[:, 0] / 20) + X[:, 1] * X[:, 2] / 2000


def whole_numbers(count=N, seed=0):
    """A table that every numeric type holds exactly."""
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 100, (count, 4)).astype(float)
    X[:, 3] = X[:, 3] > 50
    return X, truth(X) + rng.normal(0, 0.1, count)


def error(model, X, expected):
    return np.sqrt(np.mean((model.predict(X) - expected) ** 2))


@pytest.fixture(scope="module")
def clean():
    X, y = whole_numbers()
    return X, y, fit(X, y).predict(X)


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


CONTAINERS = {
    "pandas": pd.DataFrame,
    "pandas of mixed types": lambda X: pd.DataFrame(X).astype({0: "int8", 1: "Float32", 3: bool}),
    "pandas with Arrow types": lambda X: pd.DataFrame(X).astype("int64[pyarrow]"),
    "pandas of text": lambda X: pd.DataFrame(X).astype(str),
    "polars": lambda X: pl.DataFrame(X).cast({"column_0": pl.UInt8, "column_3": pl.Boolean}),
    "polars of decimals": lambda X: pl.DataFrame(X).cast(pl.Decimal(10, 2)),
    "arrow": lambda X: pa.table(list(X.T), names=list("abcd")),
    "lists": np.ndarray.tolist,
    "objects": lambda X: X.astype(object),
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "read-only": read_only,
    "big-endian": lambda X: X.astype(">f8"),
    "float32": lambda X: X.astype(np.float32),
    "integers": lambda X: X.astype(np.uint8),
}


@pytest.mark.parametrize("convert", CONTAINERS.values(), ids=CONTAINERS)
def test_every_container_gives_the_same_model(clean, convert):
    X, y, expected = clean
    np.testing.assert_array_equal(fit(convert(X), list(y)).predict(convert(X)), expected)


def test_the_order_of_the_rows_does_not_matter(clean):
    X, y, expected = clean
    order = np.argsort(y)
    np.testing.assert_array_equal(fit(X[order], y[order]).predict(X), expected)


def with_gaps(seed=0):
    rng = np.random.default_rng(seed)
    x, z, label = rng.random(N), rng.random(N), rng.choice(["a", "b", "c"], N)
    no_x, no_label = rng.random((2, N)) < 0.2
    f = np.where(no_x, 3 * z, x) + np.where(no_label, -2, label == "a")
    columns = {
        "x": [None if gap else value for gap, value in zip(no_x, x.tolist(), strict=True)],
        "z": z.tolist(),
        "label": [None if gap else str(value) for gap, value in zip(no_label, label, strict=True)],
    }
    return columns, f, f + rng.normal(0, 0.05, N)


GAPS = {
    "NaN": pd.DataFrame,
    "None": lambda c: pd.DataFrame(c, dtype=object),
    "NA": lambda c: pd.DataFrame(c).convert_dtypes(),
    "NA objects": lambda c: pd.DataFrame(c).convert_dtypes().astype(object),
    "Arrow types": lambda c: pd.DataFrame(c).convert_dtypes(dtype_backend="pyarrow"),
    "category": lambda c: pd.DataFrame(c).astype({"label": "category"}),
    "polars": pl.DataFrame,
    "polars category": lambda c: pl.DataFrame(c).cast({"label": pl.Categorical}),
    "arrow": pa.table,
    "lists": lambda c: [list(row) for row in zip(*c.values(), strict=True)],
}


@pytest.mark.parametrize("convert", GAPS.values(), ids=GAPS)
def test_missing_is_a_value_of_its_own(convert):
    columns, f, y = with_gaps()
    model = fit(convert(columns), y)
    assert error(model, convert(columns), f) < 0.01
    assert {("x", "z"), (0, 1)} & set(model.terms_)


def test_a_new_gap_and_a_new_category_get_the_average_effect():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.random(N) ** 2, "kind": rng.choice([*"aab"], N)})
    model = fit(X, X["x"] * (1 + (X["kind"] == "b")) + rng.normal(0, 0.05, N))
    gap, new = model.predict(pd.DataFrame({"x": [np.nan, 0.9], "kind": ["b", "z"]}))
    assert gap == pytest.approx(model.predict(X.assign(kind="b")).mean(), abs=1e-9)
    assert new == pytest.approx(model.predict(X.assign(x=0.9)).mean(), abs=1e-9)


TICKS = np.random.default_rng(0).integers(0, 1000, N)
START = np.datetime64("2023-11-14T22:13:20")
TIMES = {
    "epoch seconds": lambda: pd.Series(1.7e9 + TICKS),
    "nanoseconds": lambda: pd.Series(START + TICKS.astype("m8[ns]")),
    "seconds": lambda: pd.Series(START + TICKS.astype("m8[s]")),
    "zoned": lambda: (
        pd.Series(START + TICKS.astype("m8[D]")).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    ),
    "durations": lambda: pd.Series(TICKS.astype("m8[ms]")),
    "date objects": lambda: pd.Series([dt.date(2020, 1, 1) + dt.timedelta(int(t)) for t in TICKS]),
    "arrow dates": lambda: pd.Series(
        pa.array(START.astype("M8[D]") + TICKS), dtype="date32[pyarrow]"
    ),
}


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize("times", TIMES.values(), ids=TIMES)
def test_times_are_numbers_at_full_resolution(library, times):
    gap = np.arange(N) % 10 == 0
    y = np.where(gap, 5, np.sin(TICKS / 50))
    X = library(times().mask(gap).to_frame("when"))
    assert error(fit(X, y), X, y) < 0.003


def test_a_time_means_the_same_in_any_unit_and_zone():
    X = TIMES["zoned"]().to_frame("when")
    model = fit(X, np.sin(TICKS / 50))
    other = X.assign(when=X["when"].dt.tz_convert("America/Lima").dt.as_unit("ns"))
    for table in (other, pl.from_pandas(other), other.astype(object)):
        np.testing.assert_array_equal(model.predict(table), model.predict(X))
    with pytest.raises(ValueError, match="'when' held times in training, but now has numbers"):
        model.predict(pd.DataFrame({"when": [1.7e9]}))


def test_constant_empty_and_repeated_columns(clean):
    X, y, _ = clean
    wide = np.column_stack([X, np.full(N, 7.0), np.full(N, np.nan), X[:, 0]])
    model = fit(wide, y)
    assert error(model, wide, truth(X)) < 0.03
    changed = wide.copy()
    changed[:, 4:6] = [np.nan, 3]
    np.testing.assert_array_equal(model.predict(changed), model.predict(wide))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("oddity", ["five values", "zeros", "outlier"])
def test_odd_columns_fit_as_well(oddity, seed):
    rng = np.random.default_rng(seed)
    X = rng.random((4000, 3))
    if oddity == "five values":
        X[:, 0] = np.array([0, 0.01, 0.3, 0.9, 1])[rng.integers(0, 5, 4000)]
    if oddity == "zeros":
        X[40:, 0] = 0
    f = 4 * X[:, 0] ** 2 + np.sin(4 * X[:, 1])
    if oddity == "outlier":
        X[7, 0] = 1e12
    model = fit(X, f + rng.normal(0, 0.1, 4000))
    assert np.sqrt(np.mean(np.delete(model.predict(X) - f, 7) ** 2)) < 0.015
    assert sorted(model.terms_) == [(0,), (1,)]


@pytest.mark.parametrize(("scale", "shift"), [(1, 1e9), (1e12, 0), (1e-12, 0)])
def test_units_do_not_matter(clean, scale, shift):
    X, y, expected = clean
    moved = X * scale + shift
    np.testing.assert_allclose(fit(moved, y).predict(moved), expected, atol=1e-6)
    np.testing.assert_allclose(
        (fit(X, y * scale + shift).predict(X) - shift) / scale, expected, atol=1e-5
    )


def test_categories_are_matched_by_label():
    codes = np.random.default_rng(0).integers(1, 6, N)
    model = fit(pd.DataFrame({"c": pd.Categorical(codes)}), codes**2.0)
    backwards = pd.Categorical([4, 2], categories=[4, 2])
    for column in (backwards, [4.0, 2.0], ["4", "2"], np.array([4, 2], np.float32)):
        np.testing.assert_allclose(model.predict(pd.DataFrame({"c": column})), [16, 4], atol=1e-6)


def test_labels_that_differ_late_stay_apart():
    labels = np.tile([1234567.25, 1234567.75, 0.1], 100)
    model = SparseGridRegressor(categorical_features=[0]).fit(
        labels[:, None], np.tile([0, 1, 2], 100)
    )
    np.testing.assert_allclose(
        model.predict(labels[:3, None].astype(np.float32)), [0, 1, 2], atol=1e-6
    )


def test_a_damaged_numeric_column_is_not_fitted_as_categories():
    X = pd.DataFrame({"price": [*map(str, range(99)), "n/a"]})
    with pytest.raises(ValueError, match="'price' should hold numbers, but row 99 has 'n/a'"):
        fit(X, np.arange(100))


def test_identifiers_are_not_memorised():
    rng, count = np.random.default_rng(0), 20_000
    X = pd.DataFrame({"x": rng.random(count), "number": np.arange(count)})
    X["id"], X["code"] = X["number"].map("id{}".format), (X["number"] % 10_000).map("c{}".format)
    model = fit(X, X["x"] + rng.normal(size=count))
    assert model.terms_ == [("x",)]
    assert len(pickle.dumps(model)) < 2e6


def test_integer_codes_are_nearly_as_good_as_categories():
    rng = np.random.default_rng(0)
    X = np.column_stack([np.repeat(np.arange(300), 50), rng.random(15_000)])
    f = rng.normal(size=300)[X[:, 0].astype(int)] + X[:, 1]
    y = f + rng.normal(0, 1, 15_000)
    declared = error(SparseGridRegressor(categorical_features=[0]).fit(X, y), X, f)
    assert declared < 0.16
    assert error(fit(X, y), X, f) < 1.15 * declared


@pytest.mark.parametrize("noise", ["none", "coins", "normal"])
def test_few_distinct_rows_train_every_category(noise):
    rng = np.random.default_rng(0)
    a, b = rng.integers(0, 6, 6000), rng.integers(0, 3, 6000)
    f = rng.uniform(0.1, 0.9, (6, 3))[a, b]
    y = {"none": f, "coins": rng.random(6000) < f, "normal": rng.normal(f, 0.4)}[noise]
    X = pd.DataFrame({"a": a, "b": b}).astype("category")
    model = fit(X, y)
    assert np.abs(model.predict(X) - f).max() < (1e-6 if noise == "none" else 0.08)
    assert model.search_path_[-1].error == pytest.approx(np.std(y - f), rel=0.1, abs=1e-3)


def test_one_row_equals_its_value_in_a_batch():
    columns, _, y = with_gaps()
    X = pd.DataFrame(columns)
    model = fit(X, y)
    alone = [model.predict(X[k : k + 1])[0] for k in range(30)]
    np.testing.assert_array_equal(alone, model.predict(X)[:30])
    empty_row = pd.DataFrame({"x": [None], "z": [None], "label": [None]})
    assert np.isfinite(model.predict(empty_row)).all()
    assert model.predict(X[:0]).shape == (0,)


def test_other_columns_at_prediction_are_named():
    X, y = whole_numbers(100)
    X = pd.DataFrame(X, columns=list("abcd"))
    model = fit(X, y)
    for table, message in [
        (X.rename(columns={"a": "e"}), "unseen at fit time:\n- e\n.*missing:\n- a"),
        (X.drop(columns="c"), "missing:\n- c"),
        (X[list("bacd")], r"same order.*\n.*\['b', 'a'\]"),
        (X.assign(b="x"), "column 'b' should hold numbers, but row 0 has 'x'"),
        (X.assign(b=np.inf), "column 'b' has 100 infinite"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(table)


def test_beyond_the_range_is_the_value_at_the_edge(clean):
    X, y, _ = clean
    values = fit(X, y).predict([[x, 50, 50, 0] for x in (99 - 1e-9, 99, 99 + 1e-9, 1e300)])
    np.testing.assert_allclose(values, values[1], atol=1e-8)


def spoiled(values, value):
    values = values.copy()
    values[[3, 5]] = value
    return values


X0, Y0 = whole_numbers(50)


@pytest.mark.parametrize(
    ("X", "y", "options", "message"),
    [
        (pd.DataFrame({"a": Y0, "b": spoiled(Y0, -np.inf)}), Y0, {}, "column 'b' has 2 infinite"),
        (X0, spoiled(Y0, np.nan), {}, r"y has 2 missing \(NaN\) or infinite"),
        (X0, pd.Series(spoiled(Y0, np.nan), dtype="Float64"), {}, "y has 2 missing"),
        (X0, spoiled(Y0, np.inf), {}, "y has 2 missing"),
        (X0, ["low"] * 50, {}, "'y' should hold numbers, but row 0 has 'low'"),
        (X0, Y0[1:], {}, "X has 50 rows, but y has 49"),
        (X0, Y0, {"sample_weight": spoiled(Y0**2, -1)}, "sample_weight has 2 negative"),
        (X0, Y0, {"sample_weight": 0 * Y0}, "all 50 values of sample_weight are zero"),
        (X0, Y0, {"groups": spoiled(Y0, np.nan)}, "groups has 2 missing"),
        (X0[:0], Y0[:0], {}, r"X has 0 sample\(s\)"),
        (pd.DataFrame(X0, columns=list("abca")), Y0, {}, r"more than one column called \['a'\]"),
    ],
)
def test_bad_training_data_is_named(X, y, options, message):
    with pytest.raises(ValueError, match=message):
        fit(X, y, **options)


def test_weights_are_relative_and_zero_means_absent():
    columns, _, y = with_gaps()
    X, weight = pd.DataFrame(columns), np.random.default_rng(0).random(N)
    expected = fit(X, y, sample_weight=weight / weight.sum()).predict(X)
    extreme = pd.DataFrame({"x": [1e30, np.inf], "z": np.nan, "label": ["a", "new"]})
    padded = fit(
        pd.concat([extreme, X]), np.r_[1e99, np.nan, y], sample_weight=np.r_[0, 0, 1e9 * weight]
    )
    np.testing.assert_allclose(padded.predict(X), expected, atol=1e-8)


def test_weights_shift_the_fit():
    X = np.tile([[0.0], [1.0]], (200, 1))
    y = np.tile([0, 0, 1, 4], 100)
    model = fit(X, y, sample_weight=np.tile([3, 1, 1, 1], 100))
    np.testing.assert_allclose(model.predict([[0], [1]]), [0.25, 2], atol=0.02)


@pytest.mark.parametrize(("count", "columns"), [(1, 1), (2, 3), (10, 50), (60, 2000)])
def test_tiny_and_wide_tables_give_a_simple_model(count, columns):
    rng = np.random.default_rng(0)
    X, y = rng.random((count, columns)), rng.normal(size=count)
    model = fit(X, y)
    assert len(model.terms_) <= 1
    assert np.abs(model.predict(rng.random((99, columns)))).max() < 4


def test_a_constant_target_is_returned():
    model = fit(whole_numbers()[0], np.full(N, 0.1))
    assert model.terms_ == []
    assert model.predict(X0[:1]) == pytest.approx(0.1, rel=1e-15)


@pytest.mark.parametrize("copies", [2, 7])
def test_repeating_every_row_changes_nothing(clean, copies):
    X, y, expected = clean
    repeated = fit(np.tile(X, (copies, 1)), np.tile(y, copies))
    np.testing.assert_allclose(repeated.predict(X), expected, atol=1e-8)


@pytest.mark.parametrize("count", [4095, 4096, 4097])
def test_blocks_do_not_matter(monkeypatch, count):
    X, y = whole_numbers(count)
    expected = fit(X, y).predict(X)
    monkeypatch.setattr(rows, "SUMMED_VALUES", 1)
    monkeypatch.setattr("sgfit.model.BLOCK_VALUES", 1)
    small = X.astype(np.float32)
    np.testing.assert_array_equal(fit(small, y).predict(small), expected)


def test_scikit_learn_tools_work():
    X, y = whole_numbers(400)
    model = clone(
        SparseGridRegressor(max_order=np.int64(2), max_time=np.float32(99), n_jobs=np.int8(1))
    )
    pipeline = make_pipeline(StandardScaler(), model)
    search = GridSearchCV(
        pipeline, {"sparsegridregressor__max_order": np.arange(1, 3)}, cv=2, n_jobs=2
    )
    assert search.fit(X, y).best_params_ == {"sparsegridregressor__max_order": 2}
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


@pytest.mark.parametrize(
    "labels",
    [2**60 + np.arange(3), ["1_11", "11_1", "2_1"], pd.date_range("2020", periods=3, unit="ns")],
    ids=["large integers", "underscores", "dates"],
)
def test_labels_stay_apart_in_any_batch(labels):
    X = pd.DataFrame({"c": np.tile(labels, 2000)})
    declared = None if isinstance(labels, list) else ["c"]
    model = SparseGridRegressor(categorical_features=declared).fit(X, np.tile([0, 10, 20], 2000))
    few = X[:3].astype("M8[s]") if X["c"].dtype.kind == "M" else X[:3]
    np.testing.assert_allclose(model.predict(few), [0, 10, 20], atol=1e-6)


def test_periods_and_iso_dates_are_times_and_separators_are_refused():
    months = pd.period_range("2000", periods=200, freq="M")
    for column in (months, months.to_timestamp().astype(str)):
        X = pd.DataFrame({"t": column})
        assert error(fit(X, np.arange(200)), X, np.arange(200)) < 0.1
    with pytest.raises(ValueError, match="'n' should hold numbers, but row 1 has '1,000'"):
        fit(pd.DataFrame({"n": [f"{n:,}" for n in range(0, 50_000, 1000)]}), np.arange(50))
    with pytest.raises(ValueError, match="lazy frame; collect"):
        fit(pl.LazyFrame({"a": [1, 2]}), [1, 2])


def test_the_order_of_the_columns_does_not_matter():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((600, 4)), columns=list("abcd")).assign(e=rng.choice([*"xyz"], 600))
    y = (X["a"] > X["b"]) + np.sin(9 * X["c"]) * (X["e"] == "x") + rng.normal(0, 0.1, 600)
    first, second = (SparseGridRegressor().fit(own, y).predict(own) for own in (X, X[[*"dbeca"]]))
    np.testing.assert_allclose(first, second, atol=1e-4)
