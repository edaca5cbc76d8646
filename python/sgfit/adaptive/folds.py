"""Runs both stages on each fold, and keeps no more than the held-out rows can justify.

Three models are on offer: the *strict* core, whose terms have all paid for their search; a core
with *detail*; and, for a small table, a *loose* core that went on at almost no price. Their best
blend replaces the strict core only if it is significantly better, and brings new terms only if the
gain is due to them.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, takewhile

import numpy as np

from sgfit.adaptive.candidates import Lattice
from sgfit.adaptive.core import Core
from sgfit.adaptive.detail import Run, boost
from sgfit.adaptive.jury import Jury
from sgfit.adaptive.monitor import Monitor
from sgfit.adaptive.sample import HELD_OUT, Sample
from sgfit.adaptive.search import Search
from sgfit.diagnostics import Step
from sgfit.expansion import Expansion
from sgfit.types import Floats, Term

PLAIN = 0.05
"""A finished core with fewer degrees of freedom a row than this leaves residuals fit for detail.
Any other has spent itself on rough structure, so the detail starts from its small beginning."""
MANY_ROWS = 30_000
"""With more, a core is completed by one pass that deepens its terms, and not by further rounds."""
WITHIN_REACH = 1.2
"""A costly search goes on only if its loss is within this factor of its rival's."""


@dataclass(frozen=True)
class Fit:
    """The model of the whole sample, in its standardised units."""

    core: Core
    path: list[Step]
    blend: Expansion | None = None
    """The whole model, if it is more than the core."""
    held_out: Floats | None = None
    """Out-of-fold values at the sample's first rows."""
    calibrating: Floats | None = None
    """The same as the averaged model would give them, if that differs."""

    def expansion(self) -> Expansion:
        return self.blend or self.core.expansion()


class Fold:
    def __init__(self, lattice: Lattice, sample: Sample, rows: slice, monitor: Monitor) -> None:
        self.block = sample.held_out_last(rows)
        self.trained = len(self.block) - (rows.stop - rows.start)
        self.held_out = self.block.take(slice(self.trained, None))
        self.search = Search(lattice, sample.loss, self.block.take(slice(self.trained)), monitor)
        self.search.run()

    @cached_property
    def loose(self) -> Search:
        return self.search.loosened()

    def is_plain(self) -> bool:
        search = self.search
        freedom = search.core.posterior.freedom.sum()
        return search.finished and not search.paused and freedom < PLAIN * self.trained

    def loss(self, core: Core) -> float:
        return core.loss.total(self.held_out, core.values(self.held_out))

    def refitted(self, core: Core) -> Core:
        return core.completed(self.block)

    def strict_fit(self) -> Fit:
        """The search, continued on all of the sample."""
        self.search.resume()
        if len(self.block) > MANY_ROWS:
            return Fit(self.refitted(self.search.core), self.search.path)
        self.search.extend(self.block)
        return Fit(self.search.core, self.search.path)


@dataclass(frozen=True)
class Member:
    """One kind of model, as each fold fitted it."""

    cores: list[Core]
    path: list[Step]
    runs: list[Run] | None = None

    @classmethod
    def of(cls, searches: list[Search]) -> "Member":
        return cls([search.core for search in searches], searches[0].path)

    def expansions(self) -> list[Expansion]:
        return [one.expansion() for one in self.runs or self.cores]

    def refitted(self, folds: list[Fold]) -> "Member":
        """With each core trained on its held-out rows too."""
        return replace(self, cores=list(map(Fold.refitted, folds, self.cores)))

    def parts(self) -> list[Expansion]:
        """Of a refitted member. They sum to the folds' models."""
        details = list(map(Run.replayed, self.runs or [], self.cores))
        return [core.expansion() for core in self.cores] + details


def first_fold(lattice: Lattice, sample: Sample, monitor: Monitor) -> Fold:
    return Fold(lattice, sample, (sample.folds or [slice(0, 0)])[0], monitor)


def _settled(first: Fold, sample: Sample, monitor: Monitor) -> bool:
    """Whether one fold of a small table shows that no blend would win on all of them."""
    if not (sample.is_small and len(first.held_out) >= HELD_OUT and first.is_plain()):
        return False
    jury = Jury.of(sample, len(first.held_out))
    values = [search.core.values(first.held_out) for search in (first.search, first.loose)]
    if jury.could_prefer(values):
        return False
    boost([run := Run(first.search, True, first.block, first.trained, 0)], monitor)
    return not jury.could_prefer([*values, _values([first], [run.expansion()])])


