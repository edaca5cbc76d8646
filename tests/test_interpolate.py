"""`interpolate`: its budget, its claims, its structure and its failures."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sgfit import EvaluationError, EvaluationInterrupt, Grid, IndexSet, interpolate, theory

CUBE = [(0, 1)] * 4
STRATEGIES = ["adaptive", "sparse", "full"]


def figure_3(x):
    return np.exp(-(x[:, 0] ** 2)) + np.exp(-(x[:, 1] ** 2 + x[:, 2] ** 2))


def as_printed(x):
    return np.exp(-(x[:, 0] ** 2)) + np.exp(-(x[:, 0] ** 2 + x[:, 1] ** 2))


def ishigami(x):
    return np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2


def error(s, f, bounds):
    X = np.random.default_rng(1).uniform(*np.transpose(bounds), (4000, len(bounds)))
    return np.sqrt(np.mean((s.predict(X) - f(X)) ** 2))


class Counted:
    def __init__(self, f):
        self.f, self.batches = f, []

    def __call__(self, x):
        values = self.f(x)
        self.batches.append(x.copy())
        return values

    @property
    def points(self):
        return np.vstack(self.batches)


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("budget", [1, 2, 9, 50, 333, 2000])
def test_the_budget_holds_and_no_point_is_called_twice(strategy, budget):
    f = Counted(ishigami)
    s = interpolate(f, [(-np.pi, np.pi)] * 3, max_evaluations=budget, strategy=strategy)
    assert len(np.unique(f.points, axis=0)) == len(f.points) == s.n_evaluations_ <= budget
    np.testing.assert_array_equal(s.points_, f.points)
    assert not s.converged_
    assert budget < 2000 or (len(f.batches) < 200 and s.n_evaluations_ > 1500)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_zeros_at_the_first_points_are_not_taken_for_convergence(strategy):
    bounds = [(-np.pi, np.pi)] * 3
    s = interpolate(ishigami, bounds, tol=0.2, strategy=strategy)
    assert s.converged_
    assert error(s, ishigami, bounds) < 0.3


@pytest.mark.parametrize(
    ("f", "terms"),
    [(figure_3, {(0,), (1,), (2,), (1, 2)}), (as_printed, {(0,), (1,), (0, 1)})],
)
def test_the_functions_of_figure_3(f, terms):
    results = {
        name: interpolate(f, CUBE, max_evaluations=1000, strategy=name) for name in STRATEGIES
    }
    adaptive, sparse, full = (error(s, f, CUBE) for s in results.values())
    assert adaptive < sparse / 10 < full / 10
    assert all(set(s.terms_) == terms for s in results.values())


@pytest.mark.parametrize("tol", [1e-2, 1e-4, 1e-6])
def test_a_claimed_tolerance_holds(tol):
    s = interpolate(figure_3, CUBE, tol=tol)
    assert s.converged_
    assert error(s, figure_3, CUBE) < 1.5 * tol


def test_the_sparse_strategy_fills_heglands_grid():
    s = interpolate(
        lambda x: np.exp(x[:, 0] * x[:, 1]), CUBE[:2], max_evaluations=65, strategy="sparse"
    )
    assert s.index_set_ == Grid.total_depth(2, 4).index_set
    s = interpolate(
        lambda x: np.exp(x[:, 0] * x[:, 1]), CUBE[:2], max_evaluations=25, strategy="full"
    )
    assert s.index_set_ == IndexSet([(2, 2)])


@pytest.mark.parametrize("dim", [40, 200])
def test_the_exact_structure_of_many_variables(dim):
    def f(x):
        centred = (x[:, 7] - 0.5) * (x[:, 20] - 0.5) * (x[:, -1] - 0.5)
        return (
            x[:, 10:20].sum(axis=1) + (x[:, 3] - 0.5) ** 2 + np.sin(x[:, 0] * x[:, 1]) + 9 * centred
        )

    s = interpolate(f, [(0, 1)] * dim, tol=1e-5)
    mains = {(k,) for k in [0, 1, 3, *range(10, 20)]}
    assert set(s.terms_) == mains | {(0, 1), (7, 20, dim - 1)}
    assert s.converged_
    assert s.n_evaluations_ < 3000


def test_gradient_integral_and_l2_error():
    s = interpolate(lambda x: x[:, 0] ** 2 * x[:, 1], [(0, 3), (-1, 2), (5, 7)], tol=1e-6)
    np.testing.assert_allclose(
        s.gradient([[1.3, 0.4, 6], [3, 2, 5]]), [[1.04, 1.69, 0], [12, 9, 0]], atol=0.01
    )
    assert s.integral() == pytest.approx(9 * 1.5 * 2, rel=1e-6)
    assert theory.squared_l2_error(s, lambda x: x[:, 0] ** 2 * x[:, 1]) < 4e-12


def test_categories_and_names():
    def f(x):
        stiffness = np.array([{"steel": 3.0, "wood": 1.0, "glass": -2.0}[name] for name in x[:, 1]])
        return stiffness * np.sin(x[:, 0].astype(float)) + x[:, 2].astype(float)

    bounds = {"load": (0, 2), "material": ["steel", "wood", "glass"], "bolts": {4, 6}}
    s = interpolate(f, bounds, tol=1e-5)
    table = pd.DataFrame(
        {"load": [0.3, 1.9, 1], "material": ["glass", "wood", "tin"], "bolts": [6, 4, 4]}
    )
    expected = [6 - 2 * np.sin(0.3), 4 + np.sin(1.9), 4 + 2 / 3 * np.sin(1)]
    np.testing.assert_allclose(s.predict(table), expected, atol=1e-4)
    assert set(s.terms_) == {("load",), ("material",), ("bolts",), ("load", "material")}
    assert s.integral() == pytest.approx(10 + 2 / 3 * (1 - np.cos(2)), abs=1e-4)


def test_only_categories_end_when_all_are_known():
    s = interpolate(lambda x: x[:, 0] * x[:, 1] ** 2, [[1, 2, 3], [0, 1, 2, 5]])
    assert (s.converged_, s.n_evaluations_) == (True, 12)
    assert s.predict([[3, 5]]) == pytest.approx(75)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_it_continues_from_an_earlier_result(strategy):
    f = Counted(figure_3)
    first = pickle.loads(pickle.dumps(interpolate(f, CUBE, max_evaluations=400, strategy=strategy)))
    second = interpolate(f, CUBE, max_evaluations=1500, strategy=strategy, start=first)
    assert len(np.unique(f.points, axis=0)) == len(f.points) == second.n_evaluations_ <= 1500
    direct = interpolate(figure_3, CUBE, max_evaluations=1500, strategy=strategy)
    assert error(second, figure_3, CUBE) < 1.5 * error(direct, figure_3, CUBE)
    with pytest.raises(ValueError, match="same bounds"):
        interpolate(f, [(0, 2)] * 4, start=first)


@pytest.mark.parametrize("failure", [RuntimeError("diverged"), np.nan, KeyboardInterrupt()])
def test_a_failure_names_the_point_and_loses_nothing(failure):
    def fragile(x):
        bad = np.all(x == [0.5, 0.875, 0.5, 0.5], axis=1)
        if bad.any() and failure is not np.nan:
            raise failure
        return np.where(bad, np.nan, figure_3(x))

    f, interrupted = Counted(fragile), isinstance(failure, KeyboardInterrupt)
    with pytest.raises(EvaluationInterrupt if interrupted else EvaluationError) as caught:
        interpolate(f, CUBE)
    assert [0.5, 0.875, 0.5, 0.5] in caught.value.points.tolist()
    assert interrupted or "at [0.5, 0.875, 0.5, 0.5]. " in str(caught.value)
    partial = caught.value.partial
    assert partial.n_evaluations_ == len(f.points) - (failure is np.nan) > 40
    mended = Counted(figure_3)
    s = interpolate(mended, CUBE, tol=1e-4, start=partial)
    assert s.converged_
    assert s.n_evaluations_ == partial.n_evaluations_ + len(mended.points)


def test_a_noisy_function_ends_without_a_claim():
    rng = np.random.default_rng(0)
    s = interpolate(lambda x: x[:, 0] + rng.normal(0, 0.01, len(x)), CUBE, max_evaluations=1000)
    assert not s.converged_
    assert s.n_evaluations_ <= 1000


@pytest.mark.parametrize(
    ("f", "bounds", "options", "message"),
    [
        (figure_3, [], {}, "bounds needs"),
        (figure_3, (0, 1), {}, r"variable 0 needs \(low, high\)"),
        (figure_3, [(1, 0)], {}, "low < high"),
        (figure_3, [["a", "a", "b"]], {}, "distinct categories"),
        (figure_3, CUBE, {"strategy": "best"}, "strategy must be"),
        (figure_3, CUBE, {"tol": -1}, "tol must be"),
        (figure_3, CUBE, {"max_evaluations": 0}, "max_evaluations must be"),
        (np.sin, CUBE, {}, r"in place of 9 number\(s\)"),
        (None, CUBE, {}, "f must be a function"),
    ],
)
def test_bad_input_is_named(f, bounds, options, message):
    with pytest.raises(ValueError, match=message):
        interpolate(f, bounds, **options)


@pytest.mark.parametrize(
    ("f", "dim", "tol"),
    [
        (lambda x: np.exp(-500 * ((x - 0.3) ** 2).sum(axis=1)), 3, 1e-6),
        (lambda x: 1.0 * (x[:, 0] > x[:, 1]), 2, 1e-2),
    ],
)
def test_a_narrow_feature_brings_no_false_claim(f, dim, tol):
    s = interpolate(f, CUBE[:dim], tol=tol)
    assert s.terms_
    assert not s.converged_ or error(s, f, CUBE[:dim]) < 3 * tol
    assert len(pickle.dumps(s)) < 4e7


def test_points_stay_distinct_as_floats():
    f = Counted(lambda x: np.sin(1e3 * (x[:, 0] - 1.7e9)))
    interpolate(f, [(1.7e9, 1.7e9 + 1e-3)], tol=1e-12)
    assert len(np.unique(f.points)) == len(f.points)
