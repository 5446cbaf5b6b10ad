"""Made-up rows in the very types of a user's table, which another library's model may rely on."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from workings.table.columns import is_instance
from workings.table.decoding import decoded_column
from workings.table.encoded import Encoded
from workings.table.rows import taken
from workings.table.schema import Kind
from workings.table.sources import open_source


class Likeness(NamedTuple):
    empty: Any  # The table, with no rows.
    levels: Mapping[int, tuple[Any, Any]]  # By column: the codes that occur, and a cell of each.

    @classmethod
    def of(cls, table: Encoded) -> "Likeness | None":
        """None if `decoded` does as well."""
        if table.origin is None or (table.schema.names is None and not table.schema.special):
            return None
        source, rows = open_source(table.origin.table), table.origin.rows
        levels = {}
        for position, column in table.schema.special.items():
            if column.has_levels:
                codes = np.fmax(table.column(position), -1).astype(np.intp)
                example = np.full(len(column.levels) + 1, -1)
                example[codes] = np.arange(table.n_rows) if rows is None else rows
                seen = np.flatnonzero(example[:-1] >= 0)
                levels[position] = seen, taken(source.column(position), example[seen])
        return cls(taken(source.table, np.arange(0)), levels)

    def _places(self, table: Encoded, position: int) -> Any:
        """Among the column's examples, or -1."""
        seen, places = self.levels[position][0], np.full(len(table.schema[position].levels) + 1, -1)
        places[seen] = np.arange(len(seen))
        return places[np.fmax(table.column(position), -1).astype(np.intp)]

    def _pandas_column(self, table: Encoded, position: int) -> Any:
        import pandas as pd

        if position in self.levels:
            return self.levels[position][1].array.take(
                self._places(table, position), allow_fill=True
            )
        values, dtype = table.column(position), self.empty.dtypes.iloc[position]
        if table.schema[position].kind == Kind.TIME:
            return pd.to_datetime(values, unit="s", utc=True).tz_convert(getattr(dtype, "tz", None))
        return pd.to_timedelta(values, unit="s") if dtype.kind == "m" else values

    def _polars_column(self, table: Encoded, position: int) -> Any:
        import polars as pl

        if position in self.levels:
            places = pl.Series(self._places(table, position)).replace(-1, None)
            return self.levels[position][1].gather(places)
        column, is_time = decoded_column(table, position), table.schema[position].kind == Kind.TIME
        return column.cast(self.empty.dtypes[position]) if is_time else column

    def _array_column(self, table: Encoded, position: int) -> Any:
        if position not in self.levels:
            return table.column(position).astype(object)
        return np.append(self.levels[position][1].astype(object), np.nan)[
            self._places(table, position)
        ]

    def rebuilt(self, table: Encoded) -> Any:
        every = range(table.schema.n_columns)
        if isinstance(self.empty, np.ndarray):
            return np.column_stack([self._array_column(table, at) for at in every])
        is_pandas = is_instance(self.empty, "pandas", "DataFrame")
        column = self._pandas_column if is_pandas else self._polars_column
        return type(self.empty)({self.empty.columns[at]: column(table, at) for at in every})
