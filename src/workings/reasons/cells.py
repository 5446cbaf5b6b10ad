"""The cells of a user's table, in the words that they were given in."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from workings.engines.compiling import Array
from workings.table.columns import label_text, read_column
from workings.table.encoded import codes_in
from workings.table.rows import taken
from workings.table.schema import Schema
from workings.table.sources import Source, one_row, open_source

_MOST_WRITTEN_DIGITS = 14  # A number with more was worked out, or widened from single precision.


def rows_of(X: Any) -> Any:
    """A table as it is, or a single row as a table."""
    if isinstance(X, Mapping):
        return X if any(np.ndim(values) for values in X.values()) else [X]
    return X if isinstance(X, list | tuple) and (not X or np.ndim(X[0])) else one_row(X)


def _text(value: Any) -> str:
    if isinstance(value, float | np.floating) and len(str(value)) > _MOST_WRITTEN_DIGITS + 1:
        return f"{value:.0f}" if 1e6 <= abs(float(value)) < 1e16 else f"{value:.7g}"
    return value if isinstance(value, str) else label_text(value).removesuffix(" 00:00:00")


def _part(source: Source, position: int, rows: Array) -> Any:
    if sparse.issparse(source.table):
        return source.table[:, [position]].toarray()[rows, 0]
    return taken(source.column(position), rows)


def _by_column(read: Callable[[int, Array], Any], rows: Array, columns: Array) -> list[Any]:
    found, order = np.empty(len(rows), object), columns.argsort(kind="stable")
    distinct, starts = np.unique(columns[order], return_index=True)
    for column, these in zip(distinct.tolist(), np.split(order, starts[1:]), strict=False):
        found[these] = read(column, rows[these])
    return found.tolist()


@dataclass(frozen=True)
class Cells:
    source: Source
    schema: Schema
    positions: Sequence[int]  # Of each of the model's columns.
    written: Source | None = None  # The same table as text, if it came from a file.

    @classmethod
    def of(cls, X: Any, schema: Schema) -> "Cells":
        """A copy, so that later changes to X do not show."""
        source = copy.deepcopy(open_source(X))
        if schema.names is None or source.names is None:
            return cls(source, schema, range(source.shape[1]))
        position_of = {name: position for position, name in enumerate(source.names)}
        return cls(source, schema, [position_of[name] for name in schema.names])

    def _column_texts(self, column: int, rows: Array) -> list[str | None]:
        values = _part(self.source, self.positions[column], rows)
        raw = read_column(values)
        gaps = np.isnan(raw.values) if raw.labels is None else raw.values < 0
        if self.written is not None:
            values = _part(self.written, self.positions[column], rows)
        return [None if gap else _text(value) for gap, value in zip(gaps, values, strict=True)]

    def _column_strangers(self, column: int, rows: Array) -> Any:
        if not self.schema[column].has_levels:
            return False
        raw = read_column(_part(self.source, self.positions[column], rows))
        labels = raw.values.tolist() if raw.labels is None else raw.labels
        is_new = np.isnan(codes_in(self.schema[column], list(map(label_text, labels))))
        return is_new if raw.labels is None else np.append(is_new, False)[raw.values]

    def texts(self, rows: Array, columns: Array) -> list[str | None]:
        """For each pair of a row and a column, its value, or None for a gap."""
        return _by_column(self._column_texts, rows, columns)

    def are_unseen(self, rows: Array, columns: Array) -> list[bool]:
        """For each such pair, whether the model takes its value for a gap, having never seen it."""
        return _by_column(self._column_strangers, rows, columns)
