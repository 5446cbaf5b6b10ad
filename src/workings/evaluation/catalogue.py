"""The methods that `compare` tries and that commands can name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import workings
from workings.notices import suggestion
from workings.table.encoded import Encoded
from workings.table.target import Task

_MOST_JOINT_COLUMNS, _MOST_JOINT_GAPPY_COLUMNS = 30, 6


def _is_dense(table: Encoded) -> bool:
    return not table.is_sparse


def _suits_joint_model(table: Encoded) -> bool:
    """It needs few columns, and its time grows with the patterns of missing values."""
    columns = range(table.schema.n_columns)
    if table.is_sparse or len(columns) > _MOST_JOINT_COLUMNS:
        return False
    n_gappy = sum(bool(np.isnan(table.column(column)).any()) for column in columns)
    return n_gappy <= _MOST_JOINT_GAPPY_COLUMNS or table.n_rows <= 1000


@dataclass(frozen=True)
class Method:
    classes: Mapping[Task | None, str]  # By task. None is for methods with no target.
    parameters: Mapping[str, Any] = field(default_factory=dict)
    is_worth_comparing: Callable[[Encoded], bool] = _is_dense

    @property
    def only_task(self) -> Task | None:
        """The task, if the method leaves no choice."""
        return next(iter(self.classes)) if len(self.classes) == 1 else None

    def build(self, task: Task | None) -> Any:
        return getattr(workings, self.classes[task])(**self.parameters)


_TREES: Mapping[Task | None, str] = {
    "classification": "DecisionTreeClassifier",
    "regression": "DecisionTreeRegressor",
}

# The simplest come first, and so win ties.
METHODS = {
    "naive-bayes": Method({"classification": "NaiveBayes"}),
    "multinomial-nb": Method(
        {"classification": "MultinomialNB"}, {}, lambda table: table.is_sparse
    ),
    "c45": Method({"classification": "C45Classifier"}),
    "pruned-tree": Method(
        _TREES, {"pruning": "reduced_error"}, lambda t: _is_dense(t) and t.n_rows >= 30
    ),
    "id3": Method({"classification": "ID3Classifier"}),
    "tree": Method(_TREES),
    "joint-bayes": Method({"classification": "JointBayes"}, {}, _suits_joint_model),
    "random-forest": Method(
        {"classification": "RandomForestClassifier", "regression": "RandomForestRegressor"}
    ),
    "naive-density": Method({None: "NaiveDensity"}),
    "joint-density": Method({None: "JointDensity"}),
}


def find_method(name: str) -> Method:
    if name not in METHODS:
        raise ValueError(f"There is no method {name!r}. {suggestion(name, METHODS)}")
    return METHODS[name]


def build_method(name: str, task: Task | None) -> Any:
    method = find_method(name)
    if task not in method.classes:
        raise ValueError(f"{name} cannot be used for {task}.")
    return method.build(task)


def default_models(table: Encoded, task: Task) -> dict[str, Any]:
    return {
        name: method.build(task)
        for name, method in METHODS.items()
        if task in method.classes and method.is_worth_comparing(table)
    }
