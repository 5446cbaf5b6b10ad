"""A table, its target and its weights, ready to be learned from."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from workings.engines.compiling import Array
from workings.table.columns import read_column
from workings.table.encoded import Encoded, Origin
from workings.table.target import Target, Task, one_column, read_target, read_weights

ALL_ROWS = np.array(["all"], object)  # The one class of a table with no target.


class Unlabelled(NamedTuple):
    """Rows with a positive weight and no target. Nothing is copied until a model asks for them."""

    given: Encoded  # Every row of the user's table.
    rows: Array  # Which of those these are.
    weights: Array | None  # Of every row of the user's table.

    def only(self, is_wanted: Array) -> "Unlabelled | None":
        return self._replace(rows=self.rows[is_wanted]) if is_wanted.any() else None


def comparable(column: Any) -> Array:
    """Groups or times as numbers, with NaN for a missing one."""
    raw = read_column(one_column(column))
    return raw.values if raw.labels is None else np.where(raw.values < 0, np.nan, raw.values)


@dataclass(frozen=True)
class TrainingData:
    """Every row of `table` has a label and a positive weight."""

    table: Encoded
    target: Target
    weights: Array | None
    # Of the rows that the user gave, how many there were and, if not all, which are here.
    n_given: int
    kept: Array | None
    # For the few models that learn from them, through `with_unlabelled`.
    unlabelled: Unlabelled | None = None
    # Each row's group or period, if the rows are not independent, for a model's own folds.
    units: Array | None = None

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

    def take(self, rows: Array, unlabelled: Unlabelled | None = None) -> "TrainingData":
        table, target = self.table.take(rows), self.target.take(rows)
        weights = None if self.weights is None else self.weights[rows]
        return TrainingData(table, target, weights, len(rows), None, unlabelled, self._units(rows))

    def fold(self, rows: Array, unlabelled: Unlabelled | None = None) -> "TrainingData":
        """Some rows, with no trace of the labels that only the other rows have.

        Only the caller knows which unlabelled rows would give nothing away about the others.
        """
        return TrainingData(
            self.table.take(rows).without_unused_levels(),
            self.target.take(rows).without_unused_classes(),
            None if self.weights is None else self.weights[rows],
            len(rows),
            None,
            unlabelled,
            self._units(rows),
        )

    def _units(self, rows: Array) -> Array | None:
        return None if self.units is None else self.units[rows]

    def with_unlabelled(self) -> tuple[Encoded, Array | None]:
        """These rows and then the unlabelled ones, with the levels of both, and their weights."""
        if self.unlabelled is None:
            return self.table, self.weights
        given, rows, weights = self.unlabelled
        table = _stacked(self.table.in_schema(given.schema), given.take(rows))
        if (origin := self.table.origin) is not None and origin.rows is not None:
            table = table.with_origin(Origin(origin.table, np.append(origin.rows, rows)))
        if weights is not None or self.weights is not None:
            first = np.ones(self.n_rows) if self.weights is None else self.weights
            weights = np.append(first, np.ones(len(rows)) if weights is None else weights[rows])
        return table.without_unused_levels(), weights

    def for_given_rows(self, values: Array) -> Array:
        """Values for these rows, with NaN put in for the rows that were left out."""
        if self.kept is None:
            return values
        spread = np.full((self.n_given, *values.shape[1:]), np.nan)
        spread[self.kept] = values
        return spread


def _stacked(first: Encoded, second: Encoded) -> Encoded:
    data: Any
    if isinstance(first.data, list):
        data = [np.append(own, second.column(at)) for at, own in enumerate(first.data)]
    elif first.is_sparse:
        data = sparse.vstack([first.data, second.data], "csr")
    else:
        data = np.vstack([first.data, second.data])
    is_complete = first.is_complete and second.is_complete
    return Encoded(first.schema, first.n_rows + second.n_rows, data, is_complete)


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
    rest = np.flatnonzero(~usable if weights is None else ~usable & (weights > 0))
    return TrainingData(
        table.take(kept).without_unused_levels(),
        target.take(kept),
        None if weights is None else weights[kept],
        table.n_rows,
        kept,
        Unlabelled(table, rest, weights) if len(rest) else None,
    )
