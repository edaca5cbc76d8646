"""Tasmanian's locally adaptive piecewise linear grids."""

from collections.abc import Callable
from typing import Any

import numpy as np
import Tasmanian
from sgfit.types import Floats

CRITERIA = ("classic", "fds")
"""Refinement in every direction, and only in those with a large surplus."""


def refined(
    f: Callable[[Floats], Floats], bounds: Any, tol: float, criterion: str, most: int
) -> Any:
    """The grid for a surplus tolerance, or None if it needs more than `most` points.

    It starts from the first depth at which the function is not zero throughout.
    """
    for depth in range(2, 6):
        grid = Tasmanian.makeLocalPolynomialGrid(len(bounds), 1, depth, 1, "localp")
        grid.setDomainTransform(np.array(bounds, float))
        if np.abs(f(grid.getNeededPoints())).max() > 1e-9:
            break
    while grid.getNumNeeded():
        if grid.getNumLoaded() + grid.getNumNeeded() > most:
            return None
        grid.loadNeededValues(f(grid.getNeededPoints())[:, None])
        grid.setSurplusRefinement(tol, 0, criterion)
    return grid
