"""Five detectors on one table, and what most of them make of each row."""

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

_MOST_ROWS_LEARNED = 2048
_ROWS_PER_NEIGHBOUR = 20  # So that a clump of up to a twentieth of the rows cannot hide itself.


def sample_of(n_rows: int, most: int, seed: int) -> Array:
    return np.sort(np.random.default_rng(seed).choice(n_rows, min(n_rows, most), replace=False))


def _detectors(n_rows: int, seed: int) -> dict[str, Detector]:
    # Gower's distance would let no number, however wild, count for more than one label.
    space = {"metric": "euclidean", "scale": True}
    return {
        "Mahalanobis": GaussianOutliers(),
        "distance": DistanceOutliers(max(n_rows // _ROWS_PER_NEIGHBOUR, 2), method="mean", **space),
        "density": LocalOutlierFactor(min(20, max(n_rows // 3, 2)), novelty=True, **space),
        "cluster": ClusterOutliers(min(8, max(n_rows // 10, 2)), scale=True, random_state=seed),
        "isolation": IsolationForest(random_state=seed),
    }


def opinions(table: Encoded, seed: int) -> dict[str, Array]:
    """Each detector's scores, rescaled so that its median is 0 and its cut-off is 1."""
    rows = sample_of(table.n_rows, _MOST_ROWS_LEARNED, seed)
    sample, found = unsupervised(table.take(rows), None), {}
    for name, detector in _detectors(len(rows), seed).items():
        report_progress(f"Scoring the rows by {name}")
        detector.fit_encoded(sample)
        oddness = detector.oddness_encoded(table)
        if isinstance(detector, LocalOutlierFactor):
            oddness[rows] = -detector.negative_outlier_factor_
        found[name] = Tail.of(oddness, np.ones(table.n_rows)).relative(oddness)
    return found
