"""`select` as scikit-learn estimators."""

from mdlcode.estimator.classifier import MDLClassifier
from mdlcode.estimator.regressor import MDLRegressor

__all__ = ["MDLClassifier", "MDLRegressor"]
