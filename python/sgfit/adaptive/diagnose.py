"""The diagnostics of an adaptive fit."""

from dataclasses import replace

import numpy as np
from scipy.special import entr

from sgfit.adaptive.candidates import Rules
from sgfit.adaptive.function import Found
from sgfit.calibration import calibrate
from sgfit.data.rows import Block
from sgfit.diagnostics import DENSITY_ROWS, Diagnostics, on_training_rows
from sgfit.dispersion import disperse
from sgfit.expansion import Expansion
from sgfit.losses import Logistic, Tweedie
from sgfit.types import Floats


def diagnose(found: Found, expansion: Expansion, rules: Rules) -> Diagnostics:
    fit, sample, loss = found.fit, found.sample, found.sample.loss
    rows, values, deviance = _held_out(found)
    constant = loss.total(sample.block, np.zeros(len(sample.block))) / len(sample.block)
    explained = 1 - deviance / constant if np.ptp(sample.block.y) else 1.0
    diagnostics = Diagnostics(None, loss.reported(deviance), explained, measure=loss.measure)
    observed = replace(rows, y=found.raw.y[sample.order[: len(rows)]])
    if isinstance(loss, Tweedie):
        rates = loss.link.inverse(loss.centre + values)
        diagnostics = replace(diagnostics, calibration=disperse(loss.power, observed, rates))
    elif not isinstance(loss, Logistic):
        values = values if fit.calibrating is None else fit.calibrating
        residuals = loss.scale * (rows.y[:, 0] - values)
        observed = replace(rows, y=loss.centre + loss.scale * rows.y)
        diagnostics = replace(
            diagnostics, calibration=calibrate(expansion.axes, observed, residuals)
        )

    def variances(design: Floats) -> Floats:
        posterior = fit.core.posterior
        whitened = posterior.whiten(design.T)
        return np.asarray(loss.scale**2 * posterior.noise * np.sum(whitened**2, axis=0))

    chosen = _shuffled(sample.block)
    many = replace(found.raw.take(sample.order[chosen]), weight=sample.block.weights[chosen])
    diagnostics = replace(diagnostics, path=tuple(fit.path))
    return on_training_rows(
        diagnostics, expansion, many, (fit.core.grid(), variances), rules.include
    )


def diagnose_classes(
    stages: list[Found], shares: Floats, expansion: Expansion, drawn: Block, rules: Rules
) -> Diagnostics:
    """Of all the classes together, which have these shares of the weight."""
    reached = np.sort(shares)[::-1].cumsum()[1:]
    error = float(reached @ [_held_out(stage)[2] for stage in stages]) / 2
    path = tuple(step for stage in stages for step in stage.fit.path)
    explained = 1 - error / float(entr(shares).sum())
    diagnostics = Diagnostics(None, error, explained, path=path, measure=Logistic().measure)
    last = stages[-1]
    rows = drawn.take(last.sample.order[_shuffled(last.sample.block)])
    return on_training_rows(diagnostics, expansion, rows, None, rules.include)


def _shuffled(block: Block) -> np.ndarray:
    return np.random.default_rng(0).permutation(len(block))[:DENSITY_ROWS]


def _held_out(found: Found) -> tuple[Block, Floats, float]:
    """The sample's held-out rows, the values at them, and the mean deviance."""
    core, block, values = found.fit.core, found.sample.block, found.fit.held_out
    if values is not None:
        rows = block.take(slice(len(values)))
        return rows, values, core.loss.total(rows, values) / rows.total_weight
    # Nothing was held out, so each residual is raised by the average leverage.
    values, spare = core.values(block), max(core.posterior.spare / core.rows, 0.1)
    deviance = core.loss.total(block, values) / block.total_weight / spare**2
    if not core.loss.link.scale:
        values = block.y[:, 0] - (block.y[:, 0] - values) / spare
    return block, values, deviance
