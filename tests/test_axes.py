"""The axes that users choose, each where it should beat the default; and the tensor lattice."""

import numpy as np
import pandas as pd
import pytest
from sgfit import FixedGridRegressor, IndexSet, Knots, SparseGridRegressor, Steps, Taxonomy

REGRESSORS = pytest.mark.parametrize("regressor", [SparseGridRegressor, FixedGridRegressor])


def errors(regressor, axes, X, f, noise, count):
    """Squared errors on the rows after the first `count`: with the axes, and by default."""
    y = f + np.random.default_rng(1).normal(0, noise, len(f))
    models = (regressor(axes=given).fit(X[:count], y[:count]) for given in (axes, None))
    return [np.mean((model.predict(X[count:]) - f[count:]) ** 2) for model in models]


@REGRESSORS
def test_steps_at_known_edges(regressor):
    X = np.random.default_rng(0).uniform(0, 100, (5000, 2))
    f = np.array([3.0, 0, 1, 4])[np.digitize(X[:, 0], [18, 25, 67])] + X[:, 1] / 50
    chosen, default = errors(regressor, {0: Steps([18, 25, 67])}, X, f, 0.3, 1000)
    assert chosen < default / 10


def test_steps_from_the_data():
    X = np.random.default_rng(0).integers(0, 64, (5000, 2)).astype(float)
    X[::9, 0] = np.nan
    f = np.nan_to_num(X[:, 0] // 16 % 2 * 3, nan=7) + X[:, 1] / 50
    chosen, default = errors(SparseGridRegressor, {0: Steps()}, X, f, 0.3, 1000)
    assert chosen < default / 2


@REGRESSORS
def test_knots_at_known_bends(regressor):
    X = np.random.default_rng(0).uniform(-10, 40, (5000, 2))
    f = np.maximum(15.5 - X[:, 0], 0) + 2 * np.maximum(X[:, 0] - 24, 0)
    chosen, default = errors(regressor, {0: Knots([15.5, 24])}, X, f, 0.5, 500)
    assert chosen < default / 2


def test_knots_and_edges_beyond_the_rows_are_harmless():
    X = np.linspace(0, 1, 200)[:, None]
    model = SparseGridRegressor(axes={0: Knots([-5, -1, 0.5, 3, 9])}).fit(X, np.abs(X[:, 0] - 0.5))
    np.testing.assert_allclose(model.predict(X), np.abs(X[:, 0] - 0.5), atol=1e-3)
    model = SparseGridRegressor(axes={0: Steps([-5, 0.5, 9])}).fit(X, X[:, 0] >= 0.5)
    np.testing.assert_allclose(model.predict([[-9], [0.499], [0.5], [99]]), [0, 0, 1, 1], atol=1e-3)


@REGRESSORS
def test_a_taxonomy_lends_rare_and_unseen_cities_their_region(regressor):
    rng = np.random.default_rng(0)
    cities = rng.integers(0, 600, 5000)
    f = rng.normal(0, 1, 5)[cities // 120] + rng.normal(0, 0.7, 30)[cities // 20]
    X = pd.DataFrame({"city": [f"city {city}" for city in cities]})
    parents = {f"city {k}": (f"country {k // 120}", f"region {k // 20}") for k in range(600)}
    chosen, default = errors(regressor, {"city": Taxonomy(parents)}, X, f, 0.5, 1000)
    assert chosen < default / 10


def test_a_taxonomy_takes_gaps_and_uneven_depths():
    X = pd.DataFrame({"c": ["a", "b", "c", None] * 30})
    taxonomy = Taxonomy({"a": ("x", "y"), "b": "x", "c": "z", "new": "z"})
    model = SparseGridRegressor(axes={"c": taxonomy}).fit(X, [1, 2, 3, 9] * 30)
    np.testing.assert_allclose(
        model.predict(pd.DataFrame({"c": ["a", "b", None, "new"]})), [1, 2, 9, 3], atol=1e-3
    )


@pytest.mark.parametrize(
    ("axes", "message"),
    [
        ({"c": Taxonomy({"a": "x"})}, r"taxonomy of column 'c' lacks \['b'\]"),
        ({"c": Steps()}, "can only be a Taxonomy"),
        ({"x": Knots([np.nan])}, "finite values"),
        ({"x": "steps"}, "axes must map"),
        ({"z": Steps()}, "axes names the column 'z'"),
    ],
)
def test_bad_axes_are_named(axes, message):
    with pytest.raises(ValueError, match=message):
        SparseGridRegressor(axes=axes).fit(
            pd.DataFrame({"c": [*"ab"] * 9, "x": range(18)}), range(18)
        )


def test_the_tensor_lattice_grows_and_then_prunes_one_space():
    rng = np.random.default_rng(0)
    X = rng.random((3000, 6))
    f = np.sin(5 * X[:, 1]) * X[:, 4]
    model = SparseGridRegressor(lattice="tensor").fit(X, f + rng.normal(0, 0.1, 3000))
    (component,) = model.components()
    assert component.depths in [(0, 4, 0, 0, 1, 0), (0, 5, 0, 0, 1, 0)]
    assert np.mean((model.predict(X) - f) ** 2) < 3e-4
    actions = [step.action for step in model.search_path_]
    assert actions == sorted(actions)
    assert {"add", "prune"} == set(actions)
    assert model.project(IndexSet([component.depths])).predict(X) == pytest.approx(model.predict(X))


def test_the_gradient_is_that_of_the_prediction():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"a": rng.lognormal(size=2000), "b": rng.normal(size=2000), "c": rng.choice([*"xy"], 2000)}
    )
    model = SparseGridRegressor().fit(X, np.log(X["a"]) * X["b"] + (X["c"] == "x") * X["b"] ** 2)
    new = X[:300].assign(a=X["a"][:300] * 1.37, b=X["b"][:300] + 0.123)
    new.loc[0, "a"] = np.nan
    differences = [
        (model.predict(new.assign(**{c: new[c] + 1e-7})) - model.predict(new)) / 1e-7 for c in "ab"
    ]
    np.testing.assert_allclose(
        model.gradient(new), np.column_stack([*differences, np.zeros(300)]), atol=1e-4
    )
