"""The two nearest centres of sixteen rows at once, in single precision with a bound on the error.

‖x − c‖² = ‖x‖² + (‖c‖² − 2x·c), and the part in brackets is a matrix product. Rows and centres
are first moved to a common origin and unit, so that singles hold them well.
"""

from typing import Any, NamedTuple

import numpy as np

from workings.engines import simd
from workings.engines.compiling import Array, inline, subroutine, unsigned
from workings.engines.instructions import fma
from workings.engines.lanes import (
    WIDTH,
    Lanes,
    filled,
    larger,
    load,
    root,
    smaller,
    store,
    zeros,
)
from workings.engines.simd import where_greater
from workings.engines.singles import store_columns

NEAREST, LEAD = -2, -1  # The rows of a panel that get the results.
_GROUP = 4  # Centres that share each load of the rows.
_ROUNDING, _UNDERFLOW = 2.0**-24, 1e-30

Leaders = tuple[Lanes, Lanes, Lanes]  # The nearest centre, its score, and the next score.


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
    """Features run down it, and the sixteen rows across."""
    return np.empty((simd.padded(n_features) + 2, WIDTH), np.float32)


@inline
def set_centre(screen: Screen, centres: Array, centre: int) -> None:
    length = 0.0
    for column in range(centres.shape[1]):
        value = (centres[centre, column] - screen.origin[column]) * screen.per_unit
        screen.doubled[centre, column] = -2 * value
        length += value * value
    screen.lengths[centre] = length


@inline
def _four_features(screen: Screen, rows: Array, row: int, column: int, count: int) -> Any:
    values = simd.load_up_to(rows, row * rows.shape[1] + column, count)
    return (values - simd.load_up_to(screen.origin, column, count)) * simd.splat(screen.per_unit)


@inline
def _put_square(
    screen: Screen,
    rows: Array,
    four: tuple[int, int, int, int],
    column: int,
    count: int,
    panel: Array,
    place: int,
) -> None:
    square = (
        _four_features(screen, rows, four[0], column, count),
        _four_features(screen, rows, four[1], column, count),
        _four_features(screen, rows, four[2], column, count),
        _four_features(screen, rows, four[3], column, count),
    )
    store_columns(panel, column * WIDTH + place, WIDTH, square)


@inline
def fill_panel(screen: Screen, rows: Array, picks: Array, panel: Array) -> None:
    """With sixteen rows, four by four features at a time."""
    rest = rows.shape[1] % simd.LANES
    whole = rows.shape[1] - rest
    for place in range(0, WIDTH, simd.LANES):
        four = picks[place], picks[place + 1], picks[place + 2], picks[place + 3]
        for column in range(0, whole, simd.LANES):
            _put_square(screen, rows, four, column, simd.LANES, panel, place)
        if rest:
            _put_square(screen, rows, four, whole, rest, panel, place)


@inline
def _offer(leaders: Leaders, score: Lanes, centre: int) -> Leaders:
    nearest, least, second = leaders
    nearest = where_greater(least, score, filled(score, centre), nearest)
    return nearest, smaller(least, score), smaller(second, larger(least, score))


@inline
def _lead(length: Lanes, least: Lanes, second: Lanes, width: int) -> Lanes:
    """How much farther than the likely nearest all other centres surely are.

    A square D is out by at most γ(‖x‖ + ‖c‖)² ≤ γ(8‖x‖² + 2D), since ‖c‖ ≤ ‖x‖ + √D. So the
    centre is certain if the lead is positive. After an overflow the lead is NaN.
    """
    gamma = (width + 8) * _ROUNDING
    error = length * (8 * gamma) + _UNDERFLOW
    upper = (length + least + error) * (1 + 4 * gamma)
    return root((length + second - error) * (1 - 4 * gamma)) - root(upper)


@subroutine
def screen_panel(screen: Screen, panel: Array) -> None:
    doubled, lengths, width, like = screen.doubled, screen.lengths, len(screen.origin), zeros(panel)
    leaders = like, filled(like, np.inf), filled(like, np.inf)
    for centre in range(0, len(lengths), _GROUP):
        a, b = filled(like, lengths[centre]), filled(like, lengths[centre + 1])
        c, d = filled(like, lengths[centre + 2]), filled(like, lengths[centre + 3])
        for column in range(width):
            values, at = load(panel, column * WIDTH, like), unsigned(column)
            a = fma(values, filled(like, doubled[unsigned(centre), at]), a)
            b = fma(values, filled(like, doubled[unsigned(centre + 1), at]), b)
            c = fma(values, filled(like, doubled[unsigned(centre + 2), at]), c)
            d = fma(values, filled(like, doubled[unsigned(centre + 3), at]), d)
        leaders = _offer(_offer(leaders, a, centre), b, centre + 1)
        leaders = _offer(_offer(leaders, c, centre + 2), d, centre + 3)
    even = odd = like
    for column in range(0, width, 2):  # The panel has zeros after an odd number of features.
        values, more = load(panel, column * WIDTH, like), load(panel, (column + 1) * WIDTH, like)
        even, odd = fma(values, values, even), fma(more, more, odd)
    store(panel, (len(panel) + NEAREST) * WIDTH, leaders[0])
    store(panel, (len(panel) + LEAD) * WIDTH, _lead(even + odd, leaders[1], leaders[2], width))
