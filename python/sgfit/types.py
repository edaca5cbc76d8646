"""Names for the types that every module shares."""

from functools import lru_cache
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Sparse: TypeAlias = "csr_array[np.float64]"
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

Index: TypeAlias = tuple[tuple[int, int], ...]
"""A subspace or a tensor grid: its (column, depth) pairs with non-zero depth, by column."""

Term: TypeAlias = tuple[int, ...]
"""The columns of an ANOVA term, increasing."""

Bounds: TypeAlias = tuple[float, float]


@lru_cache(maxsize=1 << 16)
def term_of(index: Index) -> Term:
    return tuple([column for column, _ in index])
