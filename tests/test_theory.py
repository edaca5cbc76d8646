"""The reference values of Bohn's section 4, and that each bound bounds what it should."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import eigvalsh
from sgfit import FixedGridRegressor, Grid, IndexSet, SparseGridRegressor, theory
from sgfit.theory import certificate, spectrum
from strategies import BASES, cube_points, grids, printed, seeds

# level, S printed, least eigenvalue and condition normalized, S normalized, best error for (25)
REFERENCE = [
    (1, 9, 1, 1, 49, 2.011494e-4),
    (2, 43.56, 0.875, 1.286, 143.5, 9.856116e-6),
    (3, 145.858, 0.7137, 1.773, 378.06, 5.783222e-7),
    (4, 416.808, 0.6245, 2.265, 938.31, 3.560812e-8),
    (5, 1091.42, 0.5094, 3.103, 2241.1, 2.219612e-9),
    (6, 2706.06, 0.4488, 3.682, 5211.1, 1.387890e-10),
    (7, 6466.19, 0.3954, 4.370, 11880, None),
    (8, 15048.1, 0.3786, 4.613, 26676, None),
]


def g(T):
    return np.exp(-(T**2).sum(axis=1)) + T.prod(axis=1)


def least_squares(grid, T, y):
    return FixedGridRegressor(grid, alpha=0, bounds=[(0, 1)] * grid.dim, truncate=3).fit(T, y)


def skewed_mass(grid):
    """Under the density 2t in each column, by a Gauss rule that is exact for it."""
    points, weights = np.polynomial.legendre.leggauss(3)
    t = ((np.arange(16)[:, None] + (points + 1) / 2) / 16).ravel()
    T = np.stack(np.meshgrid(*[t] * grid.dim), -1).reshape(-1, grid.dim)
    w = np.prod(np.meshgrid(*[np.tile(weights, 16) / 16 * t] * grid.dim), axis=0).ravel()
    values = grid.design_matrix(T).toarray()
    return values.T @ (values * w[:, None])


@pytest.mark.parametrize(("level", "S", "least", "condition", "S_unit", "best"), REFERENCE)
def test_reference_values(level, S, least, condition, S_unit, best):
    grid, normalized = Grid.sparse(2, level), Grid.sparse(2, level, "normalized")
    low, high = theory.riesz_bounds(normalized)
    assert (low, high / low) == pytest.approx((least, condition), rel=4e-4)
    assert theory.riesz_bounds(grid) == pytest.approx((0.00432194, 1.60679), rel=1e-5)
    assert theory.sup_sum_of_squares(grid) == pytest.approx(S, rel=1e-5)
    assert theory.sup_sum_of_squares(normalized) == pytest.approx(S_unit, rel=5e-5)
    if best:
        assert theory.best_approximation_error(grid, g) == pytest.approx(best, rel=1e-6)


def test_reference_sample_sizes():
    grid = Grid.sparse(2, 6)
    assert theory.sup_sum_of_squares(grid, orthonormal=True) == pytest.approx(5392, rel=1e-4)
    assert theory.required_samples(grid) == pytest.approx(1.411e6, rel=5e-4)
    assert theory.required_samples(grid, method="basis") == pytest.approx(2.22e8, rel=3e-3)
    unit = Grid.sparse(2, 6, "normalized")
    assert theory.required_samples(unit, method="basis") == pytest.approx(3.22e6, rel=2e-3)
    noisy = [theory.samples_for_level(2, k) for k in range(1, 7)]
    assert noisy == [56, 466, 5788, 93_705, 1_806_422, 39_155_508]
    quiet = [theory.samples_for_level(2, k, noisy=False, oversampling=384) for k in range(1, 7)]
    assert quiet == [40_764, 97_004, 237_670, 581_019, 1_402_222, 3_333_624]


@given(grids)
def test_riesz_bounds_are_the_extreme_eigenvalues(grid):
    expected = eigvalsh(grid.mass_matrix().toarray())[[0, -1]]
    assert theory.riesz_bounds(grid) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("factored", [0, 1000])
@pytest.mark.parametrize("basis", BASES)
def test_the_sparse_eigensolvers_agree_with_the_dense(monkeypatch, basis, factored):
    grid = Grid.sparse(2, 5, basis)
    expected = theory.riesz_bounds(grid)
    monkeypatch.setattr(spectrum, "DENSE", 10)
    monkeypatch.setattr(spectrum, "FACTORED", factored)
    assert theory.riesz_bounds(grid, grid.mass_matrix()) == pytest.approx(expected, rel=1e-5)


def test_the_least_eigenvalue_of_many_hats_is_right_or_refused(monkeypatch):
    """The value is that of LAPACK's dense solver."""
    assert theory.riesz_bounds(Grid.sparse(3, 6, "hat"))[0] == pytest.approx(4.201008368e-7)
    with pytest.raises(ValueError, match="28,673 hats, and the limit"):
        theory.riesz_bounds(Grid.sparse(2, 11, "hat"))
    monkeypatch.setattr(spectrum, "FACTORED", 0)
    monkeypatch.setattr(spectrum, "lobpcg", lambda _, start, **options: (np.ones(4), start))
    with pytest.raises(ValueError, match="too ill-conditioned"):
        theory.riesz_bounds(grid := Grid.sparse(2, 6, "hat"), grid.mass_matrix())


