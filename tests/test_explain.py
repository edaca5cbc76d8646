"""Contributions, tables, Sobol indices, intervals and the summary."""

import pickle
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sgfit import FixedGridRegressor, Grid, SparseGridRegressor, Steps, interpolate


def mixed(count=3000, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"size": rng.lognormal(size=count), "kind": rng.choice([*"aabc"], count)})
    X["age"] = np.where(rng.random(count) < 0.1, np.nan, rng.random(count))
    X["when"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 999, count), "D")
    slopes = X["kind"].map({"a": 1, "b": -1, "c": 3})
    f = np.log(X["size"]) + slopes * X["age"].fillna(2) + X["when"].dt.year
    return X, f + rng.normal(0, 0.1, count)


X, Y = mixed()


@pytest.fixture(scope="module", params=[SparseGridRegressor, FixedGridRegressor])
def model(request):
    return request.param().fit(X, Y)


def test_contributions_and_attributions_sum_to_the_prediction(model):
    new = mixed(200, 1)[0].assign(kind=[*"abzc"] * 50)
    for parts, width in [
        (model.contributions(new), len(model.terms_)),
        (model.attributions(new), 4),
    ]:
        assert parts.shape == (200, width)
        np.testing.assert_allclose(model.intercept_ + parts.sum(axis=1), model.predict(new), 1e-11)


def test_terms_average_to_zero_along_each_column(model):
    for column in X:
        others = {name: X[name][7] for name in X if name != column}
        averages = model.contributions(X.assign(**others)).mean(axis=0)
        assert np.abs(averages[[column in term for term in model.terms_]]).max() < 1e-9


def test_attributions_are_shapley_values():
    s = interpolate(lambda x: x[:, 0] * x[:, 1] * (1 + x[:, 2]) + x[:, 2], [(0, 1)] * 3)
    x = np.array([0.9, 0.2, 0.7])

    def worth(known):
        return s.predict([np.where(np.isin(range(3), known), x, 0.5)])[0]

    expected = [
        sum(
            (worth([*known, j]) - worth(list(known))) / (3 * comb(2, size))
            for size in range(3)
            for known in combinations(set(range(3)) - {j}, size)
        )
        for j in range(3)
    ]
    np.testing.assert_allclose(s.attributions([x])[0], expected)


@pytest.mark.parametrize("term", ["size", ("age", "kind"), ("when",)])
def test_a_term_table_holds_the_contributions_in_the_users_units(model, term):
    table = pd.DataFrame(model.term_table(term))
    columns = tuple(table.columns[:-1])
    assert table.iloc[-1][:-1].isna().all()
    rows = X.iloc[np.zeros(len(table), int)].reset_index(drop=True).assign(**table[list(columns)])
    expected = model.contributions(rows)[:, model.terms_.index(columns)]
    np.testing.assert_allclose(table["effect"], expected, atol=1e-9)


def test_a_table_interpolates_its_term_exactly(model):
    table = pd.DataFrame(model.term_table("size")).dropna()
    expected = model.contributions(X)[:, model.terms_.index(("size",))]
    np.testing.assert_allclose(np.interp(X["size"], *table.to_numpy().T), expected, atol=1e-9)
    assert len(model.term_table("size", points=5)["effect"]) == 6
    with pytest.raises(ValueError, match="term names the column 'weight'"):
        model.term_table("weight")


def ishigami(x):
    return np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2


def test_sobol_indices_of_ishigami():
    T, bounds = np.random.default_rng(0).uniform(-np.pi, np.pi, (5000, 3)), [(-np.pi, np.pi)] * 3
    for fitted in (
        SparseGridRegressor(bounds=bounds).fit(T, ishigami(T)),
        interpolate(ishigami, bounds),
    ):
        indices = fitted.sobol_indices()
        np.testing.assert_allclose(indices.first_order, [0.3139, 0.4424, 0], atol=1e-3)
        np.testing.assert_allclose(indices.total, [0.5576, 0.4424, 0.2437], atol=1e-3)
        assert indices.terms[0, 2] == pytest.approx(0.2437, abs=1e-3)
        assert set(indices.marginals.values()) == {"uniform on its bounds"}
        assert indices.held_out_r2 > 0.999


