"""LightGBM as a careful user sets it up."""

from typing import Any

import lightgbm
from sklearn.model_selection import train_test_split


def early_stopped(X: Any, y: Any, kind: Any = lightgbm.LGBMRegressor, **options: Any) -> Any:
    """Chooses the number of trees on 15% of the rows, and then fits all of them."""
    leaves, least = (63, 20) if len(y) > 5000 else (15, 5)
    options |= {"learning_rate": 0.05, "num_leaves": leaves, "min_child_samples": least}
    options |= {"n_jobs": 1, "verbose": -1}
    X_fit, X_stop, y_fit, y_stop = train_test_split(X, y, test_size=0.15, random_state=0)
    stop = lightgbm.early_stopping(50, verbose=False)
    trial = kind(n_estimators=3000, **options)
    trial.fit(X_fit, y_fit, eval_X=X_stop, eval_y=y_stop, callbacks=[stop])
    return kind(n_estimators=trial.best_iteration_, **options).fit(X, y)
