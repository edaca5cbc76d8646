"""Fits one function under one loss: the search on the sample, and then all rows."""

import operator
from dataclasses import dataclass, replace

import numpy as np

from sgfit.adaptive.candidates import Lattice
from sgfit.adaptive.finish import deepen, finish
from sgfit.adaptive.folds import MANY_ROWS, Fit, Fold, combine, first_fold
from sgfit.adaptive.monitor import Monitor
from sgfit.adaptive.outliers import Plausible, around, without_outliers
from sgfit.adaptive.sample import Sample, locate
from sgfit.adaptive.tensor import TensorSearch
from sgfit.data.rows import Block, MappedRows, Rows
from sgfit.expansion import Expansion
from sgfit.losses import Huber, Loss, Tweedie
from sgfit.types import Floats

OUTLIER_PASSES = 3
"""One far-off row can hide a lesser one."""
BEND_PASSES = 4


@dataclass(frozen=True)
class Found:
    expansion: Expansion
    """In the units of the link."""
    fit: Fit
    sample: Sample
    raw: Block
    """The rows that the sample was made of."""
    plausible: Plausible
    """The range outside which targets were left out."""


def fit_function(
    rows: Rows, drawn: Block, whole: bool, lattice: Lattice, loss: Loss, monitor: Monitor
) -> Found:
    """`drawn` is the bounded sample of the rows, and `whole` whether that is all of them."""
    monitor.stage("searching", 0.35)
    tempered, plausible, deviation = drawn.tempered(), Plausible(), 0.0
    for attempt in range(OUTLIER_PASSES + 1):
        raw = plausible.keep(tempered)
        sample, first = _bent(locate(lattice, raw, loss), lattice, monitor)
        if not loss.quadratic:
            break
        residuals = first.refitted(first.search.small).residuals(sample.block)
        narrower = without_outliers(raw.y[sample.order, 0], residuals)
        deviation = sample.loss.scale * float(residuals.std())
        if narrower is None or attempt == OUTLIER_PASSES:
            break
        plausible &= narrower
    if lattice.rules.one_tensor:
        monitor.stage("searching", 0.9)
        fit = TensorSearch(lattice, sample.loss, sample.block, monitor).run()
    else:
        fit = combine(first, sample, monitor)
    monitor.stage("solving on all rows", 0.9)
    if tempered is not drawn or (not whole and not monitor.expired()):
        if loss.quadratic:
            plausible &= around((float(raw.y.min()), float(raw.y.max())), deviation, len(rows))
        kept = MappedRows(rows, plausible.keep)
        fit = finish(fit, kept, sample, lattice, monitor, search=tempered is drawn)
    elif len(sample.block) > MANY_ROWS and not fit.blend and not monitor.expired():
        fit = deepen(fit, sample, lattice, monitor, sample.block) or fit
    expansion = fit.expansion().affine(sample.loss.scale, sample.loss.centre)
    if isinstance(loss, Tweedie):
        expansion = _balanced(expansion, loss, rows)
    return Found(expansion, fit, sample, raw, plausible)


def _bent(sample: Sample, lattice: Lattice, monitor: Monitor) -> tuple[Sample, Fold]:
    """With its first fold; under Huber's loss, at the bend that such folds' residuals call for."""
    fold = first_fold(lattice, sample, monitor)
    for _ in range(BEND_PASSES):
        if not isinstance(sample.loss, Huber):
            break
        narrowed = sample.loss.narrowed(fold.search.core.residuals(fold.held_out or fold.block))
        if narrowed is None:
            break
        sample = replace(sample, loss=narrowed)
        fold = first_fold(lattice, sample, monitor)
    return sample, fold


def _balanced(expansion: Expansion, loss: Tweedie, rows: Rows) -> Expansion:
    """With the best constant, which averaging and shrinking have moved. Under Poisson's loss the
    predicted total is then the observed one."""

    def sums(block: Block) -> Floats:
        parts = loss.balance(block.y[:, 0], expansion.evaluate(block.X)[:, 0])
        return np.array([block.weights @ part for part in parts])

    seen, expected = MappedRows(rows, lambda block: block).reduce(sums, operator.add)
    return expansion.affine(1.0, float(np.log(seen / expected)))
