"""What all estimators share: scikit-learn's conventions around one fitted model."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from sgfit.data.training import read_numbers
from sgfit.interface import ModelInterface
from sgfit.model import Model
from sgfit.types import Floats


class ModelEstimator(ModelInterface, BaseEstimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def _model(self) -> Model:
        if "model_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")
        return self.model_

    @property
    def n_features_in_(self) -> int:
        return len(self._model.schema.features)

    @property
    def feature_names_in_(self) -> Any:
        schema = self._model.schema
        if not (schema.named and all(isinstance(name, str) for name in schema.names)):
            raise AttributeError("the training table's columns had no names")
        return np.array(schema.names, dtype=object)

    def _read_targets(self, y: Any) -> Floats:
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None")
        return read_numbers("y", y)
