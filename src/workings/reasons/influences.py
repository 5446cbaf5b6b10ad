"""Scores, each with every row's influence on it.

To first order a score's sampling error is the sum of its rows' influences, so their squares add up
to its variance. That gives an interval without resampling.
"""

import math
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array


class Reading(Enum):
    """The one number that a score needs for each row."""

    IS_RIGHT = auto()
    CHANCE_OF_TRUTH = auto()
    CHANCE_OF_SECOND = auto()  # Of two classes.
    ERROR = auto()


Scorer = Callable[[Array], tuple[float, Array]]  # From readings to the score and the influences.


def _mean(values: Array, shares: Array) -> tuple[float, Array]:
    mean = float(np.einsum("i,i", values, shares))
    influences = values - mean
    influences *= shares
    return mean, influences


def _mean_of(function: Callable[[Array], Array]) -> Callable[[Array, Array], Scorer]:
    return lambda truth, shares: lambda readings: _mean(function(readings), shares)


def _log_chance(chances: Array) -> Array:
    return np.log(np.maximum(chances, np.finfo(float).eps))


def _balanced_accuracy(classes: Array, shares: Array) -> Scorer:
    sizes = np.bincount(classes, shares)
    within, n_classes = shares / sizes[classes], np.count_nonzero(sizes)

    def score(is_right: Array) -> tuple[float, Array]:
        recalls = np.bincount(classes, within * is_right)
        return recalls.sum() / n_classes, within * (is_right - recalls[classes]) / n_classes

    return score


def _roc_auc(classes: Array, shares: Array) -> Scorer:
    """By DeLong's placements: the share of the other class that a row is rightly ranked past."""
    sizes = np.bincount(classes, shares)
    within, is_second = shares / sizes[classes], classes == len(sizes) - 1

    def score(chances: Array) -> tuple[float, Array]:
        ranks = np.unique(chances, return_inverse=True)[1]
        firsts, seconds = (np.bincount(ranks, within * own) for own in (~is_second, is_second))
        below, above = firsts.cumsum() - firsts / 2, 1 - seconds.cumsum() + seconds / 2
        area = float(np.einsum("i,i", below, seconds))
        return area, within * (np.where(is_second, below[ranks], above[ranks]) - area)

    return score


def _root_mean_square(amounts: Array, shares: Array) -> Scorer:
    def score(errors: Array) -> tuple[float, Array]:
        square, influences = _mean(errors * errors, shares)
        return -math.sqrt(square), influences / (-2 * math.sqrt(square) or 1)

    return score


def _r2(amounts: Array, shares: Array) -> Scorer:
    variance, of_variance = _mean((amounts - _mean(amounts, shares)[0]) ** 2, shares)
    scaled_shares, of_variance = -shares / variance, of_variance / variance

    def score(errors: Array) -> tuple[float, Array]:
        squares = errors * errors
        unexplained = -float(np.einsum("i,i", squares, scaled_shares))
        squares -= unexplained * variance
        squares *= scaled_shares
        squares += unexplained * of_variance
        return 1 - unexplained, squares

    return score


class Metric(NamedTuple):
    reading: Reading
    scorer: Callable[[Array, Array], Scorer]  # From the targets, and weights that add up to 1.


# By scikit-learn's names, in which more is always better.
METRICS = {
    "accuracy": Metric(Reading.IS_RIGHT, _mean_of(np.asarray)),
    "balanced_accuracy": Metric(Reading.IS_RIGHT, _balanced_accuracy),
    "neg_log_loss": Metric(Reading.CHANCE_OF_TRUTH, _mean_of(_log_chance)),
    "roc_auc": Metric(Reading.CHANCE_OF_SECOND, _roc_auc),
    "r2": Metric(Reading.ERROR, _r2),
    "neg_mean_squared_error": Metric(Reading.ERROR, _mean_of(lambda errors: -errors * errors)),
    "neg_root_mean_squared_error": Metric(Reading.ERROR, _root_mean_square),
    "neg_mean_absolute_error": Metric(Reading.ERROR, _mean_of(lambda errors: -np.abs(errors))),
}
