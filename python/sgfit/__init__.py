"""Fast, readable regression on sparse grids."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sgfit import theory
    from sgfit.estimators.adaptive import OutlierWarning, SparseGridRegressor
    from sgfit.estimators.fixed import FixedGridRegressor
    from sgfit.grid import Grid, NormalEquations
    from sgfit.index_set import IndexSet

__all__ = [
    "FixedGridRegressor",
    "Grid",
    "IndexSet",
    "NormalEquations",
    "OutlierWarning",
    "SparseGridRegressor",
    "theory",
]

# scikit-learn and SciPy take a second to import, so each name is loaded when it is first used.
_MODULES = {
    "FixedGridRegressor": "sgfit.estimators.fixed",
    "Grid": "sgfit.grid",
    "IndexSet": "sgfit.index_set",
    "NormalEquations": "sgfit.grid",
    "OutlierWarning": "sgfit.estimators.adaptive",
    "SparseGridRegressor": "sgfit.estimators.adaptive",
}


def __getattr__(name: str) -> Any:
    if name == "theory":
        return import_module("sgfit.theory")
    if name not in _MODULES:
        raise AttributeError(f"module 'sgfit' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
