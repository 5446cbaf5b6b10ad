"""The usual losses of a classifier that gives scores."""

from typing import Any

import numpy as np

from workings.base.estimator import class_positions, labelled_rows
from workings.engines import losses
from workings.engines.compiling import Array, frozen
from workings.engines.linear.objective import Problem, loss_and_gradient
from workings.engines.linear.rows import Rows, with_constant
from workings.engines.linear.scoring import zero_weights
from workings.notices import listed
from workings.table.target import read_target


def mean_losses(
    scores: Array, predicted: Array, labels: Array, masses: Array | None
) -> dict[str, float]:
    """`scores` has one column for two classes. Labels and predictions are positions."""
    n_rows, n_outputs = scores.shape
    masses = np.ones(n_rows) if masses is None else masses
    # With the identity for weights, the engine's scores are these.
    identity = zero_weights(n_outputs, n_outputs)
    origin = with_constant(np.zeros(n_outputs), False)
    identity[:n_outputs, :n_outputs] = np.eye(n_outputs)

    def mean(loss: int, values: Array) -> float:
        problem = Problem(
            Rows.of(values), origin, frozen(labels, np.float64), frozen(masses), loss, n_outputs
        )
        return loss_and_gradient(problem, slice(0, n_rows), identity)[0] / problem.total_mass

    return {
        "zero_one": float(np.average(predicted != labels, weights=masses)),
        "squared": 4 * mean(losses.SQUARED, (scores + 1) / 2),  # Its targets are 0 and 1.
        "cross_entropy": mean(losses.SOFTMAX if n_outputs > 1 else losses.LOGISTIC, scores),
        "hinge": mean(losses.HINGE, scores),
    }


def classification_losses(
    model: Any, X: Any, y: Any, sample_weight: Any = None
) -> dict[str, float]:
    """The mean losses of any fitted classifier with a `decision_function`, ours or scikit-learn's.

    With z the score and y = ±1, they are "zero_one", the share predicted wrongly; "squared",
    ½(z − y)²; "cross_entropy", ln(1 + exp(−yz)); and "hinge", max(0, 1 − yz). With more than two
    classes, cross-entropy is of the softmax, and squared and hinge are summed over the classes.

    Examples
    --------
    >>> import workings as wk
    >>> X, y = [[10], [11], [12], [13]], [-1, -1, 1, 1]
    >>> found = wk.classification_losses(wk.Perceptron(shuffle=False).fit(X, y), X, y)
    >>> found["zero_one"], found["squared"], found["hinge"]
    (0.0, 1.0, 0.0)
    """
    if not hasattr(model, "decision_function"):
        raise TypeError(f"{type(model).__name__} has no decision_function, so it gives no scores.")
    scores = np.asarray(model.decision_function(X))
    truth = read_target(y, "classification")
    classes = model.classes_
    scores = scores.reshape(len(scores), -1)
    if scores.shape[1] != (len(classes) if len(classes) > 2 else 1):
        raise ValueError("decision_function must give a score for each class, not for each pair.")
    masses = labelled_rows(truth.is_labelled, len(scores), sample_weight)
    positions = class_positions(truth.classes, classes)
    if (positions < 0).any():
        raise ValueError(
            f"y has {listed(np.asarray(truth.classes)[positions < 0].tolist())}, "
            "which the model has no score for."
        )
    return mean_losses(
        scores, class_positions(model.predict(X), classes), positions[truth.values], masses
    )
