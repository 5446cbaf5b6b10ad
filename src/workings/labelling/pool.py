"""The rows that have a label and those that lack one, in one table."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from workings.base.model import State
from workings.base.saving import saved_array
from workings.engines.compiling import Array
from workings.table.encoded import Encoded
from workings.table.schema import Kind, Schema
from workings.table.target import Target, one_column, read_target
from workings.table.training import TrainingData, Unlabelled

NO_LABEL = -1  # As a position among the classes. A user's own −1 is a label like any other.


@dataclass(frozen=True)
class Pool:
    """The rows are in the user's order. Those of weight 0 are not here."""

    table: Encoded
    target: Target
    weights: Array | None
    places: Array  # Where each row is in the user's table.

    @classmethod
    def of(cls, data: TrainingData) -> "Pool":
        if (rest := data.unlabelled) is None:
            return cls(data.table, data.target, data.weights, data.given_positions)
        if data.kept is not None and data.n_rows + len(rest.rows) == rest.given.n_rows:
            return cls._of_whole_table(data, rest)
        table, weights = data.with_unlabelled()
        values = np.append(data.target.values, np.full(len(rest.rows), NO_LABEL, np.int32))
        if data.kept is None:  # A fold, whose rows are numbered afresh.
            return cls(table, data.target._replace(values=values), weights, np.arange(len(values)))
        order = np.argsort(places := np.append(data.kept, rest.rows))
        target = data.target._replace(values=values[order])
        return cls(table.take(order), target, _some(weights, order), places[order])

    @classmethod
    def _of_whole_table(cls, data: TrainingData, rest: Unlabelled) -> "Pool":
        """The usual case, which needs no copy."""
        table, weights = rest.given, None
        if data.table.origin is not None:
            table = table.with_origin(data.table.origin._replace(rows=None))
        values = np.full(table.n_rows, NO_LABEL, np.int32)
        values[data.kept] = data.target.values
        if data.weights is not None:
            weights = np.ones(table.n_rows) if rest.weights is None else rest.weights.copy()
            weights[data.kept] = data.weights
        return cls(table, data.target._replace(values=values), weights, np.arange(table.n_rows))

    @property
    def classes(self) -> Array:
        assert self.target.classes is not None
        return self.target.classes

    @property
    def labelled(self) -> Array:
        return np.flatnonzero(self.target.values != NO_LABEL)

    @property
    def unlabelled(self) -> Array:
        return np.flatnonzero(self.target.values == NO_LABEL)

    def masses(self, rows: Array) -> Array:
        return np.ones(len(rows)) if self.weights is None else self.weights[rows]

    def class_masses(self, rows: Array) -> Array:
        return np.bincount(self.target.values[rows], self.masses(rows), len(self.classes))

    def training(self, rows: Array, weights: Array | None = None) -> TrainingData:
        """Some labelled rows, with these weights or their own."""
        data = TrainingData(self.table, self.target, self.weights, self.table.n_rows, None)
        data = data.fold(rows)
        return data if weights is None else replace(data, weights=weights)

    def with_classes(self, rows: Array, positions: Array) -> "Pool":
        values = self.target.values.copy()
        values[rows] = positions
        return replace(self, target=self.target._replace(values=values))

    def with_labels(self, rows: Array, labels: Any) -> "Pool":
        """Labels as the user writes them. They may be new, or missing."""
        if len(labels := one_column(labels)) != len(rows):
            raise ValueError(f"There are {len(rows):,} rows, but {len(labels):,} labels.")
        if not len(rows):
            return self
        new, n_old = read_target(labels, "classification"), len(self.classes)
        assert new.classes is not None
        both = read_target([*self.classes.tolist(), *new.classes.tolist(), None], "classification")
        assert both.classes is not None
        values = np.append(both.values[:n_old], NO_LABEL)[self.target.values]
        values[rows] = both.values[n_old:][new.values]
        is_used = np.bincount(values + 1, minlength=len(both.classes) + 1)[1:] > 0
        values = np.append(np.cumsum(is_used) - 1, NO_LABEL).astype(np.int32)[values]
        return replace(self, target=Target(self.target.name, values, both.classes[is_used]))

    def find(self, places: Any) -> Array:
        """The rows that the user knows by these positions."""
        places = np.ravel(list(places) if isinstance(places, set | frozenset) else places)
        if len(places) and places.dtype.kind not in "iu":
            raise ValueError(f"Rows are given by their positions, not by {places.tolist()[0]!r}.")
        rows = self.places.searchsorted(places).clip(0, len(self.places) - 1)
        if len(absent := places[self.places[rows] != places]):
            raise ValueError(f"The table has no row {absent[0]}, or that row has a weight of 0.")
        return rows

    def to_state(self) -> dict[str, Array]:
        table, state = self.table, {"labels": self.target.values, "places": self.places}
        if self.weights is not None:
            state["weights"] = self.weights
        if table.is_sparse:
            state |= {"columns": table.data.indices, "starts": table.data.indptr}
        state["cells"] = table.data.data if table.is_sparse else table.block()
        return {key: np.asarray(values, np.float64) for key, values in state.items()}

    @classmethod
    def from_state(cls, state: State, schema: Schema, name: str, classes: Array) -> "Pool":
        places = whole_numbers(state, "places", 0, 2**53)
        values = whole_numbers(state, "labels", NO_LABEL, len(classes)).astype(np.int32)
        if not len(places) or len(values) != len(places) or (np.diff(places) <= 0).any():
            raise ValueError("its labels do not match its rows")
        weights = (
            saved_array(state, "weights", places.shape, 1e-300) if "weights" in state else None
        )
        table = Encoded(schema, len(places), _saved_cells(state, schema, len(places)))
        return cls(table, Target(name, values, classes), weights, places)


def _some(weights: Array | None, rows: Array) -> Array | None:
    return None if weights is None else weights[rows]


def whole_numbers(state: State, key: str, least: int, limit: int) -> Array:
    values = saved_array(state, key, (state[key].size,), least)
    if (values % 1).any() or (values >= limit).any():
        raise ValueError(f"its {key} are out of range")
    return values.astype(np.intp)


def _saved_cells(state: State, schema: Schema, n_rows: int) -> Any:
    cells, shape = state["cells"], (n_rows, schema.n_columns)
    if cells.dtype != np.float64 or np.isinf(cells).any():
        raise ValueError("its cells are not finite numbers")
    if "starts" in state and not schema.special:
        columns = whole_numbers(state, "columns", 0, schema.n_columns)
        starts = whole_numbers(state, "starts", 0, cells.size + 1)
        matrix = sparse.csr_array((cells, columns, starts), shape)
        matrix.check_format()
        matrix.sum_duplicates()
        return matrix
    if cells.shape != shape:
        raise ValueError("its cells have the wrong shape")
    n_levels = schema.level_counts(Kind.NOMINAL, Kind.ORDINAL)
    codes = cells[:, n_levels >= 0]
    if ((codes < 0) | (codes >= n_levels[n_levels >= 0]) | (codes % 1 > 0)).any():
        raise ValueError("its cells are out of range")
    return list(np.ascontiguousarray(cells.T)) if schema.special else cells
