"""Stage 2: rough, local structure, in far more coefficients than a dense solve allows.

Each step scores a few tensor grids on the residual and adds a damped update to the best one's
table. The folds step together, and stop together on their held-out rows. Every table lies in one
of the lattice's spaces, so the sum is still a sparse-grid function.
"""

import numpy as np

from sgfit import _core
from sgfit.adaptive.core import Core
from sgfit.adaptive.monitor import Monitor
from sgfit.adaptive.proposals import Proposals
from sgfit.adaptive.search import Search
from sgfit.data.rows import Block
from sgfit.diagnostics import Step
from sgfit.expansion import Expansion
from sgfit.types import Index

PROPOSALS = 10
DAMPING = 10.0
"""In rows: a node with this much weight gets half of its average residual."""
RATE = 0.08
"""The share of the line search that a step takes."""
MOST_STEPS = 3000
PROGRESS = 2e-5
"""The share of the held-out loss that a step must save, on average."""
PATIENCE = (4, 2e6, 30)
"""Steps without progress: two million over the rows, within these limits, as more rows speak more
clearly. A quarter of the steps so far is added."""


def _start(core: Core, block: Block, trained: int) -> _core.Detail:
    return _core.Detail(core.axes, block.X, core.residuals(block), block.weights, trained)


class Run:
    """The detail on one core, for a block whose rows after the first `trained` are held out."""

    def __init__(self, search: Search, plain: bool, block: Block, trained: int, seed: int) -> None:
        self.core, self.block = search.base(plain), block
        self.grids: list[Index] = []
        self._state = _start(self.core, block, trained)
        self._proposals = Proposals(search.lattice, search.core.subspaces, len(block), seed)
        self.held_out_weight = float(block.weights[trained:].sum())
        self.first_loss = float(block.weights[trained:] @ self._state.residuals()[trained:] ** 2)

    def step(self) -> float:
        """Returns the held-out sum of squares."""
        grids = self._proposals.draw(PROPOSALS)
        scores = self._state.scores(grids, DAMPING)
        best = grids[scores.index(max(scores))]
        self._proposals.used(best)
        self.grids.append(best)
        return self._state.step(best, DAMPING, RATE)

    def expansion(self) -> Expansion:
        """The core and the detail as they stand."""
        detail = Expansion(self._state.expansion())
        return Expansion.sum([(1.0, self.core.expansion()), (1.0, detail)])

    def replayed(self, core: Core) -> Expansion:
        """The detail from the same grids, on a refitted core and with no row held out."""
        state = _start(core, self.block, len(self.block))
        for grid in self.grids:
            state.step(grid, DAMPING, RATE)
        return Expansion(state.expansion())


def boost(runs: list[Run], monitor: Monitor) -> tuple[float, list[Step]]:
    """Leaves each run with its grids up to the least held-out loss; returns that and the path."""
    losses, best = [sum(run.first_loss for run in runs)], 0
    rows = len(runs[0].block)
    patience = sorted([PATIENCE[0], PATIENCE[1] / rows / len(runs), PATIENCE[2]])[1]
    while len(losses) <= min(1.25 * best + patience, MOST_STEPS) and not monitor.expired():
        losses.append(sum(run.step() for run in runs))
        if losses[-1] < losses[best] * (1 - PROGRESS * (len(losses) - 1 - best)):
            best = len(losses) - 1
        monitor.show(f"{len(losses):,} steps")
    steps = int(np.argmin(losses))
    for run in runs:
        del run.grids[steps:]
    errors = np.sqrt(np.array(losses) / sum(run.held_out_weight for run in runs) + 1e-300)
    gains = -rows * np.diff(np.log(errors))
    path = zip(runs[0].grids, gains.tolist(), errors[1:].tolist(), strict=False)
    return losses[steps], [Step("detail", grid, gain, rows, error) for grid, gain, error in path]