def test_riesz_bounds_of_millions_of_functions():
    low, high = theory.riesz_bounds(Grid.sparse(2, 17, "normalized"))
    smaller = theory.riesz_bounds(Grid.sparse(2, 8, "normalized"))
    assert 0.3 < low < smaller[0] < smaller[1] <= high < 2


@given(grids, seeds)
def test_s_is_the_supremum(grid, seed):
    T = np.vstack([cube_points(seed, 200, grid.dim), np.ones(grid.dim)])
    values = grid.design_matrix(T).toarray()
    own = np.sum(values**2, axis=1)
    whitened = np.sum(values * np.linalg.solve(grid.mass_matrix().toarray(), values.T).T, axis=1)
    S = theory.sup_sum_of_squares(grid, orthonormal=True)
    assert whitened.max() == pytest.approx(S, rel=1e-7)
    assert grid.size <= S * (1 + 1e-12)
    assert own.max() <= theory.sup_sum_of_squares(grid) * (1 + 1e-12)
    assert theory.sup_sum_of_squares(grid) / theory.riesz_bounds(grid)[0] >= S * (1 - 1e-9)


@pytest.mark.parametrize("level", range(1, 10))
def test_each_level_peaks_at_the_boundary(level):
    grid = Grid.full(1, level, "normalized")
    first = 2 ** (level - 1) + 1
    values = grid.design_matrix(grid.points).toarray()[:, first:]
    inverse = np.linalg.inv(grid.mass_matrix().toarray()[first:, first:])
    for squares in (np.sum(values**2, axis=1), np.sum(values * (values @ inverse), axis=1)):
        assert squares.max() == pytest.approx(squares[grid.points[:, 0] == 1][0], rel=1e-12)


def test_s_of_hats_lies_inside():
    t = np.linspace(0, 1, 4097)[:, None]
    squares = (Grid.full(1, 6, "hat").design_matrix(t) ** 2).sum(axis=1)
    assert theory.sup_sum_of_squares(Grid.full(2, 6, "hat")) == pytest.approx(squares.max() ** 2)


@given(st.lists(st.integers(0, 7), min_size=1, max_size=5), seeds)
def test_lemma_1(levels, seed):
    T = cube_points(seed, 200, len(levels))
    parts = (
        1 + t**2 if level == 0 else np.sum(printed(level + 1, t) ** 2, axis=1)
        for level, t in zip(levels, T.T, strict=True)
    )
    assert math.prod(parts).max() <= theory.subspace_bound(levels) * (1 + 1e-12)


@given(st.integers(1, 5), st.integers(1, 6), st.floats(0.1, 5))
def test_theorem_4_and_the_order_of_the_three_conditions(dim, level, theta):
    grid = Grid.sparse(dim, level)
    assert theory.sup_sum_of_squares(grid) <= theory.sparse_grid_bound(grid)
    methods = ["orthonormal", "basis", "coarse"]
    sizes = [theory.required_samples(grid, theta, method=method) for method in methods]
    assert sizes == sorted(sizes)
    assert theory.condition_holds(grid, sizes[0], theta)
    assert not theory.condition_holds(grid, sizes[0] - 1, theta)
    assert theory.largest_theta(grid, sizes[0]) == pytest.approx(theta, abs=0.01)


@given(st.integers(1, 4), st.integers(1, 6), st.floats(0.1, 2), st.booleans())
def test_level_and_sample_size_are_inverse(dim, level, smoothness, noisy):
    options = {"smoothness": smoothness, "noisy": noisy}
    n = theory.samples_for_level(dim, level, **options)
    assert theory.level_for_samples(dim, n, **options) == level


