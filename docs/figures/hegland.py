"""Reproduces Figures 2 and 3 of Hegland (2003), and his claim on functions of many variables.

Writes the plots into the folder given, and prints the table of docs/interpolation.md.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sgfit import interpolate
from sgfit.types import Floats

Function = Callable[[Floats], Floats]

SHAPES: dict[str, Function] = {
    "additive": lambda x: np.exp(x[:, 0]) + np.sin(3 * x[:, 1]),
    "smooth": lambda x: np.exp(-(x**2).sum(axis=1)),
    "nearly singular": lambda x: 1 / (0.05 + np.hypot(x[:, 0] - 0.3, x[:, 1] - 0.6)),
}
READINGS: dict[str, Function] = {
    "$e^{-x_1^2} + e^{-(x_1^2 + x_2^2)}$, as printed": lambda x: (
        np.exp(-(x[:, 0] ** 2)) + np.exp(-(x[:, :2] ** 2).sum(axis=1))
    ),
    "$e^{-x_1^2} + e^{-(x_2^2 + x_3^2)}$, as described": lambda x: (
        np.exp(-(x[:, 0] ** 2)) + np.exp(-(x[:, 1:3] ** 2).sum(axis=1))
    ),
}


def index_sets() -> plt.Figure:
    figure, axes = plt.subplots(
        1, 3, figsize=(10, 3.4), layout="constrained", sharex=True, sharey=True
    )
    for ax, (name, f) in zip(axes, SHAPES.items(), strict=True):
        indices = interpolate(f, [(0, 1)] * 2, max_evaluations=1000).index_set_
        ax.scatter(*np.transpose(list(indices)), s=130, marker="s")
        ax.set(title=name, xlabel="depth in $x_1$", ylabel="depth in $x_2$")
    return figure


def strategies() -> plt.Figure:
    figure, axes = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained", sharey=True)
    X = np.random.default_rng(1).random((5000, 4))
    for ax, (name, f) in zip(axes, READINGS.items(), strict=True):
        for strategy in ("full", "sparse", "adaptive"):
            curve = []
            for budget in np.geomspace(10, 10_000, 36).astype(int):
                s = interpolate(f, [(0, 1)] * 4, tol=0, max_evaluations=budget, strategy=strategy)
                curve.append((s.n_evaluations_, np.sqrt(np.mean((s.predict(X) - f(X)) ** 2))))
            ax.loglog(*np.transpose(curve), ".-", label=strategy)
        ax.set(title=name, xlabel="evaluations", ylabel="root mean square error")
        ax.legend()
    return figure


def many_variables() -> plt.Figure:
    """Every other variable has an effect. Among them are a symmetric bump, three smooth pairs and
    two products of centred factors, which vanish on every line through the middle."""
    figure, axes = plt.subplots(1, 2, figsize=(10, 4.6), layout="constrained")
    print(
        "| Variables | True terms | Found | Spurious | Evaluations | Error |\n" + "| --- " * 6 + "|"
    )
    for ax, dim in zip(axes, (40, 200), strict=True):
        pairs = [(0, dim // 2), (2, dim - 2), (dim // 4, 3 * dim // 4)]
        centred = [(5, dim - 5), (7, dim // 2 + 1, dim - 1)]

        def f(x: Floats, pairs: list = pairs, centred: list = centred) -> Floats:
            mains = np.exp(x[:, ::2]).sum(axis=1) / 10 + np.exp(-20 * (x[:, 3] - 0.5) ** 2)
            smooth = sum(np.sin(x[:, j] * x[:, k]) for j, k in pairs)
            return mains + smooth + sum(4 * (x[:, term] - 0.5).prod(axis=1) for term in centred)

        true = {(3,), *((j,) for j in range(0, dim, 2)), *pairs, *centred}
        s = interpolate(f, [(0, 1)] * dim, tol=1e-3)
        found = set(s.terms_)
        cells = [dim, len(true), len(found & true), len(found - true), f"{s.n_evaluations_:,}"]
        print("| " + " | ".join(map(str, cells)) + f" | {s.error_:.1e} |")
        for order, marker in [(1, "."), (2, "s"), (3, "^")]:
            points = [
                (j, k)
                for t in found
                if len(t) == order
                for j in t
                for k in t
                if j != k or order == 1
            ]
            ax.scatter(*np.transpose(points), marker=marker, label=f"terms of order {order}")
        ax.set(title=f"{dim} variables", xlabel="variable", ylabel="variable")
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def main(folder: Path) -> None:
    for draw in (index_sets, strategies, many_variables):
        draw().savefig(folder / f"hegland_{draw.__name__}.png", dpi=90, bbox_inches="tight")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
