"""`interpolate` and its result."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sgfit.index_set import IndexSet
from sgfit.interface import Function
from sgfit.interpolation.domain import Domain
from sgfit.interpolation.loop import Loop
from sgfit.interpolation.oracle import FailedError, Oracle
from sgfit.model import Model
from sgfit.parameters import real_number, whole_number
from sgfit.saving.values import decode, encode
from sgfit.types import Floats

STRATEGIES = ("adaptive", "sparse", "full")
MOST_EVALUATIONS = 10**7


class Interpolant(Function):
    """The result of `interpolate`.

    Attributes
    ----------
    converged_ : bool
        Whether `tol` was reached.
    error_ : float
        The root mean square error on the test points; NaN if the budget allowed none.
    n_evaluations_ : int
        The points at which the function is known, test points included.
    values_ : ndarray of shape (n_evaluations_,)
        Its values at `points_`.
    """

    def __init__(
        self, model: Model, units: Floats, values: Floats, error: float, converged: bool
    ) -> None:
        super().__init__(model)
        self._units, self.values_, self.error_, self.converged_ = units, values, error, converged

    def _own_state(self) -> dict[str, Any]:
        outcome = {"error": encode(self.error_), "converged": self.converged_}
        return {"units": self._units, "values": self.values_, **outcome}

    @classmethod
    def _restored(cls, model: Model, own: dict[str, Any]) -> "Interpolant":
        return cls(model, own["units"], own["values"], decode(own["error"]), own["converged"])

    @property
    def n_evaluations_(self) -> int:
        return len(self.values_)

    @property
    def _domain(self) -> Domain:
        return Domain.of(self.model_)

    @property
    def points_(self) -> NDArray[Any]:
        """The evaluated points, of shape (n_evaluations_, dim), in the order of the calls."""
        return self._domain.arguments(self._units)

    @property
    def index_set_(self) -> IndexSet:
        return IndexSet.from_core(self.model_.expansion.index_set())

    def integral(self) -> float:
        """The exact integral over the intervals, averaged over any categories."""
        return float(self.model_.expansion.mean()[0] * np.diff(self._domain.intervals).prod())

    def __repr__(self) -> str:
        state = "converged" if self.converged_ else "not converged"
        count = self.n_evaluations_
        return f"<Interpolant from {count:,} evaluations, {state}, error {self.error_:.2g}>"


class _Unfinished(BaseException):
    points: NDArray[Any]
    """Where the function gave no value."""
    partial: Interpolant
    """From all evaluations so far; pass it to `interpolate` as `start`."""


class EvaluationError(_Unfinished, ValueError):
    """The function raised, or returned no finite number. See `points` and `partial`."""


class EvaluationInterrupt(_Unfinished, KeyboardInterrupt):
    """The user interrupted `interpolate`. See `points` and `partial`."""


def interpolate(
    f: Callable[[Any], Any],
    bounds: Any,
    *,
    tol: float = 1e-6,
    max_evaluations: int = 10_000,
    strategy: str = "adaptive",
    start: Interpolant | None = None,
) -> Interpolant:
    """A piecewise linear surrogate of a function that is costly to call.

    Parameters
    ----------
    f : callable
        Takes points of shape (n, dim) and returns n values. The array holds floats, or objects if
        a category is not a number.
    bounds : sequence or dict
        For each variable (low, high), or its categories. Two numbers are an interval, unless they
        are a set. A dict gives the variables names.
    tol : float
        The root mean square error to reach, in the units of `f`. It is judged on random points.
    max_evaluations : int
        The most points at which `f` is called, test points and those of `start` included.
    strategy : {"adaptive", "sparse", "full"}
        Algorithm 1, 2 or 3 of Hegland (2003).
    start : Interpolant, optional
        An earlier result for the same function and bounds, whose evaluations are used again.

    Raises
    ------
    EvaluationError, EvaluationInterrupt
        With the evaluations so far, as `partial`.

    Examples
    --------
    >>> s = interpolate(lambda x: np.sin(x[:, 0]) + x[:, 1] * x[:, 2], [(-1, 1)] * 5, tol=1e-4)
    >>> s.converged_, s.terms_
    (True, [(0,), (1, 2)])
    """
    if not callable(f):
        raise ValueError(f"f must be a function of an array of points, got {f!r:.60}")
    if strategy not in STRATEGIES:
        raise ValueError(f"strategy must be one of {STRATEGIES}, got {strategy!r}")
    domain, tol = Domain.from_bounds(bounds), real_number("tol", tol, zero=True)
    oracle = Oracle(
        f, domain, whole_number("max_evaluations", max_evaluations, 1, MOST_EVALUATIONS)
    )
    if start is not None:
        if not isinstance(start, Interpolant) or not start._domain.equals(domain):
            raise ValueError("start must be an earlier result of interpolate with the same bounds")
        oracle.keep(start._units, start.values_)

    def result(loop: Loop) -> Interpolant:
        function = loop.hierarchy.expansion()
        model = Model(domain.schema, function, diagnostics=loop.diagnostics(function))
        return Interpolant(model, *oracle.record(), loop.error, loop.converged)

    def unfinished(kind: type[_Unfinished], units: Floats | None, how: str) -> _Unfinished:
        points = domain.arguments(domain.units([]) if units is None else units)
        others = f" and {len(points) - 1} other point(s)" if len(points) > 1 else ""
        where = f" at {points[0].tolist()}{others}" if len(points) else ""
        error = kind(
            f"{how}{where}. The {len(oracle):,} evaluations so far are in this exception's "
            "`partial`; pass that as `start` to go on."
        )
        error.points, error.partial = points, result(Loop(domain, oracle, "sparse", tol))
        return error

    try:
        loop = Loop(domain, oracle, strategy, tol)
        loop.run()
        return result(loop)
    except FailedError as failure:
        raise unfinished(EvaluationError, failure.units, f"f {failure.how}") from failure.__cause__
    except KeyboardInterrupt:
        raise unfinished(EvaluationInterrupt, oracle.calling, "interrupted") from None
