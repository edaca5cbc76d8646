"""A table of frequencies, in which the weights count the cases of each class in each cell.

Weights are relative, so its few rows would pass for few cases. But where the rows are all distinct,
most cells appear with several classes and the weights are multiples of one unit, they are counts.
"""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from sgfit.data.rows import Block, sample_rows
from sgfit.types import Floats

FINEST = 1e-6
"""The least unit, as a share of the greatest weight, that rounding could not have made."""


def as_cases(block: Block) -> Block:
    """With each row as often as it was counted, within the sample's bound; or itself."""
    most = sample_rows(block.X.shape[1])
    if block.weight is None or block.groups is not None or 8 * len(block) > most:
        return block
    cells = np.unique(np.nan_to_num(block.X, nan=np.inf), axis=0, return_inverse=True)[1].ravel()
    distinct = len(np.unique(cells * (block.y.max() + 1) + block.y[:, 0])) == len(block)
    shared = np.mean(np.bincount(cells)[cells] > 1) >= 0.5
    if not (distinct and shared and (unit := _unit(block.weight))):
        return block
    counts = block.weight / unit
    repeats = np.maximum(np.round(counts * min(1, most / counts.sum())), 1).astype(np.intp)
    weight = None if counts.sum() <= most else np.repeat(counts / repeats, repeats)
    return replace(block.take(np.repeat(np.arange(len(block)), repeats)), weight=weight)


def _unit(weight: Floats) -> float:
    """The greatest common divisor, or 0 if there is none to speak of."""
    shares, unit = weight / weight.max(), 1.0
    while (rests := np.abs(shares - unit * np.round(shares / unit))).max() > 1e-14:
        # Each unit divides the greatest weight, which keeps rounding from building up.
        fraction = Fraction(float(shares[rests.argmax()] / unit)).limit_denominator(
            int(unit / FINEST) + 1
        )
        if fraction.denominator == 1 or (unit := unit / fraction.denominator) < FINEST:
            return 0.0
    return unit * float(weight.max())
