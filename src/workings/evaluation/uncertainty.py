"""How far cross-validated scores can be trusted.

Folds share training rows, so their scores vary less than independent ones would. Nadeau and
Bengio's correction widens the variance of their mean from s²/k to
s²·(1/k + test rows/training rows).
"""

import math
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

from workings.engines.compiling import Array

_UPPER_TAIL = 0.975


def margin(scores: Array, test_per_train: float, upper_tail: float = _UPPER_TAIL) -> float:
    """Half the width of an interval for the mean score, by default at 95%. NaN for one score."""
    if len(scores) < 2:
        return math.nan
    variance = scores.var(ddof=1) * (1 / len(scores) + test_per_train)
    return float(stdtrit(len(scores) - 1, upper_tail) * math.sqrt(variance))


def margin_of_one(scores: Array, test_per_train: float) -> float:
    """For one model's own score, where the whole correction would cover it 97% of the time.

    Half of it covers about 95%. However often the folds are repeated, the rows are the same, so
    the variance never falls below s²·test rows/training rows.
    """
    return margin(scores, max(test_per_train / 2, test_per_train - 1 / len(scores)))


def wilson_interval(share: Any, n_rows: Any) -> tuple[Any, Any]:
    """The 95% interval for a proportion. It has a width even when every fold agrees."""
    z = float(ndtri(_UPPER_TAIL))
    centre = share + z * z / (2 * n_rows)
    spread = z * np.sqrt(np.abs(share * (1 - share)) / n_rows + z * z / (4 * n_rows * n_rows))
    return (centre - spread) / (1 + z * z / n_rows), (centre + spread) / (1 + z * z / n_rows)


def is_clearly_above(
    first: Array, second: Array, test_per_train: float, upper_tail: float = _UPPER_TAIL
) -> bool:
    """By a corrected paired t-test, by default two-sided at the 5% level."""
    differences = first - second
    return bool(np.mean(differences) > margin(differences, test_per_train, upper_tail))
