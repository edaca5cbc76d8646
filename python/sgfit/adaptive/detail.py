"""Stage 2: rough, local structure, in far more coefficients than a dense solve allows.

Each step scores a few tensor grids on the residual and adds a damped update to the best one's
table. The folds step together, and stop together on their held-out rows. Every table lies in one
of the lattice's spaces, so the sum is still a sparse-grid function.
"""

import numpy as np

from sgfit import _core
from sgfit.adaptive.candidates import Lattice
from sgfit.adaptive.core import Core
from sgfit.adaptive.monitor import Monitor
from sgfit.adaptive.proposals import Proposals
from sgfit.adaptive.tuning import T
from sgfit.data.rows import Block
from sgfit.expansion import Expansion
from sgfit.types import Index


def _start(core: Core, block: Block, trained: int) -> _core.Detail:
    weight = np.ones(len(block)) if block.weight is None else block.weight
    return _core.Detail(core.axes, block.X, core.residuals(block), weight, trained)


class Run:
    """The detail on one core, for a block whose rows after the first `trained` are held out."""

    def __init__(self, lattice: Lattice, core: Core, seeds: list[Index], block: Block, trained: int, seed: int) -> None:
        self.core, self.block, self.trained = core, block, trained
        self.grids: list[Index] = []
        self._state = _start(core, block, trained)
        self._proposals = Proposals(lattice, seeds, len(block), seed)

    def step(self) -> float:
        """Returns the held-out sum of squares."""
        grids = self._proposals.draw(T["k"])
        scores = self._state.scores(grids, T["lam"])
        best = grids[scores.index(max(scores))]
        self._proposals.used(best)
        self.grids.append(best)
        return self._state.step(best, T["lam"], T["rate"])[1]

    def expansion(self) -> Expansion:
        """The core and the detail as they stand."""
        return Expansion.sum([(1.0, self.core.expansion()), (1.0, Expansion(self._state.expansion()))])

    def replayed(self, steps: int) -> tuple[Core, Expansion]:
        """The first steps again, with the held-out rows trained on too."""
        core = self.core.with_rows(self.block.take(slice(self.trained, None)))
        state = _start(core, self.block, len(self.block))
        for grid in self.grids[:steps]:
            state.step(grid, T["lam"], T["rate"])
        return core, Expansion(state.expansion())


def boost(runs: list[Run], monitor: Monitor) -> list[float]:
    """The held-out sums of squares after each step, up to the best."""
    losses, best = [sum(run.step() for run in runs)], 0
    patience = np.clip(T["patrows"] / sum(len(run.block) for run in runs), 4, T["pat"])
    while len(losses) < min(best * T["patk"] + patience, T["iters"]) and not monitor.expired():
        losses.append(sum(run.step() for run in runs))
        if losses[-1] < losses[best] * (1 - T["tol"]):
            best = len(losses) - 1
        monitor.show(f"{len(losses):,} steps")
    return losses[: int(np.argmin(losses)) + 1]
