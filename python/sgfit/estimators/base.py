"""What all estimators share: scikit-learn's conventions around one fitted model."""

import warnings
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from sgfit.data.table import Table, read_table
from sgfit.data.training import read_numbers
from sgfit.model import Model
from sgfit.threads import core_threads
from sgfit.types import Floats


class ModelEstimator(BaseEstimator):  # type: ignore[misc]
    n_jobs: int | None
    model_: Model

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

    def _read_new(self, X: Any) -> Table:
        """A table for prediction, if its columns are those of training."""
        schema, table = self._model.schema, read_table(X)
        if schema.named and table.names is not None and table.names != schema.names:
            raise ValueError(_name_mismatch(schema.names, table.names))
        if len(table.columns) != len(schema.features):
            raise ValueError(
                f"X has {len(table.columns)} features, but {type(self).__name__} is expecting "
                f"{len(schema.features)} features as input."
            )
        if table.names is None and isinstance(schema.names[0], str):
            warnings.warn(
                f"X does not have valid feature names, but {type(self).__name__} was fitted with "
                "feature names; its columns are taken in the order of training",
                stacklevel=4,
            )
        return table

    def _predict(self, X: Any) -> Floats:
        with core_threads(self.n_jobs):
            return self._model.predict(self._read_new(X))


def _name_mismatch(fitted: Sequence[Hashable], given: Sequence[Hashable]) -> str:
    """In the words that scikit-learn's checks and users know."""

    def listed(title: str, names: set[Hashable]) -> str:
        shown = sorted(map(str, names))
        lines = shown if len(shown) <= 5 else [*shown[:5], "..."]
        return title + "".join(f"\n- {line}" for line in lines) + "\n" if names else ""

    moved = [new for new, old in zip(given, fitted, strict=False) if new != old]
    return "The feature names should match those that were passed during fit.\n" + (
        listed("Feature names unseen at fit time:", set(given) - set(fitted))
        + listed("Feature names seen at fit time, yet now missing:", set(fitted) - set(given))
        or f"Feature names must be in the same order as they were in fit.\nMoved: {moved[:30]}"
    )
