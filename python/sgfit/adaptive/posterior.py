"""The Gaussian model of the core: each subspace's coefficients share one prior variance.

With Gram matrix G, noise variance σ² and prior variances v, the coefficients have the mean A⁻¹b
and the covariance σ²A⁻¹, where A = G + diag(σ²/v). One factorization costs 2N³/3 operations and
serves the variances' update, the pruning and the valuing of candidates.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from sgfit import _core
from sgfit.adaptive.evidence import functions_of, starts_of
from sgfit.data.rows import Block
from sgfit.losses import Loss
from sgfit.types import Floats, Index, Ints

LEAST_NOISE = 1e-12
"""As a share of the target's variance. Sums of squares from a Gram matrix cancel below it."""
LEAST_PENALTY = 1e-12
"""As a share of a function's own sum of squares, so that collinear functions still factor."""
TREND = 1.0
"""The degrees of freedom that the trend counts for in each subspace's variance."""
FREE = 1e6
"""The prior variance of the constant."""


@dataclass(frozen=True)
class Equations:
    """The normal equations of some subspaces, of which the first is the constant."""

    subspaces: list[Index]
    offsets: Ints
    gram: Floats
    rhs: Floats
    squares: float
    """Σ w·y²."""
    count: int
    """The number of rows."""
    scatter: float = 0.0
    deviance: float = 0.0
    """For another loss: the variance of its score, and its value, where the tangent touches."""

    @classmethod
    def of(cls, grid: _core.Grid, subspaces: list[Index], block: Block) -> "Equations":
        """For a grid of these subspaces, and located rows."""
        sums = grid.equations(block.X, block.y, block.weight, located=True)
        y = block.y[:, 0]
        squares = float(y @ (y if block.weight is None else y * block.weight))
        return cls(subspaces, grid.offsets(), sums[:-1], sums[-1], squares, len(block))

    def __add__(self, other: "Equations") -> "Equations":
        sums = ("gram", "rhs", "squares", "count", "scatter", "deviance")
        return replace(self, **{name: vars(self)[name] + vars(other)[name] for name in sums})

    def only(self, members: Ints) -> "Equations":
        if len(members) == len(self.subspaces):
            return self
        functions = functions_of(self.offsets, members)
        return replace(
            self,
            subspaces=[self.subspaces[member] for member in members],
            offsets=starts_of(np.diff(self.offsets)[members]),
            gram=self.gram.take(functions, 0).take(functions, 1),
            rhs=self.rhs[functions],
        )

    def extended(
        self, subspaces: list[Index], sizes: Ints, columns: Floats, rhs: Floats
    ) -> "Equations":
        """With more subspaces, whose `columns` are their products with the old and the new."""
        old = len(self.rhs)
        gram = np.empty((len(columns), len(columns)))
        gram[:old, :old], gram[:, old:], gram[old:, :old] = self.gram, columns, columns[:old].T
        offsets = np.concatenate([self.offsets, old + sizes.cumsum()])
        rhs = np.concatenate([self.rhs, rhs])
        return replace(
            self, subspaces=self.subspaces + subspaces, offsets=offsets, gram=gram, rhs=rhs
        )


def _inverse_root(matrix: Floats, penalty: Floats, diagonal: Floats) -> tuple[Floats, Floats]:
    """The lower triangular R with RᵀR = (matrix + diag(penalty))⁻¹, and the penalty that was used,
    which is raised until it outweighs the rounding of functions with this `diagonal`."""
    least = LEAST_PENALTY
    while True:
        penalty, shifted = np.maximum(penalty, least * diagonal), matrix.copy().T
        np.fill_diagonal(shifted, matrix.diagonal() + penalty)
        factor, failed = lapack.dpotrf(shifted, lower=True, overwrite_a=True)
        if not failed:
            return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0], penalty
        if (least := 100 * least) > 1e6:
            raise ValueError("the fit's sums are not finite; rescale the extreme values or weights")


