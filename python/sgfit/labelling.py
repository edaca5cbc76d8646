"""What a model whose predictions are labels adds to the interface."""

import datetime as dt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sgfit.data.sources import is_dask
from sgfit.interface import ModelInterface
from sgfit.types import Floats


class Labeller(ModelInterface):
    @property
    def classes_(self) -> NDArray[Any]:
        labels = self._model.classes
        if all(type(label) is dt.datetime and not label.tzinfo for label in labels):
            return np.array(labels, "M8[us]")
        plain = len({isinstance(label, str) for label in labels}) == 1 and np.isscalar(labels[0])
        return np.array(labels) if plain else np.fromiter(labels, object)

    def decision_function(self, X: Any) -> Floats:
        """The log-odds, of shape (n,) for two classes and else (n, n_classes)."""
        return self._by_row(X, self._model.expansion.evaluate)

    def predict_proba(self, X: Any) -> Floats:
        """The probabilities, of shape (n, n_classes)."""
        return self._by_row(X, self._model.probabilities)

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest label of each row."""
        values, classes = self.decision_function(X), self.classes_
        best: Any = (values > 0).astype(np.intp) if values.ndim == 1 else values.argmax(axis=1)
        return best.map_blocks(classes.take, meta=classes[:0]) if is_dask(X) else classes[best]  # type: ignore[no-any-return]
