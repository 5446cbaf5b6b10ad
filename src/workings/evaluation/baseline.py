"""The score to beat: that of ignoring the columns. Scorers need it as a fitted estimator."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from workings.engines.compiling import Array
from workings.table.target import Target


def count_rows(X: Any) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(X)


class Majority(ClassifierMixin, BaseEstimator):
    def __init__(self, target: Target, weights: Array | None) -> None:
        self.classes_ = np.asarray(target.classes)
        counts = np.bincount(target.values, weights, len(self.classes_))
        self.shares, self.guess = counts / counts.sum(), int(counts.argmax())

    def predict_proba(self, X: Any) -> Array:
        return np.tile(self.shares, (count_rows(X), 1))

    def predict(self, X: Any) -> Array:
        return self.classes_[np.full(count_rows(X), self.guess)]


class Mean(RegressorMixin, BaseEstimator):
    def __init__(self, values: Array, weights: Array | None) -> None:
        self.guess = float(values.mean() if weights is None else values @ weights / weights.sum())

    def predict(self, X: Any) -> Array:
        return np.full(count_rows(X), self.guess)
