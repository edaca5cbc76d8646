"""Counts, amounts and outliers."""

import numpy as np
import pandas as pd
import pytest
from sgfit import SparseGridRegressor
from sgfit.data.rows import Block
from sgfit.losses import Huber, Logistic, Loss, Tweedie
from sklearn.metrics import mean_tweedie_deviance


def uniform(rows, columns=6, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, (rows, columns))


def rate(X):
    return np.exp(X[:, 0] * X[:, 1] + 0.6 * np.cos(3 * X[:, 2]) + 0.5 * X[:, 3])


TERMS = {(0, 1), (2,), (3,)}


def tweedie(mean, rng):
    """With the power 1.5 and the dispersion 2."""
    return rng.gamma(rng.poisson(mean**0.5), mean**0.5)


LAWS = {
    "poisson": ("poisson", lambda mean, rng: rng.poisson(mean)),
    "overdispersed": ("poisson", lambda mean, rng: rng.poisson(rng.gamma(0.7, mean / 0.7))),
    "gamma": ("gamma", lambda mean, rng: rng.gamma(2, mean / 2)),
    "lognormal": ("gamma", lambda mean, rng: mean * rng.lognormal(-0.32, 0.8, len(mean))),
    "tweedie": ("tweedie", tweedie),
}


@pytest.mark.parametrize(
    "loss", [Loss(), Huber(bend=0.7), Logistic(0.3), *(Tweedie(power=p) for p in (1, 1.3, 2))]
)
def test_a_step_follows_the_deviance(loss):
    y, values = np.array([1.0, 1, 0.5, 2]), np.array([-0.5, 0.2, 1, 0])
    block = Block(np.empty((4, 0)), (y > 0.7 if loss.known_noise else y)[:, None] * 1.0)
    steps, weight = loss.newton(block, values)
    slopes = (loss.deviances(block, values + 1e-6) - loss.deviances(block, values - 1e-6)) / 2e-6
    np.testing.assert_allclose(steps * weight, -slopes / 2, atol=1e-8)
    if isinstance(loss, Tweedie):
        expected = mean_tweedie_deviance(y, np.exp(values), power=loss.power)
        assert loss.total(block, values) / 4 == pytest.approx(expected)


@pytest.mark.parametrize(("loss", "law"), LAWS.values(), ids=LAWS)
def test_a_known_rate_gives_its_terms_and_intervals(loss, law):
    rng, X, new = np.random.default_rng(1), uniform(20_000), uniform(20_000, seed=2)
    model = SparseGridRegressor(loss=loss).fit(X, law(5 * rate(X), rng))
    assert TERMS <= set(model.terms_) <= TERMS | {(0,), (1,)}
    mean, deviation = model.predict(new, return_std=True)
    assert np.abs(mean / (5 * rate(new)) - 1).mean() < 0.05
    np.testing.assert_allclose(
        model.intercept_ + model.contributions(new).sum(axis=1), np.log(mean)
    )
    (lower, upper), y = model.predict_interval(new, 0.8), law(5 * rate(new), rng)
    assert lower.min() >= 0
    for half in (mean < np.median(mean), mean >= np.median(mean)):
        closed, opened = ((lower <= y) & (y <= upper))[half], ((lower < y) & (y < upper))[half]
        assert opened.mean() - 0.03 < 0.8 < closed.mean() + 0.03
        # Under the lognormal law this figure scatters by 0.045 from seed to seed.
        assert np.std(((y - mean) / deviation)[half]) == pytest.approx(1, abs=0.15)
    assert "The terms add up to the log mean" in str(model.summary())


def test_the_gradient_is_that_of_the_mean():
    X = uniform(2000, 4)
    model, step = SparseGridRegressor(loss="gamma").fit(X, rate(X)), np.array([1e-7, 0, 0, 0])
    new = 0.9 * uniform(50, 4, 3)
    slopes = (model.predict(new + step) - model.predict(new - step)) / 2e-7
    np.testing.assert_allclose(model.gradient(new)[:, 0], slopes, atol=1e-5)
    np.testing.assert_allclose(model.predict(new), rate(new), rtol=0.02)


