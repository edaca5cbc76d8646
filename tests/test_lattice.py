"""The lattice of downsets, its projections and the combination technique."""

from collections import Counter
from itertools import combinations, product
from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import RegularGridInterpolator
from sgfit import FixedGridRegressor, Grid, IndexSet, SparseGridRegressor, interpolate
from strategies import assert_close, seeds


def downsets(dim=3, deepest=3):
    return st.lists(st.tuples(*[st.integers(0, deepest)] * dim), min_size=1, max_size=4).map(
        IndexSet
    )


def step(index, column, by):
    return (*index[:column], index[column] + by, *index[column + 1 :])


@given(downsets(), downsets(), downsets())
def test_the_lattice_laws(a, b, c):
    assert set(a | b) == set(a) | set(b)
    assert set(a & b) == set(a) & set(b)
    assert (a | b, a & b) == (b | a, b & a)
    assert (a | (b | c), a & (b & c)) == ((a | b) | c, (a & b) & c)
    assert a | (a & b) == a == a & (a | b)
    assert a & (b | c) == (a & b) | (a & c)
    assert (a <= b) == (b >= a) == (a | b == b)
    assert (a < b) == (set(a) < set(b))


@given(downsets(5))
def test_the_frontier_holds_exactly_the_covers(indices):
    members = set(indices)
    above = {step(index, j, 1) for index in members for j in range(5)} - members
    least = {b for b in above if all(step(b, j, -1) in members for j in range(5) if b[j])}
    assert sorted(indices.frontier()) == sorted(least)
    assert {b for b in above if (indices | IndexSet([b])).covers(indices)} == least
    tops = [a for a in indices if not any(step(a, j, 1) in members for j in range(5))]
    assert indices.maximal() == tops


@given(st.integers(1, 6), st.integers(1, 4))
def test_the_frontier_sizes_of_proposition_4(d, m):
    assert len(Grid.total_depth(d, m).index_set.frontier()) == comb(m + d, d - 1)
    assert len(IndexSet(m * np.eye(d, dtype=int)).frontier()) == d + comb(d, 2)
    assert len(IndexSet([(m,) * d]).frontier()) == d


@given(downsets(4))
def test_coefficients_sum_to_one_and_equal_inclusion_exclusion(indices):
    expected, tops = Counter(), indices.maximal()
    for size in range(1, len(tops) + 1):
        for chosen in combinations(tops, size):
            expected[tuple(np.min(chosen, axis=0).tolist())] += (-1) ** (size + 1)
    assert indices.combination_coefficients() == {a: c for a, c in expected.items() if c}
    assert sum(indices.combination_coefficients().values()) == 1


@given(downsets(4), st.data())
def test_the_update_equals_the_direct_formula(indices, data):
    new = data.draw(st.sampled_from(indices.frontier()))
    updated = Counter(indices.combination_coefficients())
    updated.update(indices.combination_update(new))
    assert {a: c for a, c in updated.items() if c} == (
        indices | IndexSet([new])
    ).combination_coefficients()


def test_a_thousand_dimensions_and_a_hundred_thousand_indices():
    triples = [{0: 1, j: 1, k: 1} for j in range(1, 51) for k in range(j + 1, 1000)]
    indices = IndexSet([*triples, *({j: 2} for j in range(1000))], dim=1000)
    assert len(indices) > 100_000 - 1000
    assert len(indices.maximal(sparse=True)) == len(triples) + 1000
    assert sum(indices.combination_coefficients(sparse=True).values()) == 1
    assert {0: 1, 999: 1} in indices
    assert ((997, 1), (999, 1)) in indices.frontier(sparse=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: IndexSet([(1,)]) | IndexSet([(1, 1)]), "1 and 2 dimensions"),
        (lambda: IndexSet([(1,)]) & {(1,)}, "needs an IndexSet"),
        (lambda: IndexSet([{0: 1}]), "or dim"),
        (lambda: IndexSet([{5: 1}], dim=3), "columns below 3"),
        (lambda: IndexSet([(1, 0)]).combination_update((1, 1)), "index of the frontier"),
        (lambda: Grid.total_depth(400, 2).index_set.frontier(), "the limit is"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def f(X):
    return np.exp(X[:, 0] * X[:, 1] + X[:, 2] / 2) / (1 + X[:, 1] * X[:, 2])


X = np.random.default_rng(0).random((400, 3))
MODELS = {
    "interpolant": lambda: interpolate(f, [(0, 1)] * 3, strategy="full", max_evaluations=850),
    "fixed": lambda: FixedGridRegressor(Grid.sparse(3, 2), alpha=0).fit(X, f(X)),
    "adaptive": lambda: SparseGridRegressor().fit(X, f(X) + np.sin(99 * X[:, 0] * X[:, 1])),
}


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    return MODELS[request.param]()


@given(downsets(), downsets())
def test_projections_multiply_as_their_sets_meet(model, a, b):
    assert_close(model.project(a).project(b).predict(X), model.project(a & b).predict(X), 9)


def test_a_model_is_the_combination_of_its_components(model):
    parts = model.components()
    assert_close(
        sum(part.coefficient * part.function.predict(X) for part in parts), model.predict(X), 8
    )
    assert all(len(part.function.model_.expansion.tables()) == 1 for part in parts[:3])


@given(downsets(), seeds)
def test_the_combination_of_interpolants_is_the_hierarchical_interpolant(indices, seed):
    T, total = np.random.default_rng(seed).random((30, 3)), 0
    for depths, coefficient in indices.combination_coefficients().items():
        knots = [
            np.linspace(0, 1, 2**depth + 1) if depth else np.array([0.0, 1]) for depth in depths
        ]
        points = np.where(depths, list(product(*knots)), 0.5)
        values = f(points).reshape([len(k) for k in knots])
        total += coefficient * RegularGridInterpolator(knots, values)(T)
    assert_close(MODELS["interpolant"]().project(indices).predict(T), total)
