"""The adaptive fit from start to end."""

from dataclasses import replace
from functools import partial

import numpy as np

from sgfit.adaptive.candidates import Lattice, Rules
from sgfit.adaptive.finish import deepen, finish
from sgfit.adaptive.folds import MANY_ROWS, Fit, combine, search_folds
from sgfit.adaptive.monitor import Monitor
from sgfit.adaptive.outliers import Plausible, around, without_outliers
from sgfit.adaptive.posterior import Equations
from sgfit.adaptive.sample import Sample, locate
from sgfit.adaptive.tensor import TensorSearch
from sgfit.axes import axes_from_data, sample_of
from sgfit.data.rows import Block, MappedRows
from sgfit.data.training import Training
from sgfit.diagnostics import DENSITY_ROWS, Diagnostics, on_held_out, on_training_rows
from sgfit.expansion import Expansion
from sgfit.model import Link, Model
from sgfit.types import Floats

OUTLIER_PASSES = 3
"""One far-off row can hide a lesser one."""


def fit_adaptive(training: Training, rules: Rules, monitor: Monitor) -> tuple[Model, Plausible]:
    """The model, and the range outside which targets were left out."""
    monitor.stage("searching", 0.35)
    drawn, plausible = sample_of(training), Plausible()
    raw = drawn.tempered()
    lattice = Lattice(axes_from_data(training, drawn), rules)
    for attempt in range(OUTLIER_PASSES + 1):
        plausible_rows = plausible.keep(raw)
        sample = locate(lattice.axes, plausible_rows)
        folds = search_folds(lattice, sample, monitor)
        residuals = folds[0].refitted(folds[0].search.small).residuals(sample.block)
        narrower = without_outliers(sample.targets, residuals)
        if narrower is None or attempt == OUTLIER_PASSES:
            break
        plausible &= narrower
    if rules.one_tensor:
        monitor.stage("searching", 0.9)
        fit = TensorSearch(lattice, sample.block, monitor).run()
    else:
        fit = combine(folds, sample, monitor, rules.detail)
    monitor.stage("solving on all rows", 0.9)
    if raw is not drawn or (len(raw) < len(training.rows) and not monitor.expired()):
        targets = (float(sample.targets.min()), float(sample.targets.max()))
        plausible &= around(targets, sample.scale * float(residuals.std()), len(training.rows))
        rows = MappedRows(training.rows, plausible.keep)
        fit = finish(fit, rows, sample, lattice, monitor, search=raw is drawn)
    elif len(sample.block) > MANY_ROWS and not fit.blend and not monitor.expired():
        equations = partial(Equations.of, block=sample.block)
        fit = deepen(fit, sample, lattice, monitor, equations) or fit
    expansion = fit.expansion().affine(sample.scale, sample.centre)
    diagnostics = _diagnose(fit, expansion, plausible_rows, sample, rules)
    return Model(training.schema, expansion, Link(), (diagnostics,), training.bounds), plausible


def _diagnose(
    fit: Fit, expansion: Expansion, raw: Block, sample: Sample, rules: Rules
) -> Diagnostics:
    posterior, scale = fit.core.posterior, sample.scale
    residuals = fit.held_out
    if residuals is None:
        # Nothing was held out, so each residual is raised by the average leverage.
        spare = max(1 - posterior.freedom.sum() / fit.core.rows, 0.1)
        residuals = fit.core.residuals(sample.block) / spare
    held_out = replace(sample.block, y=sample.targets).take(slice(len(residuals)))
    variance = scale**2 * bool(sample.block.y.any())
    diagnostics = on_held_out(
        expansion.axes,
        held_out,
        scale * residuals,
        variance,
        None if fit.calibrating is None else scale * fit.calibrating,
    )
    path = tuple(step._replace(error=step.error * scale) for step in fit.path)

    def variances(design: Floats) -> Floats:
        return np.asarray(
            scale**2 * posterior.noise * np.sum(posterior.whiten(design.T) ** 2, axis=0)
        )

    chosen = np.random.default_rng(0).permutation(len(sample.order))[:DENSITY_ROWS]
    rows = replace(raw.take(sample.order[chosen]), weight=sample.block.weights[chosen])
    covariance = (fit.core.grid(), variances)
    return on_training_rows(
        replace(diagnostics, path=path), expansion, rows, covariance, rules.include
    )
