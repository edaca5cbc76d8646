"""Sums of expansions, and their split into terms."""

import numpy as np
from hypothesis import given
from sgfit import _core
from sgfit.expansion import Expansion
from sgfit.mixture import Mixture
from sgfit.types import term_of
from strategies import assert_close, cases, seeds


def random_expansion(grid, seed, rows=0):
    return Expansion(grid.expand(np.random.default_rng(seed).normal(size=(grid.size, 2)), rows))


@given(cases(), seeds)
def test_a_sum_has_the_sum_of_the_values(case, seed):
    grid, X = case
    first, second = random_expansion(grid, seed), random_expansion(grid, seed + 1, 10**6)
    total = Expansion.sum([(2.0, first), (-1.0, second)]).affine(3.0, 5.0)
    assert_close(total.evaluate(X), 3 * (2 * first.evaluate(X) - second.evaluate(X)) + 5, 9)


@given(cases(), seeds)
def test_terms_are_pure_and_sum_to_the_function(case, seed):
    grid, X = case
    function = random_expansion(grid, seed)
    terms = function.terms()
    assert set(terms) == {term_of(tuple(index)) for index in grid.subspaces()}
    assert_close(sum(part.evaluate(X) for part in terms.values()), function.evaluate(X), 9)
    for index, table in (table for part in terms.values() for table in part.tables()):
        for place, (column, depth) in enumerate(index):
            average = np.moveaxis(table, place + 1, -1) @ grid.axes[column].weights(depth)
            assert np.abs(average).max() < 1e-11 * max(np.abs(table).max(), 1)


@given(cases(), seeds)
def test_a_detail_step_follows_its_formula(simd, case, seed):
    grid, X = case
    index, rng = grid.subspaces()[-1], np.random.default_rng(seed)
    r, w, trained = rng.normal(size=len(X)), rng.uniform(0.5, 2, len(X)), len(X) - len(X) // 4
    count = int(np.prod([len(grid.axes[column].weights(depth)) for column, depth in index]))
    nodal = _core.Expansion(grid.axes, count, [(index, np.eye(count))]).evaluate(X)
    loads = nodal[:trained] * (w * r)[:trained, None]
    b, m, s = loads.sum(axis=0), w[:trained] @ nodal[:trained], (loads**2).sum(axis=0)
    update = nodal @ (b / (m + 3))
    along, length = (w * update)[:trained] @ np.column_stack([r, update])[:trained]
    expected = r - 0.5 * along / length * update

    detail = _core.Detail(grid.axes, grid.axes.locate(X).T, r, w, trained)
    score = detail.scores([index], 3.0)[0]
    assert abs(score - np.sum((b * b - s) / (m + 3))) < 1e-4 * np.sum((b * b + s) / (m + 3))
    held_out = detail.step(index, 3.0, 0.5)
    assert_close(detail.residuals(), expected, 4)
    assert_close(held_out, w[trained:] @ expected[trained:] ** 2, 4)


@given(cases(), seeds)
def test_a_mixture_equals_its_outputs_written_out(case, seed):
    (grid, X), rng = case, np.random.default_rng(seed)
    coefficients, mixing = rng.normal(size=(grid.size, 2)), rng.normal(size=(3, 2))
    parts = [Expansion.from_coefficients(grid, own[:, None]) for own in coefficients.T]
    mixture, whole = (
        Mixture(parts, mixing),
        Expansion.from_coefficients(grid, coefficients @ mixing.T),
    )
    assert_close(mixture.evaluate(X), whole.evaluate(X), 9)
    assert_close(mixture.core.evaluate(X), whole.evaluate(X), 9)
    assert_close(mixture.output(2).evaluate(X), whole.output(2).evaluate(X), 9)
    assert_close(mixture.mean(), whole.mean(), 9)
    assert_close(mixture.gradient(X), whole.gradient(X), 7)
    assert_close(*(f.side_by_side(list(f.terms().values()))(X) for f in (mixture, whole)), 9)
