"""Values so far from a column's others that no estimate of its spread should include them."""

import numpy as np

from workings.engines.compiling import Array
from workings.table.encoded import Encoded
from workings.table.schema import Kind

_WIDE_GAP = 20  # Times the range of all the values on its near side.
_FEWEST_VALUES = 8


def wild_values(values: Array) -> Array:
    """Which lie beyond a wide, empty gap outside the quartiles, as a code such as 99999 would."""
    known = np.sort(values[values == values]).astype(float)
    is_wild = np.zeros(len(values), bool)
    quarter = len(known) // 4
    if len(known) < _FEWEST_VALUES or known[quarter] == known[-1 - quarter]:
        return is_wild
    for side, ordered in ((1, known), (-1, -known[::-1])):
        outer = ordered[-1 - quarter :]
        with np.errstate(over="ignore"):
            is_gap = np.diff(outer) > _WIDE_GAP * (outer[:-1] - ordered[quarter])
        if is_gap.any():
            is_wild |= side * values > outer[is_gap.argmax()]
    return is_wild


def wild_cells(table: Encoded) -> dict[int, Array]:
    """For each column of numbers or dates that has any."""
    columns = range(table.schema.n_columns)
    numbers = (c for c in columns if table.schema[c].kind in (Kind.CONTINUOUS, Kind.TIME))
    return {
        c: is_wild for c in numbers if (is_wild := wild_values(table.column(c).astype(float))).any()
    }
