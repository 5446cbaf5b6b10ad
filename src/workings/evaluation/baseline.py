"""The score to beat: by default, that of ignoring the columns."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from workings.base.estimator import class_positions
from workings.base.folds import Split
from workings.engines.compiling import Array
from workings.evaluation.outcomes import Answers
from workings.table.target import read_target
from workings.table.training import TrainingData

BASELINE = "baseline"


class Baseline:
    """The whole table's commonest class, the training rows' mean, or the predictions given.

    In balanced classes, a fold's own commonest class is the rarest in its test rows, so it would
    score below chance and make any model look good.
    """

    def __init__(self, data: TrainingData, given: Any = None) -> None:
        self._data = data
        self._weights = np.ones(data.n_rows) if data.weights is None else data.weights
        self._given = None if given is None else _given_predictions(given, data)
        if given is not None:
            self.description = f"predicts {getattr(given, 'name', None) or 'as given'}"
        else:
            usual = "commonest class" if data.n_classes else "mean"
            self.description = f"always predicts the {usual}"

    def answers(self, split: Split | None) -> Answers:
        """With no split, each row is left out in turn."""
        values, weights = self._data.target.values, self._weights
        train, rows = split or [np.arange(len(values))] * 2
        if self._data.n_classes:
            return self._classes(train, rows)
        if split is None:
            means = (values @ weights - values * weights) / (weights.sum() - weights)
        else:
            means = np.full(len(rows), values[train] @ weights[train] / weights[train].sum())
        given = means if self._given is None else self._given[rows]
        return Answers(rows, np.where(given == given, given, means))

    def _classes(self, train: Array, rows: Array) -> Answers:
        values, weights, n_classes = self._data.target.values, self._weights, self._data.n_classes
        usual = np.bincount(values, weights, n_classes) / weights.sum()
        if self._given is None:
            return Answers(
                rows, np.full(len(rows), usual.argmax()), np.tile(usual, (len(rows), 1)), True
            )
        # Its probabilities are how often each class came of such a prediction, in training.
        counts = np.tile(usual * weights.mean(), (n_classes + 1, 1))
        np.add.at(counts, (self._given[train], values[train]), weights[train])
        shares, given = counts / counts.sum(axis=1, keepdims=True), self._given[rows]
        return Answers(rows, np.where(given < 0, usual.argmax(), given), shares[given], True)


def _given_predictions(given: Any, data: TrainingData) -> Array:
    column = read_target(given, "classification" if data.n_classes else "regression")
    if len(column.values) != data.n_given:
        raise ValueError(f"X has {data.n_given:,} rows, but baseline has {len(column.values):,}.")
    values = column.values[data.given_positions]
    if column.classes is None:
        return values
    return np.append(class_positions(column.classes, data.target.classes), -1)[values]


class _Replay(BaseEstimator):
    """scikit-learn's scorers ask an estimator, so this one repeats answers already made."""

    def __init__(self, answers: Answers, classes: Array | None) -> None:
        self.answers, self.classes_ = answers, classes

    def predict(self, X: Any) -> Array:
        predictions = self.answers.predictions
        return predictions if self.classes_ is None else self.classes_[predictions]


class _ReplayedClasses(ClassifierMixin, _Replay):
    def predict_proba(self, X: Any) -> Any:
        return self.answers.confidence


class _ReplayedAmounts(RegressorMixin, _Replay):
    pass


def as_estimator(answers: Answers, classes: Array | None) -> Any:
    return (_ReplayedAmounts if classes is None else _ReplayedClasses)(answers, classes)
