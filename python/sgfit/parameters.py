"""Checks of the scalars that users pass."""

import math
from numbers import Integral, Real


def whole_number(name: str, value: object, low: int, high: int) -> int:
    if type(value) is int and low <= value <= high:
        return value
    if not isinstance(value, Integral) or isinstance(value, bool) or not low <= int(value) <= high:
        raise ValueError(f"{name} must be a whole number from {low} to {high:,}, got {value!r}")
    return int(value)


def real_number(name: str, value: object, *, zero: bool = False) -> float:
    """A finite number above zero, or at zero if that is allowed."""
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf or not (value or zero):
        least = "of at least 0" if zero else "above 0"
        raise ValueError(f"{name} must be a finite number {least}, got {value!r}")
    return float(value)
