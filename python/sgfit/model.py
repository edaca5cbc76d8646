"""The one type that every fit produces, and all that prediction needs."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sgfit.data.rows import as_matrix, block_rows, slices
from sgfit.data.schema import Schema
from sgfit.data.survey import Ranges, infinite_values
from sgfit.data.table import Table
from sgfit.expansion import Expansion
from sgfit.types import Floats, Index, Term


@dataclass(frozen=True)
class Link:
    """From an expansion's values to predictions."""

    truncate: float | None = None
    """The r of Bohn's operator τ_r, which holds predictions to [−r, r]."""

    def inverse(self, values: Floats) -> Floats:
        if self.truncate is None:
            return values
        return np.clip(values, -self.truncate, self.truncate, out=values)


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

    terms: tuple[Term, ...] = ()
    """The largest first."""
    path: tuple[Step, ...] = ()


@dataclass(frozen=True)
class Model:
    schema: Schema
    expansion: Expansion
    link: Link = Link()
    diagnostics: Diagnostics = Diagnostics()

    def predict(self, table: Table) -> Floats:
        """Rows by outputs, for a table whose columns are the schema's."""
        columns = self.schema.encode(table)
        parts = []
        for rows in slices(table.rows, block_rows(columns)):
            X = as_matrix(columns, rows)
            for column in Ranges.of(X).infinite():
                raise infinite_values(self.schema.names[column], np.isinf(columns[column]).sum())
            parts.append(self.expansion.evaluate(X))
        return self.link.inverse(parts[0] if len(parts) == 1 else np.concatenate(parts))

    def named(self, term: Term) -> tuple[Any, ...]:
        return tuple(self.schema.names[column] for column in term)