def test_sobol_indices_of_the_g_function():
    a, T = np.array([0, 1, 4.5, 9, 99, 99, 99, 99]), np.random.default_rng(0).random((5000, 8))
    fitted = SparseGridRegressor(bounds=[(0, 1)] * 8).fit(
        T, np.prod((abs(4 * T - 2) + a) / (1 + a), 1)
    )
    parts, indices = 1 / (3 * (1 + a) ** 2), fitted.sobol_indices()
    variance = np.prod(1 + parts) - 1
    np.testing.assert_allclose(indices.first_order, parts / variance, atol=0.005)
    np.testing.assert_allclose(
        indices.total, parts / (1 + parts) * (1 + variance) / variance, atol=0.005
    )


@pytest.mark.parametrize("kind", ["adaptive", "fixed", "interpolant"])
def test_sobol_indices_follow_given_distributions(kind):
    def f(x):
        return x[:, 0] * x[:, 1] + x[:, 2]

    T, bounds = np.random.default_rng(0).uniform(-9, 9, (3000, 3)), [(-9, 9)] * 3
    fitted = {
        "adaptive": lambda: SparseGridRegressor(bounds=bounds).fit(T, f(T)),
        "fixed": lambda: FixedGridRegressor(Grid.sparse(3, 2), alpha=0, bounds=bounds).fit(T, f(T)),
        "interpolant": lambda: interpolate(f, bounds),
    }[kind]()
    indices = fitted.sobol_indices([stats.norm(1, 1), stats.uniform(0, 6), stats.binom(4, 0.5)])
    expected = {(0,): 9 / 16, (1,): 3 / 16, (0, 1): 3 / 16, (2,): 1 / 16}
    assert indices.variance == pytest.approx(16, rel=2e-3)
    assert {term: indices.terms[term] for term in expected} == pytest.approx(expected, abs=1e-3)


def test_sobol_indices_default_to_the_training_marginals(model):
    indices = model.sobol_indices()
    main = model.contributions(X)[:, model.terms_.index(("age",))]
    assert indices.first_order[2] * indices.variance == pytest.approx(main.var())
    assert set(indices.marginals.values()) == {"as in training"}
    one_kind = model.sobol_indices({"kind": {"a": 1}})
    assert (one_kind.total[1], one_kind.marginals["kind"]) == (0, "given")
    for wrong in ({"kind": {"z": 1}}, {"age": 3}, [None]):
        with pytest.raises(ValueError, match="needs a"):
            model.sobol_indices(wrong)


@pytest.mark.parametrize("regressor", [SparseGridRegressor, FixedGridRegressor])
def test_intervals_cover_where_it_is_quiet_and_where_it_is_noisy(regressor):
    rng = np.random.default_rng(0)
    T = rng.random((30_000, 4))
    deviation = 0.1 * np.exp(3 * T[:, 1])
    y = np.sin(5 * T[:, 0]) + deviation * rng.normal(size=len(T))
    fitted, new = regressor().fit(T[:8000], y[:8000]), slice(8000, None)
    for coverage in (0.5, 0.9):
        lower, upper = fitted.predict_interval(T[new], coverage)
        inside = (lower <= y[new]) & (y[new] <= upper)
        for half in (T[new, 1] < 0.5, T[new, 1] > 0.5):
            assert inside[half].mean() == pytest.approx(coverage, abs=0.03)
    mean, std = fitted.predict(T[new], return_std=True)
    np.testing.assert_array_equal(mean, fitted.predict(T[new]))
    assert np.abs(np.log(std / deviation[new])).mean() < 0.12


