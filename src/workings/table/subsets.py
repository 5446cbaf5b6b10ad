"""Some of a table's columns, which may repeat."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from workings.engines.compiling import Array
from workings.table.columns import is_instance
from workings.table.encoded import Encoded
from workings.table.naming import distinct_names
from workings.table.schema import Schema

Positions = Sequence[int] | Array


def _is_every_column(positions: Positions, schema: Schema) -> bool:
    count = schema.n_columns
    return len(positions) == count and np.array_equal(positions, np.arange(count))


def schema_of(schema: Schema, positions: Positions) -> Schema:
    if _is_every_column(positions, schema):
        return schema
    chosen = np.asarray(positions).tolist()
    names = schema.names and distinct_names(schema.names[at] for at in chosen)
    special = {new: schema[old] for new, old in enumerate(chosen) if old in schema.special}
    return Schema(len(chosen), names, special)


def given_columns(table: Any, positions: Positions) -> Any:
    """Of a frame or an array. Those of a frame must not repeat."""
    if is_instance(table, "polars", "DataFrame"):
        return type(table)([table.to_series(at) for at in positions])
    is_by_rows = is_instance(table, "pandas", "DataFrame") or (
        isinstance(table, np.ndarray) and table.flags.c_contiguous
    )
    return table.take(positions, 1) if is_by_rows else table[:, positions]


def only_columns(table: Encoded, positions: Positions) -> Encoded:
    """Unless they are all of it, the user's own rows are left behind."""
    if _is_every_column(positions, table.schema):
        return table
    data = table.data
    data = (
        [data[at] for at in positions] if isinstance(data, list) else given_columns(data, positions)
    )
    return Encoded(schema_of(table.schema, positions), table.n_rows, data, table.is_complete)
