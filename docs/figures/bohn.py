"""Reproduces Figures 1 to 5 of Bohn (2017), and measures how little oversampling is enough.

Writes the plots into the folder that is its argument, and prints the tables of docs/theory.md.
"""

import sys
from functools import reduce
from operator import add
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sgfit import FixedGridRegressor, Grid, theory
from sgfit.solver import NotUniqueError
from sgfit.types import Floats

RUNS = 10
LEVELS = range(1, 7)
SIZES = [4**power for power in range(3, 12)]
BATCH = 1 << 21
DEVIATION = 0.01
RNG = np.random.default_rng(2017)


def g(T: Floats) -> Floats:
    """The paper's (25)."""
    return np.exp(-(T[:, 0] ** 2) - T[:, 1] ** 2) + T[:, 0] * T[:, 1]


def error_of_one_run(level: int, n: int, noisy: bool) -> float:
    """The rows are drawn and summed a batch at a time."""
    grid = Grid.sparse(2, level, "normalized")
    batches = (RNG.random((min(BATCH, n - start), 2)) for start in range(0, n, BATCH))
    parts = (
        grid.normal_equations(T, RNG.normal(g(T), DEVIATION) if noisy else g(T)) for T in batches
    )
    try:
        model = FixedGridRegressor(grid, alpha=0, truncate=3).fit_equations(reduce(add, parts))
    except NotUniqueError:
        # As in Theorem 3, the fit then counts as the zero function.
        model = FixedGridRegressor(Grid.total_depth(2, 0), alpha=0).fit([[0, 0], [1, 1]], [0, 0])
    return theory.squared_l2_error(model, g)


def mean_error(level: int, n: int, noisy: bool, runs: int = RUNS) -> float:
    if n < Grid.sparse(2, level).size:
        return np.nan
    return float(np.mean([error_of_one_run(level, n, noisy) for _ in range(runs)]))


def slope(x: Floats, y: Floats) -> float:
    return float(np.polyfit(np.log(x), np.log(y), 1)[0])


def basis_functions() -> plt.Figure:
    figure, axes = plt.subplots(1, 4, figsize=(11, 2.7), layout="constrained")
    t = np.linspace(0, 1, 257)
    line = Grid.full(1, 3)
    values = line.design_matrix(t[:, None]).toarray().T
    chosen = {"2,1": values[3], "3,3": values[6], "1,1": values[2]}
    for ax, name in zip(axes, ["2,1", "3,3"], strict=False):
        ax.plot(t, chosen[name])
        ax.set(title=f"$\\gamma_{{{name}}}$", xlabel="$t$")
    for ax, (a, b) in zip(axes[2:], [("1,1", "2,1"), ("3,3", "3,3")], strict=True):
        product = np.outer(chosen[b], chosen[a])
        top = np.abs(product).max()
        image = ax.imshow(
            product, "RdBu_r", vmin=-top, vmax=top, origin="lower", extent=(0, 1, 0, 1)
        )
        ax.set(title=f"$\\gamma_{{{a}}}(t_1)\\,\\gamma_{{{b}}}(t_2)$")
        figure.colorbar(image, ax=ax)
    return figure


def grids() -> plt.Figure:
    figure, axes = plt.subplots(1, 4, figsize=(11, 2.9), layout="constrained")
    for k, (name, grid) in enumerate([("full", Grid.full(2, 4)), ("sparse", Grid.sparse(2, 4))]):
        axes[2 * k].scatter(*grid.points.T, s=6)
        axes[2 * k].set(title=f"{name} grid, level 4: {grid.size} points", aspect="equal")
        levels = np.maximum(np.array(list(grid.index_set)) - 1, 0)
        axes[2 * k + 1].scatter(*levels.T, s=400, marker="s")
        axes[2 * k + 1].set(title="its levels", xlabel="$l_1$", ylabel="$l_2$", aspect="equal")
        axes[2 * k + 1].set(xlim=(-0.6, 4.6), ylim=(-0.6, 4.6), xticks=range(5))
    return figure


def sum_of_squares() -> plt.Figure:
    figure, ax = plt.subplots(figsize=(6, 2.8), layout="constrained")
    t = np.linspace(0, 1, 1025)
    ax.plot(
        t, (Grid.full(1, 4).design_matrix(t[:, None])[:, 9:] ** 2).sum(axis=1), label="$S_4(t)$"
    )
    ax.axhline(theory.subspace_bound([4]), color="black", linestyle=":", label="Lemma 1")
    ax.set(xlabel="$t$", ylim=(0, 29))
    ax.legend(loc="upper center", ncols=2)
    return figure