def test_the_coupling_balances_the_errors_at_the_proved_rate():
    rate = theory.convergence_rate(2, smoothness=1.5)
    ratios = []
    for level in (6, 12, 18):
        n = theory.samples_for_level(2, level, smoothness=1.5)
        approximation, _, noise = theory.error_order(2, level, n, smoothness=1.5)
        ratios.append([approximation / rate(n), noise / rate(n)])
    assert np.all(np.max(ratios, axis=0) < 3 * np.min(ratios, axis=0))


def test_chernoff_tails_bound_the_simulated_ones():
    grid, n, rng = Grid.sparse(1, 2, "normalized"), 700, np.random.default_rng(0)
    low, high = theory.riesz_bounds(grid)
    spectra = np.array([eigvalsh(grid.gram_matrix(T).toarray()) for T in rng.random((500, n, 1))])
    for delta in (0.2, 0.35, 0.5):
        below, above = theory.chernoff_tails(
            5, delta, low, high, theory.sup_sum_of_squares(grid) / n
        )
        assert np.mean(spectra[:, 0] <= (1 - delta) * low) <= below
        assert np.mean(spectra[:, -1] >= (1 + delta) * high) <= above
    assert below < 0.05


@pytest.mark.parametrize(("dim", "level", "deviation"), [(1, 2, 0.3), (2, 2, 0.01), (2, 3, 0)])
def test_simulations_stay_under_theorems_2_and_3(dim, level, deviation):
    grid, rng = Grid.sparse(dim, level), np.random.default_rng(0)
    n = theory.required_samples(grid, theta=2)
    stability, best = theory.stability(grid, n), theory.best_approximation_error(grid, g)
    bound = theory.error_bound(grid, n, best_error=best, truncate=3, noise_variance=deviation**2)
    errors, failures = [], []
    for T in rng.random((40, n, dim)):
        y = g(T) + deviation * rng.normal(size=n)
        model = least_squares(grid, T, y)
        errors.append(theory.squared_l2_error(model, g))
        failures.append(not model.certify(T).stable)
        norm = theory.squared_l2_error(model, lambda T: np.zeros(len(T))) ** 0.5
        assert norm <= stability.norm_factor * np.mean(y**2) ** 0.5
    assert np.mean(failures) <= stability.failure_probability
    assert best <= np.mean(errors) <= bound.total < 10 * np.mean(errors)
    assert "independent points" in stability.assumptions
    assert "without a penalty" in bound.assumptions


def test_the_error_bound_has_the_three_parts_of_equation_8():
    grid, n = Grid.sparse(2, 2, "normalized"), 10**5
    options = {"best_error": 1e-5, "truncate": 3, "noise_variance": 0.01, "theta": 1}
    bound = theory.error_bound(grid, n, method="basis", **options)
    expected = [1e-5 * (1 + 4 * 0.10819766 * 9 / 7 / math.log(n)), 72 / n, 0.08 * 81 / 49 * 21 / n]
    assert [bound.approximation, bound.failure, bound.noise] == pytest.approx(expected)


def test_a_measure_of_ones_own():
    grid = Grid.sparse(2, 2, "hat")
    assert theory.required_samples(grid, mass=grid.mass_matrix()) == theory.required_samples(grid)
    mass = skewed_mass(grid)
    n = theory.required_samples(grid, theta=0.1, mass=mass)
    assert (
        theory.required_samples(grid, 0.1)
        < n
        < theory.required_samples(grid, 0.1, mass=mass, method="basis")
    )
    assert "given mass matrix" in theory.stability(grid, n, mass=mass).assumptions
    T = np.random.default_rng(0).random((n, 2)) ** 0.5
    assert theory.certify(grid, T, mass=mass).stable
    assert not theory.certify(grid, T).stable


@given(grids, seeds, st.integers(1, 3000))
def test_a_certificate_brackets_every_function(grid, seed, n):
    T = cube_points(seed, n, grid.dim)
    result, gram, mass = theory.certify(grid, T), grid.gram_matrix(T), grid.mass_matrix()
    expected = eigvalsh(gram.toarray(), mass.toarray())[[0, -1]]
    assert (result.lowest, result.highest) == pytest.approx(expected, abs=1e-6 * expected[1])
    assert result.stable == result.verdict.startswith("Stable")


def test_a_large_certificate_agrees_with_the_dense_one(monkeypatch):
    grid, T = Grid.sparse(2, 5), np.random.default_rng(0).random((20_000, 2))
    dense = theory.certify(grid, T)
    monkeypatch.setattr(certificate, "DENSE", 10)
    large = theory.certify(grid, T)
    assert (large.lowest, large.highest) == pytest.approx((dense.lowest, dense.highest), abs=1e-3)
    assert theory.certify(grid, T * [1, 0.5]).verdict.startswith("Not unique")


