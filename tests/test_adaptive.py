"""The adaptive fit finds the true terms, and obeys its options."""

import itertools
import time

import numpy as np
import pandas as pd
import pytest
from sgfit import FixedGridRegressor, OutlierWarning, SparseGridRegressor
from sgfit.adaptive import finish
from sgfit.data import rows

TAU = 2 * np.pi
FRIEDMAN = {(0,), (1,), (2,), (3,), (4,), (0, 1)}


def friedman(X):
    x = X.T
    return 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]


def noisy_friedman(count, columns=10, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((count, columns))
    return X, friedman(X) + rng.normal(size=count)


def squared_error(model, columns=10):
    X = noisy_friedman(5000, columns, seed=99)[0]
    return np.mean((model.predict(X) - friedman(X)) ** 2)


@pytest.mark.parametrize(("count", "columns"), [(5000, 40), (8000, 300)])
def test_friedman_has_exactly_its_terms(count, columns):
    model = SparseGridRegressor().fit(*noisy_friedman(count, columns))
    assert set(model.terms_) == FRIEDMAN
    assert model.terms_[0] == (3,)
    assert squared_error(model, columns) < 0.03


def test_friedman_without_noise():
    X = noisy_friedman(20_000)[0]
    model = SparseGridRegressor().fit(X, friedman(X))
    assert set(model.terms_) == FRIEDMAN
    assert squared_error(model) < 1e-5


@pytest.mark.parametrize("columns", [12, 120])
@pytest.mark.parametrize(
    ("function", "term"),
    [
        (lambda x, y, z: np.cos(TAU * x), (3,)),
        (lambda x, y, z: x * y, (3, 7)),
        (lambda x, y, z: np.sign(x * y), (3, 7)),
        (lambda x, y, z: np.sin(TAU * x) * np.sin(TAU * y), (3, 7)),
        (lambda x, y, z: x * y * z, (3, 7, 11)),
    ],
)
def test_terms_that_no_single_step_reaches_are_found(function, term, columns):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (4000, columns))
    model = SparseGridRegressor().fit(X, function(*X[:, [3, 7, 11]].T) + rng.normal(0, 0.1, 4000))
    assert model.terms_[0] == term
    assert all(set(other) <= set(term) for other in model.terms_)


@pytest.mark.parametrize("count", [100, 1000, 20_000])
def test_pure_noise_gives_the_constant(count):
    rng = np.random.default_rng(0)
    X, y = rng.random((count, 10)), rng.normal(size=count)
    model = SparseGridRegressor().fit(X, y)
    assert model.terms_ == []
    np.testing.assert_allclose(model.predict(X), y.mean())


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["growing noise", "zeros", "step", "pole", "correlated"])
def test_awkward_targets_bring_no_spurious_terms(kind, seed):
    rng = np.random.default_rng(seed)
    X, noise = rng.random((5000, 8)), rng.normal(size=5000)
    if kind == "growing noise":
        X[:, 1] = rng.lognormal(size=5000)
    if kind == "correlated":
        X = 0.7**0.5 * rng.normal(size=(5000, 1)) + 0.3**0.5 * rng.normal(size=X.shape)
    y, terms = {
        "growing noise": (5 * X[:, 0] + noise * X[:, 1], {(0,)}),
        "zeros": ((rng.random(5000) < 0.1 * X[:, 0]) * rng.lognormal(size=5000), {(0,)}),
        "step": (1.0 * (X[:, 0] > 0.37), {(0,)}),
        "pole": (1 / (X[:, 0] + 1e-3), {(0,)}),
        "correlated": (np.sin(2 * X[:, 0]) + X[:, 1] ** 2 + X[:, 2] + noise, {(0,), (1,), (2,)}),
    }[kind]
    assert set(SparseGridRegressor().fit(X, y).terms_) == terms


@pytest.mark.parametrize("size", [1e3, -1e12])
def test_a_far_off_target_is_named_and_hides_nothing(size):
    X, y = noisy_friedman(5000)
    y[1234] += size
    with pytest.warns(OutlierWarning, match="row 1234 .*robust loss"):
        model = SparseGridRegressor().fit(X, y)
    assert set(model.terms_) == FRIEDMAN
    assert squared_error(model) < 0.03


