"""The fastest route among existing tools: a sparse hat-basis design matrix, BᵀB and Cholesky."""

from collections.abc import Iterator
from itertools import product
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import csr_array
from sgfit.types import Floats

CHUNK_ENTRIES = 1 << 22


class HatMatrixRegressor:
    """Least squares on Bohn's sparse grid in the unit cube."""

    def __init__(self, dim: int, level: int) -> None:
        # Level 0 has two functions at every point, so here it is two subspaces: -1 and 0.
        every = product(range(-1, level + 1), repeat=dim)
        self.levels = [ls for ls in every if sum(max(k - 1, 0) for k in ls) < level]
        self.level = level
        sizes = [1 << sum(max(k - 1, 0) for k in ls) for ls in self.levels]
        self.offsets = np.cumsum([0, *sizes]).tolist()

    def _hats(self, t: Floats) -> dict[int, tuple[Floats, np.ndarray]]:
        first = np.zeros(len(t), np.int32)
        hats = {-1: (1 - t, first), 0: (t, first)}
        for level in range(1, self.level + 1):
            count = 1 << (level - 1)
            number = np.minimum((t * count).astype(np.int32), count - 1)
            hats[level] = (1 - np.abs(2 * (t * count - number) - 1), number)
        return hats

    def design(self, T: Floats) -> csr_array:
        hats = [self._hats(np.ascontiguousarray(column)) for column in T.T]
        values = np.empty((len(self.levels), len(T)))
        columns = np.empty(values.shape, np.int32)
        for k, levels in enumerate(self.levels):
            value, number = hats[0][levels[0]]
            for along, level in zip(hats[1:], levels[1:], strict=True):
                value = value * along[level][0]
                if level > 1:
                    number = (number << (level - 1)) + along[level][1]
            values[k], columns[k] = value, number + self.offsets[k]
        starts = np.arange(len(T) + 1, dtype=np.int32) * len(self.levels)
        return csr_array((values.T.ravel(), columns.T.ravel(), starts), (len(T), self.offsets[-1]))

    def _chunks(self, rows: int) -> Iterator[slice]:
        step = CHUNK_ENTRIES // len(self.levels)
        return (slice(start, start + step) for start in range(0, rows, step))

    def fit(self, T: Floats, y: Floats) -> Self:
        size = self.offsets[-1]
        gram, rhs = np.zeros((size, size)), np.zeros(size)
        for rows in self._chunks(len(T)):
            B = self.design(T[rows])
            gram += (B.T @ B).toarray()
            rhs += B.T @ y[rows]
        self.coefficients = cho_solve(cho_factor(gram), rhs)
        return self

    def predict(self, T: Floats) -> Floats:
        return np.concatenate([self.design(T[r]) @ self.coefficients for r in self._chunks(len(T))])
