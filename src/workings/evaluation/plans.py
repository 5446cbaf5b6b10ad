"""What every workflow is given: a table, and how to split and score it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from workings.base.folds import with_units
from workings.base.foreign import Foreign, with_origin
from workings.base.members import adapted
from workings.table.encoded import Encoded, Origin
from workings.table.encoding import learn_table
from workings.table.target import Task
from workings.table.training import TrainingData, supervised


@dataclass(frozen=True)
class Plan:
    """How to split and score: the options of `evaluate`, which the other workflows share."""

    cv: Any = 10
    scoring: Any = None
    groups: Any = None
    time: Any = None
    repeats: int = 1
    positive: Any = None
    baseline: Any = None
    sample_weight: Any = None
    random_state: int | None = 0
    n_jobs: int | None = None


def read_data(X: Any, y: Any, models: Sequence[Any], task: Task | None, plan: Plan) -> TrainingData:
    """`models` are the user's own, if they gave any."""
    try:
        table = with_origin(learn_table(X, plan.n_jobs), X)
    except (TypeError, ValueError):
        members = list(map(adapted, models))
        if not members or not all(isinstance(m, Foreign) and m.reads_labels for m in members):
            raise
        # Other libraries' pipelines take things that are not tables, such as lists of texts.
        n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
        table = Encoded.blank(n_rows).with_origin(Origin(X, None))
    data = supervised(table, y, plan.sample_weight, task)
    target = data.target
    if target.values.min() == target.values.max():
        only = target.values[0] if target.classes is None else target.classes[target.values[0]]
        raise ValueError(
            f"The target {target.name!r} is always {only}, so there is nothing to predict."
        )
    return with_units(data, plan.groups, plan.time)
