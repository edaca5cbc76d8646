"""Pictures of a model. Each is drawn into a part of a figure."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from sgfit.explain.tables import column_title, effect_names, readable, term_title, written
from sgfit.extras import needs
from sgfit.marginal import Marginal
from sgfit.model import Model
from sgfit.types import Floats, Term

with needs("plot"):
    from matplotlib import colormaps
    from matplotlib.axes import Axes
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import CenteredNorm
    from matplotlib.figure import FigureBase
    from matplotlib.ticker import MaxNLocator

Panel = Callable[[FigureBase], None]

SIZE = (5.0, 3.8)
"""Of one panel, in inches."""
STYLE: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
}
BLUE, ORANGE, GREY = "#2b6cb0", "#dd8433", "#9aa5b1"
BARS, SLICES, CLASSES = 15, 3, 3


def overview(model: Model) -> list[Panel]:
    panels: list[Panel] = [partial(importances, model)]
    return panels + ([partial(search_path, model)] if model.only.path else [])


def of_term(model: Model, term: Term) -> list[Panel]:
    """One panel for each output; of many classes, those on which the term has most effect."""
    draw = [main_effect, pair, slices][min(len(term), 3) - 1]
    part = model.parts.get(term, model.expansion)
    sizes = np.array(part.core.mean_squares()) if part.outputs > CLASSES else np.zeros(part.outputs)
    return [partial(draw, model, term, k) for k in sorted(np.argsort(-sizes)[:CLASSES].tolist())]


def _title(model: Model, term: Term, output: int) -> str:
    several = model.expansion.outputs > 1
    return term_title(model, term, 55) + (
        f"\nfor {readable(model.classes[output], 40)}" if several else ""
    )


def _label(model: Model, output: int, note: str = "") -> str:
    name = readable(effect_names(model)[output], 48)
    return name + (note.replace(" ", "\n", 1) if model.link.scale else note)


def importances(model: Model, figure: FigureBase) -> None:
    ax, terms = figure.subplots(), list(model.importances)[:BARS]
    ax.barh(range(len(terms)), [model.importances[term].size for term in terms], color=BLUE)
    ax.set_yticks(range(len(terms)), [term_title(model, term, 36) for term in terms])
    ax.set(
        xlabel="root mean square of the term"
        + (f", in {model.link.scale}" if model.link.scale else ""),
        ylim=(len(terms) - 0.4, -0.6),
    )
    figure.suptitle(f"The largest {len(terms)} of {len(model.importances):,} terms")


def search_path(model: Model, figure: FigureBase) -> None:
    ax, path = figure.subplots(), model.only.path
    errors, detail = np.array([(step.error, step.action == "detail") for step in path]).T
    for own, colour, label in [
        (detail == 0, BLUE, "core: estimate"),
        (detail == 1, ORANGE, "detail: held out"),
    ]:
        if own.any():
            steps, shown = np.arange(1, len(own) + 1), np.where(own, errors, np.nan)
            ax.plot(steps, shown, ".-", ms=2, color=colour, label=label, drawstyle="steps-post")
    ax.set(xlabel="step", ylabel=model.only.measure, ylim=(0, 1.05 * errors.max()))
    ax.legend(frameon=False)
    figure.suptitle("The search" + (", class by class" if model.expansion.outputs > 1 else ""))


def _along(model: Model, column: int, marginal: Marginal, axis: Any) -> Any:
    """Labels one side of a picture, and returns where the drawn points lie on it."""
    feature = model.schema.features[column]
    axis.set_label_text(
        column_title(model, column, 40) + (", seconds" if feature.kind == "duration" else "")
    )
    if feature.kind == "time":
        axis.set_tick_params(labelrotation=30 * (axis.axis_name == "x"))
        return feature.decode(marginal.drawn)
    if feature.kind != "category":
        axis.set_major_locator(MaxNLocator("auto" if axis.axis_name == "y" else 5))
        return marginal.drawn
    labels = [
        "(missing)" if label is None else readable(label, 18)
        for label in feature.decode(marginal.drawn)
    ]
    upright = axis.axis_name == "x" and sum(map(len, labels)) > 35
    axis.set_ticks(
        range(len(labels)), labels, rotation=90 * upright, fontsize=min(9, 220 / len(labels))
    )
    if len(labels) < len(feature.categories):
        count = f"{len(labels)} commonest of {len(feature.categories):,}"
        axis.set_label_text(f"{column_title(model, column, 24)}: {count}")
    return np.arange(len(labels))


def main_effect(model: Model, term: Term, output: int, figure: FigureBase) -> None:
    ax, (marginal,), feature = (
        figure.subplots(),
        model.marginals(term),
        model.schema.features[term[0]],
    )
    band, density = model.only.bands.get(term), model.only.densities.get(term)
    figure.suptitle(_title(model, term, output))
    if feature.kind == "category":
        effect = model.effect(term, [marginal.drawn])[output]
        marginal.drawn = marginal.drawn[order := np.argsort(effect)]
        errors = None if band is None else 2 * band[order]
        ax.barh(
            _along(model, term[0], marginal, ax.yaxis),
            effect[order],
            xerr=errors,
            color=BLUE,
            error_kw={"lw": 0.7},
        )
        ax.set(
            xlabel=_label(model, output, "" if band is None else ", ± 2 standard errors"),
            ymargin=0.01,
        )
        return
    low, high = marginal.drawn[[0, -1]]
    x = np.union1d(marginal.knots[(low < marginal.knots) & (marginal.knots < high)], marginal.drawn)
    effect, at = model.effect(term, [x])[output], _along(model, term[0], marginal, ax.xaxis)
    shown, steps = feature.decode(x) if feature.kind == "time" else x, not marginal.axis.degree
    ax.plot(shown, effect, color=BLUE, drawstyle="steps-post" if steps else "default")
    if band is not None:
        width = 2 * np.interp(x, marginal.drawn, band)
        ax.fill_between(
            shown,
            effect - width,
            effect + width,
            color=BLUE,
            alpha=0.2,
            lw=0,
            step="post" if steps else None,
        )
    if (
        marginal.kind == "nested"
        and (gap := float(model.effect(term, [np.array([np.nan])])[output, 0]))
        and marginal.weights[len(marginal.state[0])]
    ):
        ax.axhline(gap, color=ORANGE, linestyle="--", label="missing")
        ax.legend(frameon=False)
    ax.set_ylabel(_label(model, output, "" if band is None else ", ± 2 standard errors"))
    if density is not None and len(at) > 1:
        rows: Any = ax.twinx()
        rows.bar(at, density, width=0.9 * np.diff(at).min(), color=GREY, alpha=0.45)
        ax.set(zorder=1, facecolor="none")
        rows.set(ylim=(0, 5 * density.max() or 1), yticks=[])


def _heat(
    ax: Axes, model: Model, term: Term, values: Floats, top: float, opacity: Any = 1.0
) -> ScalarMappable:
    first, second = model.marginals(term)[:2]
    x, y = _along(model, term[0], first, ax.xaxis), _along(model, term[1], second, ax.yaxis)
    colours = ScalarMappable(CenteredNorm(0, top or 1.0), colormaps["coolwarm"])
    rgb = colours.to_rgba(values.T)[:, :, :3]
    ax.pcolormesh(
        x, y, 1 - (1 - rgb) * np.transpose(opacity)[..., None], shading="nearest", rasterized=True
    )
    return colours


def pair(model: Model, term: Term, output: int, figure: FigureBase) -> None:
    """The colours' range is set where there are data."""
    ax, values = (
        figure.subplots(),
        model.effect(term, [m.drawn for m in model.marginals(term)])[output],
    )
    seen = model.only.densities.get(term, np.ones(values.shape)) > 0
    if not any(marginal.categorical for marginal in model.marginals(term)):
        from scipy.ndimage import binary_closing

        seen |= binary_closing(seen, np.ones((3, 3), bool))
    top = float(np.quantile(np.abs(values[seen]), 0.99)) if seen.any() else 0.0
    colours = _heat(ax, model, term, values, top, np.where(seen, 1.0, 0.12))
    figure.colorbar(
        colours,
        ax=ax,
        label=_label(model, output, "" if seen.all() else "; faded where there are no data"),
    )
    figure.suptitle(_title(model, term, output))


