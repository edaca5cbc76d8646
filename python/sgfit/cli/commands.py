"""What the three commands do."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

import sgfit
from sgfit.cli.reader import File, batches
from sgfit.cli.writer import write
from sgfit.explain.tables import term_title
from sgfit.files import check_writable

IN_MEMORY = 1 << 25
"""Values in a file that is read once and kept. A larger one is read three times, in batches."""


def check_output(output: Path | None, *inputs: Path) -> None:
    """Before the work, so that none is lost."""
    if output is not None:
        check_writable(output)
        if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
            raise ValueError(f"{output} is an input too, and would be overwritten")


def fit(file: File, roles: list[str | None], ignore: list[str], options: dict[str, Any]) -> Any:
    """`roles` names the target, the weight and the groups."""
    target, weight, groups = roles
    categorical = options["categorical_features"]
    file.require([*filter(None, roles), *ignore, *categorical])
    features = [name for name in file.columns if name not in (*roles, *ignore)]
    kinds = {name: "category" if name in categorical else None for name in features}
    kinds |= {
        name: kind
        for name, kind in [(groups, "category"), (weight, "number"), (target, "number")]
        if name
    }
    relation = file.select(kinds)

    def arguments(table: Any) -> tuple[Any, ...]:
        return table.select(features), *(name and table[name] for name in roles)

    if not features:
        raise ValueError(f"{file.path} has no column to predict {target!r} from")
    model = sgfit.SparseGridRegressor(**options)
    if len(kinds) * file.relation.count("*").fetchall()[0][0] <= IN_MEMORY:
        return model.fit(*arguments(relation.to_arrow_table()))
    return model.fit(sgfit.Batches(lambda: map(arguments, batches(relation))))


def predict(
    model: Any,
    file: File,
    output: Path | None,
    keep: list[str],
    interval: float | None,
    contributions: bool,
) -> None:
    fitted = model._single()
    schema = fitted.schema
    names = [str(name) if schema.named else f"x{name}" for name in schema.names]
    if clash := {"prediction", "lower", "upper"} & set(keep):
        raise ValueError(f"--keep cannot take {sorted(clash)}, which are names of results")
    kinds = {
        name: "number" if f.kind == "duration" else f.kind
        for name, f in zip(names, schema.features, strict=True)
    }
    relation = file.select(kinds, keep)
    # The file's names are text, whatever those of training were.
    function = model._renamed(names)

    def results(table: Any) -> Any:
        X = table.select(names)
        columns = dict(zip(keep, table.columns[len(names) :], strict=True))
        columns["prediction"] = function.predict(X)
        if interval is not None:
            columns["lower"], columns["upper"] = function.predict_interval(X, interval)
        if contributions:
            columns["intercept"] = np.full(len(table), function.intercept_)
            titles = (f"effect of {term_title(fitted, term)}" for term in fitted.importances)
            columns |= zip(titles, function.contributions(X).T, strict=True)
        return pa.table(columns)

    def tables() -> Iterator[Any]:
        empty, step = (
            relation.limit(0).to_arrow_table(),
            max(2**23 // len(fitted.importances or [0]), 1024),
        )
        for table in chain([empty], batches(relation)):
            for start in range(0, max(len(table), 1), step if contributions else 1 << 30):
                yield results(table.slice(start, step if contributions else None))

    write(tables(), output)
