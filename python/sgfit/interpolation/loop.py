"""The one loop of Hegland's three algorithms: choose points, evaluate them, test the result.

Only random test points can end it with success, and only a fresh set of them, so zeros on the
first grid points prove nothing.
"""

from contextlib import suppress
from math import prod

import numpy as np

from sgfit.data.rows import Block
from sgfit.diagnostics import Diagnostics, on_held_out
from sgfit.expansion import Expansion
from sgfit.interpolation.domain import Domain, Point, index_of, parent
from sgfit.interpolation.escape import missing_point
from sgfit.interpolation.hierarchy import Hierarchy
from sgfit.interpolation.oracle import Oracle, SpentError
from sgfit.interpolation.strategies import Adaptive, Regular, Strategy, points_of
from sgfit.types import Floats

TESTS, LEAST_TESTS = 32, 8
"""Test points in a set; a small budget spends a tenth of itself."""
GROWTH = 0.1
"""A batch adds about this share of the points so far."""
STALL = 5.0
"""The test error over the predicted one at which something must be missing."""
ESCAPE_SHARE = 0.2
"""Of all evaluations, for escapes, while there are other points to try."""
FAILURES = 8
WHOLE = 64
"""A subspace that an escape finds is evaluated whole, up to this many points."""


class Loop:
    def __init__(self, domain: Domain, oracle: Oracle, strategy: str, tol: float) -> None:
        self.domain, self.oracle, self.tol = domain, oracle, tol
        self.hierarchy = Hierarchy(domain, tol / 1000)
        self.strategy: Strategy = (
            Adaptive(self.hierarchy)
            if strategy == "adaptive"
            else Regular(self.hierarchy, sum if strategy == "sparse" else max)
        )
        self.error, self.converged = np.nan, False
        self._rng = np.random.default_rng(0)
        self._tests = np.empty((0, len(domain.counts)))
        self._escaping = 0
        self._restore()

    def _restore(self) -> None:
        """Takes in the grid points that the oracle already knows."""
        points = [
            point
            for point in map(self.domain.point_at, self.oracle.record()[0])
            if point is not None
        ]
        whole: dict[Point, None] = {}
        for point in sorted(points, key=lambda point: sum(node[1] for node in point)):
            if all(parent(point, place) in whole for place in range(len(point))):
                whole[point] = None
        self._evaluate(list(whole))

    def _evaluate(self, points: list[Point]) -> None:
        for point, value in zip(
            points, self.oracle(self.domain.units(points)).tolist(), strict=True
        ):
            self.hierarchy.add(point, value)
        self.strategy.learn(points)

    def _errors(self, function: Expansion, units: Floats) -> Floats:
        return np.abs(self.oracle(units) - function.evaluate(self.domain.numbers(units))[:, 0])

    def _test(self, function: Expansion) -> Floats:
        errors = self._errors(function, self._tests)
        self.error = float(np.sqrt(np.mean(errors**2))) if len(errors) else np.nan
        return errors

    def diagnostics(self, function: Expansion) -> tuple[Diagnostics, ...]:
        """From the test points."""
        if not len(self._tests):
            return ()
        X, y = self.domain.numbers(self._tests), self.oracle(self._tests)[:, None]
        tests, residuals = Block(function.axes.locate(X).T, y), y - function.evaluate(X)
        return (on_held_out(function.axes, tests, residuals[:, 0], float(y.var())),)

    def run(self) -> None:
        count = min(TESTS, (self.oracle.left + len(self.oracle)) // 10)
        count, failures = count if count >= LEAST_TESTS else 0, 0
        with suppress(SpentError):
            self._evaluate(self.strategy.choose(1, self.oracle.left))
            self._more_tests(count)
            while failures < FAILURES:
                function = self.hierarchy.expansion()
                errors, expected = self._test(function), self.strategy.remainder()
                # Test points seldom meet a narrow error, so the prediction must agree with them.
                if self.error <= self.tol and not self.tol < expected < np.inf:
                    errors = self._confirm(function, count)
                    if self.error <= self.tol:
                        self.converged = True
                        return
                affordable = not expected or self._escaping <= ESCAPE_SHARE * len(self.oracle)
                if self.error > max(STALL * expected, self.tol) and affordable:
                    worst = self._tests[np.argsort(-errors)[failures % len(errors)]]
                    if self._escape(function, worst, max(self.tol / 10, expected)):
                        failures = 0
                        continue
                    failures += not expected
                wanted = max(int(GROWTH * len(self.oracle)), 8)
                if points := self.strategy.choose(wanted, self.oracle.left):
                    self._evaluate(points)
                elif expected or not count:
                    return

    def _confirm(self, function: Expansion, count: int) -> Floats:
        """Tests on fresh points: more for a finer grid, and most if nothing has been found."""
        budget, found = self.oracle.left + len(self.oracle), len(self.hierarchy.subspaces) > 1
        wanted = min(len(self.hierarchy.surpluses) // 2, budget // 10) if found else budget // 4
        self._more_tests(count)
        errors = self._test(function)
        while (
            self.error <= self.tol
            and (more := min(wanted - len(errors), len(errors), self.oracle.left)) > 0
        ):
            self._more_tests(more)
            errors = self._test(function)
        return errors

    def _more_tests(self, count: int) -> None:
        fresh = self.domain.random(self._rng, count)
        self.oracle(fresh)
        self._tests = np.vstack([self._tests, fresh])

    def _escape(self, function: Expansion, start: Floats, floor: float) -> bool:
        before = len(self.oracle)
        point = missing_point(
            self.domain, start, lambda x: float(self._errors(function, x[None])[0]), floor
        )
        self._escaping += len(self.oracle) - before
        if point is None or not self.hierarchy.has_room(index := index_of(point)):
            return False
        found: dict[Point, None] = {}
        small = prod(self.domain.shape(index)) <= WHOLE
        self.hierarchy.missing(points_of(self.domain, index) if small else [point], found)
        self._evaluate(list(found)[: self.oracle.left + 1])
        return bool(found)
