"""Finding the least of many numbers, and keeping track of it as they change."""

import numpy as np

from workings.engines.clustering.centres import TIE
from workings.engines.compiling import Array, inline, subroutine, unsigned
from workings.engines.instructions import trailing_zeros
from workings.engines.lanes import WIDTH, at_most, load, zeros


@subroutine
def first_least(
    values: Array, shift: int, penalties: Array, first: int, stop: int
) -> tuple[int, float]:
    """The i from `first` to `stop` with the least values[shift + i] + penalties[i], and that."""
    best, least, like = first, np.inf, zeros(values)
    for start in range(first, stop, WIDTH):
        hopeful = (1 << min(stop - start, WIDTH)) - 1
        if start + WIDTH <= stop:
            sums = load(values, shift + start, like) + load(penalties, start, like)
            hopeful = at_most(sums, least * (1 - TIE))
        while hopeful:
            at = start + trailing_zeros(hopeful)
            value = values[unsigned(shift + at)] + penalties[unsigned(at)]
            if value < least * (1 - TIE):
                best, least = at, value
            hopeful &= hopeful - 1
        if least == 0:
            break
    return best, least


def tournament_size(n_values: int) -> int:
    """A tournament holds the winner of each match. Match m is between the winners of 2m and 2m + 1.

    The values themselves come after the matches, and the champion is that of match 1.
    """
    return max(2, 1 << (n_values - 1).bit_length())


@inline
def _winner(winners: Array, values: Array, match: int) -> int:
    if match < len(winners):
        return winners[unsigned(match)]
    return min(match - len(winners), len(values) - 1)


@inline
def _play(winners: Array, values: Array, match: int) -> None:
    left, right = _winner(winners, values, 2 * match), _winner(winners, values, 2 * match + 1)
    is_upset = values[unsigned(right)] < values[unsigned(left)] * (1 - TIE)
    winners[unsigned(match)] = right if is_upset else left


@subroutine
def play_all(winners: Array, values: Array) -> None:
    for match in range(len(winners) - 1, 0, -1):
        _play(winners, values, match)


@subroutine
def change_value(winners: Array, values: Array, position: int, value: float) -> None:
    values[position] = value
    match = (len(winners) + position) // 2
    while match:
        _play(winners, values, match)
        match //= 2
