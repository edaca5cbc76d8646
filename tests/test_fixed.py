"""`FixedGridRegressor` and its solver."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from sgfit import FixedGridRegressor, Grid, solver
from sgfit.data.rows import ArrayRows
from sgfit.fixed.fit import roughness
from strategies import BASES, assert_close, grids, seeds


def least_squares(grid, **options):
    return FixedGridRegressor(grid, alpha=0, bounds=[(0, 1)] * grid.dim, **options)


def bohn(T):
    return np.exp(-(T**2).sum(axis=1)) + T.prod(axis=1)


def uniform(count, dim=2, seed=0):
    return np.random.default_rng(seed).random((count, dim))


@given(grids, seeds)
def test_a_function_in_the_span_is_reproduced(grid, seed):
    T = uniform(30 * grid.size + 200, grid.dim, seed)
    coefficients = np.random.default_rng(seed).normal(size=grid.size)
    y = grid.design_matrix(T) @ coefficients
    model = least_squares(grid).fit(T, y)
    assert_close(model.predict(T), y, 9)
    assert_close(model.coef_, coefficients, 7)


@pytest.mark.parametrize("basis", BASES)
def test_alpha_zero_is_weighted_least_squares(basis):
    grid, T = Grid.sparse(2, 4, basis), uniform(3000)
    y, w = bohn(T) + uniform(3000, 1, 1)[:, 0], uniform(3000, 1, 2)[:, 0]
    values = grid.design_matrix(T).toarray()
    expected = np.linalg.lstsq(values * w[:, None] ** 0.5, y * w**0.5)[0]
    assert_close(least_squares(grid).fit(T, y, w).coef_, expected, 9)


def test_the_penalty_is_the_stated_one():
    grid, T = Grid.sparse(2, 3, "normalized"), uniform(40)
    eq = grid.normal_equations(T, bohn(T))
    depths = np.repeat([sum(index) for index in grid.index_set], np.diff(grid.core.offsets()))
    expected = np.linalg.solve(eq.gram + 1e-3 * np.diag(4.0**depths * (depths > 0)), eq.rhs)
    model = FixedGridRegressor(grid, alpha=1e-3, bounds=[(0, 1)] * 2).fit(T, bohn(T))
    assert_close(model.coef_, expected)


def test_the_error_approaches_that_of_the_best_approximation():
    T, test = uniform(400_000), uniform(400_000, seed=1)
    model = least_squares(Grid.sparse(2, 6)).fit(T, bohn(T))
    assert np.mean((model.predict(test) - bohn(test)) ** 2) == pytest.approx(1.387890e-10, rel=0.02)


def test_level_12_solves_without_a_matrix():
    T = uniform(700_000)
    y = bohn(T)
    tracemalloc.start()
    model = least_squares(Grid.sparse(2, 12)).fit(T, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.n_iter_ > 1
    assert peak < 50e6
    assert np.abs(model.predict(T) - y).max() < 1e-7


@pytest.mark.parametrize("alpha", [0, 1e-4])
def test_the_solvers_for_many_rows_agree(monkeypatch, alpha):
    grid, T = Grid.sparse(2, 4, "normalized").core, uniform(20_000) ** 1.5
    rows = ArrayRows(T.T, np.column_stack([bohn(T), T[:, 0] > 0.5]), uniform(20_000, 1, 1)[:, 0])

    def solved():
        return solver.solve(solver.Problem(rows, grid, np.array([1.0, 0])), alpha * roughness(grid))

    direct = solved()
    monkeypatch.setattr(solver, "_iterating_is_cheaper", lambda problem: True)
    sampled = solved()
    monkeypatch.setattr(solver, "DENSE", 10)
    free = solved()
    assert [direct.method, sampled.method, free.method] == ["cholesky", "sampled cg", "cg"]
    assert_close(sampled.coefficients, direct.coefficients, 9)
    assert_close(free.coefficients, direct.coefficients, 9)


@pytest.mark.parametrize("dense", [4096, 10])
@pytest.mark.parametrize(
    "T",
    [
        uniform(30),
        uniform(5000) * [0.7, 1],
        uniform(5000)[:, [0, 0]],
        np.tile(uniform(40), (50, 1)),
    ],
    ids=["too few rows", "an empty strip", "a line", "repeated points"],
)
def test_no_unique_solution_is_an_error(monkeypatch, dense, T):
    monkeypatch.setattr(solver, "DENSE", dense)
    with pytest.raises(ValueError, match="Add rows, lower the level, or penalise"):
        least_squares(Grid.sparse(2, 3)).fit(T, bohn(T))
    penalised = FixedGridRegressor(Grid.sparse(2, 3), bounds=[(0, 1)] * 2).fit(T, bohn(T))
    assert penalised.score(T, bohn(T)) > 0.9


def test_truncation_is_applied_only_on_request():
    T = uniform(500)
    for truncate, corners in [(None, [-4, 4]), (3, [-3, 3])]:
        model = least_squares(Grid.sparse(2, 1), truncate=truncate).fit(T, 4 * T.sum(axis=1) - 4)
        assert_close(model.predict([[0, 0], [1, 1]]), corners)


def test_several_targets_equal_separate_fits():
    T = uniform(2000)
    Y = np.column_stack([bohn(T), 1e9 + np.sin(9 * T[:, 0])])
    together = least_squares(Grid.sparse(2, 3)).fit(T, pd.DataFrame(Y)).predict(T)
    for k in range(2):
        assert_close(
            together[:, k], least_squares(Grid.sparse(2, 3)).fit(T, Y[:, k]).predict(T), 13
        )


def test_bounds_stretch_the_grid_and_predictions_stop_at_them():
    T, grid = uniform(2000), Grid.sparse(2, 3)
    stretched = FixedGridRegressor(grid, alpha=0, bounds=[(5, 7), (-10, 0)])
    stretched.fit(T * [2, 10] + [5, -10], bohn(T))
    expected = least_squares(grid).fit(T, bohn(T)).predict([[0.25, 0.5], [1, 0]])
    assert_close(stretched.predict([[5.5, -5], [1e9, -11]]), expected)


def test_the_default_follows_the_noise():
    rng, T, test = np.random.default_rng(0), uniform(3000, 3), uniform(3000, 3, 1)
    quiet, loud = (
        FixedGridRegressor().fit(T, bohn(T) + rng.normal(0, s, 3000)) for s in (1e-3, 0.3)
    )
    assert quiet.alpha_ < loud.alpha_ / 10
    assert np.mean((quiet.predict(test) - bohn(test)) ** 2) < 2e-6
    assert np.mean((loud.predict(test) - bohn(test)) ** 2) < 1e-3


def test_the_default_takes_categories_and_gaps():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.random(900), "kind": rng.choice(["a", "b", None], 900)})
    X.loc[::7, "x"] = np.nan
    y = X["x"].fillna(-1) * X["kind"].map({"a": 1, "b": -1}).fillna(3)
    assert FixedGridRegressor().fit(X, y).score(X, y) > 0.9999


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({"alpha": -1}, uniform(9), "alpha must be a finite number"),
        ({"truncate": 0}, uniform(9), "truncate must be"),
        ({"n_jobs": 0}, uniform(9), "n_jobs must not be 0"),
        ({"grid": 3}, uniform(9), "grid must be a Grid"),
        ({"grid": Grid.sparse(3, 1)}, uniform(9), "the grid has 3 dimensions"),
        ({"grid": Grid.sparse(1, 1)}, [[np.nan], *[[1]] * 8], r"column 0 has 1 missing \(NaN\)"),
        ({"grid": Grid.sparse(1, 1)}, [["a"]] * 9, "column 0 has categories"),
        ({"bounds": [(0, 1)]}, uniform(9), "pair for each of 2 columns"),
        ({"bounds": [(0, 1), (1, 1)]}, uniform(9), "bounds of column 1 must be"),
        (
            {"bounds": [(0, 1)] * 2},
            uniform(9) + np.array([0, 1]),
            r"column 1 has 9 value\(s\) outside",
        ),
    ],
)
def test_bad_input_is_named(options, X, message):
    with pytest.raises(ValueError, match=message):
        FixedGridRegressor(**options).fit(X, np.arange(9))


@pytest.mark.parametrize(
    ("dim", "f"),
    [
        (60, lambda t: (t - 0.5) ** 2),
        (100, lambda t: (t - 0.5) ** 2),
        (1, lambda t: np.cos(16 * np.pi * t)),
    ],
)
def test_the_default_looks_past_depths_that_gain_nothing(dim, f):
    T = uniform(5000, dim)
    assert FixedGridRegressor().fit(T, f(T[:, 0])).score(T, f(T[:, 0])) > 0.9


def test_few_rows_solve_as_the_whole_system_does(monkeypatch):
    rng, grid = np.random.default_rng(0), Grid.sparse(3, 3, "normalized").core
    rows = ArrayRows(rng.random((3, 90)), rng.normal(size=(90, 2)), rng.uniform(0.1, 1, 90))
    problem, penalty = solver.Problem(rows, grid, np.array([1.0, 0])), 1e-3 * roughness(grid)
    direct = solver.solve(problem, penalty)
    monkeypatch.setattr(solver, "DENSE", grid.size - 1)
    dual = solver.solve(problem, penalty)
    assert dual.method == "rows"
    assert_close(dual.coefficients, direct.coefficients, 9)
    assert np.isclose(dual.freedom(), grid.size - np.trace(direct.inverse(np.diag(penalty))))


def test_a_wide_table_gets_curves_for_its_columns():
    X = np.random.default_rng(0).uniform(-1, 1, (3000, 120))
    model = FixedGridRegressor().fit(X, np.abs(X[:, 0]) + X[:, 119] ** 2)
    assert max(map(len, model.terms_)) == 1
    assert model.score(-X, np.abs(X[:, 0]) + X[:, 119] ** 2) > 0.98
