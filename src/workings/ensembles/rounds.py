"""The rounds of AdaBoost, by SAMME (Zhu, Zou, Rosset and Hastie), for any kind of member.

A member with weighted error ε among K classes gets the say α = rate·(ln((1 − ε)/ε) + ln(K − 1)).
The rows that it got wrong have their weights multiplied by exp(α), and all are scaled to sum to 1.
"""

import math
from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.engines.ensembles.reweighting import LEAST_WEIGHT, reweigh, wrong_and_right
from workings.engines.threads import stop_if_cancelled
from workings.table.training import TrainingData

ROUNDS_SHOWN, ROWS_SHOWN = 5, 15
_ROUNDING = 1e-12


class Ending(Enum):
    """Files hold the position of one of these, so new ones go last."""

    ALL_ROUNDS = "It ran all the rounds that were asked for."
    PERFECT = "The last member gets every row right, so no weight can change."
    CHANCE = "The next member would be no better than chance."
    NO_START = (
        "The first member is no better than chance, so it has no say and every class is tied. "
        "Try a stronger estimator, such as a deeper tree."
    )
    COLLAPSED = (
        "The weights have collapsed onto a few rows, and the error on the rest rounds to nothing. "
        "Lower learning_rate."
    )


class Reweighting(NamedTuple):
    """What a working needs of one of the first rounds. The arrays are for the first rows."""

    weights: Array
    is_wrong: Array
    if_wrong: float
    if_right: float
    new_weights: Array


class Rounds(NamedTuple):
    errors: list[float]
    says: list[float]
    ending: Ending
    shown: list[Reweighting]


def first_weights(data: TrainingData) -> Array:
    given = np.ones(data.n_rows) if data.weights is None else data.weights
    return np.maximum(given / given.sum(), LEAST_WEIGHT)


def boost(
    grow: Callable[[], Array], weights: Array, n_classes: int, n_rounds: int, rate: float
) -> Rounds:
    """`grow` fits a member to `weights`, which change in place, and tells which rows it got wrong.

    Its last member is to be left out if that has no say in the result.
    """
    rounds = Rounds([], [], Ending.ALL_ROUNDS, [])
    for number in range(n_rounds):
        stop_if_cancelled()
        is_wrong = grow()
        wrong, right = wrong_and_right(weights, is_wrong.view(np.uint8))
        error, ending = wrong / (wrong + right), None
        if wrong == 0:
            say, ending = 1.0, Ending.PERFECT
        elif error >= 1 - 1 / n_classes - _ROUNDING:
            say, ending = 0.0, Ending.CHANCE if number else Ending.NO_START
        elif error < _ROUNDING and rate > 1 and number:
            say, ending = 0.0, Ending.COLLAPSED
        else:
            say = rate * (math.log(right / wrong) + math.log(n_classes - 1))
        if say or not number:
            rounds.errors.append(error)
            rounds.says.append(say)
        if ending is not None:
            return rounds._replace(ending=ending)

        # Shrinking the right rows, rather than growing the wrong ones, cannot overflow.
        if_wrong = 1 / (wrong + right * math.exp(-say))
        factors = if_wrong, if_wrong * math.exp(-say)
        before = weights[:ROWS_SHOWN].copy(), is_wrong[:ROWS_SHOWN].copy()
        reweigh(weights, is_wrong, *factors)
        if number < ROUNDS_SHOWN:
            rounds.shown.append(Reweighting(*before, *factors, weights[:ROWS_SHOWN].copy()))
    return rounds
