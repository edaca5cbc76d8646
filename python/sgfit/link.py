"""From an expansion's values to predictions."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sgfit.types import Floats

SCALES = {"log": "log mean", "logit": "log-odds", "softmax": "log-odds"}


@dataclass(frozen=True)
class Link:
    kind: Literal["identity", "log", "logit", "softmax"] = "identity"
    truncate: float | None = None
    """The r of Bohn's operator τ_r, which holds predictions to [−r, r]."""

    @property
    def scale(self) -> str | None:
        """What the values are, if they are not the predictions themselves."""
        return SCALES.get(self.kind)

    def inverse(self, values: Floats) -> Floats:
        """The means or the probabilities. It may overwrite `values`."""
        if self.kind == "log":
            return np.exp(np.minimum(values, 700.0), out=values)
        if self.kind == "logit":
            return np.asarray(1 / (1 + np.exp(np.minimum(-values, 700.0))))
        if self.kind == "softmax":
            shares = np.exp(np.subtract(values.T, values.T.max(axis=0), order="C"))
            return np.asarray((shares / shares.sum(axis=0)).T)
        if self.truncate is None:
            return values
        return np.clip(values, -self.truncate, self.truncate, out=values)

    def slope(self, values: Floats) -> Floats:
        """The derivative of a mean by the value. A classifier's gradient is that of its values."""
        if self.kind == "log":
            return self.inverse(values)
        return (np.abs(values) <= (self.truncate or np.inf)).astype(np.float64)
