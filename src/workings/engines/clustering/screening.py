"""The two nearest centres of sixteen rows at once, in single precision with a bound on the error.

‖x − c‖² = ‖x‖² + (‖c‖² − 2x·c), and the part in brackets is a matrix product. Rows and centres
are first moved to a common origin and unit, so that singles hold them well.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from workings.engines.clustering.lanes import SINGLE_LANES, splat_single, where_single_below
from workings.engines.compiling import Array, inline, subroutine, unsigned
from workings.engines.simd import load, store
from workings.engines.svm.lanes import fma_singles

PANEL = 2 * SINGLE_LANES
_GROUP = 4  # Centres that share each load of the rows.
_ROUNDING, _UNDERFLOW = 2.0**-24, 1e-30
_NEAREST, _LEAST, _SECOND, _LENGTH = range(4)

Leaders = tuple[Any, Any, Any]  # Vectors: the nearest centre, its score, and the next score.


class Screen(NamedTuple):
    origin: Array
    per_unit: float
    doubled: Array  # −2c, of shape (centres, features), padded to whole groups.
    lengths: Array  # ‖c‖², and infinity for the padding.

    @classmethod
    def empty(cls, n_centres: int, origin: Array, unit: float) -> "Screen":
        padded = -(-n_centres // _GROUP) * _GROUP
        doubled = np.zeros((padded, len(origin)), np.float32)
        return cls(origin, 1 / unit, doubled, np.full(padded, np.inf, np.float32))


def new_panel(n_features: int) -> Array:
    """A column for each row: its features, and then the four results."""
    return np.zeros((n_features + 4, PANEL), np.float32)


@inline
def set_centre(screen: Screen, centres: Array, centre: int) -> None:
    length = 0.0
    for column in range(centres.shape[1]):
        value = (centres[centre, column] - screen.origin[column]) * screen.per_unit
        screen.doubled[centre, column] = -2 * value
        length += value * value
    screen.lengths[centre] = length


@inline
def put_row(screen: Screen, rows: Array, row: int, panel: Array, place: int) -> None:
    values, origin, per_unit = rows[unsigned(row)], screen.origin, screen.per_unit
    for column in range(unsigned(len(values))):
        panel[column, unsigned(place)] = (values[column] - origin[column]) * per_unit


@inline
def _offer(leaders: Leaders, score: Any, centre: int) -> Leaders:
    nearest, least, second = leaders
    loser = where_single_below(least, score, score, least)
    return (
        where_single_below(score, least, splat_single(np.float32(centre)), nearest),
        where_single_below(score, least, score, least),
        where_single_below(loser, second, loser, second),
    )


@inline
def _add_multiple(sums: tuple[Any, Any], factor: float, low: Any, high: Any) -> tuple[Any, Any]:
    times = splat_single(factor)
    return fma_singles(times, low, sums[0]), fma_singles(times, high, sums[1])


@inline
def _twice(value: float) -> tuple[Any, Any]:
    vector = splat_single(np.float32(value))
    return vector, vector


@subroutine
def screen_panel(screen: Screen, panel: Array) -> None:
    doubled, lengths, width = screen.doubled, screen.lengths, len(screen.origin)
    zero, far = _twice(0.0)[0], _twice(np.inf)[0]
    first = last = (zero, far, far)
    for centre in range(0, len(lengths), _GROUP):
        a, b = _twice(lengths[centre]), _twice(lengths[centre + 1])
        c, d = _twice(lengths[centre + 2]), _twice(lengths[centre + 3])
        for column in range(width):
            low, high = load(panel, column * PANEL), load(panel, column * PANEL + SINGLE_LANES)
            a = _add_multiple(a, doubled[unsigned(centre), unsigned(column)], low, high)
            b = _add_multiple(b, doubled[unsigned(centre + 1), unsigned(column)], low, high)
            c = _add_multiple(c, doubled[unsigned(centre + 2), unsigned(column)], low, high)
            d = _add_multiple(d, doubled[unsigned(centre + 3), unsigned(column)], low, high)
        first, last = _offer(first, a[0], centre), _offer(last, a[1], centre)
        first, last = _offer(first, b[0], centre + 1), _offer(last, b[1], centre + 1)
        first, last = _offer(first, c[0], centre + 2), _offer(last, c[1], centre + 2)
        first, last = _offer(first, d[0], centre + 3), _offer(last, d[1], centre + 3)
    _keep(panel, width, 0, first)
    _keep(panel, width, SINGLE_LANES, last)


@inline
def _keep(panel: Array, width: int, place: int, leaders: Leaders) -> None:
    length = _twice(0.0)[0]
    for column in range(width):
        values = load(panel, column * PANEL + place)
        length = fma_singles(values, values, length)
    store(panel, (width + _NEAREST) * PANEL + place, leaders[0])
    store(panel, (width + _LEAST) * PANEL + place, leaders[1])
    store(panel, (width + _SECOND) * PANEL + place, leaders[2])
    store(panel, (width + _LENGTH) * PANEL + place, length)


@inline
def verdict(panel: Array, width: int, place: int) -> tuple[int, float]:
    """The likely nearest centre, and how much farther all others surely are, in the screen's unit.

    A square D is out by at most γ(‖x‖ + ‖c‖)² ≤ γ(8‖x‖² + 2D), since ‖c‖ ≤ ‖x‖ + √D. So the
    centre is certain if the lead is positive. After an overflow the lead is NaN.
    """
    results, at = panel[width:], unsigned(place)
    gamma, length = (width + 6) * _ROUNDING, float(results[_LENGTH, at])
    error = 8 * gamma * length + _UNDERFLOW
    upper = (length + results[_LEAST, at] + error) * (1 + 4 * gamma)
    lower = (length + results[_SECOND, at] - error) * (1 - 4 * gamma)
    return int(results[_NEAREST, at]), math.sqrt(lower) - math.sqrt(upper)
