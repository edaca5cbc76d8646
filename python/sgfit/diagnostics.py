"""What a fit learns besides the function. It holds sums and quantiles, and no training row."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from sgfit import _core
from sgfit.calibration import Calibration, calibrate
from sgfit.data.rows import Block, slices
from sgfit.dispersion import Dispersion
from sgfit.expansion import Expansion, dense_design, finest_depths
from sgfit.marginal import Marginal
from sgfit.types import Floats, Index, Ints, Term

ROUNDING = 1e-9
"""A term below this share of the whole is only what rounding left of a zero."""
IMPORTANCE_ROWS = 2000
TERM_VALUES = 1 << 20
"""Terms are measured a few at a time, with so many values."""
DENSITY_ROWS = 20_000
DRAWN_TERMS = 30
"""The largest terms, for which bands and densities are kept."""
NEAR_DUPLICATE = 0.95
"""The rank correlation from which two columns can stand in for one another."""

Covariance = tuple[_core.Grid, Callable[[Floats], Floats]]
"""A grid, and the variance of each row's combination of its coefficients."""


class Step(NamedTuple):
    """One change that the search made."""

    action: str
    subspace: Index
    gain: float
    rows: int
    error: float


class Importance(NamedTuple):
    size: float
    """The term's root mean square."""
    share: float
    """Its covariance with the prediction, as a share of the prediction's variance."""
    correlated: float
    """The part of that share which is covariance with other terms."""


@dataclass(frozen=True)
class Diagnostics:
    """Of one output, or of all a classifier's together."""

    importances: dict[Term, Importance] | None = None
    """On the training rows, the largest first."""
    held_out_error: float | None = None
    held_out_r2: float | None = None
    calibration: Calibration | Dispersion | None = None
    twins: tuple[tuple[int, int], ...] = ()
    bands: dict[Term, Floats] = field(default_factory=dict)
    """The standard error of a main effect, at its marginal's drawn points."""
    densities: dict[Term, Floats] = field(default_factory=dict)
    """The share of the rows around each of a term's drawn points."""
    path: tuple[Step, ...] = ()
    measure: str = "RMSE"
    """What the errors are. The R² is the share of the loss that the model explains."""


def on_held_out(
    axes: _core.Axes, held_out: Block, residuals: Floats, variance: float
) -> Diagnostics:
    """From located rows with their residuals, and the variance of the target."""
    squares = float(np.average(residuals**2, weights=held_out.weight))
    r2 = 1 - squares / variance if variance else 1.0
    return Diagnostics(None, squares**0.5, r2, calibrate(axes, held_out, residuals))


def on_training_rows(
    diagnostics: Diagnostics,
    expansion: Expansion,
    sample: Block,
    covariance: Covariance | None,
    required: frozenset[Term] = frozenset(),
) -> Diagnostics:
    """With the importances and all that plots need, from rows in a random order."""
    rows, many = sample.take(slice(IMPORTANCE_ROWS)), sample.take(slice(DENSITY_ROWS))
    importances = _importances(expansion, rows, required)
    depths = finest_depths(len(expansion.axes), expansion.indices())
    drawn = [term for term in list(importances)[:DRAWN_TERMS] if len(term) <= 2]
    marginals = {c: Marginal(expansion.axes[c], depths[c]) for term in drawn for c in term}
    places = {column: marginal.places(many.X[:, column]) for column, marginal in marginals.items()}
    densities: dict[Term, Floats] = {}
    bands: dict[Term, Floats] = {}
    for term in drawn:
        shape = [len(marginals[column].drawn) + 1 for column in term]
        cells = np.ravel_multi_index([places[column] for column in term], shape)
        counts = np.bincount(cells, many.weight, int(np.prod(shape))).reshape(shape)
        densities[term] = counts[(slice(-1),) * len(term)] / many.total_weight
        if (
            covariance
            and len(term) == 1
            and (band := _band(covariance, term[0], marginals[term[0]])).any()
        ):
            bands[term] = band
    twins = _twins(rows.X, np.flatnonzero(depths))
    return replace(
        diagnostics, importances=importances, twins=twins, bands=bands, densities=densities
    )


def _importances(
    expansion: Expansion, rows: Block, required: frozenset[Term]
) -> dict[Term, Importance]:
    """The outputs are pooled."""
    weight, terms, outputs = rows.weights / rows.total_weight, expansion.terms(), expansion.outputs
    level, parts = float(np.abs(terms.pop(()).mean()).max()), list(terms.values())
    total = expansion.evaluate(rows.X).T
    total -= (total @ weight)[:, None]
    moments = np.zeros((3, len(parts)))
    for some in slices(len(parts), max(TERM_VALUES // total.size, 1)):
        values = expansion.side_by_side(parts[some])(rows.X).T
        squares, means = np.einsum("otr,otr,r->t", values, values, weight), values @ weight
        products = np.einsum("otr,or->t", values, total * weight)
        moments[:, some] = np.array([squares, products, squares - (means**2).sum(axis=0)]) / outputs
    sizes, variance = np.sqrt(moments[0]), float(np.mean(total**2 @ weight))
    shares, own = moments[1:] / (variance or np.inf)
    least = max(ROUNDING * variance**0.5, 1e-14 * level)
    found = zip(
        terms,
        map(Importance, sizes.tolist(), shares.tolist(), (shares - own).tolist()),
        strict=True,
    )
    kept = [(term, each) for term, each in found if each.size > least or term in required]
    return dict(sorted(kept, key=lambda entry: -entry[1].size))


def _band(covariance: Covariance, column: int, marginal: Marginal) -> Floats:
    grid, variances = covariance
    subspaces, offsets = grid.subspaces(), grid.offsets()
    own = [k for k, index in enumerate(subspaces) if len(index) == 1 and index[0][0] == column]
    X, design = (
        np.zeros((len(marginal.drawn), len(grid.axes))),
        np.zeros((len(marginal.drawn), grid.size)),
    )
    X[:, column] = marginal.drawn
    part = _core.Grid(grid.axes, [subspaces[k] for k in own])
    functions = [function for k in own for function in range(offsets[k], offsets[k + 1])]
    design[:, functions] = dense_design(part, X)
    return np.sqrt(variances(design))


def _twins(X: Floats, used: Ints) -> tuple[tuple[int, int], ...]:
    """Pairs of nearly monotone columns, of which the model uses the first."""
    if len(X) < 20:
        return ()
    columns = np.ascontiguousarray(X[:500].T)
    ranks = np.array([np.sort(column).searchsorted(column) for column in columns], np.float64)
    known = ~np.isnan(columns)
    ranks = known * (
        ranks - (known * ranks).sum(1, keepdims=True) / np.maximum(known.sum(1, keepdims=True), 1)
    )
    ranks /= np.linalg.norm(ranks, axis=1, keepdims=True) + 1e-300
    close = np.argwhere(np.abs(ranks[used] @ ranks.T) > NEAR_DUPLICATE).tolist()
    pairs = ((int(used[row]), other) for row, other in close)
    return tuple((a, b) for a, b in pairs if a < b or (b < a and b not in used))
