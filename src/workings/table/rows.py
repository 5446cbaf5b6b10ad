"""Rows of a user's table or column, in its own types."""

from typing import Any

import numpy as np

from workings.engines.compiling import Array


def taken(table: Any, rows: Array) -> Any:
    """A copy of some rows of an array, a frame or a series."""
    if isinstance(table, np.ndarray) and not table.flags.c_contiguous:
        return table[rows]  # `take` would first copy it all.
    return table.take(rows, axis=0) if hasattr(table, "take") else table[rows]
