"""The adaptive fit from start to end."""

from functools import partial

import numpy as np

from sgfit.adaptive.candidates import Lattice, Rules
from sgfit.adaptive.finish import deepen, finish
from sgfit.adaptive.folds import MANY_ROWS, combine, search_folds
from sgfit.adaptive.monitor import Monitor
from sgfit.adaptive.outliers import Plausible, around, without_outliers
from sgfit.adaptive.posterior import Equations
from sgfit.adaptive.sample import locate
from sgfit.adaptive.tensor import TensorSearch
from sgfit.axes import axes_from_data, sample_of
from sgfit.data.rows import Block, MappedRows
from sgfit.data.training import Training
from sgfit.expansion import Expansion
from sgfit.model import ROUNDING, Diagnostics, Model
from sgfit.types import Term

OUTLIER_PASSES = 3
"""One far-off row can hide a lesser one."""
IMPORTANCE_ROWS = 2000


def fit_adaptive(training: Training, rules: Rules, monitor: Monitor) -> tuple[Model, Plausible]:
    """The model, and the range outside which targets were left out."""
    monitor.stage("searching", 0.35)
    raw, plausible = sample_of(training), Plausible()
    lattice = Lattice(axes_from_data(training, raw), rules)
    for attempt in range(OUTLIER_PASSES + 1):
        sample = locate(lattice.axes, plausible.keep(raw))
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
        fit = combine(folds, sample, monitor)
    monitor.stage("solving on all rows", 0.9)
    if len(raw) < len(training.rows) and not monitor.expired():
        targets = (float(sample.targets.min()), float(sample.targets.max()))
        plausible &= around(targets, sample.scale * float(residuals.std()), len(training.rows))
        rows = MappedRows(training.rows, plausible.keep)
        fit = finish(fit, rows, sample, lattice, monitor)
    elif len(sample.block) > MANY_ROWS and not fit.blend and not monitor.expired():
        equations = partial(Equations.of, block=sample.block)
        fit = deepen(fit, sample, lattice, monitor, equations) or fit
    expansion = fit.expansion()
    diagnostics = Diagnostics(
        _terms_by_size(expansion, sample.block, rules),
        tuple(step._replace(error=step.error * sample.scale) for step in fit.path),
    )
    expansion = expansion.affine(sample.scale, sample.centre)
    return Model(training.schema, expansion, diagnostics=diagnostics), plausible


def _terms_by_size(expansion: Expansion, block: Block, rules: Rules) -> tuple[Term, ...]:
    rows = block.take(np.arange(0, len(block), 1 + len(block) // IMPORTANCE_ROWS))
    sizes = {
        term: np.average(part.evaluate(rows.X, located=True)[:, 0] ** 2, weights=rows.weight)
        for term, part in expansion.terms().items()
        if term
    }
    terms = [term for term, size in sizes.items() if size > ROUNDING**2 or term in rules.include]
    return tuple(sorted(terms, key=lambda term: -sizes[term]))
