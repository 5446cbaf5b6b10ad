"""Rows that have too few values for any cluster to be called theirs."""

import math

import numpy as np

from workings.engines.compiling import Array
from workings.notices import counted, listed, warn
from workings.table.encoded import Encoded
from workings.table.schema import Kind

UNPLACED = -1
_LEAST_SHARE = 0.4


def count_values(table: Encoded) -> Array | None:
    """How many values each row has, or None if the table is known to have no gaps."""
    if table.is_complete:
        return None
    counts = np.zeros(table.n_rows, np.int32)
    for position in range(table.schema.n_columns):
        column, values = table.schema[position], table.column(position)
        # A column with one label is a tick box, in which a gap means "no".
        counts += (column.kind == Kind.NOMINAL and len(column.levels) == 1) | (values == values)
    return counts


def fewest_values(counts: Array | None, n_columns: int, weights: Array | None) -> int:
    """What a row needs to be placed: 40% as many values as the average training row."""
    usual = n_columns if counts is None else np.average(counts, weights=weights)
    return max(1, math.ceil(_LEAST_SHARE * usual - 1e-9))


def warn_too_empty(rows: Array, fewest: int) -> None:
    warn(
        f"{counted(len(rows), 'row is', 'rows are')} too empty to place, with fewer than "
        f"{counted(fewest, 'value')}: {listed((rows + 1).tolist())}, counting from 1. "
        f"The label of such a row is {UNPLACED}."
    )
