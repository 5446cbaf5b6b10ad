"""What an ensemble needs to know of a member, and how it checks one from a file."""

from typing import Any

import numpy as np
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from workings.base.members import CLASSIFIER, REGRESSOR, fitted, is_ours, suits
from workings.base.parameters import draw_seeds
from workings.engines.compiling import Array
from workings.linear.logistic import LogisticRegression
from workings.table.identifiers import without_identifiers
from workings.table.schema import Schema
from workings.table.training import TrainingData
from workings.trees.decision_tree import BaseTree
from workings.trees.settings import row_sizes


def name_of(member: Any) -> str:
    return type(getattr(member, "foreign", member)).__name__


def takes_sparse(model: Any) -> bool:
    return bool((CLASSIFIER | REGRESSOR).accepts(model) and get_tags(model).input_tags.sparse)


def takes_weights(model: Any) -> bool:
    """Voting and stacking hand their weights on, so they do only if all their members do."""
    if not is_ours(model):
        return bool(has_fit_parameter(model, "sample_weight"))
    inner = [
        *getattr(model, "named_estimators", {}).values(),
        getattr(model, "final_estimator", None),
    ]
    return all(takes_weights(one) for one in inner if hasattr(one, "fit"))


def rows_for(model: Any, data: TrainingData) -> TrainingData:
    """A tree would split on an identifier and on nothing else, and so would every copy of it."""
    is_tree = isinstance(model, BaseTree)
    return without_identifiers(data, row_sizes(data.weights)) if is_tree else data


def member_seeds(random_state: Any, count: int) -> list[int]:
    """Small enough for any library. The first do not depend on how many there are."""
    return (draw_seeds(random_state, count) >> 33).tolist()


def fitted_on_part(model: Any, part: TrainingData, seed: int | None) -> Any:
    """Some rows may hold one class, which another library may refuse, and any model predicts."""
    is_foregone = part.n_classes == 1 and not is_ours(model)
    return fitted(LogisticRegression() if is_foregone else model, part, seed)


def checked(member: Any, schema: Schema, classes: Array | None) -> Any:
    """A loaded member. It takes its owner's own schema and classes if equal, to save recoding."""
    if not suits(member, schema, classes):
        raise ValueError("a member does not match its columns and classes")
    if member.schema_ == schema:
        member.schema_ = schema
    if classes is not None and np.array_equal(member.classes_, classes):
        member.classes_ = classes
    return member
