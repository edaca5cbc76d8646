"""What the three commands do."""

import copy
import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import starmap
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

import sgfit
from sgfit.cli.columns import Change
from sgfit.cli.reader import File, Kept
from sgfit.cli.spelling import keys
from sgfit.cli.writer import write
from sgfit.data.schema import Feature, Schema, label_key
from sgfit.explain.tables import scales, term_title
from sgfit.files import check_writable
from sgfit.types import Floats

IN_MEMORY = 1 << 25
"""Values in a file that is fitted as one table. A larger one goes in batches."""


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
    loss, declared = options["loss"], target in categorical
    labels = None
    if loss in (None, "log_loss"):
        labels = file.classes(target, declared or loss is not None, declared)
    kinds = {name: "category" if name in categorical else None for name in features}
    others = [
        (groups, "category"),
        (weight, "number"),
        (exposure, "number"),
        (not labels and target, "number"),
    ]
    kinds |= {name: kind for name, kind in others if name}
    changes, names = (
        file.changes(kinds) | ({target: labels} if labels else {}),
        [*(kinds | {target: None})],
    )

    def arguments(table: Any) -> tuple[Any, ...]:
        given = roles[: 4 if exposure else 3]
        return table.select(features), *(name and table[name] for name in given)

    model = _estimator(labels is not None, **options)
    values = len(names) * file.rows()
    tables = Kept(lambda: (_changed(raw, names, changes) for raw in file.tables(names)), 8 * values)
    if values <= IN_MEMORY:
        model.fit(*arguments(pa.concat_tables(tables())))
    else:
        model.fit(sgfit.Batches(lambda: map(arguments, tables())))
    if labels and loss is None:
        print(f"note: {target!r} holds labels, so this fits a classifier", file=sys.stderr)
    return model


def _changed(table: Any, names: list[str], changes: dict[str, Change]) -> Any:
    return pa.table([changes[n](table[n]) if n in changes else table[n] for n in names], names)


def _estimator(
    labelled: bool, loss: str | None, power: float, balanced: bool, **options: Any
) -> Any:
    if labelled:
        return sgfit.SparseGridClassifier(class_weight="balanced" if balanced else None, **options)
    if balanced:
        raise ValueError("--balanced is for a classifier; add --loss log_loss")
    return sgfit.SparseGridRegressor(loss=loss or "squared_error", power=power, **options)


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
    features = dict(zip(names, fitted.schema.features, strict=True))
    read_as = {"duration": "number", "category": "key"}
    kinds = {name: read_as.get(f.kind, f.kind) for name, f in features.items()}
    kinds |= {exposure: "number"} if exposure else {}
    file.require([*kinds, *keep])
    changes = file.changes(kinds)
    model = copy.copy(model)
    schema = Schema(tuple(starmap(_as_in_files, features.items())), named=True)
    model.model_ = replace(fitted, schema=schema)

    def results(raw: Any) -> Any:
        table = _changed(raw, [*kinds], changes)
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
        return pa.table({name: raw[name] for name in keep} | columns)

    def tables() -> Iterator[Any]:
        width = len(fitted.importances) * fitted.expansion.outputs if contributions else 0
        step = max(2**23 // (width + 1), 1024)
        for table in file.tables([*dict.fromkeys([*kinds, *keep])]):
            for start in range(0, max(len(table), 1), step):
                yield results(table.slice(start, step))

    write(tables(), output)
    if fitted.exposed and not exposure:
        print("note: without --exposure, these are for an exposure of 1", file=sys.stderr)


def _as_in_files(name: str, feature: Feature) -> Feature:
    """With its name as text, and its labels as a file's are matched."""
    text = pa.array(map(label_key, feature.categories), pa.string())
    return replace(
        feature, name=name, categories=tuple(keys(text).to_pylist()) if len(text) else ()
    )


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
