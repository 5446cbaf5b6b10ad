"""The folds that a model makes of its own training rows, to learn from held-out answers."""

from typing import Any

from workings.base.folds import SPLITS, Folds, make_folds
from workings.evaluation.copies import COPIES, copy_groups
from workings.table.training import TrainingData


def inner_folds(data: TrainingData, cv: Any, seed: int | None = 0) -> Folds:
    """A row whose copy or group was trained on would be answered like a training row."""
    if SPLITS.accepts(cv):
        return make_folds(data, cv)
    if data.units is not None and data.units.min() < data.units.max():
        return make_folds(data, cv, data.for_given_rows(data.units), seed)
    folds = make_folds(data, cv, copy_groups(data), seed)
    folds.call_groups(COPIES)
    return folds
