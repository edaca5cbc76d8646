"""`FixedGridRegressor`."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.exceptions import NotFittedError

from sgfit import _core
from sgfit.axes import axes_from_data, dyadic_axes, dyadic_box, sample_of
from sgfit.data.parts import read_weights
from sgfit.data.rows import ArrayRows
from sgfit.data.schema import Feature, Schema
from sgfit.data.sources import source_of
from sgfit.data.survey import survey
from sgfit.data.table import read_table
from sgfit.data.training import Training, prepare
from sgfit.estimators.base import ModelEstimator
from sgfit.expansion import Expansion
from sgfit.fixed.choose import choose_alpha, choose_grid, judged
from sgfit.fixed.diagnose import diagnose
from sgfit.fixed.fit import Running, fit_grid
from sgfit.grid import Grid, NormalEquations, check_grid
from sgfit.index_set import IndexSet
from sgfit.interface import Predictor
from sgfit.link import Link
from sgfit.model import Model
from sgfit.parameters import real_number
from sgfit.saving.values import indices
from sgfit.solver import NotUniqueError, Problem, solve_equations
from sgfit.theory.certificate import Certificate, certify_rows
from sgfit.threads import fitting_threads
from sgfit.types import Bounds, Floats


class FixedGridRegressor(RegressorMixin, Predictor, ModelEstimator):  # type: ignore[misc]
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

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fits `y`, of shape (n,) or (n, n_outputs); all outputs share one Gram matrix.

        `X` may also be `Batches` or a Dask collection.
        """
        alpha, link = self._checked()
        with fitting_threads(self.n_jobs):
            training = prepare(source_of(X, y, sample_weight), bounds=self.bounds, axes=self.axes)
            grid, alpha = self._choose(training, alpha)
            solution = fit_grid(training.rows, grid, alpha, _centres(training))
            expansion = Expansion.from_coefficients(grid, solution.coefficients)
            diagnostics = diagnose(training.rows, grid, solution, expansion)
        model = Model(
            training.schema,
            expansion,
            link,
            diagnostics,
            training.bounds,
            not training.target_shape,
        )
        return self._keep(model, grid, alpha, max(solution.steps, 1))

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Adds a batch to those of earlier calls, and solves for them all.

        With `grid`, `bounds` and `alpha` given, the result is that of one `fit`. Whatever is not
        given is fixed by the first batch. Until the rows determine the grid, they are kept and
        prediction is an error. The model has no intervals, since no row is held back.
        """
        alpha, link = self._checked()
        before, source = getattr(self, "_running", None), source_of(X, y, sample_weight)
        with fitting_threads(self.n_jobs):
            if before is None:
                if "model_" in vars(self):
                    warnings.warn("fit keeps no sums, so partial_fit starts anew", stacklevel=2)
                training = prepare(source, bounds=self.bounds, axes=self.axes)
                grid, chosen = self._choose(training, alpha)
                running = Running.of(
                    Problem(training.rows, grid, _centres(training)),
                    training.weight_unit,
                    chosen * len(training.rows),
                )
                blank = Expansion.from_coefficients(grid, np.zeros(running.rhs.shape))
                model = Model(
                    training.schema, blank, link, (), training.bounds, not training.target_shape
                )
            else:
                model = self.model_
                self._check_names(model.schema, read_table(X))
                grid = self._solving_grid()
                training = prepare(source, bounds=self._dyadic_bounds(), schema=model.schema)
                if len(_centres(training)) != model.expansion.outputs:
                    raise ValueError(f"y must have {model.expansion.outputs} column(s), as before")
                if self.grid is not None:
                    dyadic_box(training, self.grid.dim)
                running = before + Running.of(
                    Problem(training.rows, grid, before.centres), training.weight_unit, None
                )
            alpha = (running.prior or 0.0) / running.rows if alpha is None else alpha
            try:
                expansion, undetermined = (
                    Expansion.from_coefficients(grid, running.solve(grid, alpha)),
                    None,
                )
            except NotUniqueError as error:
                expansion, undetermined = model.expansion, str(error)
        return self._keep(
            replace(model, expansion=expansion), grid, alpha, 1, running, undetermined
        )

    @property
    def _model(self) -> Model:
        if undetermined := getattr(self, "_undetermined", None):
            raise NotFittedError(undetermined)
        return super()._model

    def _solving_grid(self) -> _core.Grid:
        return self._grid.on(self.model_.expansion.axes)

    def _dyadic_bounds(self) -> list[Bounds | None]:
        """The ranges of the fitted dyadic axes."""
        axes = self.model_.expansion.axes
        states = (axes[column].state() for column in range(len(axes)))
        return [(state[1], state[2]) if kind == "dyadic" else None for kind, state in states]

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
            Model(schema, expansion, link, flat=equations.rhs.ndim == 1), grid.core, 0.0, 1
        )

    def _checked(self) -> tuple[float | None, Link]:
        if self.grid is not None:
            check_grid(self.grid)
            if self.axes:
                raise ValueError("a given grid has dyadic axes; pass either grid or axes")
        alpha = None if self.alpha is None else real_number("alpha", self.alpha, zero=True)
        return alpha, Link(
            truncate=None if self.truncate is None else real_number("truncate", self.truncate)
        )

    def _keep(
        self,
        model: Model,
        grid: _core.Grid,
        alpha: float,
        steps: int,
        running: Running | None = None,
        undetermined: str | None = None,
    ) -> Self:
        self.model_, self.alpha_, self.n_iter_ = model, alpha, steps
        self._grid = grid if self.grid is None else self.grid.core
        self._running, self._undetermined = running, undetermined
        return self

    def _own_state(self) -> dict[str, Any]:
        return super()._own_state() | {
            "alpha": self.alpha_,
            "steps": self.n_iter_,
            "subspaces": self._grid.subspaces(),
            "running": self._running and vars(self._running),
        }

    @classmethod
    def _restored(cls, model: Model, own: dict[str, Any]) -> Self:
        grid = _core.Grid(model.expansion.axes, [indices(index) for index in own["subspaces"]])
        running = own["running"] and Running(**own["running"])
        return super()._restored(model, own)._keep(model, grid, own["alpha"], own["steps"], running)

    def certify(self, X: Any, sample_weight: Any = None) -> Certificate:
        """What the rows `X`, usually those of training, show about stability on the fitted grid.

        See `sgfit.theory.certify`. The model keeps no rows, so they are passed again.
        """
        model, table = self._model, self._read_new(X)
        weight = read_weights(sample_weight, table.rows)
        rows = ArrayRows(model.schema.encode(table), np.zeros((table.rows, 1)), weight)
        if not len(rows):
            raise ValueError("X has no rows of positive weight")
        box = self._dyadic_bounds()
        measure = "the uniform measure on its bounds" if all(box) else "independent columns"
        with fitting_threads(self.n_jobs):
            survey(rows, model.schema.names, box)
            certificate = certify_rows(self._solving_grid(), rows, measure)
        return replace(certificate, penalised=self.alpha_ > 0)

    def _choose(self, training: Training, alpha: float | None) -> tuple[_core.Grid, float]:
        count = len(training.rows)
        if self.grid is None:
            sample = sample_of(training)
            return choose_grid(judged(sample), axes_from_data(training, sample), count, alpha)
        # The fitted function is the same in every basis, and this one is well conditioned.
        grid = self.grid.core.on(dyadic_axes("normalized", dyadic_box(training, self.grid.dim)))
        if alpha is None:
            alpha = choose_alpha(judged(sample_of(training)), grid, count).alpha
        return grid, alpha

    @property
    def index_set_(self) -> IndexSet:
        return IndexSet.from_core(_core.IndexSet(self.n_features_in_, self._grid.subspaces()))

    @property
    def coef_(self) -> Floats:
        expansion = self._model.expansion
        coefficients = self._grid.hierarchize(expansion.core)
        return np.asarray(coefficients[0]) if self._model.flat else coefficients


def _centres(training: Training) -> Floats:
    return (training.survey.targets.low + training.survey.targets.high) / 2
