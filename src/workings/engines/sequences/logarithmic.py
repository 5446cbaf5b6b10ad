"""Forward and backward in logs, for when scaling would lose a state. See `scaled` for the terms.

It is many times slower, and never fails. An impossible sequence has no share in any state.
"""

import math

from workings.engines.compiling import Array, kernel, subroutine
from workings.engines.sequences.chain import Chain
from workings.engines.sequences.scaled import Room

_UNFELT = -50.0  # A term so far below the largest does not change a sum.


@subroutine
def _log_dot(left: Array, right: Array, n_states: int) -> float:
    """ln Σ exp(left + right)"""
    peak, total = -math.inf, 0.0
    for state in range(n_states):
        peak = max(peak, left[state] + right[state])
    for state in range(n_states):
        gap = left[state] + right[state] - peak
        if gap > _UNFELT:
            total += math.exp(gap)
    return peak + math.log(total)


@kernel
def forward(
    chain: Chain, table: Array, codes: Array, bounds: Array, resumed: bool, room: Room, logs: Array
) -> bool:
    alphas, n_states = room.alphas, len(chain.onward)
    for sequence in range(len(logs)):
        logs[sequence] = 0.0
        for row in range(bounds[sequence], bounds[sequence + 1]):
            for state in range(n_states):
                before = chain.start[state]
                if row > bounds[sequence] or resumed:
                    before = _log_dot(alphas[row], chain.backward[state], n_states)
                alphas[row + 1, state] = before + table[codes[row], state]
            total = _log_dot(alphas[row + 1], chain.backward[n_states], n_states)
            logs[sequence] += total
            room.scales[row] = -total if total > -math.inf else 0.0
            for state in range(n_states):
                alphas[row + 1, state] += room.scales[row]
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
    pulls, n_states = room.pulls, len(chain.onward)
    for sequence in range(len(bounds) - 2, -1, -1):
        last = bounds[sequence + 1] - 1
        for row in range(last, bounds[sequence] - 1, -1):
            for state in range(n_states):
                alpha, beta, onward = room.alphas[row + 1, state], 0.0, chain.onward[state]
                if row < last or continued:
                    beta = _log_dot(onward, pulls[row + 1], n_states)
                    for following in range(len(moves)):
                        move = alpha + onward[following] + pulls[row + 1, following]
                        moves[state, following] += math.exp(move)
                room.betas[row, state], shares[row, state] = beta, math.exp(alpha + beta)
                pulls[row, state] = room.scales[row] + table[codes[row], state] + beta
    return True