def test_a_fitted_model_gives_its_certificate():
    grid, T = Grid.sparse(2, 3), np.random.default_rng(0).random((5000, 2))
    model = FixedGridRegressor(grid, bounds=[(0, 10)] * 2).fit(10 * T, g(T))
    result = model.certify(10 * T)
    assert result.lowest == pytest.approx(theory.certify(grid, T).lowest)
    assert "has a penalty" in str(result)
    assert model.certify(10 * T, sample_weight=T[:, 0] > 0.5).lowest == 0
    assert 0 < FixedGridRegressor().fit(T, g(T) + T[::-1, 0]).certify(T).lowest < 1


def test_pooled_equations_give_the_same_fit():
    grid, T = Grid.sparse(2, 4), np.random.default_rng(0).random((4000, 2))
    first, second = (grid.normal_equations(part, g(part)) for part in (T[:99], T[99:]))
    model = FixedGridRegressor(grid, alpha=0)
    expected = least_squares(grid, T, g(T)).predict(T)
    np.testing.assert_allclose(model.fit_equations(first + second).predict(T), expected, atol=1e-10)
    with pytest.raises(ValueError, match="no unique solution"):
        model.fit_equations(first)


def test_the_l2_error_of_an_adaptive_model_matches_a_dense_average():
    X = np.random.default_rng(0).lognormal(size=(500, 1))
    model = SparseGridRegressor().fit(X, np.log(X[:, 0]))
    t = np.linspace(X.min(), X.max(), 4_000_001)[:, None]
    expected = np.mean((model.predict(t) - np.log(t[:, 0])) ** 2)
    assert theory.squared_l2_error(model, lambda T: np.log(T[:, 0])) == pytest.approx(
        expected, 1e-3
    )


SMALL = Grid.sparse(2, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.required_samples(SMALL, theta=0), "theta must be a finite number above 0"),
        (lambda: theory.required_samples(SMALL, method="best"), "method must be"),
        (lambda: theory.required_samples(3), "grid must be a Grid"),
        (lambda: theory.stability(SMALL, 100), "holds for no theta > 0; theta = 1 needs n ≥ 8,"),
        (lambda: theory.stability(SMALL, 10_000, theta=9), "for 0 < theta ≤ 1.397"),
        (lambda: theory.largest_theta(SMALL, 1), "n must be a whole number from 2"),
        (lambda: theory.chernoff_tails(3, 1, 1, 1, 1), "0 ≤ delta < 1"),
        (lambda: theory.chernoff_tails(3, 0.5, 2, 1, 1), "0 ≤ c_min ≤ c_max"),
        (lambda: theory.convergence_rate(2, smoothness=2.5), "0 < smoothness ≤ 2"),
        (lambda: theory.samples_for_level(2, 0), "level must be a whole number from 1"),
        (lambda: theory.level_for_samples(2, 20), "asks for n ≥ 56"),
        (lambda: theory.sparse_grid_bound(Grid.full(2, 3)), r"Grid.sparse\(dim, level\)"),
        (lambda: theory.sparse_grid_bound(Grid.sparse(2, 3, "hat")), "basis 'prewavelet'"),
        (lambda: theory.riesz_bounds(SMALL, np.eye(3)), r"shape \(9, 9\)"),
        (lambda: theory.riesz_bounds(SMALL, 2 * np.eye(9)), "probability measure"),
        (lambda: theory.riesz_bounds(SMALL, np.ones((9, 9))), "positive definite"),
        (lambda: theory.riesz_bounds(SMALL, np.tri(9)), "symmetric"),
        (lambda: theory.certify(SMALL, [[0.5, 2]]), r"outside \[0, 1\]"),
        (lambda: theory.squared_l2_error(FixedGridRegressor(), g), "must be a fitted"),
        (lambda: theory.best_approximation_error(SMALL, np.sin), "one finite value for each"),
        (
            lambda: theory.best_approximation_error(Grid(IndexSet([(1,) * 3 + (0,) * 20])), g),
            "limit",
        ),
    ],
)
def test_arguments_outside_a_theorem_name_its_range(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_riesz_bounds_of_many_columns_without_the_dense_block(monkeypatch):
    grid = Grid.total_depth(9, 3)
    expected = eigvalsh(grid.mass_matrix().toarray())[[0, -1]]
    monkeypatch.setattr(spectrum, "DENSE", 20)
    spectrum._linear_extremes.cache_clear()
    assert theory.riesz_bounds(grid) == pytest.approx(expected, rel=1e-8)
