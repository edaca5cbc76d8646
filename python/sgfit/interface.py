"""What users can ask of any fitted model, whichever way it was made."""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from sgfit.data.table import Table, read_table
from sgfit.expansion import Expansion
from sgfit.index_set import IndexSet, check_index_set
from sgfit.model import Diagnostics, Link, Model
from sgfit.threads import core_threads
from sgfit.types import Floats


class Component(NamedTuple):
    """One tensor grid of the combination technique."""

    depths: tuple[int, ...]
    coefficient: int
    function: "Function"


class ModelInterface:
    """Methods that need only `model_`."""

    model_: Model
    n_jobs: int | None = None

    @property
    def _model(self) -> Model:
        return self.model_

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
            return self._model.shaped(self._model.predict(self._read_new(X)))

    @property
    def terms_(self) -> list[tuple[Any, ...]]:
        """The terms, the largest first, as column names or, for an array, positions."""
        with core_threads(self.n_jobs):
            return [self._model.named(term) for term in self._model.terms]

    def gradient(self, X: Any) -> Floats:
        """The derivative of the prediction by each column, of shape (n, n_features).

        It is 0 by a category, by a missing value and outside a column's range, and is per second
        for times. On a knot it is the derivative from the right, except on the last.
        """
        with core_threads(self.n_jobs):
            return self._model.shaped(self._model.gradient(self._read_new(X)))

    def project(self, index_set: IndexSet) -> "Function":
        """The projection P_I on some subspaces; P_α is that on ``IndexSet([α])``.

        For a regressor it is orthogonal, and for an interpolant it interpolates.
        """
        with core_threads(self.n_jobs):
            return self._with(self._model.expansion.project(check_index_set(index_set).core))

    def components(self) -> list[Component]:
        """The model as in Hegland's (17): Σ coefficient · function, each on one tensor grid."""
        expansion = self._model.expansion
        own = IndexSet.from_core(expansion.index_set())
        with core_threads(self.n_jobs):
            return [
                Component(depths, share, self._with(expansion.project(IndexSet([depths]).core)))
                for depths, share in own.combination_coefficients().items()
            ]

    def _with(self, expansion: Expansion) -> "Function":
        return Function(
            replace(self._model, expansion=expansion, link=Link(), diagnostics=Diagnostics())
        )


class Function(ModelInterface):
    """A sparse-grid function on its own."""

    def __init__(self, model: Model) -> None:
        self.model_ = model

    def predict(self, X: Any) -> Floats:
        """The values at some rows, of shape (n,)."""
        return self._predict(X)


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