def error_decay() -> plt.Figure:
    figure, axes = plt.subplots(2, 2, figsize=(11, 8), layout="constrained")
    for (by_level, by_size), noisy in zip(axes, (True, False), strict=True):
        errors = np.array([[mean_error(k, n, noisy) for n in SIZES] for k in LEVELS])
        colours = plt.colormaps["viridis"]
        for j, n in enumerate(SIZES):
            by_level.semilogy(LEVELS, errors[:, j], "o-", c=colours(j / 9), label=f"n = {n:,}")
        for k in LEVELS:
            by_size.loglog(SIZES, errors[k - 1], "o-", c=colours(k / 7), label=f"k = {k}")
        k, n = np.array(LEVELS), np.array(SIZES)
        by_level.semilogy(k, 1e-4 * k / 16.0**k, "k:", label="$2^{-4k}\\,k$")
        if noisy:
            by_size.loglog(n, 2e-4 / n, "k:", label="$1/n$")
            fitted = slope(n[-4:], errors[-1, -4:])
            print(f"| noisy, level 6, against n | {fitted:.2f} | -1 |")
        else:
            fitted, proved = (slope(2.0 ** k[2:], y[2:]) for y in (errors[:, -1], k / 16.0**k))
            print(f"| noiseless, largest n, against 2^k | {fitted:.2f} | {proved:.2f} |")
        for ax, label in [(by_level, "level k"), (by_size, "points n")]:
            ax.set(
                xlabel=label,
                ylabel="mean squared L2 error",
                title="noisy" if noisy else "noiseless",
            )
            ax.legend(fontsize=8, loc="center left", bbox_to_anchor=(1, 0.5))
    return figure


def coupling() -> plt.Figure:
    figure, axes = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
    for ax, noisy in zip(axes, (True, False), strict=True):
        factor, name = (None, "noisy") if noisy else (384, "noiseless")
        n = np.array(
            [theory.samples_for_level(2, k, noisy=noisy, oversampling=factor) for k in LEVELS]
        )
        errors = np.array([mean_error(k, int(n[k - 1]), noisy) for k in LEVELS])
        rate = theory.convergence_rate(2, noisy=noisy)
        proved = np.array([rate(size) for size in n])
        ax.loglog(n, errors, "o-", label="mean of ten runs, levels 1 to 6")
        label = f"$n^{{{rate.power:g}}} \\log(n)^{{{rate.log_power:g}}}$"
        ax.loglog(n, proved * errors[-1] / proved[-1], "k:", label=label)
        ax.set(xlabel="points n", ylabel="mean squared L2 error", title=name)
        ax.legend()
        fitted, expected = (slope(n[-3:], y[-3:]) for y in (errors, proved))
        print(f"| {name}, coupled, levels 4 to 6 | {fitted:.2f} | {expected:.2f} |")
    return figure


def oversampling() -> plt.Figure:
    figure, ax = plt.subplots(figsize=(6.5, 3.8), layout="constrained")
    factors = np.array([2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512])
    print(
        "\n| Level | N | Within 2 of best | Within 1.1 | Certified | Proved |\n"
        + "| --- " * 6
        + "|"
    )
    for level in LEVELS[1:]:
        grid = Grid.sparse(2, level)
        best, sizes = theory.best_approximation_error(grid, g), factors * grid.size
        ratios = np.array([mean_error(level, int(n), False, 20) / best for n in sizes])
        ax.loglog(factors, ratios - 1, "o-", label=f"k = {level}")
        stable = [
            all(theory.certify(grid, RNG.random((n, 2))).stable for _ in range(20)) for n in sizes
        ]
        # The least factor from which every larger one passes too.
        passed = np.logical_and.accumulate(
            np.array([ratios <= 2, ratios <= 1.1, stable])[:, ::-1], 1
        )
        least = [factors[::-1][row].min() if row.any() else "> 512" for row in passed]
        cells = [level, grid.size, *least, f"{theory.required_samples(grid) // grid.size:,}"]
        print("| " + " | ".join(map(str, cells)) + " |")
    ax.set(
        xlabel="points for each function, n / N", ylabel="error / best error − 1", ylim=(1e-3, 1e3)
    )
    ax.legend()
    return figure


def main(folder: Path) -> None:
    print("| Slope of log error | Fitted | Proved |\n| --- | --- | --- |")
    for draw in (basis_functions, grids, sum_of_squares, error_decay, coupling, oversampling):
        draw().savefig(folder / f"bohn_{draw.__name__}.png", dpi=90, bbox_inches="tight")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
