"""What users can ask of any fitted model, whichever way it was made."""

import os
import warnings
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NamedTuple, cast, overload

from numpy.typing import NDArray

from sgfit.data.parts import read_weights
from sgfit.data.schema import Schema, column_number
from sgfit.data.sources import is_dask
from sgfit.data.table import Table, read_table
from sgfit.expansion import Expansion
from sgfit.explain import sobol, sql, tables
from sgfit.files import replacing
from sgfit.index_set import IndexSet, check_index_set
from sgfit.link import Link
from sgfit.model import Model
from sgfit.parameters import real_number, whole_number
from sgfit.saving import container
from sgfit.saving.state import to_state
from sgfit.threads import core_threads
from sgfit.types import Floats, Term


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
        return self._check_names(self._model.schema, read_table(X))

    def _check_names(self, schema: Schema, table: Table) -> Table:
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
                stacklevel=5,
            )
        return table

    def _by_row(
        self, X: Any, function: Callable[..., Floats], exposure: Any = None, width: int = 0
    ) -> Floats:
        """For a Dask collection, a lazy Dask array."""
        if exposure is not None and self._model.link.kind != "log":
            raise ValueError("exposure needs the loss 'poisson', 'gamma' or 'tweedie'")
        if is_dask(X):
            from sgfit.data.partitions import map_rows

            plain = Function(self._model)
            return cast(
                Floats, map_rows(X, lambda X, own: plain._by_row(X, function, own, width), exposure)
            )
        table = self._read_new(X)
        given = read_weights(exposure, table.rows, "exposure")
        with core_threads(self.n_jobs):
            return self._model.by_block(
                table, function, *([] if given is None else [given]), width=width
            )

    def _single(self) -> Model:
        _ = self._model.only
        return self._model

    def _term(self, term: Any) -> Term:
        schema, columns = self._model.schema, term if isinstance(term, tuple | list) else [term]
        names = schema.names if schema.named else None
        if not columns:
            raise ValueError("a term needs at least one column")
        return tuple(sorted({column_number(names, len(schema.names), c, "term") for c in columns}))

    @property
    def terms_(self) -> list[tuple[Any, ...]]:
        """The terms, the largest first, as column names or, for an array, positions."""
        with core_threads(self.n_jobs):
            return [self._model.named(term) for term in self._model.importances]

    @property
    def intercept_(self) -> Any:
        mean = self._model.expansion.mean()
        return float(mean[0]) if self._model.flat else mean

    def contributions(self, X: Any) -> Floats:
        """Each term's effect, of shape (n, len(terms_)).

        With `intercept_` they sum to the prediction, before any truncation; or to its logarithm,
        or to the log-odds, if the model has such a link. Terms are pure: each averages to zero
        along each of its columns.
        """
        return self._by_row(X, self._model.contributions, width=len(self._model.importances))

    def attributions(self, X: Any) -> Floats:
        """Each column's part of the prediction, of shape (n, n_features).

        Every term is shared equally among its columns. For independent columns these are exactly
        the Shapley values.
        """
        return self._by_row(X, self._model.attributions)

    def gradient(self, X: Any) -> Floats:
        """The derivative of the prediction by each column, of shape (n, n_features).

        It is 0 by a category, by a missing value and outside a column's range, and is per second
        for times. On a knot it is the derivative from the right, except on the last. A classifier's
        is that of its log-odds.
        """
        return self._by_row(X, self._model.gradient)

    def term_table(self, term: Any, points: int | None = None) -> dict[Any, NDArray[Any]]:
        """One term as columns of a table, which ``pandas.DataFrame`` takes as it is.

        There is a row for each combination of its columns' knots or categories, missing included.
        The last column is the effect, or with several classes one for each. Between knots it is
        linear, or constant for `Steps`. `points` keeps at most so many knots of each column.
        """
        points = None if points is None else whole_number("points", points, 2, 1 << 30)
        return tables.term_table(self._single(), self._term(term), points)

    def sobol_indices(self, distributions: Any = None) -> sobol.SobolIndices:
        """The exact shares of the model's variance, for independent columns.

        Parameters
        ----------
        distributions : sequence or dict, optional
            A SciPy distribution for each column, or for a categorical one a dict of weights. By
            default a column is uniform on its `bounds` if given, and else as in training.
        """
        with core_threads(self.n_jobs):
            return sobol.sobol_indices(self._single(), distributions)

    def summary(self, top: int = 15) -> tables.Summary:
        """The `top` terms by importance, the held-out error and the model's size."""
        return tables.Summary(self._model, whole_number("top", top, 1, 1 << 30))

    def plot(self, term: Any = None, *, top: int = 7) -> Any:
        """A matplotlib figure: one term, or the importances, the search and the `top` terms."""
        from sgfit.explain import plots

        model, top = self._single(), whole_number("top", top, 0, 100)
        terms = list(model.importances)[:top] if term is None else [self._term(term)]
        first = plots.overview(model) if term is None else []
        return plots.draw(first + [panel for own in terms for panel in plots.of_term(model, own)])

    def report(self, path: str | os.PathLike[str], title: str = "Model report") -> None:
        """Writes the summary and all plots to one HTML file that needs no server or network."""
        from sgfit.explain.report import report

        page = report(self._single(), title)
        with replacing(path) as temporary:
            temporary.write_text(page, "utf-8")

    def to_sql(self, expressions: Mapping[Any, str] | None = None) -> str:
        """The prediction as one SQL expression, for ``SELECT ... FROM`` a table of the columns.

        An array's columns are called x0, x1 and so on. `expressions` gives SQL to use in place of
        a column; a time needs one that gives its seconds.
        """
        return sql.to_sql(self._single(), expressions)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model for `sgfit.load`. If that fails, an earlier file stays whole."""
        kind = next(k.__name__ for k in type(self).__mro__ if k.__module__.startswith("sgfit."))
        container.write(
            path, {"class": kind, "model": to_state(self._model), "own": self._own_state()}
        )

    def _own_state(self) -> dict[str, Any]:
        """What the class keeps besides its model."""
        return {}

    def output(self, number: int) -> "Function":
        """One output of a model that has several."""
        last = self._model.expansion.outputs - 1
        return Function(self._model.output(whole_number("the output", number, 0, last)))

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
            replace(self._model, expansion=expansion, link=Link(), diagnostics=(), classes=())
        )


class Predictor(ModelInterface):
    """A model whose predictions are numbers."""

    @overload
    def predict(
        self, X: Any, return_std: Literal[False] = False, *, exposure: Any = None
    ) -> Floats: ...
    @overload
    def predict(
        self, X: Any, return_std: Literal[True], *, exposure: Any = None
    ) -> tuple[Floats, Floats]: ...
    def predict(
        self, X: Any, return_std: bool = False, *, exposure: Any = None
    ) -> Floats | tuple[Floats, Floats]:
        """The predictions, of shape (n,), or (n, n_outputs) if the target had that shape.

        With `return_std`, also the deviation of a new observation from each. A model with a log
        link predicts the total over `exposure`, which is 1 by default.
        """
        if not return_std:
            return self._by_row(X, self._model.predict, exposure)
        both = self._by_row(X, partial(self._model.spread, ()), exposure)
        return both[:, 0], both[:, 1]

    def predict_interval(
        self, X: Any, coverage: float = 0.9, *, exposure: Any = None
    ) -> tuple[Floats, Floats]:
        """The lower and upper ends of intervals that hold this share of new observations.

        They are calibrated on held-out rows, and are wider where those scatter more. For counts
        the ends are whole numbers and belong to the interval, so it holds at least this share.
        """
        if not real_number("coverage", coverage) < 1:
            raise ValueError(f"coverage must lie between 0 and 1, got {coverage}")
        levels = ((1 - coverage) / 2, (1 + coverage) / 2)
        both = self._by_row(X, partial(self._model.spread, levels), exposure)
        return both[:, 0], both[:, 1]


class Function(Predictor):
    """A sparse-grid function on its own."""

    def __init__(self, model: Model) -> None:
        self.model_ = model

    @classmethod
    def _restored(cls, model: Model, own: dict[str, Any]) -> "Function":
        return Function(model)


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
