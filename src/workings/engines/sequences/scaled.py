"""Forward and backward in plain probabilities, which are scaled up whenever they get small.

    α(t) = s(t) · (α(t−1)·A) ∘ b(t)        β(t−1) = A·(s(t) · b(t) ∘ β(t))        γ = α ∘ β

One scale s serves all states, so a state that falls 10³⁰⁸ behind is lost. That matters only if
what follows favours it as strongly, and then its β is huge. So each β gets a floor above anything
that rounding could take from it, and a pass reports failure if a β or a scale passes a limit.
"""

import math
from typing import NamedTuple

from workings.engines import lanes
from workings.engines.compiling import Array, inline, kernel, unsigned
from workings.engines.instructions import element, fma, set_element
from workings.engines.products import add_transposed_product
from workings.engines.sequences.chain import Chain
from workings.engines.simd import LANES, load, load_up_to, splat, store, sum_lanes

SMALL, LIMIT, FLOOR = 1e-20, 1e80, 1e-140
NEGLIGIBLE = 1e-120  # The floor alone can give a share up to this.
SAFE_TRANSITION = 1e-50  # If none is less likely, no β can pass the limit.


class Room(NamedTuple):
    """One segment's trellis."""

    alphas: Array  # Row t + 1 is for position t, and row 0 comes from the segment before.
    scales: Array
    betas: Array  # When scaling, one row, which is used again at each position.
    pulls: Array  # s·b∘β. The row after the last position comes from the segment after.


@inline
def _step(
    rows: Array, move: tuple[int, int], matrix: Array, floor: float, seen: Array, plain: Array
) -> None:
    """plain = floor + rows[source]·matrix, and rows[target] = plain ∘ seen."""
    n_states, width = matrix.shape
    source, target, wide = move[0] * width, move[1] * width, n_states - n_states % lanes.WIDTH
    for column in range(0, wide, lanes.WIDTH):
        strip = lanes.zeros(rows) + floor
        for state in range(n_states):
            factor = lanes.filled(strip, element(rows, source + state))
            strip = fma(factor, lanes.load(matrix, state * width + column, strip), strip)
        lanes.store(plain, column, strip)
        lanes.store(rows, target + column, strip * lanes.load(seen, column, strip))
    for column in range(wide, width, LANES):
        sums, others = splat(floor), splat(0.0)  # Two sums, so that neither waits for the other.
        if n_states % 2:
            others = splat(element(rows, source)) * load(matrix, column)
        at = n_states % 2 * width + column
        for state in range(source + n_states % 2, source + n_states, 2):
            sums = fma(splat(element(rows, state)), load(matrix, at), sums)
            others = fma(splat(element(rows, state + 1)), load(matrix, at + width), others)
            at += 2 * width
        sums += others
        store(plain, column, sums)
        store(rows, target + column, sums * load_up_to(seen, column, n_states - column))


@inline
def _begin(rows: Array, row: int, first: Array, seen: Array, plain: Array) -> None:
    """plain = first, and rows[row] = first ∘ seen."""
    for column in range(0, len(first), LANES):
        store(plain, column, load(first, column))
        product = load(first, column) * load_up_to(seen, column, len(seen) - column)
        store(rows, row * len(first) + column, product)


@inline
def _multiply(rows: Array, row: int, factor: float) -> None:
    for at in range(row * rows.shape[1], (row + 1) * rows.shape[1], LANES):
        store(rows, at, load(rows, at) * splat(factor))


@inline
def _total(rows: Array, row: int) -> float:
    sums = splat(0.0)
    for at in range(row * rows.shape[1], (row + 1) * rows.shape[1], LANES):
        sums += load(rows, at)
    return sum_lanes(sums)


@kernel
def forward(
    chain: Chain, table: Array, codes: Array, bounds: Array, resumed: bool, room: Room, logs: Array
) -> bool:
    """Fill in α and the scales, and give each sequence's log-likelihood."""
    alphas, scales = room.alphas, room.scales
    for sequence in range(len(logs)):
        first, last, logs[sequence] = bounds[sequence], bounds[sequence + 1] - 1, 0.0
        for row in range(first, last + 1):
            seen = table[unsigned(codes[unsigned(row)])]
            if row > first or resumed:
                _step(alphas, (row, row + 1), chain.onward, 0.0, seen, room.betas)
            else:
                _begin(alphas, row + 1, chain.start, seen, room.betas)
            total, scales[unsigned(row)] = _total(alphas, row + 1), 1.0
            if total < SMALL or row == last:
                if total < 1 / LIMIT:
                    return False
                scales[row] = 1 / total
                logs[sequence] += math.log(total)
                _multiply(alphas, row + 1, 1 / total)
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
    """Give γ as `shares`. Unless empty, `moves` goes from 0 to Σ ξ, with ξ = α(i)·a·pull(j)."""
    alphas, betas, pulls = room.alphas, room.betas, room.pulls
    n_states, width = chain.onward.shape
    inward, end = chain.backward[:n_states], chain.backward[n_states]
    for sequence in range(len(bounds) - 2, -1, -1):
        last = bounds[sequence + 1] - 1
        for row in range(last, bounds[sequence] - 1, -1):
            seen = table[unsigned(codes[unsigned(row)])]
            if row < last or continued:
                _step(pulls, (row + 1, row), inward, FLOOR, seen, betas)
            else:
                _begin(pulls, row, end, seen, betas)
                for column in range(0, width, LANES):  # No move leads out of a sequence.
                    store(pulls, (row + 1) * width + column, splat(0.0))
            if room.scales[unsigned(row)] != 1:
                _multiply(pulls, row, room.scales[row])
            for state in range(n_states):
                beta = element(betas, state)
                if beta > LIMIT:
                    return False
                share = element(alphas, (row + 1) * width + state) * beta
                set_element(shares, row * n_states + state, share)
    if len(moves):
        add_transposed_product(moves, alphas[1:], pulls[1 : len(shares) + 1])
        for at in range(0, moves.size, LANES):
            store(moves, at, load(moves, at) * load(chain.onward, at))
    return True
