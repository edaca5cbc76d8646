"""Fast, readable regression on sparse grids."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sgfit import theory as theory
    from sgfit.data.kinds import Knots as Knots
    from sgfit.data.kinds import Steps as Steps
    from sgfit.data.kinds import Taxonomy as Taxonomy
    from sgfit.data.sources import Batches as Batches
    from sgfit.estimators.classifier import SparseGridClassifier as SparseGridClassifier
    from sgfit.estimators.fixed import FixedGridRegressor as FixedGridRegressor
    from sgfit.estimators.regressor import OutlierWarning as OutlierWarning
    from sgfit.estimators.regressor import SparseGridRegressor as SparseGridRegressor
    from sgfit.grid import Grid as Grid
    from sgfit.grid import NormalEquations as NormalEquations
    from sgfit.index_set import IndexSet as IndexSet
    from sgfit.interpolation.interface import EvaluationError as EvaluationError
    from sgfit.interpolation.interface import EvaluationInterrupt as EvaluationInterrupt
    from sgfit.interpolation.interface import Interpolant as Interpolant
    from sgfit.interpolation.interface import interpolate as interpolate
    from sgfit.loading import load as load

# scikit-learn and SciPy take a second to import, so each name is loaded when it is first used.
_NAMES = {
    "data.kinds": ["Knots", "Steps", "Taxonomy"],
    "estimators.regressor": ["OutlierWarning", "SparseGridRegressor"],
    "estimators.classifier": ["SparseGridClassifier"],
    "estimators.fixed": ["FixedGridRegressor"],
    "grid": ["Grid", "NormalEquations"],
    "index_set": ["IndexSet"],
    "interpolation.interface": [
        "EvaluationError",
        "EvaluationInterrupt",
        "Interpolant",
        "interpolate",
    ],
    "data.sources": ["Batches"],
    "loading": ["load"],
    "theory": ["theory"],
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'sgfit' has no attribute {name!r}")
    module = import_module(f"sgfit.{_MODULES[name]}")
    return module if name == _MODULES[name] else getattr(module, name)


def __dir__() -> list[str]:
    return __all__
