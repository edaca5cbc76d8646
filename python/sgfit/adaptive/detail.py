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
CERTAIN = 2500.0
"""The deviance that is added to that loss where the noise is known. Nearly separable classes would
otherwise go on for thousands of steps, each a large share of next to nothing."""
PATIENCE = (4, 2e6, 30)
"""Steps without progress: two million over the rows, within these limits, as more rows speak more
clearly. A quarter of the steps so far is added."""


class _Descent:
    """The core's state of one run, with its residuals and weights kept those of the loss."""

    def __init__(self, core: Core, block: Block, trained: int) -> None:
        self._loss, self._block, self._values = core.loss, block, core.values(block)
        self._held_out = block.take(slice(trained, None))
        self._steps, weight = self._loss.newton(block, self._values)
        self._unit = 1.0 if self._loss.quadratic else float(weight.mean())
        self.state = _core.Detail(core.axes, block.X, self._steps, weight / self._unit, trained)

    def held_out_loss(self) -> float:
        values = self._values[len(self._block) - len(self._held_out) :]
        return self._loss.total(self._held_out, values)

    def step(self, grid: Index) -> float:
        """Returns the held-out loss."""
        squares = self.state.step(grid, DAMPING, RATE)
        if self._loss.quadratic:
            return squares
        self._values += self._steps - self.state.residuals()
        self._steps, weight = self._loss.newton(self._block, self._values)
        self.state.reweigh(self._steps, weight / self._unit)
        return self.held_out_loss()


class Run:
    """The detail on one core, for a block whose rows after the first `trained` are held out."""

    def __init__(self, search: Search, plain: bool, block: Block, trained: int, seed: int) -> None:
        self.core, self.block = search.base(plain), block
        self.grids: list[Index] = []
        self._descent = _Descent(self.core, block, trained)
        self._proposals = Proposals(search.lattice, search.core.subspaces, len(block), seed)
        self.held_out_weight = float(block.weights[trained:].sum())
        self.first_loss = self._descent.held_out_loss()

    def step(self) -> float:
        """Returns the held-out loss."""
        grids = self._proposals.draw(PROPOSALS)
        scores = self._descent.state.scores(grids, DAMPING)
        best = grids[scores.index(max(scores))]
        self._proposals.used(best)
        self.grids.append(best)
        return self._descent.step(best)

    def expansion(self) -> Expansion:
        """The core and the detail as they stand."""
        detail = Expansion(self._descent.state.expansion())
        return Expansion.sum([(1.0, self.core.expansion()), (1.0, detail)])

    def replayed(self, core: Core) -> Expansion:
        """The detail from the same grids, on a refitted core and with no row held out."""
        descent = _Descent(core, self.block, len(self.block))
        for grid in self.grids:
            descent.step(grid)
        return Expansion(descent.state.expansion())


def boost(runs: list[Run], monitor: Monitor) -> tuple[float, list[Step]]:
    """Leaves each run with its grids up to the least held-out loss; returns that and the path."""
    losses, best = [sum(run.first_loss for run in runs)], 0
    rows, floor = len(runs[0].block), CERTAIN if runs[0].core.loss.known_noise else 0.0
    patience = sorted([PATIENCE[0], PATIENCE[1] / rows / len(runs), PATIENCE[2]])[1]
    while len(losses) <= min(1.25 * best + patience, MOST_STEPS) and not monitor.expired():
        losses.append(sum(run.step() for run in runs))
        if losses[best] - losses[-1] > (losses[best] + floor) * PROGRESS * (len(losses) - 1 - best):
            best = len(losses) - 1
        monitor.show(f"{len(losses):,} steps")
    steps = int(np.argmin(losses))
    for run in runs:
        del run.grids[steps:]
    core, means = runs[0].core, np.array(losses) / sum(run.held_out_weight for run in runs) + 1e-300
    gains = -rows / 2 * np.diff(np.log(means)) * core.deviance / core.posterior.noise
    path = zip(
        runs[0].grids, gains.tolist(), map(core.loss.reported, means[1:].tolist()), strict=False
    )
    return losses[steps], [Step("detail", grid, gain, rows, error) for grid, gain, error in path]
