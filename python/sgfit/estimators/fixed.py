"""`FixedGridRegressor`."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from sgfit import _core
from sgfit.axes import axes_from_data, dyadic_axes, sample_of
from sgfit.data.rows import ArrayRows
from sgfit.data.schema import Feature, Schema
from sgfit.data.survey import survey
from sgfit.data.training import Training, prepare, read_weights
from sgfit.estimators.base import ModelEstimator
from sgfit.expansion import Expansion
from sgfit.fixed import choose_alpha, choose_grid, diagnose, fit_grid
from sgfit.grid import Grid, NormalEquations, check_grid
from sgfit.index_set import IndexSet
from sgfit.model import Link, Model
from sgfit.parameters import real_number
from sgfit.solver import solve_equations
from sgfit.theory.certificate import Certificate, certify_rows
from sgfit.threads import fitting_threads
from sgfit.types import Bounds, Floats


class FixedGridRegressor(RegressorMixin, ModelEstimator):  # type: ignore[misc]
    """Least squares on one sparse grid, with a Sobolev penalty if wanted.

    Parameters
    ----------
    grid : Grid, optional
        A dyadic grid, stretched over `bounds`; it takes numbers without gaps. By default a
        total-depth grid is chosen, on knots from the data, and categories and gaps are allowed.
    alpha : float, optional
        The weight of the penalty beside the mean squared residual. 0 is plain least squares,
        equation (3) of Bohn (2017). By default it is chosen by generalised cross-validation.
    bounds : sequence of (low, high) or dict, optional
        The range of each column; by default that of the training rows. Beyond it a prediction is
        the value at the edge.
    axes : dict, optional
        For some columns, `Steps`, `Knots` or a `Taxonomy` in place of the default axis.
    truncate : float, optional
        Holds predictions to [−truncate, truncate], as Bohn's Theorem 3 needs.
    n_jobs : int, optional
        Threads. By default all cores, or ``OMP_NUM_THREADS`` if that is fewer.

    Attributes
    ----------
    alpha_ : float
    index_set_ : IndexSet
        The subspaces of the grid that was used.
    coef_ : ndarray of shape (size,) or (n_outputs, size)
        The coefficients in the grid's own basis.
    n_iter_ : int
        Passes over the rows by the solver.

    Examples
    --------
    >>> T = np.random.default_rng(0).random((2000, 2))
    >>> model = FixedGridRegressor(Grid.sparse(2, 3), alpha=0, bounds=[(0, 1)] * 2)
    >>> model.fit(T, T[:, 0] * T[:, 1]).predict([[0.5, 0.4]]).round(6)
    array([0.2])
    """

    def __init__(
        self,
        grid: Grid | None = None,
        *,
        alpha: float | None = None,
        bounds: Any = None,
        axes: Any = None,
        truncate: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.grid = grid
        self.alpha = alpha
        self.bounds = bounds
        self.axes = axes
        self.truncate = truncate
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.grid is None
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fits `y`, of shape (n,) or (n, n_outputs); all outputs share one Gram matrix."""
        alpha, link = self._checked()
        targets = self._read_targets(y)
        with fitting_threads(self.n_jobs):
            columns = targets[:, None] if targets.ndim == 1 else targets
            training = prepare(X, columns, sample_weight, bounds=self.bounds, axes=self.axes)
            grid, alpha = self._choose(training, alpha)
            centres = (training.survey.targets.low + training.survey.targets.high) / 2
            solution = fit_grid(training.rows, grid, alpha, centres)
            expansion = Expansion.from_coefficients(grid, solution.coefficients)
            diagnostics = diagnose(training.rows, grid, solution, expansion)
        model = Model(training.schema, expansion, link, diagnostics, training.bounds)
        return self._keep(model, grid, alpha, max(solution.steps, 1), targets.ndim == 1)

    def fit_equations(self, equations: NormalEquations) -> Self:
        """Solves normal equations on the unit cube, such as those pooled from many batches.

        The estimator must have the equations' grid, ``alpha=0`` and no other bounds.
        """
        alpha, link = self._checked()
        grid = equations.grid
        unit = self.bounds is None or np.array_equal(self.bounds, [(0, 1)] * grid.dim)
        if self.grid != grid or alpha != 0 or not unit:
            raise ValueError(f"these equations need grid={grid}, alpha=0 and the unit cube")
        with fitting_threads(self.n_jobs):
            coefficients = solve_equations(
                equations.gram, equations.rhs.reshape(grid.size, -1), equations.n
            )
            expansion = Expansion.from_coefficients(grid.core, coefficients)
        schema = Schema(tuple(map(Feature, range(grid.dim))), named=False)
        return self._keep(
            Model(schema, expansion, link), grid.core, 0.0, 1, equations.rhs.ndim == 1
        )

    def _checked(self) -> tuple[float | None, Link]:
        if self.grid is not None:
            check_grid(self.grid)
            if self.axes:
                raise ValueError("a given grid has dyadic axes; pass either grid or axes")
        alpha = None if self.alpha is None else real_number("alpha", self.alpha, zero=True)
        return alpha, Link(
            None if self.truncate is None else real_number("truncate", self.truncate)
        )

    def _keep(self, model: Model, grid: _core.Grid, alpha: float, steps: int, one: bool) -> Self:
        self.model_, self.alpha_, self.n_iter_ = replace(model, flat=one), alpha, steps
        self._grid = grid if self.grid is None else self.grid.core
        return self

    def certify(self, X: Any, sample_weight: Any = None) -> Certificate:
        """What the rows `X`, usually those of training, show about stability on the fitted grid.

        See `sgfit.theory.certify`. The model keeps no rows, so they are passed again.
        """
        model, table = self._model, self._read_new(X)
        if not table.rows:
            raise ValueError("X has no rows")
        weight = read_weights(sample_weight, table.rows)
        rows = ArrayRows(model.schema.encode(table), np.zeros((table.rows, 1)), weight)
        axes = model.expansion.axes
        states = [axes[column].state() for column in range(len(axes))]
        box = [state[1:] if kind == "dyadic" else None for kind, state in states]
        measure = "the uniform measure on its bounds" if all(box) else "independent columns"
        with fitting_threads(self.n_jobs):
            survey(rows, model.schema.names, box)
            certificate = certify_rows(self._grid.on(axes), rows, measure)
        return replace(certificate, penalised=self.alpha_ > 0)

    def _choose(self, training: Training, alpha: float | None) -> tuple[_core.Grid, float]:
        count = len(training.rows)
        if self.grid is None:
            sample = sample_of(training)
            return choose_grid(sample, axes_from_data(training, sample), count, alpha)
        # The fitted function is the same in every basis, and this one is well conditioned.
        grid = self.grid.core.on(dyadic_axes("normalized", _box(training, self.grid)))
        return grid, choose_alpha(
            sample_of(training), grid, count
        ).alpha if alpha is None else alpha

    @property
    def index_set_(self) -> IndexSet:
        return IndexSet.from_core(_core.IndexSet(self.n_features_in_, self._grid.subspaces()))

    @property
    def coef_(self) -> Floats:
        expansion = self._model.expansion
        coefficients = self._grid.hierarchize(expansion.core)
        return np.asarray(coefficients[0]) if self._model.flat else coefficients


def _box(training: Training, grid: Grid) -> list[Bounds]:
    """The range that each of a dyadic grid's axes is stretched over."""
    features, ranges = training.schema.features, training.survey.features
    if len(features) != grid.dim:
        raise ValueError(
            f"X has {len(features)} feature(s), but the grid has {grid.dim} dimensions"
        )
    box = []
    for column, feature in enumerate(features):
        if feature.kind == "category" or (gaps := int(ranges.missing[column])):
            found = "categories" if feature.kind == "category" else f"{gaps:,} missing (NaN) values"
            raise ValueError(
                f"column {feature.name!r} has {found}, but a dyadic grid takes only numbers; "
                "leave out `grid`, or use SparseGridRegressor"
            )
        low, high = float(ranges.low[column]), float(ranges.high[column])
        box.append(training.bounds[column] or (low, high if high > low else low + 1 + abs(low)))
    return box
