"""A user's model with its table, and what can be read from the model about its size."""

import math
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from workings.base.estimator import class_positions
from workings.base.foreign import Foreign, with_origin
from workings.base.members import fitted, task_of
from workings.engines.compiling import Array
from workings.table.encoding import learn_table
from workings.table.target import Target, read_target
from workings.table.training import supervised

SEED = 0  # For a model that has none of its own.

# After these, a linear model is still linear in a set of features that was fixed beforehand.
_FIXED_MAPS = "PolynomialFeatures", "StandardScaler", "MinMaxScaler", "OneHotEncoder"


class Trained(NamedTuple):
    model: Any  # It predicts from the user's own table.
    target: Target  # Of the rows that have one.
    predictions: Array  # Amounts, or positions among the target's classes.

    @property
    def n_rows(self) -> int:
        return len(self.predictions)

    @property
    def n_errors(self) -> int:
        return int((self.predictions != self.target.values).sum())

    @property
    def learner(self) -> Any:
        """The estimator that holds the weights or nodes."""
        model = self.model.foreign if isinstance(self.model, Foreign) else self.model
        is_mapped = isinstance(model, Pipeline) and all(_is_fixed(s) for _, s in model.steps[:-1])
        return model[-1] if is_mapped else model


def _is_fixed(step: Any) -> bool:
    name = type(step).__name__
    return name in _FIXED_MAPS or (name == "FeatureMap" and step.kind == "polynomial")


def train(model: Any, X: Any, y: Any) -> Trained:
    """A fitted model is used as it is. Otherwise a copy is fitted."""
    task = task_of(model)
    if X is None or y is None:
        raise ValueError(f"Give X and y, the table to judge {type(model).__name__} on.")
    try:
        check_is_fitted(model)
    except NotFittedError:
        data = supervised(with_origin(learn_table(X), X), y, None, task)
        model = fitted(model, data, SEED)
    target, predictions = read_target(y, task), np.ravel(model.predict(X))
    if len(predictions) != len(target.values):
        raise ValueError(f"X has {len(predictions):,} rows, but y has {len(target.values):,}.")
    if not len(rows := np.flatnonzero(target.is_labelled)):
        raise ValueError("No row has a target to score against.")
    if target.classes is not None:
        # The model may know classes that these rows lack.
        extra = model.classes_[class_positions(model.classes_, target.classes) < 0]
        target = target._replace(classes=np.array([*target.classes, *extra], object))
        predictions = class_positions(predictions, target.classes)
    return Trained(model, target.take(rows), predictions[rows])


def linear_weights(learner: Any) -> Array | None:
    """Every weight and bias of a linear model, or None for any other."""
    if (weights := getattr(learner, "coef_", None)) is None:
        return None
    weights = np.ravel(weights.toarray() if hasattr(weights, "toarray") else weights)
    has_bias = getattr(learner, "fit_intercept", True)
    return np.append(weights, learner.intercept_) if has_bias else weights


def known_dimension(trained: Trained) -> tuple[float, str] | None:
    """The VC dimension of a two-class model, and the reason for it."""
    learner = trained.learner
    if (weights := linear_weights(learner)) is not None:
        return len(weights), "a linear model has at most one for each weight and bias"
    kernel = getattr(learner, "kernel", None) if hasattr(learner, "support_") else None
    if kernel == "poly":
        n_features, degree = learner.support_vectors_.shape[1], learner.degree
        n_terms = math.comb(n_features + degree, degree)
        if not learner.coef0:  # Only the terms of full degree, and the bias.
            n_terms = math.comb(n_features + degree - 1, degree) + bool(degree)
        reason = "a polynomial kernel has one for each term and bias"
        return n_terms if n_terms < 10**300 else math.inf, reason
    if kernel == "rbf":
        return math.inf, "a radial kernel can fit any labelling"
    if getattr(learner, "n_neighbors", None) == 1:
        return math.inf, "one nearest neighbour fits any labelling"
    return None
