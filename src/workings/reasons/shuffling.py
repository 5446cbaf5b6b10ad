"""Shuffle one column at a time, and measure what that costs a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from workings.engines.compiling import Array
from workings.engines.threads import parallel_map, spans
from workings.table.columns import is_instance, read_column
from workings.table.encoded import Encoded
from workings.table.rows import taken
from workings.table.schema import Schema
from workings.table.sources import Source

_CELLS_PER_BATCH, _FEWEST_BATCH_ROWS, _READINGS_PER_ROUND = 1 << 18, 2048, 1 << 20
_NEARLY_ALL = 0.9
_UPPER_TAIL = 0.975


class Shuffled(ABC):
    """A table in which a column can take its cells from other rows."""

    schema: Schema  # For the columns' number and names.
    n_rows: int

    @abstractmethod
    def column(self, position: int) -> Any: ...

    @abstractmethod
    def copy(self, rows: Array) -> Any: ...

    @abstractmethod
    def put(self, copy: Any, position: int, column: Any, donors: Array) -> Any:
        """Write the donors' cells into a copy, and return it as the model takes it."""

    @property
    def names(self) -> list[str]:
        return list(map(self.schema.name, range(self.schema.n_columns)))

    def whole(self, position: int = 0, order: Array | None = None) -> Any:
        rows = np.arange(self.n_rows)
        donors = rows if order is None else order
        return self.put(self.copy(rows), position, self.column(position), donors)


class EncodedRows(Shuffled):
    def __init__(self, table: Encoded) -> None:
        self.schema, self.n_rows, self._table = table.schema, table.n_rows, table

    def column(self, position: int) -> Array:
        return np.ascontiguousarray(self._table.column(position))

    def copy(self, rows: Array) -> Encoded:
        return replace(self._table.take(rows), origin=None)

    def put(self, copy: Encoded, position: int, column: Array, donors: Array) -> Encoded:
        copy.column(position)[:] = column.take(donors)
        return copy


class GivenRows(Shuffled):
    """The `kept` rows of a user's table, in its own types."""

    def __init__(self, source: Source, kept: Array) -> None:
        self.schema, self.n_rows = Schema(source.shape[1], source.names), len(kept)
        self._source, self._kept = source, kept

    def column(self, position: int) -> Any:
        return taken(self._source.column(position), self._kept)

    def copy(self, rows: Array) -> Any:
        return taken(self._source.table, self._kept.take(rows))

    def put(self, copy: Any, position: int, column: Any, donors: Array) -> Any:
        cells, names = taken(column, donors), self.schema.names
        if isinstance(copy, np.ndarray):
            copy[:, position] = cells
            return copy if names is None else dict(zip(names, copy.T, strict=True))
        if is_instance(copy, "polars", "DataFrame"):
            return copy.replace_column(position, cells)
        copy.isetitem(position, cells.set_axis(copy.index))
        return copy


Reader = Callable[[Any], Array]
Judge = Callable[[Array], tuple[float, Array]]


class Gauge(NamedTuple):
    read: Reader  # From a table to what the model says of each row.
    judge: Judge  # From that to the score, and each row's influence on it.


class Falls(NamedTuple):
    importances: Array  # Shape (columns, orders).
    margins: Array
    score: float


def _readings(
    table: Shuffled, read: Reader, position: int, orders: Array, usual: Array, n_jobs: int | None
) -> Array:
    """For each order. Rows whose value it leaves as it was need no new prediction."""
    column, readings = table.column(position), np.empty((len(orders), *usual.shape), usual.dtype)
    values = np.nan_to_num(read_column(column).values, nan=np.inf)
    most_rows = max(_CELLS_PER_BATCH // table.schema.n_columns, _FEWEST_BATCH_ROWS)

    def read_each_order(batch: slice) -> None:
        copy = table.copy(np.arange(batch.start, batch.stop))
        for own, order in zip(readings, orders, strict=True):
            own[batch] = read(table.put(copy, position, column, order[batch]))

    def read_changed(places: Array) -> None:
        mixed = table.put(table.copy(places % table.n_rows), position, column, orders.take(places))
        readings.reshape(orders.size, *usual.shape[1:])[places] = read(mixed)

    if table.n_rows > most_rows / 2 and np.mean(values.take(orders[0]) != values) > _NEARLY_ALL:
        parallel_map(read_each_order, spans(table.n_rows, most_rows), n_jobs)
    else:
        readings[:], changed = usual, np.flatnonzero(values.take(orders) != values)
        parallel_map(read_changed, [changed[at] for at in spans(len(changed), most_rows)], n_jobs)
    return readings


def by_rows(table: Shuffled, gauge: Gauge, orders: Array, n_jobs: int | None) -> Falls:
    """A row sways a loss both by its own prediction and by the value that it gives another."""
    (n_repeats, n_rows), n_columns = orders.shape, table.schema.n_columns
    usual = gauge.read(table.whole())
    score, usual_influences = gauge.judge(usual)
    importances, variances = np.empty((n_columns, n_repeats)), np.empty(n_columns)
    takers = np.empty_like(orders)
    np.put_along_axis(takers, orders, np.arange(n_rows), 1)

    def shuffle(column: int) -> None:
        total = np.zeros(n_rows)
        for some in spans(n_repeats, _READINGS_PER_ROUND // usual.size):
            found = _readings(table, gauge.read, column, orders[some], usual, n_jobs)
            for repeat, readings in enumerate(found, some.start):
                after, influences = gauge.judge(readings)
                importances[column, repeat] = score - after
                influences -= usual_influences
                total += influences
                total += influences.take(takers[repeat])
        variances[column] = np.einsum("i,i", total, total) / n_repeats**2 * n_rows / (n_rows - 1)

    is_small = orders.size < _FEWEST_BATCH_ROWS
    parallel_map(shuffle, range(n_columns), 1 if is_small else n_jobs)
    margins = stdtrit(n_rows - 1, _UPPER_TAIL) * np.sqrt(variances)
    return Falls(importances, margins, score)


def by_tables(
    table: Shuffled, score_of: Callable[[Any], float], orders: Array, n_jobs: int | None
) -> Falls:
    """For a score that is known only as a whole, so that only the shuffles show its spread."""
    n_repeats, score = len(orders), score_of(table.whole())

    def shuffle(column: int) -> list[float]:
        return [score - score_of(table.whole(column, own)) for own in orders]

    importances = np.array(parallel_map(shuffle, range(table.schema.n_columns), n_jobs))
    errors = importances.std(axis=1) / np.sqrt(max(n_repeats - 1, 1))
    margins = stdtrit(n_repeats - 1, _UPPER_TAIL) * errors
    return Falls(importances, margins, score)
