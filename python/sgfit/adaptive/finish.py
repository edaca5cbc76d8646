"""The last passes, over all rows, when there are many.

One pass gives the normal equations of the core and of two more depths within its terms. The search
then goes on in those equations alone. If that Gram matrix would cost too much, the core is solved
as it is, by a few passes of conjugate gradients. Other losses than squared error repeat this until
their tangent holds. Nothing is kept per row.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from sgfit import _core
from sgfit.adaptive.candidates import Lattice
from sgfit.adaptive.core import Core
from sgfit.adaptive.evidence import functions_of, starts_of
from sgfit.adaptive.folds import Fit
from sgfit.adaptive.monitor import Monitor
from sgfit.adaptive.posterior import Equations
from sgfit.adaptive.sample import Sample
from sgfit.adaptive.screen import Screen
from sgfit.adaptive.search import Growth
from sgfit.adaptive.selection import Shortlist
from sgfit.adaptive.tangent import NEWTON_STEPS, Tangent
from sgfit.data.rows import Block, MappedRows, Rows, Summable
from sgfit.expansion import Expansion
from sgfit.losses import Loss
from sgfit.solver import Problem, solve
from sgfit.types import Floats, Index, term_of

MOST_FUNCTIONS = 1500
ROW_COST = 1500.0
"""Nanoseconds a row that the Gram matrix may cost."""
ROUNDS = 5


def finish(
    fit: Fit, rows: Rows, sample: Sample, lattice: Lattice, monitor: Monitor, search: bool
) -> Fit:
    """The model of all rows, in the units of the sample's loss."""
    core, loss, mean_weight = fit.core, sample.loss, rows.total_weight / len(rows)
    rest = fit.blend and Expansion.sum([(1.0, fit.blend), (-1.0, core.expansion())])

    def with_rest(core: Expansion) -> Expansion:
        return Expansion.sum((1.0, part) for part in (core, rest) if part)

    located = MappedRows(rows, partial(_located, core.axes, loss, mean_weight, rest))
    if search and (deeper := deepen(fit, sample, lattice, monitor, located)):
        return replace(deeper, blend=with_rest(deeper.core.expansion()))
    grid = core.grid()
    tangent: Tangent | None = core.tangent
    for _ in range(NEWTON_STEPS):
        if tangent is None:
            break
        working = MappedRows(rows, partial(_working, located.change, tangent))
        solution = solve(Problem(working, grid, np.zeros(1)), core.posterior.penalty, 1e-6)
        goal = Expansion.from_coefficients(grid, solution.coefficients)
        tangent = tangent.toward(goal, located, core.posterior.noise)
    return replace(fit, blend=with_rest(goal))


def _located(
    axes: _core.Axes, loss: Loss, mean_weight: float, rest: Expansion | None, block: Block
) -> Block:
    """As the sample's rows are, with the part of the model that stays as an offset."""
    X = axes.locate(block.X).T
    weight = None if block.weight is None else block.weight / mean_weight
    offset = block.shifted(rest.at(X)) if rest else block.offset
    return Block(X, loss.standardised(block.y), weight, offset=offset)


def _working(located: Callable[[Block], Block], tangent: Tangent, block: Block) -> Block:
    return replace(tangent.working(located(block)), X=block.X)


def deepen(
    fit: Fit, sample: Sample, lattice: Lattice, monitor: Monitor, rows: Summable
) -> Fit | None:
    """The core alone, searched further in one set of equations; None if those cost too much, or
    if it must stay one tensor."""
    core = fit.core
    if lattice.rules.one_tensor:
        return None
    for subspaces in (core.subspaces + _deeper(core, lattice), core.subspaces):
        grid = _core.Grid(core.axes, subspaces)
        if grid.gram_cost(1 << 20) <= ROW_COST * (1 << 20):
            inflation = Screen(lattice, core, sample.block).inflation(subspaces)
            growth = _search(
                Growth(lattice, core, monitor), core.equations(rows, subspaces), inflation
            )
            return Fit(
                growth.core.reweighted(rows),
                fit.path + growth.path,
                None,
                fit.held_out,
                fit.calibrating,
            )
    return None


def _deeper(core: Core, lattice: Lattice) -> list[Index]:
    """The subspaces of the core's terms within two steps of it, the nearest and smallest first."""
    terms, found = core.terms, dict.fromkeys(core.subspaces)
    for _ in range(2):
        steps = {
            other for index in found for other in lattice.steps(index) if term_of(other) in terms
        }
        found |= dict.fromkeys(sorted(steps, key=lambda index: (lattice.size(index), index)))
    count = np.searchsorted(np.cumsum([lattice.size(index) for index in found]), MOST_FUNCTIONS)
    return list(found)[len(core.subspaces) : count]


def _search(growth: Growth, equations: Equations, inflation: Floats) -> Growth:
    numbers = {index: number for number, index in enumerate(equations.subspaces)}
    growth.core = growth.core.on(equations.only(np.arange(len(growth.core.subspaces))))
    growth.settle()
    for _ in range(ROUNDS):
        members = np.array([numbers[index] for index in growth.core.subspaces])
        others = np.setdiff1d(np.arange(len(numbers)), members)
        if not len(others):
            break
        own, every = (functions_of(equations.offsets, m) for m in (others, np.r_[members, others]))
        shortlist = Shortlist(
            [equations.subspaces[number] for number in others],
            starts_of(np.diff(equations.offsets)[others]),
            equations.gram[np.ix_(every, own)],
            equations.rhs[own],
            inflation[others],
        )
        if not growth.consider(shortlist, MOST_FUNCTIONS):
            break
    return growth
