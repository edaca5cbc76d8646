"""What `Grid` and `IndexSet` refuse, and how."""

import pickle

import numpy as np
import pytest
from sgfit import Grid, IndexSet


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Grid.sparse(0, 3), "dim must be a whole number"),
        (lambda: Grid.sparse(2, -1), "level must be a whole number from 0 to 20"),
        (lambda: Grid.sparse(2, 2.5), "level must be"),
        (lambda: Grid.sparse(2, 3, "haar"), "basis must be one of"),
        (lambda: Grid([(1, 1)]), "needs an IndexSet"),
        (lambda: Grid(IndexSet([(30,)])), "depths up to 21"),
        (lambda: IndexSet([(1, 1), (2,)]), "one positive length"),
        (lambda: IndexSet([(1, -1)]), "a depth must be"),
        (lambda: Grid.sparse(2, 1).design_matrix([0.5, 0.5]), r"shape \(n, 2\)"),
        (lambda: Grid.sparse(2, 1).design_matrix([[0.5, 1.5]]), "column 1 of T has 1 value"),
        (lambda: Grid.sparse(2, 1).design_matrix([[np.nan, 1]]), "column 0 of T has 1 value"),
        (lambda: Grid.sparse(1, 1).normal_equations([[0.5]], [1, 2]), "1 rows, but y has 2"),
        (lambda: Grid.sparse(1, 1).normal_equations([[0.5]], [np.inf]), "y has 1 missing"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    "call",
    [
        lambda: Grid.sparse(30, 5),
        lambda: Grid.full(1000, 20),
        lambda: Grid.total_depth(5000, 4),
        lambda: IndexSet([(3,) * 40]),
        lambda: Grid.sparse(2, 12).gram_matrix([[0.5, 0.5]]),
        lambda: Grid.sparse(5, 3).design_matrix(np.zeros((10**6, 5))),
        lambda: Grid.total_depth(60, 3, "hat").mass_matrix(),
        lambda: Grid.total_depth(100_000, 1).points,
    ],
)
def test_what_is_too_large_is_refused_with_its_size_and_the_limit(call):
    with pytest.raises(ValueError, match=r"would have \S+ .*, and the limit is \d+"):
        call()


def test_equations_pool_only_on_one_grid():
    first, second = (
        Grid.sparse(1, 2, b).normal_equations([[0.3]], [1]) for b in ("hat", "normalized")
    )
    with pytest.raises(ValueError, match="only on one grid"):
        first + second


def test_an_index_set_is_the_downset_of_its_generators():
    indices = IndexSet([(2, 0), (1, 1)])
    assert list(indices) == [(0, 0), (1, 0), (0, 1), (1, 1), (2, 0)]
    assert (1, 1) in indices
    assert (2, 1) not in indices


def test_a_grid_survives_pickling():
    grid = Grid.total_depth(3, 4, "hat")
    copy = pickle.loads(pickle.dumps(grid))
    assert copy == grid
    assert (copy.mass_matrix() != grid.mass_matrix()).nnz == 0
