"""Standard test functions of surrogate modelling, with their bounds."""

from collections.abc import Callable

import numpy as np
from sgfit.types import Bounds, Floats

Function = Callable[[Floats], Floats]


def ishigami(X: Floats) -> Floats:
    return np.sin(X[:, 0]) * (1 + 0.1 * X[:, 2] ** 4) + 7 * np.sin(X[:, 1]) ** 2


def borehole(X: Floats) -> Floats:
    rw, r, tu, hu, tl, hl, length, kw = X.T
    log = np.log(r / rw)
    return 2 * np.pi * tu * (hu - hl) / (log * (1 + 2 * length * tu / (log * rw**2 * kw) + tu / tl))


def wing_weight(X: Floats) -> Floats:
    sw, wfw, a, sweep, q, taper, tc, nz, wdg, wp = X.T
    cos = np.cos(np.radians(sweep))
    shape = (a / cos**2) ** 0.6 * q**0.006 * taper**0.04 * (100 * tc / cos) ** -0.3
    return 0.036 * sw**0.758 * wfw**0.0035 * shape * (nz * wdg) ** 0.49 + sw * wp


def genz(dim: int) -> dict[str, Function]:
    """The six families, with weights that fall from one variable to the next."""
    c = 0.6 ** np.arange(dim)
    c /= c.sum()
    w = np.random.default_rng(0).uniform(0.2, 0.8, dim)
    return {
        "oscillatory": lambda X: np.cos(2 * np.pi * w[0] + X @ (4.5 * c)),
        "product peak": lambda X: np.prod(1 / (1 + (7.25 * c * (X - w)) ** 2), axis=1),
        "corner peak": lambda X: (1 + X @ (1.85 * c)) ** -(dim + 1.0),
        "Gaussian": lambda X: np.exp(-(((X - w) * 7.03 * c) ** 2).sum(axis=1)),
        "continuous": lambda X: np.exp(-np.abs(X - w) @ (4 * c)),
        "discontinuous": lambda X: np.exp(X @ (4.3 * c)) * np.all(X[:, :2] < w[:2], axis=1),
    }


BOREHOLE = [(0.05, 0.15), (100, 50_000), (63_070, 115_600), (990, 1110)]
BOREHOLE += [(63.1, 116), (700, 820), (1120, 1680), (9855, 12_045)]
WING = [(150, 200), (220, 300), (6, 10), (-10, 10), (16, 45)]
WING += [(0.5, 1), (0.08, 0.18), (2.5, 6), (1700, 2500), (0.025, 0.08)]

SURROGATES: dict[str, tuple[Function, list[Bounds]]] = {
    "Ishigami": (ishigami, [(-np.pi, np.pi)] * 3),
    "borehole": (borehole, BOREHOLE),
    "wing weight": (wing_weight, WING),
    **{f"Genz {name}": (f, [(0, 1)] * 5) for name, f in genz(5).items()},
}
