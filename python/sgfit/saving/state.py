"""A model as plain data. The keys here are the file format: change one only with a new version."""

import copyreg
from typing import Any

import numpy as np

from sgfit import _core
from sgfit.calibration import Calibration
from sgfit.data.schema import Feature, Schema, label_key
from sgfit.diagnostics import Diagnostics, Importance, Step
from sgfit.dispersion import Dispersion
from sgfit.expansion import Expansion
from sgfit.link import SCALES, Link
from sgfit.model import Model
from sgfit.saving.values import decode, encode, indices

State = dict[str, Any]
DISPERSION = ("power", "linear", "quadratic", "whole", "ranks")


def to_state(model: Model) -> State:
    return {
        "features": [_feature(feature) for feature in model.schema.features],
        "named": model.schema.named,
        "axes": _axes(model.expansion.axes),
        "outputs": model.expansion.outputs,
        "tables": model.expansion.tables(),
        "link": model.link.kind,
        "classes": encode(model.classes),
        "exposed": model.exposed,
        "truncate": model.link.truncate,
        "bounds": model.bounds,
        "flat": model.flat,
        "diagnostics": [_diagnostics(each) for each in model.diagnostics],
    }


def from_state(state: State) -> Model:
    axes = _read_axes(state["axes"])
    features = tuple(
        Feature(
            decode(f["name"]),
            f["kind"],
            f["origin"],
            decode(f["categories"]),
            tuple(f["frequencies"].tolist()),
        )
        for f in state["features"]
    )
    if state["link"] != "identity" and state["link"] not in SCALES:
        raise ValueError(f"it has the unknown link {state['link']!r:.40}")
    if len(features) != len(axes):
        raise ValueError(f"it has {len(features)} columns and {len(axes)} axes")
    return Model(
        Schema(features, state["named"]),
        _read_tables(axes, state["outputs"], state["tables"]),
        Link(state["link"], state["truncate"]),
        tuple(_read_diagnostics(axes, each) for each in state["diagnostics"]),
        tuple(pair and (pair[0], pair[1]) for pair in state["bounds"]),
        state["flat"],
        decode(state["classes"]),
        state["exposed"],
    )


copyreg.pickle(Model, lambda model: (from_state, (to_state(model),)))


def _feature(feature: Feature) -> State:
    """Labels are matched by their text, so that serves for any that are not plain."""
    plain = (
        c if isinstance(c, int | float | np.number) else label_key(c) for c in feature.categories
    )
    return {
        "name": encode(feature.name),
        "kind": feature.kind,
        "origin": feature.origin,
        "categories": encode(tuple(plain)),
        "frequencies": np.array(feature.frequencies, np.float64),
    }


def _axes(axes: _core.Axes) -> list[State]:
    states = []
    for kind, own in (axes[column].state() for column in range(len(axes))):
        if kind == "dyadic":
            states.append(dict(zip(("basis", "low", "high"), own, strict=True)))
        else:
            arrays = {
                name: np.array(own[k], np.float64)
                for k, name in [(0, "knots"), (1, "coordinates"), (3, "mass")]
            }
            states.append(arrays | {"births": own[2], "anchored": own[4]})
    return states


def _read_axes(states: list[State]) -> _core.Axes:
    return _core.Axes(
        [_core.Axis.dyadic(**s) if "basis" in s else _core.Axis.nested(**s) for s in states]
    )


def _read_tables(axes: _core.Axes, outputs: int, tables: Any) -> Expansion:
    return Expansion(_core.Expansion(axes, outputs, [(indices(i), values) for i, values in tables]))


def _diagnostics(diagnostics: Diagnostics) -> State:
    importances, own = diagnostics.importances, diagnostics.calibration
    return {
        "importances": None if importances is None else encode(importances),
        "held_out_error": encode(diagnostics.held_out_error),
        "held_out_r2": encode(diagnostics.held_out_r2),
        "measure": diagnostics.measure,
        "calibration": own and _calibration(own),
        "twins": encode(diagnostics.twins),
        "bands": list(diagnostics.bands.items()),
        "densities": list(diagnostics.densities.items()),
        "path": [[step.action, step.subspace, encode(step[2:])] for step in diagnostics.path],
    }


def _read_diagnostics(axes: _core.Axes, state: State) -> Diagnostics:
    importances, own = decode(state["importances"]), state["calibration"]
    return Diagnostics(
        importances and {term: Importance(*each) for term, each in importances.items()},
        decode(state["held_out_error"]),
        decode(state["held_out_r2"]),
        own and _read_calibration(axes, own),
        decode(state["twins"]),
        {tuple(term): band for term, band in state["bands"]},
        {tuple(term): density for term, density in state["densities"]},
        tuple(Step(action, indices(index), *decode(rest)) for action, index, rest in state["path"]),
        state["measure"],
    )


def _calibration(own: Calibration | Dispersion) -> State:
    if isinstance(own, Dispersion):
        return {name: vars(own)[name] for name in DISPERSION}
    return {
        "by_row": own.by_row.tables(),
        "prediction_axis": _axes(own.by_prediction.axes),
        "by_prediction": own.by_prediction.tables(),
        "quantiles": own.quantiles,
        "deviation": own.deviation,
    }


def _read_calibration(axes: _core.Axes, own: State) -> Calibration | Dispersion:
    if "power" in own:
        return Dispersion(*(own[name] for name in DISPERSION))
    return Calibration(
        _read_tables(axes, 1, own["by_row"]),
        _read_tables(_read_axes(own["prediction_axis"]), 1, own["by_prediction"]),
        own["quantiles"],
        own["deviation"],
    )
