"""A table, its target and its weights, ready to be learned from."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from workings.engines.compiling import Array
from workings.table.encoded import Encoded
from workings.table.target import Target, Task, read_target, read_weights

ALL_ROWS = np.array(["all"], object)  # The one class of a table with no target.


@dataclass(frozen=True)
class TrainingData:
    """Every row here has a label and a positive weight."""

    table: Encoded
    target: Target
    weights: Array | None
    # Of the rows that the user gave, how many there were and, if not all, which are here.
    n_given: int
    kept: Array | None

    @property
    def n_rows(self) -> int:
        return self.table.n_rows

    @property
    def n_classes(self) -> int:
        """0 for regression."""
        return 0 if self.target.classes is None else len(self.target.classes)

    def given(self, rows: Array) -> Array:
        """Where these rows were in the table that the user gave."""
        return rows if self.kept is None else self.kept[rows]

    @property
    def given_positions(self) -> Array:
        return self.given(np.arange(self.n_rows))

    @property
    def row_numbers(self) -> Array:
        """As the user would count them."""
        return self.given_positions + 1

    def take(self, rows: Array) -> "TrainingData":
        weights = None if self.weights is None else self.weights[rows]
        return TrainingData(self.table.take(rows), self.target.take(rows), weights, len(rows), None)

    def fold(self, rows: Array) -> "TrainingData":
        """Some rows, with no trace of the labels that only the other rows have."""
        return TrainingData(
            self.table.take(rows).without_unused_levels(),
            self.target.take(rows).without_unused_classes(),
            None if self.weights is None else self.weights[rows],
            len(rows),
            None,
        )

    def for_given_rows(self, values: Array) -> Array:
        """Values for these rows, with NaN put in for the rows that were left out."""
        if self.kept is None:
            return values
        spread = np.full((self.n_given, *values.shape[1:]), np.nan)
        spread[self.kept] = values
        return spread


def supervised(table: Encoded, y: Any, sample_weight: Any, task: Task | None) -> TrainingData:
    target = read_target(y, task)
    if len(target.values) != table.n_rows:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {table.n_rows:,} rows "
            f"and {len(target.values):,} targets."
        )
    return _usable_rows(table, target, sample_weight)


def unsupervised(table: Encoded, sample_weight: Any) -> TrainingData:
    """All the rows as one class."""
    target = Target("rows", np.zeros(table.n_rows, np.int32), ALL_ROWS)
    return _usable_rows(table, target, sample_weight)


def _usable_rows(table: Encoded, target: Target, sample_weight: Any) -> TrainingData:
    weights, usable = read_weights(sample_weight, table.n_rows), target.is_labelled
    if weights is not None:
        usable &= weights > 0
    if usable.all():
        return TrainingData(table, target, weights, table.n_rows, None)
    kept = np.flatnonzero(usable)
    if not len(kept):
        raise ValueError(
            f"No row has a value of the target {target.name!r}: all are missing (NaN)."
        )
    return TrainingData(
        table.take(kept).without_unused_levels(),
        target.take(kept),
        None if weights is None else weights[kept],
        table.n_rows,
        kept,
    )