def slices(model: Model, term: Term, output: int, figure: FigureBase) -> None:
    """The first two columns at a few values of the third, with any others held at a common one."""
    marginals = model.marginals(term)
    held = [marginals[2].typical(SLICES), *(marginal.typical(1) for marginal in marginals[3:])]
    values = model.effect(term, [marginals[0].drawn, marginals[1].drawn, *held])[output]
    values = values.reshape(*values.shape[:2], -1)

    def at(place: int, number: float) -> str:
        (value,) = model.schema.features[term[place]].decode(np.array([number]))
        text = (
            written(value)
            if isinstance(value, float)
            else readable("(missing)" if value is None else value, 12)
        )
        return f"{column_title(model, term[place], 16)} = {text}"

    axes = figure.subplots(1, len(held[0]), sharey=True, squeeze=False)[0]
    for k, ax in enumerate(axes):
        colours = _heat(ax, model, term, values[:, :, k], float(np.quantile(np.abs(values), 0.98)))
        ax.set_title(at(2, held[0][k]).replace(" = ", " =\n"), fontsize=8)
        ax.set(xlabel="")
        ax.tick_params(axis="x", labelrotation=90)
        ax.label_outer()
        if marginals[0].axis.degree and model.schema.features[term[0]].kind != "time":
            ax.locator_params(axis="x", nbins=3)
    axes[len(axes) // 2].set_xlabel(column_title(model, term[0], 30))
    figure.colorbar(colours, ax=axes, label=_label(model, output))
    others = ", ".join(at(3 + k, own[0]) for k, own in enumerate(held[1:]))
    figure.suptitle(_title(model, term, output) + (f"\nat {others}" if others else ""))


def draw(panels: list[Panel]) -> Any:
    """A pyplot figure, so that it shows as any other does."""
    import matplotlib.pyplot as plt

    columns = min(len(panels), 3)
    rows = -(-len(panels) // columns)
    with plt.rc_context(STYLE):
        figure = plt.figure(figsize=(SIZE[0] * columns, SIZE[1] * rows), layout="constrained")
        for panel, part in zip(
            panels, figure.subfigures(rows, columns, squeeze=False).flat, strict=False
        ):
            panel(part)
    return figure
