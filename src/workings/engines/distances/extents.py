"""How far each column's values spread."""

import numpy as np

from workings.engines.compiling import Array, vectorised_kernel


def extents(points: Array) -> tuple[Array, bool]:
    """Each column's range, which is 0 if it has no value, and whether there is any gap."""
    lows, highs = np.full(points.shape[1], np.inf), np.full(points.shape[1], -np.inf)
    n_gaps = _widen(points, lows, highs)
    with np.errstate(over="ignore"):
        return np.maximum(highs - lows, 0), n_gaps > 0


@vectorised_kernel
def _widen(points: Array, lows: Array, highs: Array) -> int:
    n_gaps = 0
    for row in range(len(points)):
        for column in range(points.shape[1]):
            value = points[row, column]
            lows[column] = value if value < lows[column] else lows[column]
            highs[column] = value if value > highs[column] else highs[column]
            n_gaps += value != value
    return n_gaps