def combine(first: Fold, sample: Sample, monitor: Monitor) -> Fit:
    """Out of time, the first folds stand for all."""
    folds, lattice = [first], first.search.lattice
    detail = lattice.rules.detail and bool(lattice.columns)
    settled = detail and _settled(first, sample, monitor)
    if not settled:
        later = takewhile(lambda _: not monitor.expired(), sample.folds[1:])
        folds += [Fold(lattice, sample, rows, monitor) for rows in later]
    held_out = sum(len(fold.held_out) for fold in folds)
    if not held_out:
        return folds[0].strict_fit()
    if settled or not detail:
        for fold in folds:
            fold.search.resume()
        own = _values(folds, [fold.search.core.expansion() for fold in folds])
        return replace(folds[0].strict_fit(), held_out=own)
    plain = all(fold.is_plain() for fold in folds)
    members = _members(folds, sample, plain, monitor)
    monitor.stage("refitting", 0.9)
    jury, models = Jury.of(sample, held_out), [member.expansions() for member in members]
    values = [_values(folds, each) for each in models]
    shares = jury.shares(values)
    blended = shares @ np.array(values)
    # The average of several folds' large cores is worth having even with nothing else.
    if not jury.prefers(blended, values[0]) and (plain or len(folds) == 1):
        return replace(folds[0].strict_fit(), held_out=values[0])
    known = _with_parts({term for core in members[0].cores for term in core.terms})
    blends = (Expansion.sum(zip(shares, own, strict=True)) for own in zip(*models, strict=True))
    confined = _values(folds, [blend.only(known) for blend in blends])
    chosen = {k: members[k].refitted(folds) for k in np.flatnonzero(shares).tolist()}
    whole = Expansion.sum(
        (shares[k] / len(folds), part) for k in chosen for part in chosen[k].parts()
    )
    if not jury.needs(blended, confined, values[0]):
        whole, blended = whole.only(known), confined
    honest, hopeful = _nearer(folds, sample, chosen, shares, values)
    path = members[0].path + [step for k in chosen if k for step in chosen[k].path]
    return Fit(chosen[min(chosen)].cores[0], path, whole, blended + honest, blended + hopeful)


def _nearer(
    folds: list[Fold],
    sample: Sample,
    chosen: dict[int, Member],
    shares: Floats,
    values: list[Floats],
) -> Floats:
    """Two corrections to a small table's out-of-fold values, which overstate the final error.

    A core's subspaces never saw its held-out rows, so leaving those out of the refitted core one at
    a time is as honest. That still misses the gain from averaging the folds, and doing it in every
    fold's core overstates the gain; intervals cover as they should about halfway between the two.
    """
    own, every = np.zeros((2, len(values[0])))
    rows = sample.block.take(slice(len(own)))
    owners = np.repeat(np.arange(len(folds)), [len(fold.held_out) for fold in folds])
    for k, member in chosen.items():
        if (
            member.runs is None
            and sample.is_small
            and rows.groups is None
            and sample.loss.quadratic
        ):
            each = rows.y.T - [core.left_out(rows) for core in member.cores] - values[k]
            own += shares[k] * each[owners, np.arange(len(own))]
            every += shares[k] * each.mean(axis=0)
    return np.array([own, 0.6 * own + 0.4 * every])


def _members(folds: list[Fold], sample: Sample, plain: bool, monitor: Monitor) -> list[Member]:
    """The strict core first."""
    monitor.stage("adding detail", 0.6)
    runs = [Run(fold.search, plain, fold.block, fold.trained, k) for k, fold in enumerate(folds)]
    loss, path = boost(runs, monitor)
    others = [Member([run.core for run in runs], path, runs)]
    monitor.stage("searching", 0.75)
    first = folds[0]
    if sample.is_small:
        if first.loss(first.loose.core) < WITHIN_REACH * first.loss(first.search.core):
            others.insert(0, Member.of([fold.loose for fold in folds]))
    elif sum(fold.loss(fold.search.core) for fold in folds) < WITHIN_REACH * loss:
        for fold in folds:
            fold.search.resume()
    return [Member.of([fold.search for fold in folds]), *others]


def _values(folds: list[Fold], expansions: list[Expansion]) -> Floats:
    """Of each fold's model on the rows that it held out."""
    return np.concatenate(
        [f.at(fold.held_out.X) for fold, f in zip(folds, expansions, strict=True)]
    )


def _with_parts(terms: set[Term]) -> set[Term]:
    return {part for term in terms for k in range(len(term) + 1) for part in combinations(term, k)}
