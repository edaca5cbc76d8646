"""The identities of the three dyadic bases, and of the axes made from data."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sgfit import Grid, IndexSet, _core
from strategies import (
    BASES,
    KINDS,
    assert_close,
    cube_points,
    data_axis,
    data_column,
    design,
    grids,
    index_sets,
    printed_design,
    seeds,
)


def gauss(level, dim):
    """A rule that is exact for products of two functions of the level."""
    t = ((np.arange(2**level)[:, None] + 0.5 + np.array([-1, 1]) / 12**0.5) / 2**level).ravel()
    return np.stack(np.meshgrid(*[t] * dim), axis=-1).reshape(-1, dim)


@given(index_sets(deepest=7), seeds)
def test_the_prewavelets_are_the_printed_ones(simd, indices, seed):
    T = cube_points(seed, 40, indices.dim)
    assert_close(Grid(indices).design_matrix(T).toarray(), printed_design(indices, T), 13)


@given(st.integers(1, 8), st.sampled_from(["prewavelet", "normalized"]))
def test_levels_are_orthogonal(level, basis):
    grid = Grid.full(1, level, basis)
    values = grid.design_matrix(gauss(level, 1)).toarray()
    first = 2 ** (level - 1) + 1
    assert np.abs(values[:, :first].T @ values[:, first:]).max() < 1e-12 * len(values)


@given(st.integers(1, 2), st.integers(1, 4), st.sampled_from(BASES))
def test_the_mass_matrix_holds_the_integrals(dim, level, basis):
    grid = Grid.sparse(dim, level, basis)
    values = grid.design_matrix(gauss(level, dim)).toarray()
    mass = grid.mass_matrix()
    assert_close(mass.toarray(), values.T @ values / len(values), 13)
    assert mass.has_canonical_format
    if basis == "normalized":
        assert_close(mass.diagonal(), 1.0, 13)


@given(st.integers(1, 3), st.integers(0, 3), st.sampled_from(BASES), seeds)
def test_each_level_is_nested_in_the_next(dim, level, basis, seed):
    coarse, fine = Grid.sparse(dim, level, basis), Grid.sparse(dim, level + 1, "hat")
    T = cube_points(seed, 30, dim)
    at_nodes = coarse.design_matrix(fine.points).toarray()
    interpolant = np.linalg.solve(fine.design_matrix(fine.points).toarray(), at_nodes)
    assert_close(fine.design_matrix(T) @ interpolant, coarse.design_matrix(T).toarray())


@given(grids, st.sampled_from(BASES), seeds)
def test_the_three_bases_span_one_space(grid, basis, seed):
    other = Grid(grid.index_set, basis)
    coefficients = np.random.default_rng(seed).normal(size=(grid.size, 1))
    converted = other.core.hierarchize(grid.core.expand(coefficients, 100)).T
    T = cube_points(seed, 50, grid.dim)
    assert_close(other.design_matrix(T) @ converted, grid.design_matrix(T) @ coefficients)


@pytest.mark.parametrize(
    ("dim", "level", "size"),
    [
        *((2, k, size) for k, size in enumerate([9, 21, 49, 113, 257, 577, 1281, 2817], start=1)),
        (2, 12, 61_441),
        (3, 4, 593),
        (5, 3, 3753),
        (5, 4, 12_033),
    ],
)
def test_sparse_grid_sizes(dim, level, size):
    grid = Grid.sparse(dim, level)
    assert grid.size == size == len(np.unique(grid.points, axis=0))


def test_full_and_total_depth_grids():
    assert Grid.full(3, 2).size == 5**3
    assert Grid.total_depth(30, 3).size == 1 + 30 * 4 + 435 * 3 + 4060
    assert Grid.total_depth(2, 2).index_set == IndexSet([(2, 0), (1, 1), (0, 2)])
    assert Grid.total_depth(100_000, 1).size == 100_001


@pytest.mark.parametrize(
    ("level", "least", "condition"),
    [(1, 1, 1), (2, 0.875, 1.286), (4, 0.6245, 2.265), (6, 0.4488, 3.682)],
)
def test_reference_eigenvalues(level, least, condition):
    def extremes(basis):
        return np.linalg.eigvalsh(Grid.sparse(2, level, basis).mass_matrix().toarray())[[0, -1]]

    low, high = extremes("normalized")
    assert (low, high / low) == pytest.approx((least, condition), rel=5e-4)
    assert extremes("prewavelet") == pytest.approx([0.00432194, 1.60679], rel=1e-5)


@given(st.sampled_from(KINDS), seeds, st.integers(20, 400))
def test_a_data_axis_is_orthogonal_between_depths_on_its_column(kind, seed, count):
    column = data_column(np.random.default_rng(seed), kind, count)
    axis = data_axis(column, kind == "category")
    grid = _core.Grid.from_rule(_core.Axes([axis]), "total_depth", 20)
    values = design(grid, column[:, None])
    gram = values.T @ values / count
    depths = np.repeat(np.arange(len(axis.sizes)), axis.sizes)
    assert np.abs(gram[depths[:, None] != depths]).max(initial=0) < 1e-9
    assert_close(csr_array(grid.mass()).toarray(), gram, 9)
    assert np.linalg.matrix_rank(values) == grid.size


def test_a_discrete_column_ends_its_chain_with_a_node_for_each_value():
    axis = data_axis(np.repeat([1.0, 2, 5, 6, 100, np.nan], [500, 3, 40, 7, 1, 9]))
    assert sum(axis.sizes) == 6


def test_an_unseen_value_has_the_average_effect():
    axes = _core.Axes([data_axis(np.arange(9.0)), data_axis(np.arange(7.0), categorical=True)])
    grid = _core.Grid.from_rule(axes, "total_depth", 5)
    function = grid.expand(np.random.default_rng(0).normal(size=(grid.size, 1)), 100)
    seen = function.evaluate(np.array([[x, c] for x in range(9) for c in range(7)], float))
    unseen = function.evaluate(np.array([[np.nan, 2], [3, -1], [3, 7]]))
    table = seen.reshape(9, 7)
    assert_close(unseen[:, 0], [table[:, 2].mean(), table[3].mean(), table[3].mean()])
