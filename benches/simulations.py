"""Functions whose terms are known."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtr
from sgfit.types import Floats, Term


def friedman(X: Floats) -> Floats:
    x = X.T
    return 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]


def three_way(X: Floats) -> Floats:
    return 8 * X[:, 0] * X[:, 1] * np.sin(3 * X[:, 2]) + 3 * X[:, 3] ** 2


def no_main_effects(X: Floats) -> Floats:
    return 3 * np.sin(2 * np.pi * X[:, 0]) * np.sin(2 * np.pi * X[:, 1]) + 2 * X[:, 2]


def category_by_number(X: Floats) -> Floats:
    slopes = np.array([3.0, -2, 0, 5, -4, 1])
    return slopes[X[:, 0].astype(int)] * X[:, 1] + 2 * np.cos(4 * X[:, 2])


def additive(X: Floats) -> Floats:
    return 3 * np.sin(5 * X[:, 0]) + 4 * X[:, 1] ** 2 + np.exp(2 * X[:, 2]) - 3 * X[:, 3]


@dataclass(frozen=True)
class Simulation:
    """Uniform columns, of which all but the first few are idle."""

    name: str
    function: Callable[[Floats], Floats]
    terms: list[Term]
    """The largest true terms; any part of one is true too."""
    columns: int = 20
    rows: int = 5000
    noise: float = 1.0
    correlation: float = 0.0
    categorical: list[int] = field(default_factory=list)

    def draw(self, seed: int) -> tuple[Floats, Floats]:
        rng = np.random.default_rng(seed)
        X = rng.random((self.rows, self.columns))
        if self.correlation:
            shared = self.correlation**0.5 * rng.normal(size=(self.rows, 1))
            X = ndtr(shared + (1 - self.correlation) ** 0.5 * rng.normal(size=X.shape))
        X[:, self.categorical] = np.floor(6 * X[:, self.categorical])
        return X, self.function(X) + self.noise * rng.normal(size=self.rows)

    def spurious(self, found: list[Term]) -> list[Term]:
        return [term for term in found if not any(set(term) <= set(true) for true in self.terms)]


FRIEDMAN: list[Term] = [(0,), (1,), (2,), (3,), (4,), (0, 1)]

SIMULATIONS = [
    Simulation("Friedman 1", friedman, FRIEDMAN, columns=40),
    Simulation("Friedman 1", friedman, FRIEDMAN, columns=500, rows=20_000),
    Simulation("Friedman 1, no noise", friedman, FRIEDMAN, columns=10, rows=20_000, noise=0),
    Simulation("Friedman 1, correlation 0.7", friedman, FRIEDMAN, correlation=0.7),
    Simulation("additive, correlation 0.7", additive, [(0,), (1,), (2,), (3,)], correlation=0.7),
    Simulation("three-way term", three_way, [(0, 1, 2), (3,)]),
    Simulation("no main effects", no_main_effects, [(0, 1), (2,)]),
    Simulation("category by number", category_by_number, [(0, 1), (2,)], categorical=[0, 5]),
    Simulation("pure noise", lambda X: np.zeros(len(X)), []),
]


def draw_friedman(rows: int, seed: int = 0, columns: int = 10) -> tuple[Floats, Floats]:
    return Simulation("Friedman 1", friedman, FRIEDMAN, columns=columns, rows=rows).draw(seed)
