"""`SparseGridRegressor`."""

from typing import Any, Self

from sklearn.base import RegressorMixin

from sgfit.adaptive.candidates import Rules
from sgfit.adaptive.fit import fit_adaptive
from sgfit.data.training import prepare
from sgfit.estimators.base import ModelEstimator
from sgfit.threads import fitting_threads
from sgfit.types import Floats


class SparseGridRegressor(RegressorMixin, ModelEstimator):  # type: ignore[misc]
    """Regression on a sparse grid that grows where the data ask for it."""

    def __init__(self, *, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        with fitting_threads(self.n_jobs):
            training = prepare(X, self._read_targets(y)[:, None], sample_weight)
            self.model_ = fit_adaptive(training, Rules())
        return self

    def predict(self, X: Any) -> Floats:
        return self._predict(X)[:, 0]

    @property
    def terms_(self) -> list[tuple[Any, ...]]:
        return [self._model.named(term) for term in self._model.diagnostics.terms]
