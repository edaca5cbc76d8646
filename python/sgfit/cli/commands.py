"""What the three commands do."""

import copy
import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

import sgfit
from sgfit.cli.reader import File, batches
from sgfit.cli.spelling import tidy
from sgfit.cli.writer import write
from sgfit.data.schema import Schema
from sgfit.explain.tables import scales, term_title
from sgfit.files import check_writable
from sgfit.types import Floats

IN_MEMORY = 1 << 25
"""Values in a file that is read once and kept. A larger one is read three times, in batches."""


def check_output(output: Path | None, *inputs: Path) -> None:
    """Before the work, so that none is lost."""
    if output is not None:
        check_writable(output)
        if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
            raise ValueError(f"{output} is an input too, and would be overwritten")


def fit(file: File, roles: list[str | None], ignore: list[str], options: dict[str, Any]) -> Any:
    """`roles` names the target, the weight, the groups and the exposure."""
    target, weight, groups, exposure = roles
    categorical = options["categorical_features"]
    file.require([*filter(None, roles), *ignore, *categorical])
    features = [name for name in file.columns if name not in (*roles, *ignore)]
    if not features or target is None:
        raise ValueError(f"{file.path} has no column to predict {target!r} from")
    if exposure and options["loss"] not in ("poisson", "gamma", "tweedie"):
        raise ValueError("--exposure needs --loss poisson, gamma or tweedie")
    options = options | {"categorical_features": [name for name in categorical if name in features]}
    model, target_kind = _estimator(file, target, target in categorical, options)
    kinds = {name: "category" if name in categorical else None for name in features}
    others = [(groups, "category"), (weight, "number"), (exposure, "number"), (target, target_kind)]
    kinds |= {name: kind for name, kind in others if name}
    relation = file.select(kinds)

    def arguments(table: Any) -> tuple[Any, ...]:
        return table.select(features), *(
            name and table[name] for name in roles[: 4 if exposure else 3]
        )

    if len(kinds) * file.relation.count("*").fetchall()[0][0] <= IN_MEMORY:
        return model.fit(*arguments(relation.to_arrow_table()))
    return model.fit(sgfit.Batches(lambda: map(arguments, batches(relation))))


def _estimator(file: File, target: str, coded: bool, options: dict[str, Any]) -> tuple[Any, str]:
    """With the kind of column that it takes for a target."""
    kind = "category" if coded else file.target_kind(target)
    loss, power, balanced = (options.pop(name) for name in ("loss", "power", "balanced"))
    if loss is None and kind != "number":
        print(f"note: {target!r} holds labels, so this fits a classifier", file=sys.stderr)
    elif loss != "log_loss":
        if balanced:
            raise ValueError("--balanced is for a classifier; add --loss log_loss")
        return sgfit.SparseGridRegressor(
            loss=loss or "squared_error", power=power, **options
        ), "number"
    return sgfit.SparseGridClassifier(
        class_weight="balanced" if balanced else None, **options
    ), kind


def predict(
    model: Any,
    file: File,
    output: Path | None,
    keep: list[str],
    interval: float | None,
    contributions: bool,
    exposure: str | None,
) -> None:
    fitted, names = model._single(), column_names(model)
    if fitted.classes and (interval is not None or exposure):
        raise ValueError("a classifier gives probabilities, and takes no --interval or --exposure")
    features = fitted.schema.features
    kinds = {
        name: "number" if f.kind == "duration" else f.kind
        for name, f in zip(names, features, strict=True)
    }
    kinds |= {exposure: "number"} if exposure else {}
    relation = file.select(kinds, keep)
    # The file's names are text and its labels are tidied, whatever those of training were.
    renamed = (
        replace(
            f,
            name=name,
            categories=tuple(map(tidy, f.categories)) if file.is_text else f.categories,
        )
        for name, f in zip(names, features, strict=True)
    )
    model = copy.copy(model)
    model.model_ = replace(fitted, schema=Schema(tuple(renamed), named=True))

    def results(table: Any) -> Any:
        X, given = table.select(names), {"exposure": table[exposure]} if exposure else {}
        columns = {"prediction": model.predict(X, **given)}
        if fitted.classes:
            titles = (f"probability of {label}" for label in fitted.classes)
            columns |= zip(titles, model.predict_proba(X).T, strict=True)
        if interval is not None:
            columns["lower"], columns["upper"] = model.predict_interval(X, interval, **given)
        if contributions:
            columns |= _effects(model, X)
        if clash := set(columns) & set(keep):
            raise ValueError(f"--keep cannot take {sorted(clash)}, which are names of results")
        return pa.table(dict(zip(keep, table.columns[len(kinds) :], strict=True)) | columns)

    def tables() -> Iterator[Any]:
        width = len(fitted.importances) * fitted.expansion.outputs if contributions else 0
        step = max(2**23 // (width + 1), 1024)
        for table in chain([relation.limit(0).to_arrow_table()], batches(relation)):
            for start in range(0, max(len(table), 1), step):
                yield results(table.slice(start, step))

    write(tables(), output)


def column_names(model: Any) -> list[str]:
    """As a file has them."""
    schema = model._model.schema
    return [str(name) if schema.named else f"x{name}" for name in schema.names]


def _effects(model: Any, X: Any) -> dict[str, Floats]:
    fitted, columns = model._model, {}
    shape = (len(X), len(fitted.importances), fitted.expansion.outputs)
    effects = model.contributions(X).reshape(shape).T
    for scale, mean, own in zip(scales(fitted), fitted.expansion.mean(), effects, strict=True):
        where = f" on {scale}" if scale else ""
        columns[f"intercept{where}"] = np.full(len(X), mean)
        titles = (f"effect of {term_title(fitted, term)}{where}" for term in fitted.importances)
        columns |= zip(titles, own, strict=True)
    return columns
