"""The way out of a stall, where Hegland takes a random step.

A test point at which the interpolant is unexpectedly wrong shows that some subspace is missing, as
for (x − ½)(y − ½), which vanishes on both lines through the anchor. Moving as many of its
coordinates to the anchor as the error survives leaves the missing term, after about 2·log₂(dim)
calls for each of its columns. Moving the rest to ever finer grid points finds the depths.
"""

from collections.abc import Callable

import numpy as np

from sgfit.interpolation.domain import DEEPEST, Domain, Point
from sgfit.types import Floats, Ints

SURVIVES = 0.1
"""The share of the error that a move must keep."""


def missing_point(
    domain: Domain, start: Floats, error: Callable[[Floats], float], floor: float
) -> Point | None:
    """A grid point with an error above `floor`, near some part of `start`."""
    point, size = start.copy(), error(start)

    def moved(columns: Ints | int, to: Floats | float) -> bool:
        nonlocal point, size
        trial = point.copy()
        trial[columns] = to
        if kept := (found := error(trial)) > max(SURVIVES * size, floor):
            point, size = trial, found
        return kept

    def release(columns: Ints) -> None:
        for half in np.array_split(columns, 2) if len(columns) > 1 else []:
            if not moved(half, domain.anchor[half]):
                release(half)

    release(np.flatnonzero(point != domain.anchor))
    for column in np.flatnonzero(
        (point != domain.anchor) & (np.array(domain.counts) == 0)
    ).tolist():
        x = float(point[column])
        finer = ((2 * int(x * 2 ** (depth - 1)) + 1) / 2**depth for depth in range(2, DEEPEST + 1))
        if not moved(column, round(x)) and not any(moved(column, knot) for knot in finer):
            return None
    return domain.point_at(point)
