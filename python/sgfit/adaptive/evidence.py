"""What one subspace adds to the log marginal likelihood, given all the others.

Let S be its information and q its score, both net of the other subspaces and divided by the noise
variance. With the eigenvalues sᵢ of S, the squared components eᵢ of q and a prior variance v,

    gain(v) = ½ Σ [eᵢ·v / (1 + v·sᵢ) − log(1 + v·sᵢ)]    nats.

The same formula values a candidate and prices the removal of a member.
"""

from collections.abc import Iterator

import numpy as np

from sgfit.types import Floats, Ints

SIGNAL_TO_NOISE = np.exp(np.linspace(-2.0, 2.0, 9))
"""Multiples of the moment estimate of v among which the best is taken."""


def best_gains(information: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """The greatest gain and its variance for each of a stack of subspaces of one size."""
    if information.shape[-1] == 1:
        s, e = information[:, 0], scores**2
    else:
        s, vectors = np.linalg.eigh(information)
        e = (scores[:, None, :] @ vectors)[:, 0] ** 2
    s = np.maximum(s, 1e-9 * s[:, -1:] + 1e-300)
    total = s.sum(axis=1)
    estimate = (
        np.maximum(e.sum(axis=1) - total, 0.1 * total)
        / total
        / ((s * s).sum(axis=1) / total + 1e-300)
    )
    variances = estimate[:, None] * SIGNAL_TO_NOISE
    ratio = variances[:, :, None] * s[:, None, :]
    gains = (ratio / (1 + ratio) * (e / s)[:, None, :] - np.log1p(ratio)).sum(axis=2) / 2
    best = (np.arange(len(gains)), gains.argmax(axis=1))
    return gains[best], variances[best]


def rough_gains(energies: Floats, sizes: Ints) -> Floats:
    """The greatest gains if each subspace were orthonormal, from Σ qᵢ²/sᵢ.

    Where there is none the curve goes on below zero, so that it still ranks the subspaces.
    """
    ratio = np.maximum(energies / sizes, 1e-3)
    return np.asarray(np.sign(ratio - 1) * sizes * (ratio - 1 - np.log(ratio)) / 2)


def by_size(offsets: Ints) -> Iterator[tuple[Ints, Ints]]:
    """The subspaces of each size, and the numbers of their functions, one row a subspace."""
    sizes = np.diff(offsets)
    for size in np.unique(sizes):
        members = np.flatnonzero(sizes == size)
        yield members, offsets[members, None] + np.arange(size)


def functions_of(offsets: Ints, members: Ints) -> Ints:
    """The numbers of some subspaces' functions, end to end."""
    sizes = offsets[members + 1] - offsets[members]
    shifts: Ints = np.repeat(offsets[members] - sizes.cumsum() + sizes, sizes)
    return shifts + np.arange(len(shifts))


def starts_of(sizes: Ints) -> Ints:
    return np.concatenate([[0], sizes.cumsum()])
