"""A model as plain data. The keys here are the file format: change one only with a new version."""

import copyreg
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, pairwise, starmap
from typing import Any

import numpy as np

from sgfit import _core
from sgfit.calibration import Calibration
from sgfit.data.schema import Feature, Schema, label_key
from sgfit.diagnostics import Diagnostics, Importance, Step
from sgfit.dispersion import Dispersion
from sgfit.expansion import Expansion
from sgfit.link import SCALES, Link
from sgfit.mixture import Mixture
from sgfit.model import Model
from sgfit.saving.values import decode, encode, indices
from sgfit.types import Floats

State = dict[str, Any]
DISPERSION = ("power", "linear", "quadratic", "whole", "ranks")


def to_state(model: Model) -> State:
    return {
        "features": _features(model.schema.features),
        "named": model.schema.named,
        "axes": _axes(model.expansion.axes),
        **_function(model.expansion),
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
    features = _read_features(state["features"])
    if state["link"] != "identity" and state["link"] not in SCALES:
        raise ValueError(f"it has the unknown link {state['link']!r:.40}")
    if len(features) != len(axes):
        raise ValueError(f"it has {len(features)} columns and {len(axes)} axes")
    return Model(
        Schema(features, state["named"]),
        _read_function(axes, state),
        Link(state["link"], state["truncate"]),
        tuple(_read_diagnostics(axes, each) for each in state["diagnostics"]),
        tuple(pair and (pair[0], pair[1]) for pair in state["bounds"]),
        state["flat"],
        decode(state["classes"]),
        state["exposed"],
    )


copyreg.pickle(Model, lambda model: (from_state, (to_state(model),)))


def _ragged(rows: Sequence[Sequence[float]]) -> State:
    """Many short arrays as one. A record for each column would take most of a wide model's time."""
    return {"lengths": list(map(len, rows)), "values": np.fromiter(chain(*rows), np.float64)}


def _read_ragged(state: State) -> list[list[float]]:
    values, lengths = state["values"].tolist(), state["lengths"]
    if sum(lengths) != len(values) or min(lengths, default=0) < 0:
        raise ValueError(f"it has {len(values):,} values, which do not fit their lengths")
    return [values[start:stop] for start, stop in pairwise([0, *accumulate(lengths)])]


def _features(features: Sequence[Feature]) -> State:
    """Labels are matched by their text, so that serves for any that are not plain."""
    return {
        "names": [encode(feature.name) for feature in features],
        "kinds": [feature.kind for feature in features],
        "origins": [feature.origin for feature in features],
        "categories": [
            [
                encode(c if isinstance(c, int | float | np.number) else label_key(c))
                for c in f.categories
            ]
            for f in features
        ],
        "frequencies": _ragged([feature.frequencies for feature in features]),
    }


def _read_features(state: State) -> tuple[Feature, ...]:
    fields = zip(
        map(decode, state["names"]),
        state["kinds"],
        state["origins"],
        (tuple(map(decode, labels)) for labels in state["categories"]),
        map(tuple, _read_ragged(state["frequencies"])),
        strict=True,
    )
    return tuple(starmap(Feature, fields))


def _axes(axes: _core.Axes) -> State:
    states = [axes[column].state() for column in range(len(axes))]
    nested = [own for kind, own in states if kind == "nested"]
    knots, coordinates, births, mass, anchored = ([own[k] for own in nested] for k in range(5))
    return {
        "dyadic": [own if kind == "dyadic" else None for kind, own in states],
        "knots": _ragged(knots),
        "coordinates": _ragged(coordinates),
        "births": births,
        "mass": _ragged(mass),
        "anchored": anchored,
    }


def _read_axes(state: State) -> _core.Axes:
    knots, coordinates, mass = (_read_ragged(state[k]) for k in ("knots", "coordinates", "mass"))
    each = zip(knots, coordinates, state["births"], mass, state["anchored"], strict=True)
    nested = [_core.Axis.nested(*own) for own in each][::-1]
    return _core.Axes([_core.Axis.dyadic(*own) if own else nested.pop() for own in state["dyadic"]])


def _function(expansion: Expansion) -> State:
    if isinstance(expansion, Mixture):
        return {"parts": [part.tables() for part in expansion.parts], "mixing": expansion.mixing}
    return {"outputs": expansion.outputs, "tables": expansion.tables()}


def _read_function(axes: _core.Axes, state: State) -> Expansion:
    if "mixing" in state:
        return Mixture([_read_tables(axes, 1, part) for part in state["parts"]], state["mixing"])
    return _read_tables(axes, state["outputs"], state["tables"])


def _read_tables(axes: _core.Axes, outputs: int, tables: Any) -> Expansion:
    return Expansion(_core.Expansion(axes, outputs, [(indices(i), values) for i, values in tables]))


def _diagnostics(diagnostics: Diagnostics) -> State:
    importances, own = diagnostics.importances, diagnostics.calibration
    return {
        "importances": None
        if importances is None
        else [list(importances), np.array(list(importances.values()))],
        "held_out_error": encode(diagnostics.held_out_error),
        "held_out_r2": encode(diagnostics.held_out_r2),
        "measure": diagnostics.measure,
        "calibration": own and _calibration(own),
        "twins": encode(diagnostics.twins),
        "bands": list(diagnostics.bands.items()),
        "densities": list(diagnostics.densities.items()),
        "path": [
            [step[:2] for step in diagnostics.path],
            np.array([step[2:] for step in diagnostics.path]),
        ],
    }


def _paired(items: list[Any], numbers: Floats) -> Iterator[tuple[Any, Any]]:
    return zip(items, numbers.tolist(), strict=True)


def _read_diagnostics(axes: _core.Axes, state: State) -> Diagnostics:
    importances, own = state["importances"], state["calibration"]
    return Diagnostics(
        importances and {tuple(term): Importance(*each) for term, each in _paired(*importances)},
        decode(state["held_out_error"]),
        decode(state["held_out_r2"]),
        own and _read_calibration(axes, own),
        decode(state["twins"]),
        {tuple(term): band for term, band in state["bands"]},
        {tuple(term): density for term, density in state["densities"]},
        tuple(
            Step(action, indices(index), gain, int(rows), error)
            for (action, index), (gain, rows, error) in _paired(*state["path"])
        ),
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
