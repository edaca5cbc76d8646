"""A model as one SQL expression.

An inner query turns each column into one number: its coordinate, or its category's code, with
missing and unseen values one past the last. Each table is then a binary search in its last column,
inside sums of hat functions in the others. Only CASE, CAST and arithmetic are used, and EXP for a
link.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from numbers import Integral, Real
from typing import Any

import numpy as np

from sgfit import _core
from sgfit.data.schema import Feature, column_number
from sgfit.link import Link
from sgfit.marginal import Marginal
from sgfit.model import Model
from sgfit.types import Floats

MOST_VALUES = 30_000
"""Databases take seconds to compile the two megabytes of text that so many values make."""


def to_sql(
    model: Model, expressions: Mapping[Any, str] | None, chance_of: int | None = None
) -> str:
    """A classifier gives its label, or else the probability of the class with this number."""
    names, count = model.schema.names if model.schema.named else None, len(model.schema.names)
    given = {
        column_number(names, count, c, "expressions"): e for c, e in (expressions or {}).items()
    }
    size = model.expansion.size * (model.expansion.outputs if model.classes else 1)
    tables = model.expansion.compact().tables() if size <= 100 * MOST_VALUES else []
    if (size := sum(int(np.count_nonzero(values)) for _, values in tables) or size) > MOST_VALUES:
        raise ValueError(
            f"the SQL would hold {size:,} values of tables, and the limit is {MOST_VALUES:,}. "
            "Fit a smaller one with detail=False, a lower max_order or a coarser grid."
        )
    columns = {
        column: _Column(model.schema.features[column], model.expansion.axes[column], column)
        for column in sorted({column for index, _ in tables for column, _ in index})
    }
    totals = [
        _sum(
            [
                _table([(columns[c], depth) for c, depth in index], values[k])
                for index, values in tables
            ]
        )
        for k in range(model.expansion.outputs)
    ]
    values = ", ".join(f"{total} AS f{k}" for k, total in enumerate(totals))
    if columns:
        inputs = (
            f"{own.coordinate(given.get(c), model.schema.named)} AS {own.name}"
            for c, own in columns.items()
        )
        values += f" FROM (SELECT {', '.join(inputs)}) AS sgfit_inputs"
    if model.link == Link():
        return f"(SELECT {values})"
    return f"(SELECT {_linked(model, chance_of)} FROM (SELECT {values}) AS sgfit_values)"


def _linked(model: Model, chance_of: int | None) -> str:
    """The prediction from the values f0, f1 and so on."""
    if (limit := model.link.truncate) is not None:
        low, high = _number(-limit), _number(limit)
        return f"CASE WHEN f0 > {high} THEN {high} WHEN f0 < {low} THEN {low} ELSE f0 END"
    if not model.classes:
        return _exp("f0")
    values = ["0e0", "f0"] if model.flat else [f"f{k}" for k in range(len(model.classes))]
    if chance_of is not None:
        return f"1e0 / {_sum([_exp(f'{value} - {values[chance_of]}') for value in values])}"
    wins = (
        " AND ".join(f"{own} >= {later}" for later in values[k + 1 :])
        for k, own in enumerate(values[:-1])
    )
    cases = (
        f"WHEN {won} THEN {_literal(label)}"
        for won, label in zip(wins, model.classes, strict=False)
    )
    return f"CASE {' '.join(cases)} ELSE {_literal(model.classes[-1])} END"


def _exp(x: str) -> str:
    """Some databases raise an error where a float would overflow or underflow."""
    return f"EXP(CASE WHEN {x} > 700 THEN 700 WHEN {x} < -700 THEN -700 ELSE {x} END)"


class _Column:
    def __init__(self, feature: Feature, axis: _core.Axis, number: int) -> None:
        self.feature, self.axis, self.name = feature, axis, f"sgfit_{number}"
        kind, state = axis.state()
        self._dyadic = kind == "dyadic"
        self._knots = np.array(state[1:] if self._dyadic else state[0])
        self._births = np.array([0, 1] if self._dyadic else state[2])
        own = (
            [0.0, 1.0] if self._dyadic else state[1] or range(len(self._knots) or len(self._births))
        )
        self._places = np.append(own, own[-1] + 1)
        """The coordinate of each finest node, and of the one after them."""

    def nodes(self, depth: int) -> Floats:
        """The coordinates of a depth's nodes. A spare node after "missing" is never reached."""
        if self._dyadic:
            return np.linspace(0, 1, sum(self.axis.sizes[: depth + 1]))
        return np.asarray(
            self._places[np.append(self._births[: len(self._places) - 1] <= depth, True)]
        )

    def coordinate(self, expression: str | None, named: bool) -> str:
        feature, places = self.feature, self._places
        if expression is None and feature.kind in ("time", "duration"):
            raise ValueError(
                f"databases differ on times, so give column {feature.name!r} in seconds (since "
                f"1970 in UTC, for a date), as in expressions={{{feature.name!r}: 'epoch(...)'}}"
            )
        source = (
            f"({expression})"
            if expression
            else _quoted(str(feature.name) if named else f"x{feature.name}", '"')
        )
        if feature.kind == "category":
            tests = (
                f"{source} IS NULL" if label is None else f"{source} = {_literal(label)}"
                for label in feature.categories
            )
            cases = " ".join(f"WHEN {test} THEN {code}" for code, test in enumerate(tests))
            return f"CASE {cases} ELSE {len(places) - 1} END"
        x, knots = f"CAST({source} AS DOUBLE PRECISION)", self._knots + feature.origin
        if self.axis.degree:
            bends = np.isin(self._knots, Marginal(self.axis, 1).knots) | self._dyadic
            knots, own = knots[bends], places[:-1][bends]
            pieces = [_number(own[0]), *_lines(x, knots, own), _number(own[-1])]
            inside = _search(x, knots, pieces)
        else:
            inside = _search(x, knots[1:], [str(step) for step in range(len(knots))])
        # Where a database has NaN, it is greater than every number.
        missing = _number(0.0 if self._dyadic else places[-1])
        return f"CASE WHEN {x} IS NULL OR {x} > 1.7e308 THEN {missing} ELSE {inside} END"


