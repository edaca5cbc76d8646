"""The one type that every fit produces, and all that prediction and explanation need."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from sgfit import _core
from sgfit.calibration import Calibration
from sgfit.data.rows import BLOCK_VALUES, as_matrix, block_rows, slices
from sgfit.data.schema import Schema
from sgfit.data.survey import Ranges, infinite_values
from sgfit.data.table import Table
from sgfit.diagnostics import ROUNDING, TERM_VALUES, Diagnostics, Importance
from sgfit.dispersion import Dispersion
from sgfit.expansion import Expansion, finest_depths
from sgfit.link import Link
from sgfit.marginal import Marginal
from sgfit.types import Bounds, Floats, Term


@dataclass(frozen=True)
class Model:
    schema: Schema
    expansion: Expansion
    link: Link = field(default_factory=Link)
    diagnostics: tuple[Diagnostics, ...] = ()
    """One for each output, one for a classifier, or none."""
    bounds: tuple[Bounds | None, ...] = ()
    """Those that the user gave."""
    flat: bool = True
    """Whether results lack the axis of the outputs, as the training target did."""
    classes: tuple[Any, ...] = ()
    """A classifier's labels. With two, the one output is the log-odds of the second."""
    exposed: bool = False
    """Whether the training targets were totals over an exposure."""

    def by_block(
        self, table: Table, function: Callable[..., Floats], *more: Floats, width: int = 0
    ) -> Floats:
        """A function's results, whose last axis is the outputs', for all rows of a table whose
        columns are the schema's. It is given some rows as numbers, and the same rows of `more`.

        Results of a `width` beyond the table's outweigh a copy of it, so they come in one block.
        """
        columns, values = self.schema.encode(table), np.empty(0)
        step = max(table.rows, 1) if width >= len(columns) else block_rows(columns, BLOCK_VALUES)
        for rows in slices(table.rows, step):
            X = as_matrix(columns, rows)
            for column in Ranges.of(X).infinite():
                raise infinite_values(self.schema.names[column], np.isinf(columns[column]).sum())
            part = function(X, *(vector[rows] for vector in more))
            if len(part) == table.rows:
                values = part
                break
            if not rows.start:
                values = np.empty_like(part, shape=(table.rows, *part.shape[1:]))
            values[rows] = part
        return values[..., 0] if self.flat else values

    def predict(self, X: Floats, exposure: Floats | None = None) -> Floats:
        """Rows by outputs."""
        means = self.link.inverse(self.expansion.evaluate(X))
        return means if exposure is None else means * exposure[:, None]

    def probabilities(self, X: Floats) -> Floats:
        """Rows by classes, with the last axis that `by_block` takes off a model of one output."""
        values = self.expansion.evaluate(X)
        return self.link.inverse(np.stack([-values, values], 1) if self.flat else values)

    def gradient(self, X: Floats) -> Floats:
        """Rows by columns by outputs."""
        return self.expansion.gradient(X) * self.link.slope(self.expansion.evaluate(X))[:, None]

    def spread(
        self, levels: tuple[float, ...], X: Floats, exposure: Floats | None = None
    ) -> Floats:
        """Rows by parts by outputs: some quantiles, or else the prediction and its deviation."""
        calibrations = [each.calibration for each in self.diagnostics if each.calibration]
        if not calibrations:
            raise ValueError("this model has no held-out residuals, so it gives no intervals")
        exposure = np.ones(len(X)) if exposure is None else exposure
        return np.transpose(
            [
                each.parts(own, exposure, levels)
                if isinstance(each, Dispersion)
                else each.parts(X, own, levels)
                for own, each in zip(self.predict(X).T, calibrations, strict=True)
            ]
        )

    def trimmed(self) -> "Model":
        """Without the knots of the columns that it does not use, which would be most of a wide
        model's file. They keep their range."""
        scales = [
            own.by_row
            for each in self.diagnostics
            if isinstance(own := each.calibration, Calibration)
        ]
        indices = [index for each in (self.expansion, *scales) for index in each.indices()]
        old = self.expansion.axes
        depths = finest_depths(len(old), indices)
        axes = _core.Axes(
            [old[c] if depth else _range_of(old[c]) for c, depth in enumerate(depths)]
        )
        return replace(self, expansion=self.expansion.on(axes))

    def output(self, number: int) -> "Model":
        """Of a classifier, the log-odds alone."""
        own = replace(self, expansion=self.expansion.output(number), flat=True)
        if not self.classes:
            return replace(own, diagnostics=self.diagnostics[number : number + 1])
        return replace(
            own, link=Link(), classes=(), diagnostics=(Diagnostics(densities=self.only.densities),)
        )

    @property
    def only(self) -> Diagnostics:
        """The diagnostics of a model that must be a classifier or have one output."""
        if self.expansion.outputs > 1 and not self.classes:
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
        return self.expansion.side_by_side(parts)

    def attributions(self, X: Floats) -> Floats:
        """Rows by columns by outputs. The terms are evaluated for a few rows at a time."""
        shares = np.zeros((X.shape[1], len(self.importances)))
        for number, term in enumerate(self.importances):
            shares[list(term), number] = 1 / len(term)
        values = np.empty((self.expansion.outputs, *X.shape[::-1]))
        for rows in slices(len(X), max(TERM_VALUES // (shares.shape[1] + 1), 2048)):
            values[..., rows] = shares @ self.contributions(X[rows]).T
        return values.T

    def marginals(self, term: Term) -> list[Marginal]:
        """Of a term's columns, as deep as the term goes."""
        part = self.parts.get(term, self.expansion)
        depths = finest_depths(len(part.axes), part.indices())
        return [Marginal(part.axes[column], depths[column]) for column in term]

    def effect(self, term: Term, points: list[Floats]) -> Floats:
        """A term on the product of some points, outputs first; 0 if there is no such term."""
        shape = [self.expansion.outputs, *map(len, points)]
        if term not in self.importances:
            return np.zeros(shape)
        axes = _core.Axes([self.expansion.axes[column] for column in term])
        tables = [
            ([(k, depth) for k, (_, depth) in enumerate(index)], values)
            for index, values in self.parts[term].tables()
        ]
        X = np.reshape(np.meshgrid(*points, indexing="ij"), (len(term), -1)).T
        return _core.Expansion(axes, shape[0], tables).evaluate(X).T.reshape(shape)

    def named(self, term: Term) -> tuple[Any, ...]:
        return tuple(self.schema.names[column] for column in term)


def _range_of(axis: _core.Axis) -> _core.Axis:
    ends = axis.state()[1][0]
    if len(ends) < 3:
        return axis
    return _core.Axis.linear(np.array([ends[0], ends[-1]]), np.ones(2), 0.0, None, 1)
