"""Fitting and asking the models inside a workflow, ours or another library's, on encoded rows."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags

from workings.base.estimator import Classifier, Estimator, Regressor, class_positions
from workings.base.foreign import Foreign, ForeignClassifier, ForeignRegressor
from workings.base.parameters import Rule
from workings.engines.compiling import Array
from workings.table.encoded import Encoded
from workings.table.schema import Schema
from workings.table.target import Task
from workings.table.training import TrainingData


def _kind_of(model: Any) -> str | None:
    is_estimator = hasattr(model, "__sklearn_tags__") and not isinstance(model, type)
    return get_tags(model).estimator_type if is_estimator else None


CLASSIFIER = Rule("a classifier", lambda model: _kind_of(model) == "classifier")
# For a workflow that does nothing but change what its member is fitted on.
UNFROZEN_CLASSIFIER = Rule(
    "a classifier that is not frozen",
    lambda model: CLASSIFIER.accepts(model) and not isinstance(model, FrozenEstimator),
)
REGRESSOR = Rule("a regressor", lambda model: _kind_of(model) == "regressor")


def task_of(model: Any) -> Task:
    if not hasattr(model, "fit") or isinstance(model, type):
        raise TypeError(f"Expected an estimator, such as NaiveBayes(), not {model!r}.")
    if (kind := _kind_of(model)) not in ("classifier", "regressor"):
        raise TypeError(f"{type(model).__name__} is neither a classifier nor a regressor.")
    return "classification" if kind == "classifier" else "regression"


def is_ours(model: Any) -> bool:
    """A user's subclass may override `fit`, so it is treated as another library's estimator."""
    return isinstance(model, Estimator) and type(model).__module__.startswith("workings.")


def _is_simple(value: object) -> bool:
    return value is None or isinstance(value, str | int | float)


def fresh(model: Any, seed: int | None) -> Any:
    """An unfitted copy, with this seed wherever it had none."""
    if is_ours(model) and all(map(_is_simple, (given := model.own_parameters).values())):
        unset = {"random_state": seed} if given.get("random_state", 0) is None else {}
        return type(model)(**given | unset)  # Far quicker than `clone`.
    model = clone(model)
    names = [name for name, value in model.get_params().items() if value is None]
    seeds = {name: seed for name in names if name.rpartition("__")[2] == "random_state"}
    return model.set_params(**seeds) if seeds else model


def adapted(model: Any) -> Any:
    """The model itself if it is ours, or else one of ours that holds it."""
    if is_ours(model):
        return model
    return (ForeignClassifier if task_of(model) == "classification" else ForeignRegressor)(model)


def fitted(model: Any, data: TrainingData, seed: int | None) -> Any:
    """A copy of the model, adapted and fitted. `data.fold(rows)` gives it only some rows."""
    member = adapted(fresh(model, seed))
    member.fit_encoded(data)
    return member


def suits(member: Any, schema: Schema, classes: Array | None) -> bool:
    """Whether a fitted model of ours can be asked about these columns, for these classes."""
    if not isinstance(member, Regressor if classes is None else Classifier):
        return False
    own = member.schema_
    return (
        (own.n_columns, own.names) == (schema.n_columns, schema.names)
        and all(own[at].kind == schema[at].kind for at in {*own.special, *schema.special})
        and (classes is None or class_positions(member.classes_, classes).min() >= 0)
    )


def unwrapped(member: Any) -> Any:
    """For handing back: the user's own kind of model, if that can take their tables."""
    return member.foreign if isinstance(member, Foreign) and member.takes_given_rows else member


def predictions_of(member: Any, table: Encoded, classes: Array | None) -> Array:
    """Amounts, or positions among these classes, of which the member may know only some."""
    predictions = member.predict_encoded(table.in_schema(member.schema_))
    if classes is None or member.classes_ is classes:
        return predictions
    return class_positions(member.classes_, classes)[predictions]


def probabilities_of(member: Any, table: Encoded, classes: Array) -> Array:
    """A column for each of these classes, which is 0 for one that the member never saw."""
    known = member.probabilities_encoded(table.in_schema(member.schema_))
    if member.classes_ is classes:
        return known
    probabilities = np.zeros((table.n_rows, len(classes)))
    probabilities[:, class_positions(member.classes_, classes)] = known
    return probabilities