def _table(factors: list[tuple[_Column, int]], values: Floats) -> str:
    if not factors or not values.any():
        return _number(values.flat[0])
    column, depth = factors[0]
    u, nodes = column.name, column.nodes(depth)
    if not column.axis.degree:
        return _search(u, nodes[1:], [_table(factors[1:], part) for part in values[: len(nodes)]])
    if len(factors) == 1:
        return _search(u, nodes[1:-1], _lines(u, nodes, values[: len(nodes)]))
    parts = []
    for k in np.flatnonzero(values[: len(nodes)].reshape(len(nodes), -1).any(axis=1)):
        near = slice(max(k - 1, 0), k + 2)
        hat = _search(u, nodes[near][1:-1], _lines(u, nodes[near], 1.0 * (nodes[near] == nodes[k])))
        inside = f"{u} BETWEEN {_number(nodes[near][0])} AND {_number(nodes[near][-1])}"
        parts.append(
            f"CASE WHEN {inside} THEN {hat} * {_table(factors[1:], values[k])} ELSE 0e0 END"
        )
    return _sum(parts)


def _lines(x: str, knots: Floats, values: Floats) -> list[str]:
    return [
        f"({_number(low)} + {_number((high - low) / (end - start))} * ({x} - {_number(start)}))"
        for (start, end), (low, high) in zip(pairwise(knots), pairwise(values), strict=True)
    ]


def _search(x: str, edges: Floats, pieces: Sequence[str]) -> str:
    """The piece for x, where each edge begins the next. Eight ways at a time nests little."""
    if len(pieces) == 1:
        return pieces[0]
    step = -(-len(pieces) // 8)
    parts = [
        _search(x, edges[k : k + step - 1], pieces[k : k + step])
        for k in range(0, len(pieces), step)
    ]
    cases = (
        f"WHEN {x} < {_number(edge)} THEN {part}"
        for edge, part in zip(edges[step - 1 :: step], parts, strict=False)
    )
    return f"CASE {' '.join(cases)} ELSE {parts[-1]} END"


def _sum(parts: list[str]) -> str:
    """In groups, since databases limit the depth of an expression."""
    while len(parts) > 1:
        parts = [f"({' + '.join(parts[k : k + 16])})" for k in range(0, len(parts), 16)]
    return parts[0] if parts else "0e0"


def _number(value: float) -> str:
    """With an exponent, which makes it a float and not a decimal."""
    text = repr(float(value))
    text += "" if "e" in text else "e0"
    return f"({text})" if text[0] == "-" else text


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace(mark, 2 * mark) + mark


def _literal(label: Any) -> str:
    if isinstance(label, bool | np.bool_ | Integral):
        return str(label).upper()
    return _number(float(label)) if isinstance(label, Real) else _quoted(str(label), "'")
