"""From an estimator's parameters and training data to the problem that the engine solves."""

import math
from typing import Any, NamedTuple

import numpy as np

from workings.base.parameters import (
    CLASS_WEIGHTS,
    N_JOBS,
    NONE,
    NOT_NEGATIVE,
    RANDOM_STATE,
    number,
    one_of,
    share,
    whole,
)
from workings.engines.compiling import Array, Record
from workings.engines.trees import records
from workings.engines.trees.grower import Problem, pose_problem
from workings.engines.trees.ranks import rank_columns
from workings.table.schema import Kind
from workings.table.training import TrainingData

CRITERIA = {
    "gini": records.GINI,
    "entropy": records.ENTROPY,
    "log_loss": records.ENTROPY,
    "gain_ratio": records.ENTROPY,
    "squared_error": records.SQUARED_ERROR,
}

GROWTH_RULES = {
    "max_depth": NONE | whole(1),
    "min_samples_split": whole(2) | share("(]"),
    "min_samples_leaf": whole(1) | share("()"),
    "min_weight_fraction_leaf": number(0, 0.5, "[]"),
    "max_features": NONE | one_of("sqrt", "log2") | whole(1) | share("(]"),
    "max_leaf_nodes": NONE | whole(2),
    "min_impurity_decrease": NOT_NEGATIVE,
    "ccp_alpha": NOT_NEGATIVE,
    "random_state": RANDOM_STATE,
    "n_jobs": N_JOBS,
}
CLASS_WEIGHT = NONE | one_of("balanced") | CLASS_WEIGHTS

# C4.5 leaves a column out of the average gain if it has this many levels for each row.
_MANY_LEVELS_PER_ROW = 0.3
_NO_LIMIT = 2**31 - 1


class Sample(NamedTuple):
    """How much the rows of one tree add up to."""

    size: float
    mass: float


def row_sizes(weights: Array | None) -> Array | None:
    """Whole-number weights stand for that many rows. Under any others a row is one row."""
    return weights if weights is not None and (weights == np.floor(weights)).all() else None


def _rows(limit: Any, total: float) -> int:
    return math.ceil(limit * total) if isinstance(limit, float | np.floating) else int(limit)


def columns_tried(max_features: Any, n_columns: int) -> int:
    if isinstance(max_features, str):
        count = math.sqrt(n_columns) if max_features == "sqrt" else math.log2(n_columns)
    elif isinstance(max_features, float | np.floating):
        count = float(max_features) * n_columns
    else:
        count = n_columns if max_features is None else max_features
    return min(max(int(count), 1), n_columns)


def growth_rules(model: Any, data: TrainingData, sample: Sample) -> Record:
    """The rules that trees and forests share."""
    n_columns = data.table.schema.n_columns
    rules = np.zeros(1, records.RULES)[0]
    rules["criterion"] = CRITERIA[model.criterion]
    rules["gain_ratio"] = model.criterion == "gain_ratio"
    rules["n_classes"], rules["n_columns"] = data.n_classes, n_columns
    rules["columns_tried"] = columns_tried(model.max_features, n_columns)
    rules["max_depth"] = min(model.max_depth or _NO_LIMIT, _NO_LIMIT)
    rules["max_leaves"] = min(model.max_leaf_nodes or 0, _NO_LIMIT)
    rules["min_leaf_size"] = least = _rows(model.min_samples_leaf, sample.size)
    rules["min_split_size"] = max(_rows(model.min_samples_split, sample.size), 2 * least)
    rules["min_leaf_mass"] = model.min_weight_fraction_leaf * sample.mass * (1 - 1e-12)
    rules["min_gain"] = model.min_impurity_decrease * sample.mass
    return rules


def pose(
    data: TrainingData,
    rules: Record,
    sample: Sample,
    n_jobs: int | None,
    size_per_mass: Array | None = None,
    importance: Array | None = None,
) -> Problem:
    # Any split leaves a whole row on each side, so the least limits need no counting.
    if rules["min_split_size"] <= 2 and not rules["fractional"]:
        rules["sizes"], rules["min_split_size"], rules["min_leaf_size"] = records.SIZE_IS_MASS, 0, 0
    by_row = size_per_mass is not None and rules["sizes"] == records.SIZE_BY_ROW
    targets = records.Targets(
        classes=data.target.values if data.n_classes else np.empty(0, np.int32),
        values=np.empty(0) if data.n_classes else data.target.values,
        size_per_mass=np.array(size_per_mass if by_row else ()),
    )
    n_levels = data.table.schema.level_counts(Kind.NOMINAL)
    ranks = rank_columns(data.table.by_column, data.n_rows, n_levels, n_jobs, importance)
    if rules["c45_thresholds"]:
        has_few_levels = n_levels < _MANY_LEVELS_PER_ROW * sample.size
        ranks.columns["in_average"] = has_few_levels | ~has_few_levels.any()
    return pose_problem(ranks, targets, rules, sample.mass)
