"""The adaptive fit from training data to a model."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import logsumexp

from sgfit.adaptive.candidates import Lattice, Rules
from sgfit.adaptive.diagnose import diagnose, diagnose_classes
from sgfit.adaptive.frequencies import as_cases
from sgfit.adaptive.function import Found, fit_function
from sgfit.adaptive.monitor import Monitor
from sgfit.adaptive.outliers import Plausible
from sgfit.axes import axes_from_data, sample_of
from sgfit.data.rows import Block, MappedRows
from sgfit.data.training import Training
from sgfit.expansion import Expansion
from sgfit.link import Link
from sgfit.losses import Logistic, Loss
from sgfit.mixture import Mixture
from sgfit.model import Model
from sgfit.types import Floats


def fit_means(
    training: Training, loss: Loss, rules: Rules, monitor: Monitor
) -> tuple[Model, Plausible]:
    """The model, and the range outside which targets were left out."""
    drawn = sample_of(training)
    lattice = Lattice(axes_from_data(training, drawn), rules)
    found = fit_function(
        training.rows, drawn, len(drawn) == len(training.rows), lattice, loss, monitor
    )
    diagnostics = (diagnose(found, found.expansion, rules),)
    model = Model(training.schema, found.expansion, loss.link, diagnostics, training.bounds)
    return replace(model, exposed=training.exposed).trimmed(), found.plausible


def fit_classes(training: Training, shifts: Floats, rules: Rules, monitor: Monitor) -> Model:
    """`shifts` are added to the classes' log-odds."""
    drawn, classes = sample_of(training), training.classes
    lattice = Lattice(axes_from_data(training, drawn), replace(rules, classes=len(shifts)))
    whole = len(drawn) == len(training.rows)
    drawn = as_cases(drawn) if whole else drawn
    if len(shifts) == 2:
        found = fit_function(training.rows, drawn, whole, lattice, Logistic(), monitor)
        expansion, link = found.expansion.affine(1.0, shifts[1] - shifts[0]), Link("logit")
        diagnostics = diagnose(found, expansion, rules)
    else:
        stages, mixing = _stages(training, drawn, whole, lattice, monitor)
        shares = np.array(classes.weights) / sum(classes.weights)
        parts = [stage.expansion for stage in stages]
        expansion = Mixture.shifted(parts, mixing - shares @ mixing, shifts)
        link, diagnostics = (
            Link("softmax"),
            diagnose_classes(stages, shares, expansion, drawn, rules),
        )
    return Model(
        training.schema,
        expansion,
        link,
        (diagnostics,),
        training.bounds,
        flat=len(shifts) == 2,
        classes=classes.labels,
    ).trimmed()


def _stages(
    training: Training, drawn: Block, whole: bool, lattice: Lattice, monitor: Monitor
) -> tuple[list[Found], Floats]:
    """A softmax model, one class at a time from the commonest; and for each class, the multiples of
    the stages' functions that sum to its own.

    Among the rows of the first k classes, the last has the log-odds f_k − log Σ_{j<k} exp f_j. That
    is a binary fit with an offset, and the stages' log losses add up to the model's. Each f_k is
    sought as the mean of those before it and a function of its own.
    """
    weights = np.array(training.classes.weights)
    order = np.argsort(-weights, kind="stable")
    stages: list[Found] = []
    mixing = np.zeros((len(order), len(order) - 1))
    for k in range(1, len(order)):
        monitor.part(k - 1, len(order) - 1)
        earlier = order[:k]
        mixing[order[k]] = weights[earlier] @ mixing[earlier] / weights[earlier].sum()
        apart = (mixing[earlier] - mixing[order[k]])[:, : k - 1]
        change = partial(_stage, order[: k + 1], [stage.expansion for stage in stages], apart)
        rows, own = MappedRows(training.rows, change), change(drawn)
        stages.append(fit_function(rows, own, whole, lattice, Logistic(), monitor))
        mixing[order[k], k - 1] = 1
    return stages, mixing


def _stage(classes: np.ndarray, functions: list[Expansion], apart: Floats, block: Block) -> Block:
    """The rows of some classes, with the last of these as the target."""
    block = block.take(np.flatnonzero(np.isin(block.y[:, 0], classes)))
    values = np.array([function.evaluate(block.X)[:, 0] for function in functions])
    offset = -logsumexp(apart @ values, axis=0) if functions and len(block) else None
    return replace(block, y=(block.y == classes[-1]).astype(np.float64), offset=offset)
