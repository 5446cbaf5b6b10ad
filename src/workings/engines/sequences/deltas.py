"""Viterbi's trellis, in logs: δ(t, j) = maxᵢ (δ(t−1, i) + ln a(i, j)) + ln b(t, j).

Back-pointers are not stored. Only the one on the path is needed at each position, and it is found
again from δ.
"""

import math

from workings.engines import lanes
from workings.engines.compiling import Array, inline, kernel, unsigned
from workings.engines.instructions import element, select
from workings.engines.sequences.chain import Chain
from workings.engines.simd import LANES, load, load_up_to, splat, store, where_greater

TIE = 1e-12  # Logs so close are equal, and the first state wins.


@inline
def _step(deltas: Array, row: int, matrix: Array, seen: Array) -> None:
    n_states, width = matrix.shape
    source, wide = row * width, n_states - n_states % lanes.WIDTH
    for column in range(0, wide, lanes.WIDTH):
        strip = lanes.zeros(deltas) - math.inf
        for state in range(n_states):
            moves = lanes.load(matrix, state * width + column, strip)
            strip = lanes.larger(strip, moves + element(deltas, source + state))
        lanes.store(deltas, source + width + column, strip + lanes.load(seen, column, strip))
    for column in range(wide, width, LANES):
        best = splat(element(deltas, source)) + load(matrix, column)
        for state in range(1, n_states):
            offer = splat(element(deltas, source + state)) + load(matrix, state * width + column)
            best = where_greater(offer, best, offer, best)
        store(deltas, source + width + column, best + load_up_to(seen, column, n_states - column))


@kernel
def fill_deltas(
    chain: Chain, table: Array, codes: Array, bounds: Array, resumed: bool, deltas: Array
) -> None:
    """Row t + 1 is for position t. If `resumed`, row 0 is from the position before."""
    for sequence in range(len(bounds) - 1):
        first = bounds[sequence]
        if not resumed:
            for state in range(len(chain.onward)):
                deltas[first + 1, state] = chain.start[state] + table[codes[first], state]
            first += 1
        for row in range(first, bounds[sequence + 1]):
            _step(deltas, row, chain.onward, table[unsigned(codes[unsigned(row)])])


@kernel
def trace(chain: Chain, deltas: Array, bounds: Array, after: int, path: Array, logs: Array) -> None:
    """Follow the back-pointers from the state `after`, or from the end if that is no state."""
    n_states, width = chain.onward.shape
    for sequence in range(len(logs)):
        state, stop = after, bounds[sequence + 1]
        for row in range(stop, bounds[sequence], -1):
            at, moves = row * width, state * width
            best, state = element(deltas, at) + element(chain.backward, moves), 0
            for other in range(1, n_states):
                offer = element(deltas, at + other) + element(chain.backward, moves + other)
                state = select(offer > best + TIE, other, state)
                best = offer if offer > best else best
            path[unsigned(row - 1)] = state
        logs[sequence] = deltas[stop, path[stop - 1]]
