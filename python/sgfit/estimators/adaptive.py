"""What the adaptive regressor and classifier share: their options and their search path."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import DataConversionWarning

from sgfit.adaptive.candidates import HIGHEST_ORDER, Rules
from sgfit.adaptive.monitor import Monitor
from sgfit.data.schema import Schema, column_number
from sgfit.data.sources import Source
from sgfit.data.training import Training, prepare
from sgfit.estimators.base import ModelEstimator
from sgfit.parameters import real_number, whole_number
from sgfit.threads import fitting_threads
from sgfit.types import Term, term_of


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
    """The estimate of the held-out error afterwards, as `summary()` measures it."""


@dataclass(kw_only=True, eq=False, repr=False)
class AdaptiveEstimator(ModelEstimator):
    max_order: int | None = None
    include: Any = None
    exclude: Any = None
    categorical_features: Any = None
    bounds: Any = None
    axes: Any = None
    detail: bool = True
    lattice: str = "combination"
    max_time: float | None = None
    n_jobs: int | None = None
    verbose: bool | None = None

    @contextmanager
    def _fitting(self) -> Iterator[Monitor]:
        limit = None if self.max_time is None else real_number("max_time", self.max_time)
        with fitting_threads(self.n_jobs), Monitor(limit, self.verbose) as monitor:
            yield monitor

    def _prepare(self, source: Source) -> Training:
        training = prepare(
            source, categorical=self.categorical_features, bounds=self.bounds, axes=self.axes
        )
        _check_one_target(training.target_shape)
        return training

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
        warnings.warn(message, DataConversionWarning, stacklevel=4)
    elif shape:
        raise ValueError(
            f"y should be a 1d array, but has {shape[0]} columns; fit one model a target, or use "
            "FixedGridRegressor"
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
