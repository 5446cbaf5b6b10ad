"""Columns that only name the rows, with which a tree would learn each row by heart."""

from dataclasses import replace

import numpy as np

from workings.engines.compiling import Array
from workings.table.schema import Kind
from workings.table.training import TrainingData

_FEWEST_LEVELS, _LEAST_SHARE = 20, 0.95


def _names_rows(codes: Array, sizes: Array | None) -> bool:
    is_known = codes == codes
    n_levels = np.count_nonzero(np.bincount(codes[is_known].astype(np.intp)))
    n_rows = is_known.sum() if sizes is None else sizes[is_known].sum()
    return bool(n_levels >= max(_FEWEST_LEVELS, _LEAST_SHARE * n_rows))


def without_identifiers(data: TrainingData, sizes: Array | None) -> TrainingData:
    """With gaps in place of labels that hardly ever repeat. A row stands for `sizes` of them."""
    table, schema = data.table, data.table.schema
    found = [
        at
        for at, column in sorted(schema.special.items())
        if column.kind == Kind.NOMINAL
        and len(column.levels) >= _FEWEST_LEVELS
        and _names_rows(table.column(at), sizes)
    ]
    if not found:
        return data
    columns = list(map(table.column, range(schema.n_columns)))
    for at in found:
        columns[at] = np.full(table.n_rows, np.nan, np.float32)
    return replace(data, table=replace(table, data=columns, is_complete=False))
