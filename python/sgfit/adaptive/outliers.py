"""The few targets that are so far off that they would pass for most of the noise.

Such a row hides every term from the search, so it is left out, and the user is told.
"""

from dataclasses import dataclass

import numpy as np

from sgfit.data.rows import Block
from sgfit.types import Bounds, Floats, Mask

MOST = 5
"""More far-off rows than this are a heavy tail, which belongs to the data."""
APART = 10.0
"""They must also be this many times as far off as any other row, which a tail seldom is."""
LEAST_ROWS = 20


@dataclass(frozen=True)
class Plausible:
    """The range of the targets that are fitted."""

    low: float = -np.inf
    high: float = np.inf

    def holds(self, y: Floats) -> Mask:
        return (self.low <= y) & (y <= self.high)

    def keep(self, block: Block) -> Block:
        inside = self.holds(block.y[:, 0])
        return block if inside.all() else block.take(np.flatnonzero(inside))

    def __and__(self, other: "Plausible") -> "Plausible":
        return Plausible(max(self.low, other.low), min(self.high, other.high))


def far(rows: int) -> float:
    """In deviations of the other residuals: far past any chance, and a fifth of all the squares."""
    return float(max(30.0, 0.5 * rows**0.5))


def without_outliers(y: Floats, residuals: Floats) -> Plausible | None:
    """The range that leaves out the far-off rows, if there are any beyond all other targets."""
    if len(y) < LEAST_ROWS:
        return None
    sizes = np.abs(residuals - np.median(residuals))
    largest = -np.sort(-sizes)[: MOST + 1]
    apart = np.flatnonzero(largest[:-1] > APART * largest[1:])
    if not len(apart):
        return None
    suspect = sizes >= largest[apart[-1]]
    if sizes[suspect].min() <= far(len(y)) * residuals[~suspect].std() or np.ptp(y[~suspect]) == 0:
        return None
    low, high = y[~suspect].min(), y[~suspect].max()
    below, above = y[y < low], y[y > high]
    if not len(below) + len(above):
        return None
    return Plausible(
        (low + below.max()) / 2 if len(below) else -np.inf,
        (high + above.min()) / 2 if len(above) else np.inf,
    )


def around(targets: Bounds, deviation: float, rows: int) -> Plausible:
    """For rows beyond a sample whose targets had this range and whose residuals this deviation."""
    margin = max(far(rows) * deviation, APART * (targets[1] - targets[0])) or np.inf
    return Plausible(targets[0] - margin, targets[1] + margin)