def test_columns_that_only_identify_a_group_stay_out():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(200), 20)
    X = np.column_stack([rng.random((4000, 2)), rng.random((200, 5))[groups]])
    y = 3 * X[:, 0] + 4 * X[:, 2] + rng.normal(size=200)[groups] + rng.normal(0, 0.5, 4000)
    labels = [f"patient {group}" for group in groups]
    assert sorted(SparseGridRegressor().fit(X, y, groups=labels).terms_) == [(0,), (2,)]
    assert len(SparseGridRegressor().fit(X, y).terms_) > 2
    assert SparseGridRegressor().fit(X, y, groups=np.zeros(4000)).predict(X).shape == (4000,)


def rough(count, seed=0):
    """Hundreds of small bumps over two columns, more than a core can hold."""
    rng = np.random.default_rng(seed)
    X = rng.random((count, 4))
    f = np.sin(90 * X[:, 0] + 9 * np.sin(11 * X[:, 1])) * np.sin(70 * X[:, 1]) + 2 * X[:, 2]
    return X, f, f + rng.normal(0, 0.2, count)


def test_detail_fits_rough_structure_without_spurious_terms():
    X, _, y = rough(40_000)
    model = SparseGridRegressor().fit(X, y)
    X, f, _ = rough(5000, seed=1)
    assert np.mean((model.predict(X) - f) ** 2) < 0.04
    assert set(model.terms_) <= {(0,), (1,), (2,), (0, 1)}
    assert model.search_path_[-1].action == "detail"


@pytest.mark.parametrize("data", [noisy_friedman(30_000), rough(20_000)[::2], rough(600)[::2]])
def test_the_model_is_the_same_on_any_number_of_threads(data):
    one, two = (SparseGridRegressor(n_jobs=n).fit(*data).predict(data[0]) for n in (1, 2))
    np.testing.assert_array_equal(one, two)


@pytest.mark.parametrize("row_cost", [1500, 0], ids=["gram", "conjugate gradients"])
def test_rows_beyond_the_sample_count(monkeypatch, row_cost):
    monkeypatch.setattr(rows, "SAMPLE_ROWS", 5000)
    monkeypatch.setattr(finish, "ROW_COST", row_cost)
    X, y = noisy_friedman(200_000)
    y[77] = 1e9
    with pytest.warns(OutlierWarning, match="row 77 "):
        model = SparseGridRegressor().fit(X, y, sample_weight=1 + X[:, 9])
    assert set(model.terms_) == FRIEDMAN
    assert squared_error(model) < (0.002 if row_cost else 0.008)


def test_detail_is_kept_when_all_rows_are_solved(monkeypatch):
    monkeypatch.setattr(rows, "SAMPLE_ROWS", 40_000)
    X, f, y = rough(100_000)
    assert np.mean((SparseGridRegressor().fit(X, y).predict(X) - f) ** 2) < 0.04


@pytest.mark.parametrize("count", [500, 5000])
def test_terms_can_be_limited_and_required(count):
    X, y = noisy_friedman(count, 7)
    X = pd.DataFrame(X, columns=list("abcdefg"))

    def terms(**options):
        return set(SparseGridRegressor(**options).fit(X, y).terms_)

    assert {len(term) for term in terms(max_order=1)} == {1}
    assert not any({"a", "b"} <= set(term) for term in terms(exclude=[("b", "a")]))
    assert not any("d" in term for term in terms(exclude=["d"]))
    assert {("f",), ("e", "g"), ("a", "b")} <= terms(include=["f", ("g", 4)])
    assert {t for t in terms(max_order=1, include=[("a", "b")]) if len(t) > 1} == {("a", "b")}


def test_bounds_let_the_model_reach_beyond_the_rows():
    X = np.random.default_rng(0).uniform(0.1, 0.9, (500, 2))
    model = SparseGridRegressor(bounds={0: (0, 1)}).fit(X, X.sum(axis=1))
    np.testing.assert_allclose(model.predict([[1, 1], [-5, 0.5]]), [1.9, 0.5], atol=0.01)


