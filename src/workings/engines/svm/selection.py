"""Find how far the problem is from solved, and choose the rows to work on next."""

from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, inline, kernel, subroutine, unsigned
from workings.engines.svm.dual import Dual, gain_offset, loss_offset


class Survey(NamedTuple):
    top: float  # The largest gain.
    bottom: float  # The least loss.
    n_unsettled: int
    sum_of_squares: float  # Of β.

    @property
    def gap(self) -> float:
        return self.top - self.bottom


class Slopes(NamedTuple):
    """What each row would gain by rising, and lose by falling. Infinite where it cannot."""

    gains: Array
    losses: Array

    def are_unsettled(self, state: Survey) -> Array:
        return (self.gains >= state.bottom) | (self.losses <= state.top)


@kernel
def survey(dual: Dual, slopes: Slopes) -> tuple[float, float, int, float]:
    """Fill in the slopes. Gives the fields of a `Survey`.

    A row is settled if it is in no pair whose move would raise the objective.
    """
    gains, losses = slopes
    top, bottom, squares = -np.inf, np.inf, 0.0
    for row in range(len(gains)):
        at = unsigned(row)
        gains[at] = dual.residuals[at] + gain_offset(dual, row)
        losses[at] = dual.residuals[at] + loss_offset(dual, row)
        top, bottom = max(top, gains[at]), min(bottom, losses[at])
        squares += dual.betas[at] * dual.betas[at]
    unsettled = 0
    for row in range(len(gains)):
        unsettled += (gains[unsigned(row)] >= bottom) | (losses[unsigned(row)] <= top)
    return top, bottom, unsettled, squares


@inline
def _replace_least(keys: Array, rows: Array, size: int, key: float, row: int) -> None:
    """In a heap with its least key first."""
    at, child = 0, 1
    while child < size:
        child += keys[unsigned(min(child + 1, size - 1))] < keys[unsigned(child)]
        if keys[unsigned(child)] >= key:
            break
        keys[unsigned(at)], rows[unsigned(at)] = keys[unsigned(child)], rows[unsigned(child)]
        at, child = child, 2 * child + 1
    keys[unsigned(at)], rows[unsigned(at)] = key, row


@subroutine
def _mark_largest(
    slopes: Array, sign: float, limit: float, most: int, marks: Array, keys: Array, rows: Array
) -> int:
    """Mark and count up to `most` more rows, those of the largest sign·slope above `limit`."""
    for at in range(most):
        keys[at], rows[at] = limit, -1
    for row in range(len(slopes)):
        key = sign * slopes[unsigned(row)]
        if key > keys[0] and not marks[unsigned(row)]:
            _replace_least(keys, rows, most, key, row)
    count = 0
    for at in range(most):
        if rows[at] >= 0:
            marks[rows[at]] = True
            count += 1
    return count


@kernel
def _mark_violators(
    slopes: Slopes, top: float, bottom: float, marks: Array, keys: Array, rows: Array
) -> None:
    """Mark len(keys) more rows: half of them the best to raise, and the rest the best to lower."""
    found = _mark_largest(slopes.gains, 1.0, bottom, len(keys) // 2, marks, keys, rows)
    _mark_largest(slopes.losses, -1.0, -top, len(keys) - found, marks, keys, rows)


def choose_rows(slopes: Slopes, state: Survey, carried: Array, most: int) -> Array:
    """The carried rows and the worst violators, in the order of the table."""
    marks, count = np.zeros(len(slopes.gains), bool), most - len(carried)
    marks[carried] = True
    heap = np.empty(count), np.empty(count, np.int64)
    _mark_violators(slopes, state.top, state.bottom, marks, *heap)
    return marks.nonzero()[0]
