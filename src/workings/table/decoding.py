"""From encoded rows back to a table of labels, dates and numbers."""

from typing import TYPE_CHECKING, Any

import numpy as np

from workings.table.columns import is_instance
from workings.table.encoded import Encoded
from workings.table.schema import Kind

if TYPE_CHECKING:
    import polars as pl


def decoded_column(table: Encoded, position: int) -> "pl.Series":
    """Labels are text, or an Enum if they are ordered, and a gap is null."""
    import polars as pl

    column, name = table.schema[position], table.schema.name(position)
    values = pl.Series(name, table.column(position), nan_to_null=True)
    if column.has_levels:
        dtype = pl.Enum(column.levels) if column.kind == Kind.ORDINAL else pl.String
        return pl.Series(name, column.levels, dtype).gather(values.cast(pl.UInt32))
    if column.kind == Kind.TIME:
        return (values * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us"))
    return values


def decoded(table: Encoded, like: Any = None) -> Any:
    """A matrix if the columns are numbers with no names, or else a frame: see `frame_like`."""
    if table.schema.names is None and not table.schema.special:
        return table.data if table.is_sparse else np.array(table.block())
    import polars as pl

    columns = [decoded_column(table, position) for position in range(table.schema.n_columns)]
    return frame_like(pl.DataFrame(columns), like)


def frame_like(frame: "pl.DataFrame", like: Any) -> Any:
    """For a pandas user, a pandas frame, with their index if it has as many rows."""
    if not is_instance(like, "pandas", "DataFrame"):
        return frame
    import pandas as pd
    import polars as pl

    def converted(column: pl.Series) -> Any:  # polars' own conversion needs pyarrow.
        if isinstance(column.dtype, pl.Enum):
            codes = column.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
            return pd.Categorical.from_codes(codes, column.dtype.categories.to_list(), True)
        return column.to_numpy()

    index = like.index if len(like) == len(frame) else None
    return pd.DataFrame({column.name: converted(column) for column in frame}, index)