def test_intervals_of_a_grid_that_nearly_interpolates():
    rng = np.random.default_rng(0)
    T, y = rng.random((9000, 2)), rng.normal(size=9000)
    lower, upper = (
        FixedGridRegressor(Grid.sparse(2, 5), alpha=0).fit(T[:800], y[:800]).predict_interval(T)
    )
    assert np.mean(((lower <= y) & (y <= upper))[800:]) == pytest.approx(0.9, abs=0.04)


def test_intervals_cover_on_new_groups():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(1500), 20)
    T = np.column_stack([rng.random(30_000), rng.random((1500, 4))[groups]])
    y = 3 * T[:, 0] + rng.normal(size=1500)[groups] + rng.normal(0, 0.3, 30_000)
    fitted = SparseGridRegressor().fit(T[:6000], y[:6000], groups=groups[:6000])
    lower, upper = fitted.predict_interval(T[6000:])
    assert np.mean((lower <= y[6000:]) & (y[6000:] <= upper)) == pytest.approx(0.9, abs=0.04)


def test_intervals_of_tiny_tables_and_bad_requests():
    fitted = SparseGridRegressor().fit([[0], [1], [2], [3], [4]], [1, 3, 2, 5, 4])
    (narrow,), (wide,) = (np.ptp(fitted.predict_interval([[2]], c), axis=0) for c in (0.5, 0.999))
    assert 1 < narrow < wide < 20
    with pytest.raises(ValueError, match="between 0 and 1"):
        fitted.predict_interval([[2]], 90)
    with pytest.raises(ValueError, match="no held-out residuals"):
        interpolate(np.sin, [(0, 1)], max_evaluations=9).predict_interval([[0.5]])


def test_several_outputs_are_explained_one_at_a_time():
    fitted = FixedGridRegressor().fit(X, np.column_stack([Y, X["size"] > 1]))
    assert fitted.contributions(X).shape == (len(X), len(fitted.terms_), 2)
    assert fitted.attributions(X).shape == (len(X), 4, 2)
    assert fitted.predict_interval(X)[0].shape == (len(X), 2)
    assert fitted.output(1).terms_[0] == ("size",)
    np.testing.assert_allclose(fitted.output(1).predict(X), fitted.predict(X)[:, 1])
    with pytest.raises(ValueError, match=r"choose one with output\(k\)"):
        fitted.summary()


def test_the_summary_shows_correlation_and_names_near_duplicates():
    rng = np.random.default_rng(0)
    a, z, noise = rng.normal(size=(3, 4000))
    table = pd.DataFrame({"a": a, "<b>\x1b[2J": 0.6 * a + 0.8 * z, "a in cm": np.exp(a / 50)})
    summary = (
        SparseGridRegressor(exclude=["a in cm"])
        .fit(table, 2 * a + table.iloc[:, 1] + noise)
        .summary()
    )
    name, size, share, correlated = summary.rows[0]
    assert (name, float(size)) == ("a", pytest.approx(2, abs=0.1))
    assert float(share[:-1]) == pytest.approx(100 * 5.2 / 7.4, abs=3)
    assert float(correlated[:-1]) == pytest.approx(100 * 1.2 / 7.4, abs=3)
    assert "a ~ a in cm" in str(summary)
    assert "R² 0.8" in str(summary)
    assert "\x1b" not in str(summary)
    assert "<b>" not in summary._repr_html_()


def test_explanations_survive_pickling(model):
    expected = model.contributions(X)
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(copy.contributions(X), expected)
    np.testing.assert_array_equal(copy.predict_interval(X), model.predict_interval(X))


def test_a_table_of_steps_gives_their_edges():
    T = np.linspace(0, 9, 200)[:, None]
    table = SparseGridRegressor(axes={0: Steps([3, 6])}).fit(T, T[:, 0] // 3 == 1).term_table(0)
    np.testing.assert_allclose(
        [table[0], table["effect"]], [[0, 3, 6, np.nan], [-0.33, 0.67, -0.33, 0]], atol=0.01
    )
