"""scikit-learn's own checks of its conventions."""

import pytest
from sgfit import FixedGridRegressor, SparseGridClassifier, SparseGridRegressor
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

ESTIMATORS = [FixedGridRegressor(), SparseGridRegressor(), SparseGridClassifier()]
REASON = "weights are relative, so repeating rows gives more evidence than weighting them"


@parametrize_with_checks(
    ESTIMATORS,
    expected_failed_checks=lambda _: {"check_sample_weight_equivalence_on_dense_data": REASON},
)
def test_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_column_names(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)
