"""Tasmanian's locally adaptive piecewise linear grids."""

from collections.abc import Callable
from typing import Any

import numpy as np
import Tasmanian
from sgfit.types import Floats

SETTINGS = [(criterion, depth) for criterion in ("classic", "fds") for depth in (1, 2, 4)]
"""Refinement in every direction or only where the surplus is large, and the first depth."""
DEEPEST = 24
"""Rounds of refinement. At a jump they would go on until its indices overflow."""


def refined(
    f: Callable[[Floats], Floats], bounds: Any, tol: float, criterion: str, depth: int, most: int
) -> Any:
    """The grid for a surplus tolerance, or None if it needs more than `most` points."""
    grid = Tasmanian.makeLocalPolynomialGrid(len(bounds), 1, depth, 1, "localp")
    grid.setDomainTransform(np.array(bounds, float))
    for _ in range(DEEPEST):
        if not grid.getNumNeeded():
            break
        if grid.getNumLoaded() + grid.getNumNeeded() > most:
            return None
        grid.loadNeededValues(f(grid.getNeededPoints())[:, None])
        grid.setSurplusRefinement(tol, 0, criterion)
    return grid
