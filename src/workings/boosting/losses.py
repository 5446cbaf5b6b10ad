"""The losses by name, the score that each starts from, and the way from a score to a prediction."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from workings.engines import losses
from workings.engines.boosting.quantiles import weighted_quantile
from workings.engines.compiling import Array
from workings.engines.ties import settle_ties

_LEAST_SHARE = 1e-15  # For a class whose rows have no weight.


class Loss(NamedTuple):
    code: int
    quantile: float = 0.5
    factor: float = 1.0  # Absolute error is twice the pinball loss for the median.

    @property
    def is_logarithmic(self) -> bool:
        """Whether a score is the logarithm of odds or of a mean."""
        return self.code not in (losses.SQUARED, losses.PINBALL)


REGRESSION_LOSSES = {
    "squared_error": Loss(losses.SQUARED),
    "absolute_error": Loss(losses.PINBALL, factor=2.0),
    "quantile": Loss(losses.PINBALL),
    "poisson": Loss(losses.POISSON),
    "gamma": Loss(losses.GAMMA),
}


def check_targets(loss: Loss, targets: Array) -> None:
    least, greatest = targets.min(), targets.max()
    if loss.code == losses.POISSON and (least < 0 or greatest == 0):
        raise ValueError("loss='poisson' needs targets that are from 0 up, and not all 0.")
    if loss.code == losses.GAMMA and least <= 0:
        raise ValueError(f"loss='gamma' needs targets above 0, but one is {least:g}.")


def class_masses(targets: Array, masses: Array, n_classes: int) -> Array:
    """Balanced classes come out exactly equal, despite rounding."""
    totals = np.bincount(targets.astype(np.intp), masses, n_classes)
    return np.where(np.abs(totals - totals[0]) < 1e-11 * totals[0], totals[0], totals)


def starting_scores(loss: Loss, targets: Array, masses: Array, n_classes: int) -> Array:
    """The constant that has the least loss: one for each class, or one in all."""
    if not masses.any():
        raise ValueError("Every row that is not held out has a weight of zero.")
    if n_classes:
        shares = class_masses(targets, masses, n_classes) / masses.sum()
        logs = np.log(np.maximum(shares, _LEAST_SHARE))
        return np.diff(logs) if n_classes == 2 else logs - logs.mean()
    if loss.code == losses.PINBALL:
        return np.array([weighted_quantile(targets, masses, loss.quantile)])
    mean = targets[0] + np.average(targets - targets[0], weights=masses)
    return np.array([np.log(max(mean, np.finfo(float).tiny)) if loss.is_logarithmic else mean])


def outputs_of(loss: Loss, scores: Array) -> Array:
    """Probabilities of shape (rows, classes), or amounts of shape (rows,)."""
    if loss.code not in (losses.LOGISTIC, losses.SOFTMAX):
        return np.exp(scores[:, 0]) if loss.is_logarithmic else scores[:, 0]
    shares = (
        expit(scores * (-1.0, 1.0)) if loss.code == losses.LOGISTIC else softmax(scores, axis=1)
    )
    settle_ties(shares)
    return shares
