"""Adds and removes many subspaces at once, each judged after those before it.

Both directions eliminate blocks of one small matrix: the candidates' Schur complement when adding,
and the weak members' covariance when removing.
"""

import heapq
from collections import Counter
from dataclasses import dataclass

import numpy as np

from sgfit.adaptive.evidence import best_gains, by_size, functions_of, starts_of
from sgfit.adaptive.posterior import Posterior
from sgfit.adaptive.prices import Prices
from sgfit.types import Floats, Index, Ints, term_of

KEEP = 0.75
"""A member stays for this share of its price, so that it does not come and go by turns."""
GRACE = 0.2
"""Nats that are taken off besides, which serves the same end where the price is near zero."""


@dataclass(frozen=True)
class Shortlist:
    """Candidates with their exact sums."""

    subspaces: list[Index]
    offsets: Ints
    columns: Floats
    """Their products with the members' functions and then with their own."""
    rhs: Floats
    inflation: Floats
    """For each, the noise where it lives over the average noise; at least 1."""


@dataclass(frozen=True)
class Admission:
    number: int
    variance: float
    gain: float


class _Elimination:
    """A symmetric matrix and a vector from which blocks are eliminated, updated only when read."""

    def __init__(self, matrix: Floats, vector: Floats) -> None:
        self.matrix, self.vector = matrix, vector.copy()
        self._rows, self._count = np.empty_like(matrix), 0

    def block(self, own: slice) -> Floats:
        done = self._rows[: self._count, own]
        return self.matrix[own, own] - done.T @ done

    def eliminate(self, own: slice, ridge: float) -> None:
        done = self._rows[: self._count]
        rows = self.matrix[own] - done[:, own].T @ done
        if len(rows) == 1:
            root = 1 / np.sqrt(np.maximum(rows[:, own], 0) + ridge + 1e-300)
        else:
            values, vectors = np.linalg.eigh(rows[:, own])
            root = (vectors / np.sqrt(np.maximum(values, 1e-14 * values[-1]) + ridge + 1e-300)).T
        rows = root @ rows
        self.vector -= (root @ self.vector[own]) @ rows
        self._rows[self._count : self._count + len(rows)] = rows
        self._count += len(rows)


def admit(
    posterior: Posterior, shortlist: Shortlist, prices: Prices, room: int
) -> tuple[list[Admission], Floats]:
    """The candidates that pay their price, best first, with at most `room` functions in all; and
    each candidate's novelty, the share of its information that the members lack."""
    old, new = np.split(shortlist.columns, [len(posterior.mean)])
    offsets, whitened, squares = shortlist.offsets, posterior.whiten(old), new.diagonal() + 1e-30
    schur = new - whitened.T @ whitened
    # What rounding leaves of a function in the members' span must not look like a signal.
    np.fill_diagonal(schur, np.maximum(schur.diagonal(), 0) + 1e-11 * squares)
    outside, whole = np.add.reduceat([schur.diagonal(), squares], offsets[:-1], axis=1)
    left = _Elimination(schur, shortlist.rhs - posterior.mean @ old)
    noise, sizes = posterior.noise * shortlist.inflation, np.diff(offsets)
    surplus, least = -prices.of_each(shortlist.subspaces, sizes), prices.of_size(sizes)
    for members, functions in by_size(offsets):
        blocks = schur[functions[:, :, None], functions[:, None, :]] / noise[members, None, None]
        surplus[members] += best_gains(blocks, left.vector[functions] / noise[members, None])[0]
    queue = sorted((-float(surplus[k]), int(k)) for k in np.flatnonzero(surplus > 0))
    admitted: list[Admission] = []
    while queue:
        number = heapq.heappop(queue)[1]
        own, term = slice(*offsets[number : number + 2]), term_of(shortlist.subspaces[number])
        if sizes[number] > room:
            continue
        information, scores = left.block(own) / noise[number], left.vector[own] / noise[number]
        gain, variance = (float(v[0]) for v in best_gains(information[None], scores[None]))
        worth = gain - least[number] - prices.entry(term)
        if queue and 0 < worth < -0.5 * queue[0][0]:
            # Those before it have taken most of its worth, so it waits its new turn.
            heapq.heappush(queue, (-worth, number))
        elif worth > 0:
            left.eliminate(own, posterior.noise / variance)
            admitted.append(Admission(number, variance, gain))
            prices.add(term)
            room -= sizes[number]
    return admitted, outside / whole


def _worth(covariance: Floats, mean: Floats, penalty: Floats, noise: Floats) -> Floats:
    """What the removal of each of a stack of members would cost."""
    precision = np.linalg.inv(covariance) if mean.shape[1] > 1 else 1 / covariance
    scores = (precision @ mean[:, :, None])[:, :, 0] / noise[:, None]
    information = precision - (1 - 1e-9) * penalty[:, :, None] * np.eye(mean.shape[1])
    return best_gains(information / noise[:, None, None], scores)[0]


def worths(posterior: Posterior, inflation: Floats) -> Floats:
    gains, noise = np.empty(len(inflation)), posterior.noise * inflation
    for members, functions in by_size(posterior.equations.offsets):
        rows = posterior.root.T[functions]
        parts = (posterior.mean[functions], posterior.penalty[functions], noise[members])
        gains[members] = _worth(rows @ rows.transpose(0, 2, 1), *parts)
    return gains


def prune(posterior: Posterior, inflation: Floats, prices: Prices) -> Ints:
    """The members that stay. Between them, a term's subspaces must be worth its price."""
    offsets, terms = posterior.equations.offsets, list(map(term_of, posterior.subspaces))
    gains, noise = worths(posterior, inflation), posterior.noise * inflation
    asked = KEEP * prices.of_size(posterior.sizes) - GRACE
    totals = dict.fromkeys(terms, 0.0)
    for term, surplus in zip(terms, (gains - asked).tolist(), strict=True):
        totals[term] += max(surplus, 0.0)
    entries = {term: KEEP * prices.of_term(term) for term in totals}
    asked += [entries[term] if totals[term] < entries[term] else 0.0 for term in terms]
    weak = np.array([m for m in np.argsort(gains) if m > 0 and gains[m] < asked[m]], np.intp)
    functions, starts = functions_of(offsets, weak), starts_of(posterior.sizes[weak])
    rows, penalty = posterior.root.T[functions], posterior.penalty[functions]
    left = _Elimination(rows @ rows.T, posterior.mean[functions])
    stays, counts = np.ones(len(terms), bool), Counter(terms)
    for k, member in enumerate(weak):
        own, term = slice(starts[k], starts[k + 1]), terms[member]
        if term in prices.required and counts[term] == 1:
            continue
        now = _worth(
            left.block(own)[None], left.vector[None, own], penalty[None, own], noise[None, member]
        )
        if now[0] < asked[member]:
            left.eliminate(own, 0.0)
            stays[member] = False
            counts[term] -= 1
    return np.flatnonzero(stays)
