"""What happens as the threshold for calling a row positive falls from top to bottom."""

from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.evaluation.confusion import rate

_N_BINS = 10


class Sweep(NamedTuple):
    """The true and false positives at or above each distinct score, starting from none."""

    thresholds: Array
    hits: Array
    alarms: Array

    @classmethod
    def of(cls, is_positive: Array, scores: Array, weights: Array) -> "Sweep":
        order = np.argsort(-scores)
        scores, weights, is_positive = scores[order], weights[order], is_positive[order]
        ends = np.flatnonzero(np.append(scores[1:] != scores[:-1], True))
        return cls(
            np.append(np.inf, scores[ends]),
            np.append(0, np.cumsum(weights * is_positive)[ends]),
            np.append(0, np.cumsum(weights * ~is_positive)[ends]),
        )

    @property
    def recalls(self) -> Array:
        return rate(self.hits, self.hits[-1])

    @property
    def false_alarm_rates(self) -> Array:
        return rate(self.alarms, self.alarms[-1])

    @property
    def precisions(self) -> Array:
        return rate(self.hits, self.hits + self.alarms)

    @property
    def pairs_in_order(self) -> float:
        """Of a positive and a negative row, with the positive higher. A tie counts as half."""
        return float(np.diff(self.alarms) @ (self.hits[1:] + self.hits[:-1]) / 2)

    @property
    def roc_auc(self) -> float:
        return float(rate(self.pairs_in_order, self.hits[-1] * self.alarms[-1]))

    @property
    def average_precision(self) -> float:
        return float(np.diff(self.recalls) @ self.precisions[1:])

    def at(self, thresholds: Array) -> Array:
        """The step at which exactly the rows above each threshold are positive."""
        return np.searchsorted(-self.thresholds, -thresholds) - 1


class Calibration(NamedTuple):
    """For each tenth of the range of probabilities that has any rows."""

    predicted: Array
    observed: Array
    rows: Array

    @classmethod
    def of(cls, came_true: Array, probabilities: Array, weights: Array) -> "Calibration":
        bins = np.searchsorted(np.linspace(0, 1, _N_BINS + 1)[1:-1], probabilities)
        totals = np.bincount(bins, weights)
        predicted, observed = (
            np.bincount(bins, weights * values)[totals > 0] / totals[totals > 0]
            for values in (probabilities, came_true)
        )
        return cls(predicted, observed, totals[totals > 0])
