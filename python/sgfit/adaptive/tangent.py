"""The least-squares problem that stands for a loss near one function.

Its normal equations add over rows like any others. They are renewed only when the fit has moved so
far from that function that the difference could pass for a signal.
"""

import operator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sgfit import _core
from sgfit.adaptive.posterior import Equations
from sgfit.data.rows import Block, Summable
from sgfit.expansion import Expansion
from sgfit.losses import Loss
from sgfit.types import Floats, Index

NEWTON_STEPS = 30
STALE = 0.5
"""The nats that the error of a tangent may be worth."""
OVERSHOOT = 1.6
"""A step is halved while the loss curves this much more than its tangent. Below 2 it descends."""


@dataclass(frozen=True)
class Tangent:
    loss: Loss
    point: Expansion | None = None
    """The function at which it touches the loss; None for zero."""

    def _values(self, block: Block) -> Floats:
        return np.zeros(len(block)) if self.point is None else self.point.at(block.X)

    def working(self, block: Block) -> Block:
        """Some located rows with their working targets and weights."""
        if self.loss.quadratic:
            y = block.y if block.offset is None else block.y - block.offset[:, None]
            return Block(block.X, y, block.weight, block.groups)
        values = self._values(block)
        steps, weight = self.loss.newton(block, values)
        return Block(block.X, (values + steps)[:, None], weight, block.groups)

    def equations(self, grid: _core.Grid, subspaces: list[Index], block: Block) -> Equations:
        """Of located rows. Their sum of squared residuals approximates the deviance."""
        if self.loss.quadratic:
            return Equations.of(grid, subspaces, self.working(block))
        values = self._values(block)
        steps, weight = self.loss.newton(block, values)
        equations = Equations.of(grid, subspaces, Block(block.X, (values + steps)[:, None], weight))
        scores, deviance = weight * steps, self.loss.total(block, values)
        scatter = block.weights @ weight if self.loss.known_noise else scores @ scores
        squares = equations.squares - float(scores @ steps) + deviance
        return replace(equations, squares=squares, scatter=float(scatter), deviance=deviance)

    def departure(self, function: Expansion, block: Block) -> Floats:
        """How a function strays from what the tangent can tell.

        The first number bounds the sum of squares that the error in the scores could explain. The
        others are the deviance's rise beyond its linear part, and the tangent's forecast of that.
        """
        before, after = self._values(block), function.at(block.X)
        (steps, weight), (new_steps, new_weight) = (
            self.loss.newton(block, values) for values in (before, after)
        )
        move = after - before
        error = new_weight * new_steps - weight * (steps - move)
        rise = self.loss.deviances(block, after) - self.loss.deviances(block, before)
        return np.array(
            [
                error @ (error / np.maximum(weight, new_weight)),
                block.weights @ rise + 2 * (weight * steps) @ move,
                weight @ move**2,
            ]
        )

    def toward(self, goal: Expansion, rows: Summable, noise: float) -> "Tangent | None":
        """The tangent at the end of a safe step to its own optimum; None if it holds there."""
        if self.loss.quadratic:
            return None
        error, rise, forecast = rows.reduce(partial(self.departure, goal), operator.add)
        if error < 2 * STALE * noise:
            return None
        while rise > OVERSHOOT * forecast + noise:
            goal = Expansion.sum((0.5, each) for each in (goal, self.point) if each)
            _, rise, forecast = rows.reduce(partial(self.departure, goal), operator.add)
        return Tangent(self.loss, goal)