@pytest.mark.parametrize("rows", [30, 1000, 300_000])
def test_a_poisson_fit_has_the_observed_total(rows):
    rng, X = np.random.default_rng(1), uniform(rows)
    exposure = rng.exponential(size=rows)
    y = rng.poisson(exposure * rate(X) * rng.gamma(2, 0.5, rows))
    model = SparseGridRegressor(loss="poisson").fit(X, y, exposure=exposure)
    assert model.predict(X, exposure=exposure).sum() == pytest.approx(y.sum(), rel=1e-10)
    np.testing.assert_allclose(model.predict(X, exposure=2.5), 2.5 * model.predict(X))


def test_intervals_follow_the_exposure():
    rng, X = np.random.default_rng(1), uniform(10_000)
    exposure = rng.uniform(1, 100, len(X))
    model = SparseGridRegressor(loss="poisson").fit(
        X, rng.poisson(exposure * rate(X)), exposure=exposure
    )
    for size in (20, 100):
        lower, upper = model.predict_interval(X, 0.9, exposure=size)
        y = rng.poisson(size * rate(X))
        assert np.mean((lower <= y) & (y <= upper)) == pytest.approx(0.915, abs=0.025)
    assert not np.any(model.predict_interval(X[:3], exposure=0))


@pytest.mark.parametrize("shape", [(3, 4, 2), (5, 4, 1), (8, 5, 1), (5, 8, 2), (8, 20, 3)])
def test_aggregated_rows_give_the_effects_of_those_they_stand_for(shape):
    rng, count = np.random.default_rng(0), 60_000
    table = pd.DataFrame(rng.integers(0, shape, (count, 3)), columns=["region", "age", "idle"])
    effects = np.sin(2.0 * table["region"]) / 2 + (table["age"] / shape[1] - 0.6) ** 2 * 2
    table = table.assign(region=table["region"].astype(str) + "r", years=rng.uniform(0.1, 1, count))
    table["claims"] = rng.poisson(0.5 * np.exp(effects) * table["years"])
    columns = ["region", "age", "idle"]
    cells = table.groupby(columns, as_index=False).sum()
    each, summed = (
        SparseGridRegressor(loss="poisson").fit(t[columns], t["claims"], exposure=t["years"])
        for t in (table, cells)
    )
    assert each.terms_ == summed.terms_ == [("region",), ("age",)]
    effects = [model.contributions(cells[columns]) for model in (each, summed)]
    np.testing.assert_allclose(*effects, atol=0.03)


def test_a_category_without_events_has_a_small_finite_rate():
    kinds = pd.DataFrame({"kind": np.tile(list("abc"), 400)})
    y = np.random.default_rng(0).poisson(np.tile([0, 3, 300], 400))
    rates = SparseGridRegressor(loss="poisson").fit(kinds, y).predict(kinds[:3])
    assert 0 < rates[0] < 0.5
    np.testing.assert_allclose(rates[1:], [3, 300], rtol=0.1)


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_the_unit_of_an_amount_does_not_matter(scale):
    X = uniform(500)
    y, model = tweedie(rate(X), np.random.default_rng(1)), SparseGridRegressor(loss="tweedie")
    np.testing.assert_allclose(
        model.fit(X, y * scale).predict(X) / scale, model.fit(X, y).predict(X), rtol=1e-4
    )


@pytest.mark.parametrize("wild", [0, 30, 1e12])
def test_huber_ignores_a_tenth_of_wild_targets(wild):
    rng, X = np.random.default_rng(1), uniform(5000)
    y = 3 * np.log(rate(X)) + rng.normal(0, 0.3, len(X))
    y[::10] += wild * rng.choice([-1, 1], 500)
    model = SparseGridRegressor(loss="huber").fit(X, y)
    assert TERMS <= set(model.terms_) <= TERMS | {(0,), (1,)}
    assert np.mean((model.predict(X) - 3 * np.log(rate(X))) ** 2) < 0.002
    lower, upper = model.predict_interval(X, 0.8)
    assert np.mean((lower <= y) & (y <= upper)) == pytest.approx(0.8, abs=0.04)


