"""The one type that every fit produces, and all that prediction needs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sgfit.data.rows import as_matrix, block_rows, slices
from sgfit.data.schema import Schema
from sgfit.data.survey import Ranges, infinite_values
from sgfit.data.table import Table
from sgfit.expansion import Expansion
from sgfit.types import Floats, Index, Term

ROUNDING = 1e-9
"""A term below this share of the whole is only what rounding left of a zero."""


@dataclass(frozen=True)
class Link:
    """From an expansion's values to predictions."""

    truncate: float | None = None
    """The r of Bohn's operator τ_r, which holds predictions to [−r, r]."""

    def inverse(self, values: Floats) -> Floats:
        if self.truncate is None:
            return values
        return np.clip(values, -self.truncate, self.truncate, out=values)

    def slope(self, values: Floats) -> Floats:
        """The derivative of `inverse`."""
        return (np.abs(values) <= (self.truncate or np.inf)).astype(np.float64)


class Step(NamedTuple):
    """One change that the search made."""

    action: str
    subspace: Index
    gain: float
    rows: int
    error: float


@dataclass(frozen=True)
class Diagnostics:
    """What a fit learned besides the function."""

    terms: tuple[Term, ...] | None = None
    """The largest on the training rows first."""
    path: tuple[Step, ...] = ()


@dataclass(frozen=True)
class Model:
    schema: Schema
    expansion: Expansion
    link: Link = Link()
    diagnostics: Diagnostics = Diagnostics()
    flat: bool = True
    """Whether results lack the axis of the outputs, as the training target did."""

    def blocks(self, table: Table) -> Iterator[Floats]:
        """The rows of a table whose columns are the schema's, checked and as numbers."""
        columns = self.schema.encode(table)
        for rows in slices(table.rows, block_rows(columns)):
            X = as_matrix(columns, rows)
            for column in Ranges.of(X).infinite():
                raise infinite_values(self.schema.names[column], np.isinf(columns[column]).sum())
            yield X

    def by_block(self, table: Table, function: Callable[[Floats], Floats]) -> Floats:
        parts = list(map(function, self.blocks(table)))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def shaped(self, values: Floats) -> Floats:
        return values[..., 0] if self.flat else values

    def predict(self, table: Table) -> Floats:
        """Rows by outputs."""
        return self.link.inverse(self.by_block(table, self.expansion.evaluate))

    def gradient(self, table: Table) -> Floats:
        """Rows by columns by outputs."""

        def slopes(X: Floats) -> Floats:
            return self.expansion.gradient(X) * self.link.slope(self.expansion.evaluate(X))[:, None]

        return self.by_block(table, slopes)

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        """Without training rows to measure them on, terms are ranked by their variances."""
        if self.diagnostics.terms is not None:
            return self.diagnostics.terms
        sizes = {term: each.sum() for term, each in self.expansion.variances().items()}
        least = ROUNDING**2 * sum(sizes.values()) + 1e-28 * np.sum(self.expansion.mean() ** 2)
        return tuple(
            sorted((term for term in sizes if sizes[term] > least), key=lambda t: -sizes[t])
        )

    def named(self, term: Term) -> tuple[Any, ...]:
        return tuple(self.schema.names[column] for column in term)
