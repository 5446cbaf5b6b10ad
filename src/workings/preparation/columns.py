"""The user's own columns, which pass through a transformer with their types as they were."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from workings.engines.compiling import Array
from workings.notices import suggestion
from workings.table.columns import is_instance, read_column
from workings.table.decoding import decoded, decoded_column
from workings.table.encoded import Encoded
from workings.table.encoding import learn_table, locate_columns
from workings.table.schema import Column, Kind, Schema
from workings.table.sources import Source, open_source
from workings.table.subsets import given_columns


def position_of(column: Any, schema: Schema, parameter: str) -> int:
    """A column is given by its name or, failing that, by its position."""
    names = schema.names or [schema.name(at) for at in range(schema.n_columns)]
    if str(column) in names:
        return names.index(str(column))
    if not isinstance(column, str) and column < schema.n_columns:
        return int(column)
    advice = suggestion(str(column), names)
    raise ValueError(f"For {parameter}, there is no column {column!r}. {advice}")


def positions_of(columns: Any, schema: Schema, parameter: str) -> list[int]:
    """For one column or several, in the table's order."""
    columns = [columns] if np.ndim(columns) == 0 else columns
    return sorted({position_of(column, schema, parameter) for column in columns})


def _as_frame(source: Source) -> Any:
    """From dictionaries, lists or an array. Booleans and whole numbers stay what they are."""
    import polars as pl

    table = learn_table(source.table)
    names = source.names or tuple(map(table.schema.name, range(source.shape[1])))
    columns = decoded(replace(table, schema=replace(table.schema, names=names))).get_columns()
    for position, column in enumerate(columns):
        _, values, labels = read_column(source.column(position))
        if labels is None and values.dtype.kind in "iu":
            columns[position] = pl.Series(column.name, values)
        elif labels and all(isinstance(label, bool | np.bool_) for label in labels):
            columns[position] = column == "True"
    return pl.DataFrame(columns)


class Columns:
    """A table whose columns are found by their positions in a model's schema."""

    def __init__(self, X: Any, schema: Schema, owner: str, as_frame: bool = False) -> None:
        source = open_source(X)
        if sparse.issparse(source.table):
            raise TypeError(f"{owner} does not take sparse input. Use X.toarray().")
        self._places, self.has_names = (
            locate_columns(source, schema, owner),
            source.names is not None,
        )
        if isinstance(source.table, np.ndarray) and (as_frame or self.has_names):
            source = open_source(_as_frame(source))
        self._source = source
        self.table, self.n_rows = source.table, source.shape[0]
        self.is_frame = not isinstance(self.table, np.ndarray)
        self.is_pandas = is_instance(self.table, "pandas", "DataFrame")

    def __getitem__(self, position: int) -> Any:
        return self._source.column(self._places[position])

    def picked(self, positions: Sequence[int], may_share: bool = False) -> Any:
        places = [self._places[at] for at in positions]
        if may_share and places == list(range(self.table.shape[1])):
            return self.table
        return given_columns(self.table, places)

    def ordered(self, codes: Array, labels: Sequence[str]) -> Any:
        """A frame's column of ordered labels. A code of NaN is missing."""
        if self.is_pandas:
            import pandas as pd

            whole = np.fmax(codes, -1).astype(np.min_scalar_type(-len(labels) - 1))
            return pd.Categorical.from_codes(whole, labels, True, validate=False)
        schema = Schema(1, None, {0: Column(Kind.ORDINAL, tuple(labels))})
        return decoded_column(Encoded(schema, len(codes), [codes]), 0)

    def gathered(self, position: int, rows: Array) -> Any:
        """A column's values at these rows. Row −1 gives a missing value."""
        column = self[position]
        if self.is_pandas:
            import pandas as pd

            is_plain = isinstance(column.dtype, np.dtype)
            values = column.to_numpy() if is_plain else column.array
            return pd.api.extensions.take(values, rows, allow_fill=True)
        if self.is_frame:
            return column.gather(type(column)(rows).scatter(np.flatnonzero(rows < 0), None))
        gap = np.datetime64("NaT") if column.dtype.kind == "M" else None
        return np.where(rows >= 0, column[rows], np.nan if column.dtype.kind in "fiu" else gap)

    def listed(self, values: Sequence[Any]) -> Any:
        """A frame's column of plain values, of which None is missing."""
        make = type(self[0])
        return make(values) if self.is_pandas else make(values, strict=False)

    def frame(self, names: Sequence[str], columns: Sequence[Any]) -> Any:
        """A frame of the user's library."""
        if self.is_pandas:  # Without their indexes, which pandas would try to align.
            columns = [getattr(column, "array", column) for column in columns]
        return type(self.table)(dict(zip(names, columns, strict=True)))

    def assembled(self, names: Sequence[str], columns: Sequence[Any]) -> Any:
        """A table of the user's kind, with their rows."""
        if self.is_frame:
            frame = self.frame(names, columns)
            if self.is_pandas:
                frame.index = self.table.index
            return frame
        kinds = {column.dtype.kind for column in columns}
        if len(kinds) == 1 or kinds <= set("fiu"):
            return np.array(columns).T
        return np.array(list(map(list, columns)), object).T
