"""A term as a plain table, and the whole model as a short one."""

import html
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sgfit.data.schema import UNSEEN
from sgfit.model import Model
from sgfit.types import Term

MOST_ROWS = 2_000_000


def term_table(model: Model, term: Term, points: int | None) -> dict[Any, NDArray[Any]]:
    features, along = [model.schema.features[column] for column in term], []
    for feature, marginal in zip(features, model.marginals(term), strict=True):
        knots = (
            marginal.knots[: len(feature.categories)]
            if feature.kind == "category"
            else marginal.knots
        )
        if points and feature.kind != "category" and len(knots) > points:
            knots = knots[np.linspace(0, len(knots) - 1, points).round().astype(np.intp)]
        takes_gaps = marginal.kind != "dyadic" and None not in feature.categories
        along.append(
            np.append(knots, [UNSEEN if feature.kind == "category" else np.nan][:takes_gaps])
        )
    if (rows := prod(map(len, along))) > MOST_ROWS:
        raise ValueError(
            f"the table would have {rows:,} rows, and the limit is {MOST_ROWS:,}; pass points=20"
        )
    meshes = np.meshgrid(
        *(f.decode(own) for f, own in zip(features, along, strict=True)), indexing="ij"
    )
    table: dict[Any, NDArray[Any]] = {
        f.name: mesh.ravel() for f, mesh in zip(features, meshes, strict=True)
    }
    for name, effect in zip(effect_names(model), model.effect(term, along), strict=True):
        while name in table:
            name += "_"
        table[name] = effect.ravel()
    return table


def scales(model: Model) -> list[str | None]:
    """For each output, what its terms add up to, if that is not the prediction."""
    scale, labels = model.link.scale, model.classes[-model.expansion.outputs :]
    return [f"{scale} of {readable(label)}" for label in labels] or [scale]


def effect_names(model: Model) -> list[str]:
    return [f"effect on {scale}" if scale else "effect" for scale in scales(model)]


def readable(text: object, width: int = 1000) -> str:
    """On one line, with no control character, and cut in the middle if it is too long."""
    line = "".join(c if c.isprintable() else " " for c in str(text))
    return line if len(line) <= width else f"{line[: width // 2]}…{line[-((width - 1) // 2) :]}"


def column_title(model: Model, column: int, width: int = 1000) -> str:
    name = model.schema.names[column]
    return readable(name if model.schema.named else f"x{name}", width)


def term_title(model: Model, term: Term, width: int = 1000) -> str:
    """The longest names are cut first."""
    titles = (
        " × ".join(column_title(model, column, each) for column in term)
        for each in range(width, 8, -1)
    )
    return next((title for title in titles if len(title) <= width), None) or " × ".join(
        column_title(model, column, 9) for column in term
    )


def written(value: float) -> str:
    """Four digits, with an exponent only where it helps."""
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e10 else f"{value:.4g}"


class Summary:
    """A model's terms by importance, its held-out error and its size. Print it, or let a notebook
    show it."""

    HEADER = ("Term", "Size", "Share", "Due to correlation")

    def __init__(self, model: Model, top: int) -> None:
        diagnostics, importances = model.only, list(model.importances.items())
        columns = len({column for term, _ in importances for column in term})
        self.facts = [
            f"Terms: {len(importances):,}, in {columns:,} of {len(model.schema.names):,} columns. "
            f"Table values: {model.expansion.size:,}."
        ]
        if model.expansion.outputs == 1:
            self.facts[0] += f" Intercept: {written(model.expansion.mean()[0])}."
            self.facts += [f"The terms add up to the {scale}." for scale in scales(model) if scale]
        else:
            self.facts.append(
                f"The terms add up to the log-odds of each of {len(model.classes)} classes."
            )
        if diagnostics.held_out_error is not None:
            share = "R²" if diagnostics.measure == "RMSE" else "share explained"
            self.facts.append(
                f"Held-out {diagnostics.measure} {written(diagnostics.held_out_error)}, "
                f"{share} {diagnostics.held_out_r2:.4f}."
            )
        self.rows = [
            (
                term_title(model, term, 60),
                written(each.size),
                f"{each.share:z.1%}",
                f"{each.correlated:+z.1%}",
            )
            for term, each in importances[:top]
        ]
        if rest := [each for _, each in importances[top:]]:
            share, correlated = np.sum(rest, axis=0)[1:]
            self.rows.append(
                (
                    f"{len(rest):,} more",
                    f"≤ {written(rest[0].size)}",
                    f"{share:z.1%}",
                    f"{correlated:+z.1%}",
                )
            )
        where = (
            "for independent columns" if diagnostics.importances is None else "on the training rows"
        )
        self.notes = [
            f"Size is a term's root mean square and share its part of the variance, {where}."
        ]
        if twins := [
            " ~ ".join(column_title(model, c, 30) for c in pair) for pair in diagnostics.twins
        ]:
            more = f" and {len(twins) - 8:,} more" if len(twins) > 8 else ""
            self.notes.append(
                f"Near-duplicate columns, whose terms may offset each other: "
                f"{', '.join(twins[:8])}{more}."
            )

    def __str__(self) -> str:
        table = [self.HEADER, *self.rows]
        first, *others = (max(map(len, cells)) for cells in zip(*table, strict=True))
        lines = [
            "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]) for row in table
        ]
        return "\n".join([*self.facts, "", *lines, "", *self.notes])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        def tagged(tag: str, texts: Any) -> str:
            return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)

        rows = "".join(f"<tr>{tagged('td', row)}</tr>" for row in self.rows)
        head = f"<thead><tr>{tagged('th', self.HEADER)}</tr></thead>"
        table = f"<table>{head}<tbody>{rows}</tbody></table>"
        return tagged("p", self.facts) + table + tagged("p", self.notes)
