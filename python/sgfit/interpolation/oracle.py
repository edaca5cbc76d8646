"""Calls the user's function, never twice for one value and never beyond the budget."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sgfit.data.survey import LARGEST
from sgfit.interpolation.domain import Domain
from sgfit.types import Floats


class SpentError(Exception):
    """The budget does not cover a batch."""


class FailedError(Exception):
    """The function gave no value at some points."""

    def __init__(self, units: Floats, how: str) -> None:
        self.units, self.how = units, how


class Oracle:
    def __init__(self, f: Callable[[Any], Any], domain: Domain, budget: int) -> None:
        self._f, self._domain, self._budget = f, domain, budget
        self._values: dict[bytes, float] = {}
        self._units: list[Floats] = [domain.units([])]
        self._lost = 0
        self.calling: Floats | None = None
        """The points of the call in progress."""

    def __len__(self) -> int:
        return len(self._values)

    @property
    def left(self) -> int:
        return self._budget - len(self) - self._lost

    def keep(self, units: Floats, values: Floats) -> None:
        self._values.update(zip(self._keys(units), values.tolist(), strict=True))
        self._units.append(units)

    def _keys(self, units: Floats) -> list[bytes]:
        return [row.tobytes() for row in self._domain.numbers(units)]

    def record(self) -> tuple[Floats, Floats]:
        """All points so far, in unit coordinates, and their values."""
        units = np.vstack(self._units)
        return units, np.array(list(self._values.values())[: len(units)])

    def __call__(self, units: Floats) -> Floats:
        keys = self._keys(units)
        new = {key: row for row, key in enumerate(keys) if key not in self._values}
        if len(new) > max(self.left, 0):
            raise SpentError
        if new:
            batch = units[list(new.values())]
            try:
                self._call(batch)
            except FailedError:
                raise
            except Exception as error:
                raise FailedError(self._culprit(batch), f"raised {error!r}") from error
        return np.array([self._values[key] for key in keys])

    def _call(self, batch: Floats) -> None:
        self.calling, self._lost = batch, self._lost + len(batch)
        result = self._f(self._domain.arguments(batch))
        self.calling, self._lost = None, self._lost - len(batch)
        values = np.asarray(result)
        if values.shape not in ((len(batch),), (len(batch), 1)) or values.dtype.kind not in "fiub":
            raise FailedError(batch, f"returned {result!r:.60} in place of {len(batch)} number(s)")
        values = values.ravel().astype(np.float64)
        finite = np.abs(values) <= LARGEST
        self.keep(batch[finite], values[finite])
        if not finite.all():
            raise FailedError(batch[~finite], f"returned {values[~finite][0]}")

    def _culprit(self, batch: Floats) -> Floats:
        """A batch that raised gave no value at all, so its halves are tried to find the point."""
        for half in np.array_split(batch, 2) if 1 < len(batch) <= self.left else []:
            try:
                self._call(half)
            except FailedError:
                raise
            except Exception:
                return self._culprit(half)
        return batch
