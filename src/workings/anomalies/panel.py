"""Six detectors on one table, and what they make of each row between them."""

from typing import NamedTuple

import numpy as np

from workings.anomalies.clusters import ClusterOutliers
from workings.anomalies.cutoffs import Tail
from workings.anomalies.density import LocalOutlierFactor
from workings.anomalies.detector import Detector
from workings.anomalies.distance import DistanceOutliers
from workings.anomalies.gaussian import GaussianOutliers
from workings.anomalies.isolation import IsolationForest
from workings.engines.compiling import Array
from workings.notices import report_progress
from workings.table.encoded import Encoded
from workings.table.training import unsupervised

VOTES_NEEDED = 2
_MOST_ROWS_LEARNED = 2048
_ROWS_PER_NEIGHBOUR = 20  # So that a clump of up to a twentieth of the rows cannot hide itself.
# Where rows are packed tightly, the bulk of the scores understates their tail. So a tail's step
# is at least about that of a normal column, in standard deviations, or this much in LOF.
_NORMAL_STEP, _FACTOR_STEP = 0.4, 0.25


class Verdict(NamedTuple):
    """In all of these a typical row has 0, and the cut-off is 1."""

    opinions: dict[str, Array]  # By detector.
    scores: Array


def sample_of(n_rows: int, most: int, seed: int) -> Array:
    return np.sort(np.random.default_rng(seed).choice(n_rows, min(n_rows, most), replace=False))


def _opinion(
    detector: Detector, table: Encoded, rows: Array, usual: Array, least_step: float
) -> Array:
    """Learn from some rows, score them all, and set the cut-off by the usual ones."""
    report_progress(f"Scoring the rows with {type(detector).__name__}")
    detector.fit_encoded(unsupervised(table.take(rows), None))
    oddness = detector.oddness_encoded(table)
    if isinstance(detector, LocalOutlierFactor):
        oddness[rows] = -detector.negative_outlier_factor_
    tail = Tail.of(oddness[usual], np.ones(len(usual)))
    return tail._replace(step=max(tail.step, least_step)).relative(oddness)


def judge(even: Encoded, skewed: Encoded, usual: Array, seed: int) -> Verdict:
    """Both tables are the same one levelled, but `skewed` keeps its long tails. Only the
    `usual` rows are learned from, since many wild ones would hide each other.

    An outlier's score is the second highest opinion. A long tail makes no row an outlier, but a
    row far along one is still rare. So for any other row, that score is averaged with those of
    isolation and distance on `skewed`. One vote takes it half way to the cut-off.
    """
    rows = usual[sample_of(len(usual), _MOST_ROWS_LEARNED, seed)]
    # Gower's distance would let no number, however wild, count for more than one label.
    k = max(len(rows) // _ROWS_PER_NEIGHBOUR, 2)
    distance = DistanceOutliers(k, method="mean", metric="euclidean", scale=False)
    k = min(20, max(len(rows) // 3, 2))
    density = LocalOutlierFactor(k, novelty=True, metric="euclidean", scale=False)
    clusters = ClusterOutliers(min(8, max(len(rows) // 10, 2)), scale=False, random_state=seed)
    forest = IsolationForest(n_estimators=300, random_state=seed)
    opinions = {
        "z-score": _opinion(GaussianOutliers("zscore"), even, usual, usual, _NORMAL_STEP),
        "Mahalanobis": _opinion(GaussianOutliers(), even, rows, usual, _NORMAL_STEP),
        "distance": _opinion(distance, even, rows, usual, _NORMAL_STEP),
        "density": _opinion(density, even, rows, usual, _FACTOR_STEP),
        "cluster": _opinion(clusters, even, rows, usual, _NORMAL_STEP),
        "isolation": _opinion(forest, skewed, usual, usual, 0),
    }
    agreed = np.sort(list(opinions.values()), axis=0)[-VOTES_NEEDED]
    views = [agreed, opinions["isolation"], _opinion(distance, skewed, rows, usual, _NORMAL_STEP)]
    has_vote = np.max(list(opinions.values()), axis=0) > 1
    milder = np.minimum(views, 1).mean(axis=0)
    milder[has_vote] = (1 + milder[has_vote]) / 2
    return Verdict(opinions, np.where(agreed > 1, agreed, milder))
