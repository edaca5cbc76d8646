"""What all estimators share: scikit-learn's conventions around one fitted model."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from sgfit.interface import ModelInterface
from sgfit.model import Model
from sgfit.saving.values import decode, encode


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

    def _own_state(self) -> dict[str, Any]:
        return {"parameters": {name: encode(value) for name, value in self.get_params().items()}}

    @classmethod
    def _restored(cls, model: Model, own: dict[str, Any]) -> Self:
        estimator = cls(**{name: decode(value) for name, value in own["parameters"].items()})
        estimator.model_ = model
        return estimator
