"""Columns that only name the rows, with which a tree would learn each row by heart."""

from dataclasses import replace

import numpy as np

from workings.engines.compiling import Array
from workings.notices import listed
from workings.table.schema import Kind
from workings.table.training import TrainingData

_FEWEST_LEVELS, _LEAST_SHARE = 20, 0.95


def _names_rows(codes: Array, sizes: Array | None) -> bool:
    is_known = codes == codes
    n_levels = np.count_nonzero(np.bincount(codes[is_known].astype(np.intp)))
    n_rows = is_known.sum() if sizes is None else sizes[is_known].sum()
    return bool(n_levels >= max(_FEWEST_LEVELS, _LEAST_SHARE * n_rows))


def _identifiers(data: TrainingData, sizes: Array | None) -> list[int]:
    return [
        at
        for at, column in sorted(data.table.schema.special.items())
        if column.kind == Kind.NOMINAL
        and len(column.levels) >= _FEWEST_LEVELS
        and _names_rows(data.table.column(at), sizes)
    ]


def identifier_conventions(data: TrainingData, sizes: Array | None) -> list[str]:
    names = list(map(data.table.schema.name, _identifiers(data, sizes)))
    return [f"Not split on, since nearly every row has its own label: {listed(names)}."] * bool(
        names
    )


def without_identifiers(data: TrainingData, sizes: Array | None) -> TrainingData:
    """With gaps in place of labels that hardly ever repeat. A row stands for `sizes` of them."""
    if not (found := _identifiers(data, sizes)):
        return data
    table = data.table
    columns = list(map(table.column, range(table.schema.n_columns)))
    for at in found:
        columns[at] = np.full(table.n_rows, np.nan, np.float32)
    return replace(data, table=replace(table, data=columns, is_complete=False))
