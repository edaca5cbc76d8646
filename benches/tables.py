"""`SparseGridRegressor()` beside LightGBM on real tables, over five folds."""

from argparse import Namespace
from collections.abc import Iterable
from functools import partial
from statistics import geometric_mean

import numpy as np
from sgfit import SparseGridRegressor
from sklearn.metrics import root_mean_squared_error

from benches.datasets import DEVELOPMENT, UNSEEN, Dataset, from_folder, from_rdatasets
from benches.peers.boosting import early_stopped
from benches.report import header, row, timed

FLOOR = 0.5
"""No ratio counts as less, so that one table cannot carry the mean."""
PREDICTED_ROWS = 100_000


def compare(title: str, datasets: Iterable[Dataset], folds: int) -> None:
    titles = ["Rows × columns", "RMSE", "LightGBM", "Ratio", "Fold 0", "Fit, s", "LightGBM, s"]
    header(title, *titles, "Predict 1e5 rows, times faster", "One row, times faster", "Terms")
    ratios, totals = [], np.zeros(2)
    for dataset in datasets:
        errors, seconds = np.zeros((2, folds, 2))
        for fold in reversed(range(folds)):
            X, y, X_test, y_test = dataset.fold(fold)
            fits = (SparseGridRegressor(n_jobs=1).fit, early_stopped)
            seconds[fold], models = zip(*(timed(partial(fit, X, y)) for fit in fits), strict=True)
            errors[fold] = [root_mean_squared_error(y_test, m.predict(X_test)) for m in models]
        many = X_test.sample(PREDICTED_ROWS, replace=True, random_state=0)
        ours, theirs = models
        bulk = timed(partial(theirs.predict, many))[0] / timed(partial(ours.predict, many), 3)[0]
        each = [timed(partial(model.predict, many[:1]), 50)[0] for model in models]
        error, time = errors.mean(axis=0), seconds.mean(axis=0)
        ratios.append(error[0] / error[1])
        totals += time
        shape = "{:,} × {}".format(*dataset.X.shape)
        figures = [*error, ratios[-1], f"{errors[0, 0]:.4g}", *time, bulk, each[1] / each[0]]
        row(dataset.name, shape, *figures, len(ours.terms_))
    mean = geometric_mean(max(ratio, FLOOR) for ratio in ratios)
    row("all", "", "", "", mean, "", *totals, "", "", "")


def run(options: Namespace) -> None:
    if options.data:
        compare("Table", from_folder(options.data), options.folds)
    else:
        compare("Development table", from_rdatasets(DEVELOPMENT), options.folds)
        compare("Unseen table", from_rdatasets(UNSEEN), options.folds)
