"""The row weights of AdaBoost, which add up to 1."""

import numpy as np

from workings.engines.compiling import Array, kernel, unsigned, vectorised_kernel

LEAST_WEIGHT = float(np.finfo(float).eps)  # So that a row can always come back.
_ROWS_PER_SUM = 256  # Adding up in two stages keeps the rounding error small.


@kernel
def wrong_and_right(weights: Array, is_wrong: Array) -> tuple[float, float]:
    """The weight of the rows that a member got wrong, and of the others.

    `is_wrong` holds bytes, since multiplying by a boolean compiles to a jump.
    """
    wrong = right = 0.0
    for first in range(0, len(weights), _ROWS_PER_SUM):
        some_wrong = some_right = 0.0
        for row in range(unsigned(first), unsigned(min(first + _ROWS_PER_SUM, len(weights)))):
            share = weights[row] * is_wrong[row]
            some_wrong += share
            some_right += weights[row] - share
        wrong, right = wrong + some_wrong, right + some_right
    return wrong, right


@vectorised_kernel
def reweigh(weights: Array, is_wrong: Array, if_wrong: float, if_right: float) -> None:
    for row in range(len(weights)):
        weight = weights[row] * (if_wrong if is_wrong[row] else if_right)
        weights[row] = weight if weight > LEAST_WEIGHT else LEAST_WEIGHT
