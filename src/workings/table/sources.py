"""Whatever was passed as X, seen as named or numbered columns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from scipy import sparse

from workings.notices import listed
from workings.table.columns import is_instance

_RESHAPE = (
    "Reshape your data using array.reshape(-1, 1) if it is a single column, "
    "or array.reshape(1, -1) if it is a single row."
)


class Source(NamedTuple):
    table: Any  # A pandas or polars frame, a 2-D array, or a CSR matrix.
    names: tuple[str, ...] | None

    @property
    def shape(self) -> tuple[int, int]:
        return self.table.shape

    def column(self, position: int) -> Any:
        if isinstance(self.table, np.ndarray):
            return self.table[:, position]
        if is_instance(self.table, "polars", "DataFrame"):
            return self.table.to_series(position)
        return self.table[self.table.columns[position]]

    def as_matrix(self) -> Any:
        """The table as one numeric matrix, if it is one already or is too wide to go by column."""
        table = self.table
        if isinstance(table, np.ndarray):
            return table if table.dtype.kind in "fiu" else None
        if sparse.issparse(table):
            return table
        if self.shape[1] * 256 < self.shape[0]:
            return None
        if is_instance(table, "polars", "DataFrame"):
            plain = all(dtype.is_float() or dtype.is_integer() for dtype in set(table.dtypes))
        else:
            plain = all(isinstance(d, np.dtype) and d.kind in "fiu" for d in set(table.dtypes))
        return table.to_numpy() if plain else None


def open_source(X: Any) -> Source:
    source = _open(X)
    n_rows, n_columns = source.shape
    for count, what in ((n_columns, "feature(s)"), (n_rows, "sample(s)")):
        if count == 0:
            raise ValueError(
                f"The table is empty: found 0 {what} (shape={source.shape}) "
                "while a minimum of 1 is required."
            )
    return source


def _open(X: Any) -> Source:
    if isinstance(X, np.ndarray):
        return _from_array(X)
    if is_instance(X, "polars", "DataFrame"):
        return Source(X, tuple(X.columns))
    if is_instance(X, "pandas", "DataFrame"):
        return _from_pandas(X)
    if sparse.issparse(X):
        if X.ndim != 2:
            raise ValueError(f"Expected a 2D table, got a sparse {X.ndim}D array. {_RESHAPE}")
        matrix = X.tocsr()
        if not matrix.has_canonical_format:
            (matrix := matrix.copy()).sum_duplicates()
        return Source(matrix, None)
    if isinstance(X, Mapping):
        return _from_named_columns(X)
    if isinstance(X, list | tuple):
        return _from_rows(X)
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame. Collect it first.")
    if isinstance(frame, nw.DataFrame):
        return _open(frame.to_polars())
    return _from_array(np.asarray(X))


def _from_array(array: Any) -> Source:
    if array.ndim != 2:
        raise ValueError(f"Expected 2D array, got {array.ndim}D array instead. {_RESHAPE}")
    if isinstance(array, np.ma.MaskedArray):
        return Source(np.array(array.tolist(), object), None)
    return Source(np.asarray(array), None)


def _from_pandas(frame: Any) -> Source:
    labels = frame.columns.tolist()
    names = tuple(map(str, labels))
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise ValueError(f"Column names must differ, but the table repeats {listed(repeated)}.")
    # pandas numbers the columns of a frame that was given no names.
    return Source(frame, None if labels == list(range(len(labels))) else names)


def _from_named_columns(columns: Mapping[Any, Any]) -> Source:
    lengths = {len(values) if np.ndim(values) == 1 else None for values in columns.values()}
    if len(lengths) != 1 or None in lengths:
        raise ValueError(
            "A dictionary must give every column a list of the same length. "
            "To pass one row, put it in a list: [row]."
        )
    table = np.empty((len(next(iter(columns.values()))), len(columns)), object)
    for position, values in enumerate(columns.values()):
        table[:, position] = list(values)
    return Source(table, tuple(map(str, columns)))


def _from_rows(rows: Sequence[Any]) -> Source:
    if rows and all(isinstance(row, Mapping) for row in rows):
        names = dict.fromkeys(name for row in rows for name in row)
        return _from_named_columns({name: [row.get(name) for row in rows] for name in names})
    if not rows:
        return Source(np.empty((0, 0)), None)
    table = np.array(rows, dtype=object)
    if table.ndim == 1 and all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        odd = next(number for number, row in enumerate(rows) if len(row) != len(rows[0]))
        raise ValueError(
            f"Rows must be the same length, but row 0 has {len(rows[0])} values "
            f"and row {odd} has {len(rows[odd])}."
        )
    if set(map(type, table.flat)) <= {int, float, np.int64, np.float64}:
        table = table.astype(float)
    return _from_array(table)


def one_row(row: Any) -> Any:
    """A table from a single row: a dictionary, a list, a series or a table of one row."""
    if is_instance(row, "pandas", "Series"):
        return row.to_frame().T.astype(object)
    if isinstance(row, Mapping):
        return [row]
    if isinstance(row, list | tuple) and not (row and isinstance(row[0], list | tuple | Mapping)):
        return [row]
    return row[None] if isinstance(row, np.ndarray) and row.ndim == 1 else row
