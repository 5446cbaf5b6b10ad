"""`measure`: the metrics of predictions that were made anywhere."""

from typing import Any

import numpy as np

from workings.base.estimator import class_positions, labelled_rows
from workings.base.positive import positive_class
from workings.engines.compiling import Array
from workings.evaluation.metrics import AmountMetrics, ClassMetrics, Metrics
from workings.notices import listed
from workings.table.target import MOST_INFERRED_CLASSES, Target, Task, read_target


def with_shared_classes(truth: Target, guessed: Target) -> tuple[Target, Target]:
    """Both coded by the sorted labels that either has."""
    own, other = np.asarray(truth.classes), np.asarray(guessed.classes)
    if len({isinstance(label, str) for label in [*own.tolist(), *other.tolist()]}) > 1:
        raise ValueError(
            f"The true labels are {listed(own.tolist())}, but the predictions are "
            f"{listed(other.tolist())}."
        )
    classes = np.union1d(own, other) if (class_positions(other, own) < 0).any() else own
    first, second = (
        Target(one.name, np.append(class_positions(one.classes, classes), -1)[one.values], classes)
        for one in (truth, guessed)
    )
    return first, second


def _are_codes(y: Any, predictions: Any) -> bool:
    """A few whole numbers, and no prediction but those."""
    truth, guessed = (read_target(one, "regression").values for one in (y, predictions))
    codes = np.unique(truth[truth == truth])
    is_few = len(codes) <= MOST_INFERRED_CLASSES and len(codes) < len(truth)
    return bool(is_few and not (codes % 1).any() and np.isin(guessed, codes).all())


def _probabilities(given: Any, truth: Target, positive: int | None) -> Array:
    probabilities, shape = (
        np.asarray(given, float),
        (len(truth.values), len(np.asarray(truth.classes))),
    )
    if probabilities.ndim == 1 and positive is not None:
        both = [1 - probabilities, probabilities]
        probabilities = np.column_stack(both if positive else both[::-1])
    if probabilities.shape != shape:
        raise ValueError(f"probabilities must have shape {shape}, not {probabilities.shape}.")
    if not (probabilities.min() >= 0 and np.allclose(probabilities.sum(axis=1), 1, atol=0.011)):
        raise ValueError("Each row's probabilities must be between 0 and 1, and add up to 1.")
    return probabilities


def measure(
    y: Any,
    predictions: Any,
    probabilities: Any = None,
    *,
    task: Task | None = None,
    positive: Any = None,
    sample_weight: Any = None,
) -> Metrics:
    """Every metric of some predictions, each of which can show its arithmetic.

    Parameters
    ----------
    y, predictions : columns
        Rows whose `y` is missing are left out.
    probabilities : array, optional
        A column for each class in sorted order or, with two classes, that of the positive one.
    task : {"classification", "regression"}, optional
        By default, regression if either column looks like amounts.
    positive : label, optional
        By default 1, true or yes, or else the rarer of two classes.
    sample_weight : column, optional

    Examples
    --------
    >>> import workings as wk
    >>> metrics = wk.measure(["Yes", "Yes", "No", "No"], ["Yes", "No", "No", "No"])
    >>> metrics.positive_label, metrics["recall"], metrics["precision"]
    ('Yes', 0.5, 1.0)
    """
    truth, guessed = read_target(y, task), read_target(predictions, task)
    if (
        task is None
        and (truth.classes is None or guessed.classes is None)
        and _are_codes(y, predictions)
    ):
        truth, guessed = (read_target(one, "classification") for one in (y, predictions))
    weights = labelled_rows(truth.is_labelled, len(guessed.values), sample_weight)
    if not guessed.is_labelled[weights > 0].all():
        raise ValueError("Every row that has a target needs a prediction, but some are missing.")
    metrics: Metrics
    if truth.classes is None or guessed.classes is None:
        if probabilities is not None or positive is not None:
            raise ValueError("probabilities and positive are for classes, but these are amounts.")
        truth, guessed = read_target(y, "regression"), read_target(predictions, "regression")
        metrics = AmountMetrics(truth.name, truth.values, guessed.values, weights)
    else:
        truth, guessed = with_shared_classes(truth, guessed)
        wanted, classes = positive_class(truth, positive), np.asarray(truth.classes)
        shares = None if probabilities is None else _probabilities(probabilities, truth, wanted)
        parts = truth.name, truth.values, guessed.values, weights
        metrics = ClassMetrics(*parts, classes, wanted, shares, shares is not None)
    return metrics.take(np.flatnonzero(weights))
