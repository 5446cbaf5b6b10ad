"""How far each row sways a metric: its weight times the metric's slope along that weight.

To first order a metric's sampling error is the sum of its rows' influences, so their squares add up
to its variance. That gives an interval without resampling.
"""

from collections.abc import Callable

import numpy as np

from workings.engines.compiling import Array
from workings.evaluation.confusion import Confusion, rate
from workings.evaluation.metrics import OF_RANKING, AmountMetrics, ClassMetrics, Metrics
from workings.evaluation.ranking import Sweep

_NUDGE = 1e-6


def _slopes_of_rates(metrics: ClassMetrics, name: str) -> Array:
    """A row adds to at most three counts, and the slope along each is found by nudging it."""
    counts, value = np.array(metrics.confusion), metrics[name]
    slopes = np.zeros(counts.shape)
    for place in zip(*counts.nonzero(), strict=True):
        nudged = counts.copy()
        nudged[place] *= 1 + _NUDGE
        change = Confusion(*nudged).named(name, metrics.positive) - value
        slopes[place] = change / (counts[place] * _NUDGE)
    (of_hits, of_actual, of_called), truth, called = slopes, metrics.truth, metrics.predictions
    return of_hits[truth] * (truth == called) + of_actual[truth] + of_called[called]


def _slopes_by_step(sweep: Sweep, name: str) -> tuple[Array, Array]:
    """For a positive row and for a negative one, at each distinct score."""
    hits, alarms, value = sweep.hits, sweep.alarms, getattr(sweep, name)
    if name == "roc_auc":  # DeLong's placements.
        passed, behind = (
            (counts[1:] + counts[:-1]) / (2 * counts[-1]) for counts in (alarms, hits)
        )
        return (1 - passed - value) / hits[-1], (behind - value) / alarms[-1]
    # A row changes the precision at its own score and at every lower one.
    per_row = np.diff(hits) / (hits + alarms)[1:] ** 2
    gained, lost = ((per_row * counts[1:])[::-1].cumsum()[::-1] for counts in (alarms, hits))
    return (sweep.precisions[1:] - value + gained) / hits[-1], -lost / hits[-1]


def _slopes_of_ranking(metrics: ClassMetrics, name: str) -> Array:
    assert metrics.confidence is not None
    defined = {c: own for c, own in metrics.sweeps.items() if np.isfinite(getattr(own, name))}
    slopes = np.zeros(len(metrics.truth))
    for label, sweep in defined.items():
        steps = np.searchsorted(-sweep.thresholds[1:], -metrics.confidence[:, label])
        of_positive, of_negative = _slopes_by_step(sweep, name)
        slopes += np.where(metrics.truth == label, of_positive[steps], of_negative[steps])
    return slopes / max(len(defined), 1)


def influences(metrics: Metrics, name: str) -> Array:
    """The weights must add up to 1."""
    if name == "rmse":
        return np.nan_to_num(rate(influences(metrics, "mse"), 2 * metrics[name]))
    if (values := metrics.by_row(name)) is not None:
        return metrics.weights * (values - metrics[name])
    assert isinstance(metrics, ClassMetrics)
    slopes = _slopes_of_ranking if name in OF_RANKING else _slopes_of_rates
    return metrics.weights * slopes(metrics, name)


def r2_judge(usual: AmountMetrics) -> Callable[[Array], tuple[float, Array]]:
    """R² and its influences for many predictions of one target, whose spread is measured once."""
    variance = np.einsum("i,i", usual.squared_deviations, usual.weights)
    shares = usual.weights / variance
    of_variance = shares * usual.squared_deviations

    def judge(predictions: Array) -> tuple[float, Array]:
        squares = np.square(predictions - usual.truth)
        squares *= shares
        unexplained = float(squares.sum())
        return 1 - unexplained, np.subtract(unexplained * of_variance, squares, out=squares)

    return judge
