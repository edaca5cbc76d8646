"""`SparseGridClassifier`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score

from sgfit.adaptive.fit import fit_classes
from sgfit.data.classes import Classes
from sgfit.data.schema import label_key
from sgfit.data.sources import source_of
from sgfit.estimators.adaptive import AdaptiveEstimator
from sgfit.explain import sql
from sgfit.labelling import Labeller
from sgfit.parameters import real_number
from sgfit.types import Floats


@dataclass(kw_only=True, eq=False, repr=False)
class SparseGridClassifier(ClassifierMixin, Labeller, AdaptiveEstimator):  # type: ignore[misc]
    """Classification on a sparse grid that grows where the data ask for it.

    The terms add up to log-odds. With two classes they are those of ``classes_[1]``. With more,
    each class has its own against the average of all, and explanations gain a last axis for them.

    Parameters
    ----------
    class_weight : dict or "balanced", optional
        Multiplies each class's odds, as weighting its rows would, without costing accuracy.
        "balanced" gives the probabilities that hold if all classes are equally common.
    max_order, include, exclude, categorical_features, bounds, axes, detail, lattice, max_time, \
n_jobs, verbose
        As for `SparseGridRegressor`.

    Attributes
    ----------
    classes_ : ndarray
        The labels, in order.
    terms_, search_path_
        As for `SparseGridRegressor`.

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(-1, 1, (2000, 5))
    >>> model = SparseGridClassifier().fit(X, np.where(X[:, 0] * X[:, 1] > 0, "same", "apart"))
    >>> model.terms_[0], model.predict([[0.5, -0.5, 0, 0, 0]]).tolist()
    ((0, 1), ['apart'])
    """

    class_weight: Any = None

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Finds the terms and fits them. `y` holds labels; all else is as for the regressor."""
        with self._fitting() as monitor:
            training = self._prepare(source_of(X, y, sample_weight, groups, labelled=True))
            if training.exposed:
                raise ValueError("a classifier takes no exposure")
            if len(labels := training.classes.labels) < 2:
                raise ValueError(f"y has only one class, {labels[0]!r}; a classifier needs two")
            shifts = self._shifts(training.classes)
            self.model_ = fit_classes(training, shifts, self._rules(training.schema), monitor)
        return self

    def _shifts(self, classes: Classes) -> Floats:
        given = {} if self.class_weight is None else self.class_weight
        if isinstance(given, str) and given == "balanced":
            return np.asarray(np.log(np.mean(classes.weights)) - np.log(classes.weights))
        if not isinstance(given, Mapping):
            raise ValueError(f"class_weight must be a dict or 'balanced', got {given!r:.60}")
        weights = {label_key(label): weight for label, weight in given.items()}
        keys = list(map(label_key, classes.labels))
        # One fold of a cross-validation may lack a class, but then all its others are named.
        if set(weights) - set(keys) and set(keys) - set(weights):
            raise ValueError(f"class_weight has {list(given)}, but y has {list(classes.labels)}")
        return np.log([real_number(f"the class_weight of {k}", weights.get(k, 1)) for k in keys])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the labels that are predicted."""
        labels, predictions = np.asarray(y), np.asarray(self.predict(X))
        return float(accuracy_score(labels, predictions, sample_weight=sample_weight))

    def to_sql(
        self, expressions: Mapping[Any, str] | None = None, *, probability_of: Any = None
    ) -> str:
        """The predicted label as one SQL expression, or else the probability of one label.

        An array's columns are called x0, x1 and so on. `expressions` gives SQL to use in place of
        a column; a time needs one that gives its seconds.
        """
        keys = list(map(label_key, self._model.classes))
        if probability_of is not None and label_key(probability_of) not in keys:
            raise ValueError(
                f"{probability_of!r} is none of the classes {list(self._model.classes)}"
            )
        number = None if probability_of is None else keys.index(label_key(probability_of))
        return sql.to_sql(self._model, expressions, number)
