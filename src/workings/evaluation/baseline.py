"""The score to beat: that of ignoring the columns."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from workings.engines.compiling import Array
from workings.table.target import Task


def best_constant(values: Array, weights: Array | None, task: Task) -> float:
    """The commonest class's position, or the mean."""
    if task == "classification":
        return int(np.bincount(values, weights).argmax())
    return float(values.mean() if weights is None else values @ weights / weights.sum())


class _Majority(ClassifierMixin, BaseEstimator):
    def fit(self, X: Any, y: Array, sample_weight: Array | None = None) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.counts_ = np.bincount(codes, sample_weight)
        return self

    def predict_proba(self, X: Any) -> Array:
        return np.tile(self.counts_ / self.counts_.sum(), (_n_rows(X), 1))

    def predict(self, X: Any) -> Array:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class _Mean(RegressorMixin, BaseEstimator):
    def fit(self, X: Any, y: Array, sample_weight: Array | None = None) -> Self:
        self.mean_ = best_constant(y, sample_weight, "regression")
        return self

    def predict(self, X: Any) -> Array:
        return np.full(_n_rows(X), self.mean_)


def _n_rows(X: Any) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(X)


def baseline_for(task: Task) -> Any:
    """The baseline as an estimator, for scorers that need one."""
    return _Majority() if task == "classification" else _Mean()