def test_huber_finds_a_jump_far_beyond_the_noise():
    X = uniform(3000, 3)
    X[:, 0] = X[:, 0] > 0.7
    y = 1000 * X[:, 0] + X[:, 1] + np.random.default_rng(1).normal(0, 0.1, len(X))
    model = SparseGridRegressor(loss="huber").fit(X, y)
    np.testing.assert_allclose(model.predict(X), 1000 * X[:, 0] + X[:, 1], atol=0.1)


@pytest.mark.parametrize("loss", ["huber", "poisson", "gamma"])
@pytest.mark.parametrize("options", [{}, {"lattice": "tensor"}])
def test_constant_and_tiny_targets(loss, options):
    model = SparseGridRegressor(loss=loss, **options)
    np.testing.assert_allclose(model.fit(uniform(100), np.full(100, 3.0)).predict(uniform(5)), 3)
    assert np.isfinite(model.fit(uniform(2), [1, 4]).predict_interval(uniform(5))).all()


def test_zero_exposure_without_events_affects_nothing():
    X, y = uniform(400), np.r_[np.zeros(50), np.random.default_rng(0).poisson(2, 350)]
    model = SparseGridRegressor(loss="poisson")
    expected = model.fit(X[50:], y[50:]).predict(X)
    np.testing.assert_allclose(model.fit(X, y, exposure=np.arange(400) >= 50).predict(X), expected)


@pytest.mark.parametrize(
    ("options", "y", "exposure", "message"),
    [
        ({"loss": "poisson"}, [1, -2, -1], None, "2 negative value"),
        ({"loss": "poisson"}, [0, 0, 0], None, "all of y is zero"),
        ({"loss": "gamma"}, [1, 0, 2], None, "1 zero or negative.*tweedie"),
        ({"loss": "poisson"}, [1, 0, 2], [0, 0, 1], r"1 row\(s\) have zero exposure"),
        ({"loss": "poisson"}, [1, 0, 2], [1, -1, np.nan], "exposure has 2 negative, missing"),
        ({}, [1, 0, 2], [1, 2, 3], "exposure needs the loss"),
        ({"loss": "tweedie", "power": 0.5}, [1, 0, 2], None, "from 1 to 2"),
        ({"loss": "l1"}, [1, 0, 2], None, "loss must be one of"),
    ],
)
def test_bad_targets_are_named(options, y, exposure, message):
    with pytest.raises(ValueError, match=message):
        SparseGridRegressor(**options).fit(uniform(3), y, exposure=exposure)


def test_a_score_never_compares_rates_with_totals():
    rng, X = np.random.default_rng(1), uniform(2000)
    y = rng.poisson(10 * (exposure := rng.lognormal(size=2000)) * rate(X))
    model = SparseGridRegressor(loss="poisson").fit(X, y, exposure=exposure)
    assert model.score(X, y, exposure=exposure) > 0.9
    with pytest.raises(ValueError, match="score needs the exposure"):
        model.score(X, y)


@pytest.mark.parametrize("loss", ["squared_error", "huber", "poisson", "tweedie", "gamma"])
def test_one_tensor_finds_a_slope_and_a_bump(loss):
    rng = np.random.default_rng(1)
    X = rng.random((1000, 4))
    mean = np.exp(X[:, 0] + np.sin(3 * X[:, 1]))
    y = mean * rng.gamma(4, 1 / 4, 1000) if loss == "gamma" else rng.poisson(mean)
    model = SparseGridRegressor(loss=loss, lattice="tensor").fit(X, y)
    assert set(model.terms_) == {(0,), (1,), (0, 1)}
    assert np.std(model.predict(X) - mean) < 0.25 * mean.std()
