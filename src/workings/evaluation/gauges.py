"""What a metric needs from a model for each row, and how it is judged from that."""

from collections.abc import Callable
from typing import Any

import numpy as np

from workings.base.estimator import class_positions
from workings.base.explaining import class_outputs
from workings.base.positive import positive_class
from workings.engines.compiling import Array
from workings.evaluation.influences import influences, r2_judge
from workings.evaluation.measuring import with_shared_classes
from workings.evaluation.metrics import OF_RANKING, AmountMetrics, ClassMetrics, Metrics
from workings.evaluation.outcomes import Answers
from workings.evaluation.scoring import Scoring
from workings.reasons.contributions import Unit
from workings.reasons.shuffling import Gauge, Judge
from workings.table.target import Target
from workings.table.training import TrainingData


def _judge(scoring: Scoring, measured: Callable[[Array], Metrics]) -> Judge:
    """A loss's influences have the wrong sign, which their squares do not mind."""

    def judge(readings: Array) -> tuple[float, Array]:
        metrics = measured(readings)
        return scoring.of(metrics), influences(metrics, scoring.metric)

    return judge


def _predicted_positions(model: Any, classes: Array, is_encoded: bool) -> Callable[[Any], Array]:
    own = np.asarray(model.classes_)
    places, order = class_positions(own, classes), own.argsort()
    if is_encoded:
        return lambda table: places.take(model.predict_encoded(table))
    return lambda X: places[order].take(own[order].searchsorted(np.ravel(model.predict(X))))


def _confidence(model: Any, classes: Array, is_encoded: bool) -> Callable[[Any], Array]:
    def read(X: Any) -> Array:
        if is_encoded:
            confidence = Answers.of(model, X, np.arange(X.n_rows), classes).confidence
        else:
            outputs, unit = class_outputs(model, X)
            every = np.full((len(outputs), len(classes)), -np.inf if unit == Unit.SCORE else 0.0)
            every[:, class_positions(model.classes_, classes)] = outputs
            confidence = None if unit == Unit.VOTE else every
        if confidence is None:
            raise ValueError(f"That score needs more than the labels that {model!r} gives.")
        return confidence

    return read


def gauge_for(
    model: Any, data: TrainingData, scoring: Scoring, positive: Any, is_encoded: bool
) -> Gauge:
    target, weights = data.target, np.ones(data.n_rows) if data.weights is None else data.weights
    name, weights = target.name, weights / weights.sum()
    if target.classes is None:

        def of_amounts(predictions: Array) -> AmountMetrics:
            return AmountMetrics(name, target.values, predictions, weights)

        predict = model.predict_encoded if is_encoded else lambda X: np.ravel(model.predict(X))
        is_r2 = scoring.metric == "r2"
        judge = r2_judge(of_amounts(target.values)) if is_r2 else _judge(scoring, of_amounts)
        return Gauge(lambda X: np.asarray(predict(X), float), judge)

    known = Target(name, np.zeros(0, int), np.asarray(model.classes_))
    target = with_shared_classes(target, known)[0]
    classes, truth = np.asarray(target.classes), target.values
    wanted, has_probabilities = positive_class(target, positive), hasattr(model, "predict_proba")

    def of_classes(readings: Array) -> ClassMetrics:
        if readings.ndim == 1:
            return ClassMetrics(name, truth, readings, weights, classes, wanted)
        called = readings.argmax(axis=1)
        return ClassMetrics(
            name, truth, called, weights, classes, wanted, readings, has_probabilities
        )

    reader = _confidence if scoring.metric in (*OF_RANKING, "log_loss") else _predicted_positions
    return Gauge(reader(model, classes, is_encoded), _judge(scoring, of_classes))
