"""The calls of grids, index sets and the theory, each beside a peer or a floor."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, combinations
from typing import Any

import numpy as np
from scipy.linalg import eigvalsh, solve
from sgfit import FixedGridRegressor, Grid, IndexSet, theory
from sklearn.base import clone

from benches.peers.hat_matrix import HatMatrixRegressor
from benches.peers.index_sets import closed, coefficients, frontier, maximal
from benches.report import Comparison, compare


def of_a_grid() -> Iterator[Comparison]:
    hats, peer = Grid.sparse(3, 4, "hat"), HatMatrixRegressor(3, 4)
    grid, T = Grid.sparse(3, 4), np.random.default_rng(0).random((100_000, 3))

    def gram() -> Any:
        design = peer.design(T)
        return design.T @ design

    def f(T: np.ndarray) -> np.ndarray:
        return np.exp(-(T**2).sum(axis=1))

    def at_many_points() -> Any:
        return f(np.random.default_rng(0).random((128**3, 3)))

    def spectrum() -> Any:
        return eigvalsh(grid.mass_matrix().toarray())

    design = partial(hats.design_matrix, T)
    yield "`design_matrix`", design, "the baseline's", partial(peer.design, T)
    yield "`gram_matrix`", partial(hats.gram_matrix, T), "the baseline's", gram
    yield "`normal_equations`", partial(hats.normal_equations, T, f(T)), "the same", gram
    yield (
        "`certify`",
        partial(theory.certify, grid, T),
        "that, and LAPACK's eigenvalues",
        lambda: eigvalsh(gram().toarray(), hats.mass_matrix().toarray()),
    )
    for call in (theory.riesz_bounds, theory.sup_sum_of_squares, theory.required_samples):
        yield f"`{call.__name__}`", partial(call, grid), "the mass matrix's eigenvalues", spectrum
    many = Grid.sparse(2, 8, "hat")
    dense = partial(eigvalsh, many.mass_matrix().toarray())
    yield "`riesz_bounds`, 2,817 hats", partial(theory.riesz_bounds, many), "the same", dense
    yield (
        "`best_approximation_error`",
        partial(theory.best_approximation_error, grid, f),
        "the function at 128³ points",
        at_many_points,
    )
    model = FixedGridRegressor(grid, alpha=0, bounds=[(0, 1)] * 3, n_jobs=1).fit(T, f(T))
    yield (
        "`squared_l2_error`",
        partial(theory.squared_l2_error, model, f),
        "the same",
        at_many_points,
    )
    yield (
        "`mass_matrix`",
        grid.mass_matrix,
        "its eigenvalues",
        partial(eigvalsh, grid.mass_matrix().toarray()),
    )
    yield (
        "`partial_fit`",
        partial(clone(model).partial_fit, T, f(T)),
        "the baseline's fit",
        partial(peer.fit, T, f(T)),
    )
    equations = grid.normal_equations(T, f(T))
    yield (
        "`fit_equations`",
        partial(clone(model).fit_equations, equations),
        "SciPy's positive definite `solve`",
        lambda: solve(equations.gram.toarray(), equations.rhs, assume_a="pos"),
    )
    bounds = [
        partial(theory.largest_theta, grid, 10**7),
        partial(theory.condition_holds, grid, 10**7),
        partial(theory.stability, grid, 10**7),
        partial(theory.error_bound, grid, 10**7, best_error=1e-6, truncate=1.0),
        partial(theory.chernoff_tails, grid.size, 0.5, 1e3, 2e3, 1.0),
        partial(theory.sparse_grid_bound, grid),
        partial(theory.subspace_bound, [1, 2, 3]),
        partial(theory.convergence_rate, 3),
        partial(theory.error_order, 3, 4, 10**7),
        partial(theory.samples_for_level, 3, 4),
        partial(theory.level_for_samples, 3, 10**7),
    ]
    yield (
        "the other eleven of `theory`, together",
        lambda: [call() for call in bounds],
        "the mass matrix's eigenvalues",
        spectrum,
    )


def of_a_lattice() -> Iterator[Comparison]:
    pairs = [{a: 2, b: 1} for a, b in combinations(range(300), 2)]
    halves = [pairs[::2], pairs[1::2]]
    (first, second), (one, other) = (IndexSet(h, 300) for h in halves), map(closed, halves)
    yield "`IndexSet(...)`", partial(IndexSet, pairs, 300), "a Python set", partial(closed, pairs)
    yield (
        "join, meet and `<=`",
        lambda: (first | second, first & second, first <= first),
        "those of Python sets",
        lambda: (one | other, one & other, one <= one),
    )
    few = [pair for pair in pairs if max(pair) < 40]
    own, plain = IndexSet(few, 40), closed(few)
    peers: list[tuple[Callable[..., Any], Callable[[], Any]]] = [
        (first.maximal, partial(maximal, one)),
        (first.combination_coefficients, partial(coefficients, one)),
        (own.frontier, partial(frontier, plain, 40)),
    ]
    for call, peer in peers:
        yield f"`{call.__name__}`", partial(call, sparse=True), "the same on a Python set", peer


def run(options: Namespace) -> None:
    compare(chain(of_a_grid(), of_a_lattice()))
