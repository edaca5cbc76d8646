"""The exact part of the model: some subspaces with their posterior."""

from dataclasses import dataclass, replace

import numpy as np

from sgfit import _core
from sgfit.adaptive.evidence import functions_of
from sgfit.adaptive.posterior import FREE, LEAST_NOISE, Equations, Posterior
from sgfit.adaptive.prices import Prices
from sgfit.adaptive.selection import Admission, Shortlist, prune
from sgfit.data.rows import Block
from sgfit.expansion import Expansion, dense_design
from sgfit.types import Floats, Index, Term, term_of

UPDATES = 2


@dataclass(frozen=True)
class Core:
    axes: _core.Axes
    posterior: Posterior
    inflation: Floats
    """For each subspace, the noise where it lives over the average noise."""

    @classmethod
    def constant(cls, axes: _core.Axes, block: Block) -> "Core":
        equations = Equations.of(_core.Grid(axes, [()]), [()], block)
        noise = max(equations.squares / equations.count, LEAST_NOISE)
        return cls(axes, Posterior.of(equations, np.array([FREE]), noise), np.ones(1))

    @classmethod
    def fitted(cls, axes: _core.Axes, subspaces: list[Index], block: Block) -> "Core":
        """On given subspaces, the constant first, from variances that fall with the depth."""
        equations = Equations.of(_core.Grid(axes, subspaces), subspaces, block)
        variances = [4.0 ** -sum(depth for _, depth in index) for index in subspaces[1:]]
        posterior = Posterior.of(equations, np.array([FREE, *variances]), 1e-3)
        for _ in range(UPDATES):
            posterior = Posterior.of(equations, *posterior.estimates())
        return cls(axes, posterior, np.ones(len(subspaces)))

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

    def residuals(self, block: Block) -> Floats:
        function = self.grid().expand(self.posterior.mean[:, None], len(block))
        return (block.y - function.evaluate(block.X, located=True))[:, 0]

    def left_out(self, block: Block) -> Floats:
        """The residuals of some of its own rows, each as if it alone had not been fitted."""
        whitened = self.posterior.whiten(dense_design(self.grid(), block.X, located=True).T)
        leverage = block.weights * np.sum(whitened**2, axis=0)
        return np.asarray(self.residuals(block) / np.maximum(1 - leverage, 1e-6))

    def on(self, equations: Equations) -> "Core":
        """The same prior with other equations for the same subspaces."""
        posterior = Posterior.of(equations, self.posterior.variances, self.posterior.noise)
        return replace(self, posterior=posterior)

    def with_rows(self, block: Block) -> "Core":
        if not len(block):
            return self
        return self.on(self.posterior.equations + Equations.of(self.grid(), self.subspaces, block))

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
        posterior = self.posterior.extended(equations, np.array([one.variance for one in admitted]))
        return Core(self.axes, posterior, np.append(self.inflation, shortlist.inflation[numbers]))

    def settled(self, prices: Prices) -> "Core":
        """With the variances updated, and without the subspaces that no longer pay."""
        posterior = self.posterior
        variances, noise = posterior.estimates()
        if not 0.7 < noise / posterior.noise < 1.4:
            # Worth is measured against the noise, which has changed too much for that.
            posterior = Posterior.of(posterior.equations, variances, noise)
            variances, noise = posterior.estimates()
        kept = prune(posterior, self.inflation, prices)
        posterior = Posterior.of(posterior.equations.only(kept), variances[kept], noise)
        return Core(self.axes, posterior, self.inflation[kept])
