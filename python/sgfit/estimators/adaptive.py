"""`SparseGridRegressor`."""

import warnings
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.exceptions import DataConversionWarning

from sgfit.adaptive.candidates import HIGHEST_ORDER, Rules
from sgfit.adaptive.fit import fit_adaptive
from sgfit.adaptive.monitor import Monitor
from sgfit.adaptive.outliers import Plausible
from sgfit.data.parts import Part
from sgfit.data.schema import Schema, column_number
from sgfit.data.sources import Source, source_of
from sgfit.data.training import prepare
from sgfit.estimators.base import ModelEstimator
from sgfit.parameters import real_number, whole_number
from sgfit.threads import fitting_threads
from sgfit.types import Term, term_of


class OutlierWarning(UserWarning):
    """A few targets were so far off that they were left out of the fit."""


class SearchStep(NamedTuple):
    """One entry of ``search_path_``."""

    action: str
    """"add" or "prune" for a subspace of the core, or "detail" for a step on a tensor grid."""
    term: tuple[Any, ...]
    depths: tuple[int, ...]
    gain: float
    """In nats: of the marginal likelihood for "add", and of the held-out one for "detail"."""
    rows: int
    """The rows that the search was working on."""
    error: float
    """The estimate of the noise's deviation afterwards, in the units of the target."""


class SparseGridRegressor(RegressorMixin, ModelEstimator):  # type: ignore[misc]
    """Regression on a sparse grid that grows where the data ask for it.

    Columns may hold numbers, text, categories, times and gaps. Nothing needs tuning. A column is
    given by its name or its position, and a term by one column or a tuple of them.

    Parameters
    ----------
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

    def __init__(
        self,
        *,
        max_order: int | None = None,
        include: Any = None,
        exclude: Any = None,
        categorical_features: Any = None,
        bounds: Any = None,
        axes: Any = None,
        detail: bool = True,
        lattice: str = "combination",
        max_time: float | None = None,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.max_order = max_order
        self.include = include
        self.exclude = exclude
        self.categorical_features = categorical_features
        self.bounds = bounds
        self.axes = axes
        self.detail = detail
        self.lattice = lattice
        self.max_time = max_time
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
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
        """
        limit = None if self.max_time is None else real_number("max_time", self.max_time)
        with fitting_threads(self.n_jobs), Monitor(limit, self.verbose) as monitor:
            source = source_of(X, y, sample_weight, groups)
            training = prepare(
                source, categorical=self.categorical_features, bounds=self.bounds, axes=self.axes
            )
            _check_one_target(training.target_shape)
            self.model_, plausible = fit_adaptive(training, self._rules(training.schema), monitor)
            ranges = training.survey.targets
            if not plausible.holds(np.r_[ranges.low, ranges.high]).all():
                warnings.warn(_left_out(source, plausible), OutlierWarning, stacklevel=2)
        return self

    def _rules(self, schema: Schema) -> Rules:
        order = HIGHEST_ORDER if self.max_order is None else self.max_order
        order = min(whole_number("max_order", order, 1, 1 << 20), HIGHEST_ORDER)
        include = _read_terms("include", self.include, schema)
        if self.lattice not in ("combination", "tensor"):
            raise ValueError(f"lattice must be 'combination' or 'tensor', got {self.lattice!r}")
        exclude = _read_terms("exclude", self.exclude, schema)
        rules = Rules(order, include, exclude, self.lattice == "tensor", bool(self.detail))
        for term in include:
            if not rules.allow(term):
                names = tuple(schema.names[column] for column in term)
                raise ValueError(f"the term {names} is in include, but exclude rules it out")
        return rules

    @property
    def search_path_(self) -> list[SearchStep]:
        named = self._model.named
        return [
            SearchStep(action, named(term_of(index)), tuple(d for _, d in index), gain, rows, error)
            for action, index, gain, rows, error in self._model.only.path
        ]


def _check_one_target(shape: tuple[int, ...]) -> None:
    if shape == (1,):
        message = "A column-vector y was passed when a 1d array was expected."
        warnings.warn(message, DataConversionWarning, stacklevel=3)
    elif shape:
        raise ValueError(
            f"y should be a 1d array, but has {shape[0]} columns; fit one model a target, or use "
            "FixedGridRegressor"
        )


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
        "target, and a robust loss such as Huber's does."
    )


def _read_terms(parameter: str, given: Any, schema: Schema) -> frozenset[Term]:
    names, count = schema.names if schema.named else None, len(schema.features)
    terms = set()
    for term in [] if given is None else [given] if np.isscalar(given) else given:
        columns = term if isinstance(term, tuple | list | set | np.ndarray) else [term]
        numbers = sorted({column_number(names, count, column, parameter) for column in columns})
        if not 0 < len(numbers) <= HIGHEST_ORDER:
            raise ValueError(f"a term in {parameter} needs 1 to {HIGHEST_ORDER} columns: {term!r}")
        terms.add(tuple(numbers))
    return frozenset(terms)
