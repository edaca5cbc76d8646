"""`load`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from sgfit.interface import Predictor
from sgfit.labelling import Labeller
from sgfit.saving import container
from sgfit.saving.state import from_state

# The only classes that a file can name. Each is imported when it is met.
MODULES = {
    "SparseGridRegressor": "sgfit.estimators.regressor",
    "SparseGridClassifier": "sgfit.estimators.classifier",
    "FixedGridRegressor": "sgfit.estimators.fixed",
    "Interpolant": "sgfit.interpolation.interface",
    "Function": "sgfit.interface",
}


def load(path: str | os.PathLike[str]) -> Any:
    """The model that `save` wrote. Opening a file runs no code from it.

    Raises
    ------
    ValueError
        If the file is not a model, is truncated, altered or oversized, or needs a newer sgfit.
    """
    with _opened(path) as state:
        kind = getattr(import_module(MODULES[state["class"]]), state["class"])
        return kind._restored(from_state(state["model"]), state["own"])


def load_fitted(path: str | os.PathLike[str]) -> Any:
    """Only what predicts and explains. That saves the second which scikit-learn takes to import."""
    with _opened(path) as state:
        model = from_state(state["model"])
    fitted = Labeller() if model.classes else Predictor()
    fitted.model_ = model
    return fitted


@contextmanager
def _opened(path: str | os.PathLike[str]) -> Iterator[Any]:
    try:
        yield container.read(path)
    except (LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"{path} is damaged: {error!r}") from error