@dataclass(frozen=True)
class Posterior:
    equations: Equations
    variances: Floats
    """One a subspace."""
    noise: float
    root: Floats
    """The lower triangular R with RᵀR = A⁻¹."""
    penalty: Floats
    """One a function."""

    @classmethod
    def of(cls, equations: Equations, variances: Floats, noise: float) -> "Posterior":
        penalty = np.repeat(noise / variances, np.diff(equations.offsets))
        gram = equations.gram
        return cls(equations, variances, noise, *_inverse_root(gram, penalty, gram.diagonal()))

    def extended(self, equations: Equations, variances: Floats) -> "Posterior":
        """With the further subspaces of some equations. Only the new rows of R are computed."""
        old, own = len(self.root), equations.gram[len(self.root) :]
        whitened = self.whiten(own[:, :old].T)
        penalty = np.repeat(
            self.noise / variances, np.diff(equations.offsets[-len(variances) - 1 :])
        )
        corner, penalty = _inverse_root(
            own[:, old:] - whitened.T @ whitened, penalty, own[:, old:].diagonal()
        )
        root = np.zeros(equations.gram.shape, order="F")
        root[:old, :old], root[old:, old:] = self.root, corner
        root[old:, :old] = blas.dtrmm(-1.0, self.root, corner @ whitened.T, side=True, lower=True)
        return Posterior(
            equations,
            np.r_[self.variances, variances],
            self.noise,
            root,
            np.r_[self.penalty, penalty],
        )

    @property
    def subspaces(self) -> list[Index]:
        return self.equations.subspaces

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.equations.offsets)

    @cached_property
    def mean(self) -> Floats:
        return np.asarray((self.root @ self.equations.rhs) @ self.root)

    def whiten(self, columns: Floats) -> Floats:
        """R·columns."""
        return np.asarray(blas.dtrmm(1.0, self.root, columns, lower=True))

    def sums(self, values: Floats) -> Floats:
        """Of one value a function, over each subspace."""
        return np.add.reduceat(values, self.equations.offsets[:-1])

    @cached_property
    def freedom(self) -> Floats:
        """Each subspace's effective number of coefficients."""
        shrunk = self.penalty * np.einsum("ij,ij->j", self.root, self.root)
        return np.maximum(self.sums(1 - shrunk), 1e-9)

    @property
    def residual_squares(self) -> float:
        explained = self.mean @ (self.equations.rhs + self.penalty * self.mean)
        return max(float(self.equations.squares - explained), 0.0)

    @property
    def spare(self) -> float:
        """The residuals' degrees of freedom."""
        return max(self.equations.count - float(self.freedom.sum()), 0.5)

    def evidence(self, loss: Loss, worth: float) -> float:
        """The log marginal likelihood, at the best noise if that is unknown, up to a constant.
        Models that are compared must be given the same `worth`."""
        count = self.equations.count
        squares = max(
            self.equations.squares - float(self.mean @ self.equations.rhs), count * LEAST_NOISE
        )
        misfit = squares / self.noise if loss.known_noise else worth * np.log(squares)
        return float(np.log(self.root.diagonal() ** 2 * self.penalty).sum() - misfit) / 2

    def worth(self, loss: Loss) -> float:
        """The deviance over the noise: under squared error, the number of rows."""
        own = self.equations
        return (
            own.count if loss.quadratic else own.deviance * own.gram[0, 0] / (own.scatter + 1e-300)
        )

    def estimated_noise(self, loss: Loss) -> float:
        """The variance of the scores over their information, which is the dispersion."""
        own = self.equations
        if loss.known_noise:
            return float(own.scatter / own.gram[0, 0])
        noise = self.residual_squares / self.spare * (own.count / (self.worth(loss) or np.inf))
        return max(noise, LEAST_NOISE)

    def estimates(self, loss: Loss) -> tuple[Floats, float]:
        """MacKay's update of the variances, drawn toward a log-linear trend, and the noise."""
        logs = np.log(self.sums(self.mean**2) / self.freedom + 1e-30)[1:]
        freedom = self.freedom[1:]
        if len(logs) > 6:
            traits = np.array([(1, len(s), sum([d for _, d in s])) for s in self.subspaces[1:]])
            weighted = traits.T * (freedom / (freedom + 2))
            slopes = np.linalg.solve(weighted @ traits + 1e-6 * np.eye(3), weighted @ logs)
            logs = (freedom * logs + TREND * traits @ slopes) / (freedom + TREND)
        variances = np.exp(np.minimum(logs, np.log(loss.widest)))
        return np.concatenate([[FREE], variances]), self.estimated_noise(loss)
