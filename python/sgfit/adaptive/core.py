"""The exact part of the model: some subspaces with their posterior."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sgfit import _core
from sgfit.adaptive.evidence import functions_of
from sgfit.adaptive.posterior import FREE, LEAST_NOISE, Equations, Posterior
from sgfit.adaptive.prices import Prices
from sgfit.adaptive.selection import Admission, Shortlist, prune
from sgfit.adaptive.tangent import NEWTON_STEPS, Tangent
from sgfit.data.rows import Block, Summable
from sgfit.expansion import Expansion, dense_design
from sgfit.losses import Loss
from sgfit.types import Floats, Index, Ints, Term, term_of

UPDATES = 2
STEEP = 0.3
"""A member is steep if it has a larger coefficient."""


@dataclass(frozen=True)
class Core:
    axes: _core.Axes
    posterior: Posterior
    inflation: Floats
    """For each subspace, the noise where it lives over the average noise."""
    tangent: Tangent
    """What the posterior's equations are those of."""

    @classmethod
    def constant(cls, axes: _core.Axes, loss: Loss, block: Block) -> "Core":
        equations = Tangent(loss).equations(_core.Grid(axes, [()]), [()], block)
        noise = max(equations.squares / equations.count, LEAST_NOISE)
        posterior = Posterior.of(equations, np.array([FREE]), noise)
        core = cls(axes, posterior, np.ones(1), Tangent(loss))
        return core if loss.quadratic else core.reweighted(block).updated()

    def refitted(self, subspaces: list[Index], block: Block, reweigh: bool = True) -> "Core":
        """On other subspaces, the constant first, from variances that fall with the depth."""
        equations = self.tangent.equations(_core.Grid(self.axes, subspaces), subspaces, block)
        variances = [4.0 ** -sum(depth for _, depth in index) for index in subspaces[1:]]
        noise = 1e-3 if self.loss.quadratic else self.posterior.noise
        posterior = Posterior.of(equations, np.array([FREE, *variances]), noise)
        core = Core(self.axes, posterior, np.ones(len(subspaces)), self.tangent)
        rows = block if reweigh else None
        for _ in range(UPDATES):
            core = core.reweighted(rows).updated()
        return core.reweighted(rows)

    def updated(self) -> "Core":
        own = self.posterior
        return replace(self, posterior=Posterior.of(own.equations, *own.estimates(self.loss)))

    @property
    def loss(self) -> Loss:
        return self.tangent.loss

    @property
    def deviance(self) -> float:
        """The estimate of a new row's; under squared error, the noise."""
        own = self.posterior
        return own.noise if self.loss.quadratic else own.residual_squares / own.spare + LEAST_NOISE

    @property
    def subspaces(self) -> list[Index]:
        return self.posterior.equations.subspaces

    @property
    def terms(self) -> set[Term]:
        return set(map(term_of, self.subspaces))

    @property
    def size(self) -> int:
        return len(self.posterior.mean)

    @property
    def rows(self) -> int:
        return self.posterior.equations.count

    def grid(self) -> _core.Grid:
        return _core.Grid(self.axes, self.subspaces)

    def expansion(self) -> Expansion:
        return Expansion.from_coefficients(self.grid(), self.posterior.mean[:, None])

    def _function(self, coefficients: Floats, rows: int) -> Expansion:
        return Expansion(self.grid().expand(coefficients[:, None], rows))

    def values(self, block: Block) -> Floats:
        return self._function(self.posterior.mean, len(block)).at(block.X)

    def residuals(self, block: Block) -> Floats:
        return block.y[:, 0] - self.values(block)

    def left_out(self, block: Block) -> Floats:
        """The residuals of some of its own rows, each as if it alone had not been fitted."""
        whitened = self.posterior.whiten(dense_design(self.grid(), block.X, located=True).T)
        leverage = block.weights * np.sum(whitened**2, axis=0)
        return np.asarray(self.residuals(block) / np.maximum(1 - leverage, 1e-6))

    def on(self, equations: Equations) -> "Core":
        """The same prior with other equations for the same subspaces."""
        posterior = Posterior.of(equations, self.posterior.variances, self.posterior.noise)
        return replace(self, posterior=posterior)

    def equations(self, rows: Summable, subspaces: list[Index] | None = None) -> Equations:
        """Of its tangent, for its own subspaces or for others."""
        subspaces = subspaces or self.subspaces
        task = partial(self.tangent.equations, _core.Grid(self.axes, subspaces), subspaces)
        return rows.reduce(task, Equations.__add__)

    def completed(self, block: Block) -> "Core":
        """Fitted to a block that begins with its own rows."""
        if len(block) == self.rows:
            return self
        more = self.equations(block.take(slice(self.rows, None)))
        return self.on(self.posterior.equations + more).reweighted(block)

    def reweighted(self, rows: Summable | None) -> "Core":
        """After Newton's steps on its own rows, if given, until the tangent holds at its mean."""
        core = self
        if rows is None or self.loss.quadratic:
            return core
        for _ in range(NEWTON_STEPS):
            goal = core._function(core.posterior.mean, core.rows)
            if (tangent := core.tangent.toward(goal, rows, core.posterior.noise)) is None:
                break
            core = replace(core, tangent=tangent)
            core = core.on(core.equations(rows))
        return core

    def grown(self, shortlist: Shortlist, admitted: list[Admission]) -> "Core":
        if not admitted:
            return self
        numbers = np.array([admission.number for admission in admitted])
        functions = functions_of(shortlist.offsets, numbers)
        rows = np.concatenate([np.arange(self.size), self.size + functions])
        equations = self.posterior.equations.extended(
            [shortlist.subspaces[number] for number in numbers],
            np.diff(shortlist.offsets)[numbers],
            shortlist.columns.take(functions, 1)[rows],
            shortlist.rhs[functions],
        )
        variances = np.array([one.variance for one in admitted])
        if not self.loss.quadratic:
            variances = np.minimum(variances, self.loss.widest)
        inflation = np.append(self.inflation, shortlist.inflation[numbers])
        return Core(
            self.axes, self.posterior.extended(equations, variances), inflation, self.tangent
        )

    def settled(self, prices: Prices, block: Block | None = None) -> "Core":
        """With the variances updated, and without the subspaces that no longer pay. Given its own
        rows, it is reweighted before and after."""
        core = self.reweighted(block)
        variances, noise = core.posterior.estimates(self.loss)
        if not 0.7 < noise / core.posterior.noise < 1.4:
            # Worth is measured against the noise, which has changed too much for that.
            core = replace(core, posterior=Posterior.of(core.posterior.equations, variances, noise))
            variances, noise = core.posterior.estimates(self.loss)
        kept, factors = prune(core.posterior, core.inflation, prices), np.ones(len(variances))
        # Whatever would go is looked at closely, and so is what would go in its place.
        unseen = core._steep()
        while block and len(new := np.setdiff1d(unseen, kept)):
            factors[new] = [core._underrated(member, block) for member in new]
            unseen = np.setdiff1d(unseen, new)
            kept = prune(core.posterior, core.inflation / factors, prices)
        posterior = Posterior.of(core.posterior.equations.only(kept), variances[kept], noise)
        core = Core(self.axes, posterior, self.inflation[kept], core.tangent)
        return core.reweighted(block)

    def _steep(self) -> Ints:
        """The members whose worth the tangent may misjudge."""
        if self.loss.quadratic:
            return np.empty(0, np.intp)
        own = self.posterior
        largest = np.maximum.reduceat(np.abs(own.mean), own.equations.offsets[:-1])
        return np.flatnonzero(largest > STEEP)

    def _underrated(self, member: int, block: Block) -> float:
        """The factor by which the tangent underrates the cost of removing a member.

        Rows that a steep member has made certain have no curvature left, so to the tangent the
        very member that separates the classes seems worth nothing.
        """
        own = self.posterior
        part = slice(*own.equations.offsets[member : member + 2])
        covariance = own.root.T @ own.root[:, part]
        without = own.mean - covariance @ np.linalg.solve(covariance[part], own.mean[part])
        _, rise, forecast = self.tangent.departure(self._function(without, len(block)), block)
        return float(np.clip(rise / (forecast + own.noise), 1.0, 30.0))
