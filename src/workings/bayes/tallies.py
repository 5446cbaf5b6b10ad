"""The counts that naive models are made from. Those of two batches of rows can be merged."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from workings.base.estimator import State, class_positions
from workings.base.saving import saved_array
from workings.engines.compiling import Array
from workings.engines.counts import UNWEIGHTED, Moments, class_totals, level_counts
from workings.engines.threads import parallel_map
from workings.table.encoded import codes_in
from workings.table.moments import column_moments, first_extreme, too_extreme
from workings.table.schema import Schema
from workings.table.training import TrainingData

_ROWS_WORTH_THREADS = 20_000


def label_columns(schema: Schema) -> list[int]:
    return sorted(position for position, column in schema.special.items() if column.has_levels)


def number_columns(schema: Schema) -> Array:
    is_number = np.ones(schema.n_columns, bool)
    is_number[label_columns(schema)] = False
    return np.flatnonzero(is_number)


def row_weights(data: TrainingData) -> Array:
    return UNWEIGHTED if data.weights is None else data.weights


def number_moments(data: TrainingData, n_jobs: int | None) -> Moments:
    """Each class's moments in every column. Those of label columns are zeros."""
    table, columns = data.table, number_columns(data.table.schema)
    measured = column_moments(
        table, columns, data.weights, n_jobs, data.target.values, data.n_classes
    )
    moments = Moments.zeros(data.n_classes, table.schema.n_columns)
    for whole, part in zip(moments, measured, strict=True):
        whole[:, columns] = part
    return moments


def column_variances(moments: Moments, schema: Schema) -> Array:
    """Over all classes. 0 marks a column that says nothing: constant, empty or of labels."""
    with np.errstate(over="ignore", invalid="ignore"):
        pooled = moments.pooled()
        variances = pooled.squares[0] / np.where(pooled.weights[0] > 0, pooled.weights[0], 1)
    # Differences too small to square show up as means that differ with no variance between them.
    gaps = np.abs(np.where(moments.weights > 0, moments.means - pooled.means, 0)).max(axis=0)
    if (extreme := first_extreme(np.maximum(np.sqrt(variances), gaps))) is not None:
        raise too_extreme(schema.name(extreme))
    return variances


@dataclass(frozen=True)
class Tallies:
    schema: Schema
    classes: Array
    class_counts: Array
    level_counts: Mapping[int, Array]  # For each label column, with shape (levels, classes).
    by_column: tuple[Array, ...]  # What the model keeps of the numbers: (classes, columns) each.

    @classmethod
    def of(cls, data: TrainingData, by_column: tuple[Array, ...], n_jobs: int | None) -> "Tallies":
        schema, classes = data.table.schema, data.target.values
        assert data.target.classes is not None

        def count(position: int) -> Array:
            codes, n_levels = data.table.column(position), len(schema[position].levels)
            return level_counts(codes, n_levels, classes, data.n_classes, row_weights(data))

        columns = label_columns(schema)
        tables = parallel_map(count, columns, n_jobs if data.n_rows > _ROWS_WORTH_THREADS else 1)
        class_counts = class_totals(classes, data.n_classes, row_weights(data))
        return cls(
            schema,
            data.target.classes,
            class_counts,
            dict(zip(columns, tables, strict=True)),
            by_column,
        )

    def widened(self, schema: Schema, classes: Array) -> "Tallies":
        """The same counts, with zeros for the levels and classes that are new."""
        places = class_positions(self.classes, classes)

        def by_class(array: Array) -> Array:
            wide = np.zeros((len(classes), *array.shape[1:]))
            wide[places] = array
            return wide

        tables = {p: np.zeros((len(schema[p].levels), len(classes))) for p in label_columns(schema)}
        for position, counts in self.level_counts.items():
            codes = codes_in(schema[position], self.schema[position].levels).astype(np.intp)
            tables[position][codes] = by_class(counts.T).T
        return Tallies(
            schema,
            classes,
            by_class(self.class_counts),
            tables,
            tuple(map(by_class, self.by_column)),
        )

    def plus(self, other: "Tallies", by_column: tuple[Array, ...]) -> "Tallies":
        tables = {p: counts + other.level_counts[p] for p, counts in self.level_counts.items()}
        return Tallies(
            self.schema, self.classes, self.class_counts + other.class_counts, tables, by_column
        )

    def to_state(self, names: tuple[str, ...]) -> State:
        tables = [np.empty((0, len(self.classes))), *self.level_counts.values()]
        state = {"class_counts": self.class_counts, "level_counts": np.concatenate(tables)}
        return state | dict(zip(names, self.by_column, strict=True))

    @classmethod
    def from_state(
        cls, state: State, names: tuple[str, ...], schema: Schema, classes: Array
    ) -> "Tallies":
        columns = label_columns(schema)
        stops = np.cumsum([0, *(len(schema[position].levels) for position in columns)])
        stacked = saved_array(state, "level_counts", (int(stops[-1]), len(classes)), least=0)
        by_column = saved_by_column(state, names, (len(classes), schema.n_columns))
        tables = dict(zip(columns, np.split(stacked, stops[1:]), strict=False))
        return cls(schema, classes, saved_class_counts(state, len(classes)), tables, by_column)


def saved_class_counts(state: State, n_classes: int) -> Array:
    counts = saved_array(state, "class_counts", (n_classes,), least=0)
    if not counts.any():
        raise ValueError("it was fitted on no rows")
    return counts


def saved_by_column(
    state: State, names: tuple[str, ...], shape: tuple[int, int]
) -> tuple[Array, ...]:
    """Statistics by class and column, of which only means may be negative."""
    return tuple(saved_array(state, n, shape, -np.inf if n == "means" else 0) for n in names)