@pytest.mark.parametrize("ticks", [1, 30, 300])
def test_max_time_returns_the_best_model_so_far(monkeypatch, ticks):
    X, f, y = rough(10_000)
    monkeypatch.setattr(time, "monotonic", itertools.count().__next__)
    model = SparseGridRegressor(max_time=ticks).fit(X, y)
    assert time.monotonic() < ticks + 40
    assert np.mean((model.predict(X) - f) ** 2) < 0.5 * f.var()


def test_the_path_shows_what_was_added_and_gained():
    path = pd.DataFrame(SparseGridRegressor().fit(*noisy_friedman(5000)).search_path_)
    assert path.loc[0, ["action", "term", "depths"]].tolist() == ["add", (3,), (1,)]
    assert path.groupby("term")["gain"].sum()[(0, 1)] > 500
    assert path["error"].iloc[-1] == pytest.approx(1, abs=0.03)


def test_progress_is_shown_only_on_request_or_on_a_terminal(capsys):
    for verbose in (None, True):
        SparseGridRegressor(verbose=verbose).fit(*noisy_friedman(200))
        captured = capsys.readouterr()
        assert (captured.out, bool(captured.err)) == ("", bool(verbose))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_order": 0}, "max_order must be a whole number"),
        ({"max_time": -1}, "max_time must be"),
        ({"include": [(0, 99)]}, "include names the column 99"),
        ({"exclude": ["age"]}, "exclude names the column 'age'"),
        ({"include": [(0, 1)], "exclude": [1]}, r"\(0, 1\) is in include, but exclude"),
        ({"categorical_features": [True]}, "1 flags for 10 columns"),
        ({"categorical_features": [0], "bounds": {0: (0, 1)}}, "takes no bounds"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        SparseGridRegressor(**options).fit(*noisy_friedman(30))


def simple(count):
    rng = np.random.default_rng(0)
    X = rng.random((count, 4))
    f = np.sin(6 * X[:, 0]) + X[:, 1]
    return X, f, f + rng.normal(0, 0.1, count)


@pytest.mark.parametrize("count", [1, 2, 3, 5, 10, 15])
def test_a_few_groups_hide_no_term(count):
    X, f, y = simple(3000)
    model = SparseGridRegressor().fit(X, y, groups=np.arange(3000) % count)
    assert model.terms_ == [(0,), (1,)]
    assert np.std(model.predict(X) - f) < 0.015


@pytest.mark.parametrize("regressor", [SparseGridRegressor, FixedGridRegressor])
def test_a_few_heavy_weights_hide_no_term(regressor):
    X, f, y = simple(3000)
    model = regressor().fit(X, y, np.where(np.arange(3000) < 10, 1000, 1))
    assert np.std(model.predict(X) - f) < 0.12


@pytest.mark.parametrize(("count", "columns"), [(6, 1), (26, 1), (30, 10), (200, 30), (1000, 100)])
def test_a_linear_target_is_found_from_few_rows_or_in_many_columns(count, columns):
    rng = np.random.default_rng(0)
    X = rng.random((count + 500, columns))
    model = SparseGridRegressor().fit(X[:count], X[:count].sum(axis=1) + rng.normal(0, 0.01, count))
    assert sorted(model.terms_) == [(column,) for column in range(columns)]
    inside = X.clip(X[:count].min(axis=0), X[:count].max(axis=0))
    assert np.std(model.predict(inside) - inside.sum(axis=1)) < 0.02


def test_two_columns_that_count_only_by_their_difference():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(2000, 1)) + rng.normal(0, 0.003, (2000, 2))
    f = 300 * (X[:, 0] - X[:, 1])
    assert np.std(SparseGridRegressor().fit(X, f + rng.normal(0, 0.1, 2000)).predict(X) - f) < 0.02


def test_a_rare_effect_is_no_outlier():
    X = np.column_stack([np.arange(2000) < 5, np.random.default_rng(0).random(2000)])
    model = SparseGridRegressor().fit(X, X @ [50, 1] + np.sin(np.arange(2000)) / 10)
    np.testing.assert_allclose(model.predict([[1, 0.1], [1, 0.9]]), [50.1, 50.9], atol=0.15)
