"""Each fast kernel equals the dense design matrix, on every route and instruction set."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sgfit import Grid, _core
from sgfit.threads import core_threads
from strategies import assert_close, cases, cube_points, design, grids, seeds

ROUTES = ["hull", "pairs", "panel", None]
table_rows = st.sampled_from([0, 1000, 10**6])


@given(cases(), seeds, table_rows)
def test_evaluation_equals_the_design_matrix(simd, case, seed, rows):
    grid, X = case
    coefficients = np.random.default_rng(seed).normal(size=(grid.size, 2))
    function, expected = grid.expand(coefficients, rows), design(grid, X) @ coefficients
    assert_close(function.evaluate(X), expected, 9)
    assert_close(function.evaluate(grid.axes.locate(X).T, located=True), expected, 9)


@given(cases(), seeds, table_rows)
def test_transforms_round_trip(case, seed, rows):
    grid, _ = case
    coefficients = np.random.default_rng(seed).normal(size=(grid.size, 2))
    assert_close(grid.hierarchize(grid.expand(coefficients, rows)).T, coefficients, 8)


@given(cases(), seeds)
def test_evaluation_and_its_transpose_are_adjoint(simd, case, seed):
    grid, X = case
    rng = np.random.default_rng(seed)
    c, r = rng.normal(size=(grid.size, 1)), rng.normal(size=(len(X), 1))
    values = grid.expand(c, len(X)).evaluate(X)
    scale = np.linalg.norm(values) * np.linalg.norm(r)
    assert abs((values.T @ r - grid.project(X, r) @ c).item()) < 1e-10 * scale


@given(cases(), seeds)
def test_projection_takes_weights_centres_and_squares(simd, case, seed):
    grid, X = case
    rng = np.random.default_rng(seed)
    y, w, values = rng.normal(size=(len(X), 2)), rng.random(len(X)), design(grid, X)
    sums = grid.project(X, y, w, centres=[3.0, -1.0], squared=w)
    assert_close(sums[:2].T, values.T @ ((y - [3, -1]) * w[:, None]), 9)
    assert_close(sums[2], w @ values**2, 9)


@pytest.mark.parametrize("route", ROUTES)
@given(cases(), seeds, st.booleans())
def test_the_gram_matrix_equals_the_dense_product(simd, route, case, seed, weighted):
    grid, X = case
    w, values = np.random.default_rng(seed).random(len(X)) if weighted else None, design(grid, X)
    expected = values.T @ (values if w is None else values * w[:, None])
    sparse = csr_array(grid.sparse_gram(X, w, route=route), shape=expected.shape)
    assert sparse.has_canonical_format
    assert_close(sparse.toarray(), expected, 9)
    assert_close(grid.gram(X, w, route=route), expected, 9)


@pytest.mark.parametrize("route", ROUTES)
@given(cases(), seeds)
def test_the_gram_matrix_between_two_lists_of_subspaces(route, case, seed):
    grid, X = case
    rng, subspaces = np.random.default_rng(seed), grid.subspaces()
    left, right = (
        _core.Grid(grid.axes, [subspaces[k] for k in rng.permutation(len(subspaces))[:6]])
        for _ in range(2)
    )
    w = rng.normal(size=len(X))
    expected = design(left, X).T @ (design(right, X) * w[:, None])
    assert_close(left.gram(X, w, other=right, route=route), expected, 9)


@pytest.mark.parametrize("outputs", [1, 2])
@pytest.mark.parametrize("rows", [50, 200_000])
def test_the_equations_are_the_gram_matrix_and_the_projections(simd, outputs, rows):
    """With many rows and one output, a single pass makes both."""
    grid, T = Grid.sparse(2, 4).core, cube_points(0, rows, 2)
    y, w, centres = np.sin(5 * T[:, :outputs]), T[:, 1], [0.5] * outputs
    apart = np.vstack([grid.gram(T, w), grid.project(T, y, w, centres=centres)])
    assert_close(grid.equations(T, y, w, centres=centres), apart, 12)


@given(grids, seeds, st.integers(0, 700))
def test_pooled_equations_equal_those_of_the_joined_sample(grid, seed, split):
    T = cube_points(seed, 700, grid.dim)
    y = np.random.default_rng(seed).normal(size=700)
    pooled = grid.normal_equations(T[:split], y[:split]) + grid.normal_equations(
        T[split:], y[split:]
    )
    values = grid.design_matrix(T).toarray()
    assert pooled.n == 700
    assert_close(pooled.gram.toarray(), values.T @ values / 700)
    assert_close(pooled.rhs, values.T @ y / 700)


@pytest.mark.parametrize("route", ROUTES)
def test_sums_do_not_depend_on_the_thread_count(route):
    grid, T = Grid.sparse(3, 2).core, cube_points(0, 300_000, 3)

    def sums(n_jobs):
        with core_threads(n_jobs):
            return grid.gram(T, T[:, 0], route=route).tobytes(), grid.project(T, T).tobytes()

    assert sums(1) == sums(2) == sums(5)


def test_memory_order_does_not_matter():
    grid, T = Grid.sparse(3, 3), cube_points(1, 900, 3)
    expected = grid.gram_matrix(T).toarray()
    for view in (np.asfortranarray(T), np.repeat(T, 2, axis=1)[:, ::2], T[::-1]):
        assert_close(grid.gram_matrix(view).toarray(), expected, 13)
