"""The one type that every fit produces, and all that prediction and explanation need."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from sgfit import _core
from sgfit.data.rows import as_matrix, block_rows, slices
from sgfit.data.schema import Schema
from sgfit.data.survey import Ranges, infinite_values
from sgfit.data.table import Table
from sgfit.diagnostics import ROUNDING, Diagnostics, Importance
from sgfit.expansion import Expansion, finest_depths
from sgfit.marginal import Marginal
from sgfit.types import Bounds, Floats, Term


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


@dataclass(frozen=True)
class Model:
    schema: Schema
    expansion: Expansion
    link: Link = Link()
    diagnostics: tuple[Diagnostics, ...] = ()
    """One for each output, or none."""
    bounds: tuple[Bounds | None, ...] = ()
    """Those that the user gave."""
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
        """A function's results, whose last axis is the outputs', for all rows."""
        parts = list(map(function, self.blocks(table)))
        values = parts[0] if len(parts) == 1 else np.concatenate(parts)
        return values[..., 0] if self.flat else values

    def predict(self, X: Floats) -> Floats:
        """Rows by outputs."""
        return self.link.inverse(self.expansion.evaluate(X))

    def gradient(self, X: Floats) -> Floats:
        """Rows by columns by outputs."""
        return self.expansion.gradient(X) * self.link.slope(self.expansion.evaluate(X))[:, None]

    def spread(self, X: Floats, levels: tuple[float, ...] | None) -> Floats:
        """Rows by parts by outputs: the prediction and its deviation, or else some quantiles."""
        calibrations = [each.calibration for each in self.diagnostics if each.calibration]
        if not calibrations:
            raise ValueError("this model has no held-out residuals, so it gives no intervals")
        predictions, parts = self.predict(X), []
        for own, calibration in zip(predictions.T, calibrations, strict=True):
            scale = calibration.scale(X, own)
            quantiles = [own + scale * calibration.quantile(level) for level in levels or ()]
            parts.append(quantiles or [own, scale * calibration.deviation])
        return np.transpose(parts)

    def output(self, number: int) -> "Model":
        expansion, diagnostics = (
            self.expansion.output(number),
            self.diagnostics[number : number + 1],
        )
        return replace(self, expansion=expansion, diagnostics=diagnostics, flat=True)

    @property
    def only(self) -> Diagnostics:
        """The diagnostics of a model that must have one output."""
        if self.expansion.outputs > 1:
            raise ValueError(
                f"this model has {self.expansion.outputs} outputs; choose one with output(k)"
            )
        return self.diagnostics[0] if self.diagnostics else Diagnostics()

    @cached_property
    def importances(self) -> dict[Term, Importance]:
        """The largest first. Without one output's training rows, for independent columns."""
        if len(self.diagnostics) == 1 and (measured := self.diagnostics[0].importances) is not None:
            return measured
        variances = {term: float(each.sum()) for term, each in self.expansion.variances().items()}
        total = sum(variances.values())
        least = ROUNDING**2 * total + 1e-28 * np.sum(self.expansion.mean() ** 2)
        terms = sorted(
            (term for term in variances if variances[term] > least), key=variances.__getitem__
        )
        return {
            t: Importance(variances[t] ** 0.5, variances[t] / total, 0.0) for t in reversed(terms)
        }

    @cached_property
    def parts(self) -> dict[Term, Expansion]:
        return self.expansion.terms()

    @cached_property
    def contributions(self) -> Callable[[Floats], Floats]:
        """Gives rows by terms by outputs."""
        parts = [self.parts[term] for term in self.importances]
        return Expansion.side_by_side(self.expansion.axes, self.expansion.outputs, parts)

    def marginals(self, term: Term) -> list[Marginal]:
        """Of a term's columns, as deep as the term goes."""
        part = self.parts.get(term, self.expansion)
        depths = finest_depths(len(part.axes), part.core.indices())
        return [Marginal(part.axes[column], depths[column]) for column in term]

    def effect(self, term: Term, points: list[Floats]) -> Floats:
        """One output's term on the product of some points; 0 if there is no such term."""
        shape = [len(each) for each in points]
        if term not in self.importances:
            return np.zeros(shape)
        axes = _core.Axes([self.expansion.axes[column] for column in term])
        tables = [
            ([(k, depth) for k, (_, depth) in enumerate(index)], values)
            for index, values in self.parts[term].tables()
        ]
        X = np.reshape(np.meshgrid(*points, indexing="ij"), (len(term), -1)).T
        return _core.Expansion(axes, 1, tables).evaluate(X).reshape(shape)

    def named(self, term: Term) -> tuple[Any, ...]:
        return tuple(self.schema.names[column] for column in term)
