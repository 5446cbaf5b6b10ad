"""Which methods suit a table, what settings predict well on it, and about how long each takes."""

import math
from typing import Any, NamedTuple

import numpy as np

from workings.table.design import number_columns
from workings.table.schema import Kind
from workings.table.training import TrainingData

_MOST_JOINT_COLUMNS, _MOST_JOINT_GAPPY_COLUMNS = 30, 6
_FEWEST_ROWS_FOR_CURVES, _MOST_ROWS_FOR_SMALL_TREES = 500, 10_000
_MOST_PATH_FEATURES, _MOST_DENSE_LEVELS = 1000, 256


class Shape(NamedTuple):
    rows: int
    columns: int
    numbers: int  # Of the columns.
    features: int  # About how many a linear model would make.
    dense_features: int  # The same, for a model that pools rare levels.
    outputs: int  # One for each class, but one for two.
    gappy: int  # Columns with gaps, counted only in a narrow table.
    is_sparse: bool
    is_regression: bool

    @classmethod
    def of(cls, data: TrainingData) -> "Shape":
        table, schema = data.table, data.table.schema
        levels, n_numbers = schema.level_counts(Kind.NOMINAL).clip(0), len(number_columns(schema))
        is_narrow = schema.n_columns <= _MOST_JOINT_COLUMNS and not table.is_sparse
        columns = range(schema.n_columns * is_narrow)
        return cls(
            data.n_rows,
            schema.n_columns,
            n_numbers,
            n_numbers + int(levels.sum()),
            n_numbers + int(levels.clip(0, _MOST_DENSE_LEVELS).sum()),
            data.n_classes if data.n_classes > 2 else 1,
            sum(bool(np.isnan(table.column(column)).any()) for column in columns),
            table.is_sparse,
            not data.n_classes,
        )


def suits_joint_model(shape: Shape) -> bool:
    """It needs few columns, and its time grows with the patterns of missing values."""
    is_complete_enough = shape.gappy <= _MOST_JOINT_GAPPY_COLUMNS
    return not shape.is_sparse and shape.columns <= _MOST_JOINT_COLUMNS and is_complete_enough


def suits_polynomial(shape: Shape) -> bool:
    """Few numbers, and rows enough for their products."""
    n_terms = math.comb(shape.numbers + 2, 2) + shape.features
    return not shape.is_sparse and shape.numbers > 0 and n_terms <= min(shape.rows / 10, 300)


def suits_network(shape: Shape) -> bool:
    """Among few rows, a new one often lies beyond them all, where an amount can be far out."""
    return not shape.is_sparse and (
        shape.rows >= _FEWEST_ROWS_FOR_CURVES or not shape.is_regression
    )


def penalty_settings(shape: Shape) -> dict[str, Any]:
    return {"alpha": "auto"} if shape.rows > 2 and shape.features <= _MOST_PATH_FEATURES else {}


def network_settings(shape: Shape) -> dict[str, Any]:
    """A small table has too few rows to hold any out, so a stronger penalty does that job."""
    restraint = {"early_stopping": True} if shape.rows >= 2000 else {"alpha": 0.1, "tol": 1e-3}
    return {"learning_rate_init": 0.01} | restraint


def machine_settings(shape: Shape) -> dict[str, Any]:
    """With many classes each machine sees two, which tend to be easier to separate."""
    return {"C": 10.0 if shape.outputs >= 10 else 3.0}


def boosting_settings(shape: Shape) -> dict[str, Any]:
    """Small, varied trees for few rows. For many, larger ones until held-out rows stop gaining."""
    varied = {"max_features": 0.4 if shape.columns > 4 else 1.0, "l2_regularization": 2.0}
    if shape.rows <= _MOST_ROWS_FOR_SMALL_TREES:
        sizes = {"max_iter": 150 if shape.outputs == 1 else 60, "max_leaf_nodes": 12}
        return (
            varied
            | sizes
            | {"min_samples_leaf": 3, "learning_rate": 0.1 + 0.1 * (shape.outputs > 1)}
        )
    if shape.is_regression:
        return varied | {"max_iter": 300, "max_leaf_nodes": 63, "min_samples_leaf": 10}
    if shape.outputs > 1:  # Each round grows a tree for every class.
        return varied | {"learning_rate": 0.15, "min_samples_leaf": 10}
    return {"max_iter": 300}


def forest_settings(shape: Shape) -> dict[str, Any]:
    return {"max_features": 0.5} if shape.is_regression and shape.columns > 4 else {}


# Rough seconds for one fold on one core.


def pass_cost(shape: Shape) -> float:
    return 3e-8 * shape.rows * shape.columns


def linear_cost(shape: Shape) -> float:
    return 1e-7 * shape.rows * shape.columns * shape.outputs**0.7


def tree_cost(shape: Shape) -> float:
    return 1e-7 * shape.rows * shape.columns


def forest_cost(shape: Shape) -> float:
    return 3e-7 * shape.rows * math.log2(shape.rows) * shape.columns**0.5


def boosting_cost(shape: Shape) -> float:
    return 2e-7 * shape.rows * shape.columns * shape.outputs


def network_cost(shape: Shape) -> float:
    return 3e-7 * shape.rows * (shape.dense_features + shape.outputs + 30)


def machine_cost(shape: Shape) -> float:
    return 1e-10 * shape.rows**2 * (shape.dense_features + 20) / shape.outputs**0.5


def neighbour_cost(shape: Shape) -> float:
    by_scan = 2e-11 * shape.rows**2 * shape.columns
    return min(by_scan, 1e-6 * shape.rows) if shape.dense_features <= 10 else by_scan
