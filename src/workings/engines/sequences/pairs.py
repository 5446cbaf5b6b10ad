"""The passes of `scaled` and `deltas` for two states, which is the commonest model.

In those, each step waits for the last one's trip through memory. Two numbers can stay in registers.
"""

import math

from workings.engines.compiling import Array, inline, kernel, unsigned
from workings.engines.instructions import element, fma, set_element
from workings.engines.sequences.chain import Chain
from workings.engines.sequences.deltas import TIE
from workings.engines.sequences.scaled import FLOOR, LIMIT, SMALL, Room

Pair = tuple[float, float]


@inline
def _get(rows: Array, row: int) -> Pair:
    return element(rows, row * rows.shape[1]), element(rows, row * rows.shape[1] + 1)


@inline
def _put(rows: Array, row: int, first: float, second: float) -> None:
    set_element(rows, row * rows.shape[1], first)
    set_element(rows, row * rows.shape[1] + 1, second)


@kernel
def forward(
    chain: Chain, table: Array, codes: Array, bounds: Array, resumed: bool, room: Room, logs: Array
) -> bool:
    (a00, a01), (a10, a11) = _get(chain.onward, 0), _get(chain.onward, 1)
    for sequence in range(len(logs)):
        last, log, (x0, x1) = bounds[sequence + 1] - 1, 0.0, _get(room.alphas, 0)
        for row in range(bounds[sequence], last + 1):
            b0, b1 = _get(table, codes[unsigned(row)])
            if row > bounds[sequence] or resumed:
                x0, x1 = fma(x0, a00 * b0, x1 * (a10 * b0)), fma(x0, a01 * b1, x1 * (a11 * b1))
            else:
                x0, x1 = chain.start[0] * b0, chain.start[1] * b1
            scale = 1.0
            if x0 + x1 < SMALL or row == last:
                if x0 + x1 < 1 / LIMIT:
                    return False
                scale, log = 1 / (x0 + x1), log + math.log(x0 + x1)
                x0, x1 = x0 * scale, x1 * scale
            set_element(room.scales, row, scale)
            _put(room.alphas, row + 1, x0, x1)
        logs[sequence] = log
    return True


@kernel
def backward(
    chain: Chain,
    table: Array,
    codes: Array,
    bounds: Array,
    continued: bool,
    room: Room,
    shares: Array,
    moves: Array,
) -> bool:
    (a00, a01), (a10, a11) = _get(chain.onward, 0), _get(chain.onward, 1)
    (pull0, pull1), m00, m01, m10, m11 = _get(room.pulls, len(shares)), 0.0, 0.0, 0.0, 0.0
    for sequence in range(len(bounds) - 1):
        last = bounds[sequence + 1] - 1
        for row in range(last, bounds[sequence] - 1, -1):
            (x0, x1), beta0, beta1 = _get(room.alphas, row + 1), 1.0, 1.0
            if row < last or continued:
                beta0 = fma(a00, pull0, fma(a01, pull1, FLOOR))
                beta1 = fma(a10, pull0, fma(a11, pull1, FLOOR))
                m00, m01 = fma(x0, pull0, m00), fma(x0, pull1, m01)
                m10, m11 = fma(x1, pull0, m10), fma(x1, pull1, m11)
            if beta0 + beta1 > LIMIT:
                return False
            _put(shares, row, x0 * beta0, x1 * beta1)
            (b0, b1), scale = _get(table, codes[unsigned(row)]), element(room.scales, row)
            pull0, pull1 = beta0 * (b0 * scale), beta1 * (b1 * scale)
    _put(room.pulls, 0, pull0, pull1)
    if len(moves):
        _put(moves, 0, m00 * a00, m01 * a01)
        _put(moves, 1, m10 * a10, m11 * a11)
    return True


@inline
def _larger(first: float, second: float) -> float:
    return first if first > second else second


@kernel
def fill_deltas(
    chain: Chain, table: Array, codes: Array, bounds: Array, resumed: bool, deltas: Array
) -> None:
    (a00, a01), (a10, a11) = _get(chain.onward, 0), _get(chain.onward, 1)
    for sequence in range(len(bounds) - 1):
        first, (x0, x1) = bounds[sequence], _get(deltas, 0)
        if not resumed:
            b0, b1 = _get(table, codes[first])
            x0, x1, first = chain.start[0] + b0, chain.start[1] + b1, first + 1
            _put(deltas, first, x0, x1)
        for row in range(first, bounds[sequence + 1]):
            b0, b1 = _get(table, codes[unsigned(row)])
            x0, x1 = _larger(x0 + a00, x1 + a10) + b0, _larger(x0 + a01, x1 + a11) + b1
            _put(deltas, row + 1, x0, x1)


@kernel
def trace(chain: Chain, deltas: Array, bounds: Array, after: int, path: Array, logs: Array) -> None:
    """Both states' back-pointers are found, so that no comparison waits for the one before."""
    (a00, a01), (a10, a11) = _get(chain.onward, 0), _get(chain.onward, 1)
    for sequence in range(len(logs)):
        stop = bounds[sequence + 1]
        (x0, x1), (to0, to1) = _get(deltas, stop), _get(chain.backward, after)
        state = path[stop - 1] = int(x1 + to1 > x0 + to0 + TIE)
        logs[sequence] = deltas[stop, state]
        for row in range(stop - 1, bounds[sequence], -1):
            x0, x1 = _get(deltas, row)
            pointers = int(x1 + a10 > x0 + a00 + TIE) + 2 * int(x1 + a11 > x0 + a01 + TIE)
            state = path[unsigned(row - 1)] = (pointers >> state) & 1
