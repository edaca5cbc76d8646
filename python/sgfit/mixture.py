"""Several outputs that are sums of the same few functions, as the classes' log-odds are.

With k classes there are k − 1 functions. Written out, each of their tables would hold k outputs.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from math import prod
from typing import Any, Self

import numpy as np
from scipy.sparse import csc_array

from sgfit import _core
from sgfit.expansion import Expansion
from sgfit.types import Floats, Sparse, Term


class Mixture(Expansion):
    """`parts` have one output each, and `mixing` is outputs by parts."""

    def __init__(self, parts: list[Expansion], mixing: Floats) -> None:
        if not parts or mixing.shape[1:] != (len(parts),):
            raise ValueError(f"{len(parts)} functions cannot be mixed by the shape {mixing.shape}")
        self.parts, self.mixing = parts, mixing

    @classmethod
    def shifted(cls, parts: list[Expansion], mixing: Floats, shifts: Floats) -> Self:
        """With a constant added to each output."""
        one = Expansion(_core.Expansion(parts[0].axes, 1, [((), np.ones(1))]))
        return cls([*parts, one], np.column_stack([mixing, shifts]))

    def __reduce__(self) -> tuple[Any, ...]:
        return Mixture, (self.parts, self.mixing)

    @cached_property
    def core(self) -> _core.Expansion:  # type: ignore[override]
        """Written out, for the methods that have no shorter way."""
        tables = [
            (index, np.multiply.outer(multiples, values[0]))
            for part, multiples in zip(self.parts, self.mixing.T, strict=True)
            for index, values in part.tables()
        ]
        return _core.Expansion(self.axes, self.outputs, tables)

    @property
    def axes(self) -> _core.Axes:
        return self.parts[0].axes

    @property
    def outputs(self) -> int:
        return len(self.mixing)

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)

    def indices(self) -> Sequence[Sequence[tuple[int, int]]]:
        return [index for part in self.parts for index in part.indices()]

    def on(self, axes: _core.Axes) -> "Mixture":
        return Mixture([part.on(axes) for part in self.parts], self.mixing)

    def output(self, number: int) -> Expansion:
        return Expansion.sum(zip(self.mixing[number].tolist(), self.parts, strict=True))

    def terms(self) -> dict[Term, Expansion]:
        owners: dict[Term, dict[int, Expansion]] = {}
        for number, part in enumerate(self.parts):
            for term, own in part.terms().items():
                owners.setdefault(term, {})[number] = own
        return {
            term: Mixture(list(own.values()), self.mixing[:, list(own)])
            for term, own in sorted(owners.items(), key=lambda entry: entry[0])
        }

    def _mixed(self, each: Iterable[Floats]) -> Floats:
        """From each part's values, which have a last axis of length 1."""
        return np.asarray(np.einsum("op,...p->...o", self.mixing, np.concatenate([*each], -1)))

    def mean(self) -> Floats:
        return self._mixed(part.mean() for part in self.parts)

    def gradient(self, X: Floats) -> Floats:
        return self._mixed(part.gradient(X) for part in self.parts)

    @cached_property
    def _each(self) -> Callable[[Floats], Floats]:
        return self.parts[0].side_by_side(self.parts)

    def evaluate(self, X: Floats) -> Floats:
        return np.asarray(np.einsum("op,pr->or", self.mixing, self._each(X).T[0]).T)

    def side_by_side(self, parts: Sequence[Self]) -> Callable[[Floats], Floats]:
        each = self.parts[0].side_by_side([own for part in parts for own in part.parts])
        owners = np.repeat(
            np.arange(len(parts)), np.array([len(part.parts) for part in parts], int)
        )
        # Block diagonal: a column for each function of each part, a row for each part's output.
        values = np.concatenate([np.empty(0), *(part.mixing.T.ravel() for part in parts)])
        rows = (self.outputs * owners[:, None] + np.arange(self.outputs)).ravel()
        starts, shape = self.outputs * np.arange(len(owners) + 1), (len(parts), self.outputs)
        mixing = csc_array((values, rows, starts), (prod(shape), len(owners))).tocsr()
        return partial(_spread, each, mixing, shape)


def _spread(
    each: Callable[[Floats], Floats], mixing: Sparse, shape: tuple[int, int], X: Floats
) -> Floats:
    return np.asarray(mixing @ each(X).T[0]).reshape(*shape, len(X)).transpose(2, 0, 1)
