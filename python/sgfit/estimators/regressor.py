"""`SparseGridRegressor`."""

import warnings
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from sgfit.adaptive.fit import fit_means
from sgfit.adaptive.outliers import Plausible
from sgfit.data.parts import Part
from sgfit.data.sources import Source, source_of
from sgfit.data.training import Training
from sgfit.estimators.adaptive import AdaptiveEstimator
from sgfit.interface import Predictor
from sgfit.losses import Huber, Loss, Tweedie

LOSSES = {
    "squared_error": Loss(),
    "huber": Huber(),
    "poisson": Tweedie(power=1.0),
    "gamma": Tweedie(power=2.0),
}


class OutlierWarning(UserWarning):
    """A few targets were so far off that they were left out of the fit."""


@dataclass(kw_only=True, eq=False, repr=False)
class SparseGridRegressor(RegressorMixin, Predictor, AdaptiveEstimator):  # type: ignore[misc]
    """Regression on a sparse grid that grows where the data ask for it.

    Columns may hold numbers, text, categories, times and gaps. Nothing needs tuning. A column is
    given by its name or its position, and a term by one column or a tuple of them.

    Parameters
    ----------
    loss : {"squared_error", "huber", "poisson", "gamma", "tweedie"}
        "huber" is for targets with outliers. The last three model the logarithm of the mean: of
        counts, of positive amounts, and of amounts that can be zero. They estimate the dispersion.
    power : float
        For "tweedie": the variance grows as the mean to this power, from 1 to 2.
    max_order : int, optional
        The most columns in one term; 1 gives an additive model.
    include : list of terms, optional
        Terms that the model must have, even beyond `max_order`.
    exclude : list of terms, optional
        Terms that the model must not have. Any term that contains one is excluded with it.
    categorical_features : list of columns or boolean mask, optional
        Columns to treat as categories, besides those of text or of a categorical type.
    bounds : sequence of (low, high) or dict, optional
        The range of each column; by default that of the training rows. Beyond it a prediction is
        the value at the edge.
    axes : dict, optional
        For some columns, `Steps`, `Knots` or a `Taxonomy` in place of the default axis.
    detail : bool
        False keeps the model to its exact core of at most about 1,000 coefficients: smaller, with
        fewer terms, and on rough data less accurate.
    lattice : {"combination", "tensor"}
        "tensor" restricts the search to a single tensor-product space, grown and then pruned as in
        (12) and (13) of Hegland (2003). It suits only a few columns.
    max_time : float, optional
        Seconds after which the best model so far is returned. The model then depends on the
        machine's speed; without it, the same data and settings give the same model.
    n_jobs : int, optional
        Threads. By default all cores, or ``OMP_NUM_THREADS`` if that is fewer.
    verbose : bool, optional
        Whether to show progress. By default a fit does on a terminal, after two seconds.

    Attributes
    ----------
    terms_ : list of tuples
        The model's terms, the largest first, as column names or, for an array, positions.
    search_path_ : list of SearchStep
        What the search added and what it gained; ``pandas.DataFrame`` takes it as it is.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(-1, 1, (2000, 10))
    >>> y = 3 * X[:, 0] * X[:, 1] + X[:, 2] ** 2 + rng.normal(0, 0.1, 2000)
    >>> SparseGridRegressor().fit(X, y).terms_[:2]
    [(0, 1), (2,)]
    """

    loss: str = "squared_error"
    power: float = 1.5

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss in ("poisson", "gamma", "tweedie")
        return tags

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        exposure: Any = None,
    ) -> Self:
        """Finds the terms and fits them.

        Parameters
        ----------
        X : array or data frame of shape (n, n_features), or Batches
            Dask collections are read where they lie.
        y : array of shape (n,)
        sample_weight : array of shape (n,), optional
            Relative weights. A row of weight zero affects nothing.
        groups : array of shape (n,), optional
            Labels of rows that belong together, such as visits of one patient. The model is then
            judged on whole groups that it has not seen.
        exposure : array of shape (n,), optional
            For a loss with a log link: what each target is a total over, such as years at risk.
            The model is then that of the rate.
        """
        loss = self._loss()
        with self._fitting() as monitor:
            source = source_of(X, y, sample_weight, groups, exposure)
            training = self._prepare(source)
            self._check_targets(training, loss)
            self.model_, plausible = fit_means(
                training, loss, self._rules(training.schema), monitor
            )
            ranges = training.survey.targets
            if not plausible.holds(np.r_[ranges.low, ranges.high]).all():
                warnings.warn(_left_out(source, plausible), OutlierWarning, stacklevel=2)
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> float:
        """The R² of the predictions. A model that was fitted with an exposure needs one here."""
        if self._model.exposed and exposure is None:
            raise ValueError(
                "score needs the exposure. To cross-validate, route it there, or fit the rates "
                "y / exposure with sample_weight=exposure, which gives the same effects."
            )
        predictions = np.asarray(self.predict(X, exposure=exposure))
        return float(r2_score(np.asarray(y), predictions, sample_weight=sample_weight))

    def _loss(self) -> Loss:
        if self.loss == "tweedie":
            if not isinstance(self.power, Real) or not 1 <= float(self.power) <= 2:
                raise ValueError(f"power must be a number from 1 to 2, got {self.power!r}")
            return Tweedie(power=float(self.power))
        if not isinstance(self.loss, str) or self.loss not in LOSSES:
            raise ValueError(f"loss must be one of {[*LOSSES, 'tweedie']}, got {self.loss!r}")
        return LOSSES[self.loss]

    def _check_targets(self, training: Training, loss: Loss) -> None:
        if not isinstance(loss, Tweedie):
            if training.exposed:
                raise ValueError("exposure needs the loss 'poisson', 'gamma' or 'tweedie'")
            return
        ranges, zero_too = training.survey.targets, loss.power == 2
        if ranges.low[0] < 0 or (zero_too and ranges.low[0] == 0):
            wrong = np.less_equal if zero_too else np.less
            count = training.rows.reduce(lambda block: int(wrong(block.y, 0).sum()), int.__add__)
            kind = "zero or negative" if zero_too else "negative"
            raise ValueError(
                f"y has {count:,} {kind} value(s), which the {self.loss} loss rules out"
                + ("; loss='tweedie' allows zeros" if ranges.low[0] == 0 else "")
            )
        if ranges.high[0] == 0:
            raise ValueError(f"all of y is zero, so the {self.loss} loss has no mean to model")


def _left_out(source: Source, plausible: Plausible) -> str:
    Found = tuple[int, list[tuple[int, float]]]

    def find(part: Part, number: int) -> Found:
        y = part.y.ravel()
        rows = np.flatnonzero(
            ~plausible.holds(y) & (True if part.weight is None else part.weight > 0)
        )
        return len(y), list(zip(rows.tolist(), y[rows].tolist(), strict=True))

    def join(first: Found, second: Found) -> Found:
        return first[0] + second[0], first[1] + [(first[0] + row, y) for row, y in second[1]]

    found = source.fold(find, join)[1]
    named = ", ".join(f"row {row} (y = {y:g})" for row, y in found[:10])
    return (
        f"{len(found)} target(s) lie so far from all others that they were left out of the fit: "
        f"{named}. Correct them if they are mistakes; if not, squared error does not suit this "
        "target, and the robust loss='huber' does."
    )
