"""How far cross-validated scores can be trusted.

Folds share training rows, so their scores vary less than independent ones would. Nadeau and
Bengio's correction widens the variance of their mean from s²/k to
s²·(1/k + test rows/training rows).
"""

import math

import numpy as np
from scipy.special import ndtri, stdtrit

from workings.engines.compiling import Array

_UPPER_TAIL = 0.975


def margin(scores: Array, test_per_train: float) -> float:
    """Half the width of a 95% interval for the mean score. NaN for a single fold."""
    if len(scores) < 2:
        return math.nan
    variance = scores.var(ddof=1) * (1 / len(scores) + test_per_train)
    return float(stdtrit(len(scores) - 1, _UPPER_TAIL) * math.sqrt(variance))


def wilson_interval(share: float, n_rows: int) -> tuple[float, float]:
    """The 95% interval for a proportion. It has a width even when every fold agrees."""
    z = float(ndtri(_UPPER_TAIL))
    centre = share + z * z / (2 * n_rows)
    spread = z * math.sqrt(share * (1 - share) / n_rows + z * z / (4 * n_rows * n_rows))
    return (centre - spread) / (1 + z * z / n_rows), (centre + spread) / (1 + z * z / n_rows)


def are_tied(first: Array, second: Array, test_per_train: float) -> bool:
    """Whether a corrected paired t-test at the 5% level fails to tell two models apart."""
    differences = first - second
    return not abs(np.mean(differences)) > margin(differences, test_per_train)
