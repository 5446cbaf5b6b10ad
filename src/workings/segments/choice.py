"""Choosing the number of clusters, by the silhouette."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from workings.clustering.coordinates import cloud_of
from workings.clustering.separation import silhouettes
from workings.engines.compiling import Array
from workings.engines.distances.metrics import EUCLIDEAN, Metric
from workings.table.design import Design
from workings.table.encoding import learn_table
from workings.table.training import unsupervised

MOST_CLUSTERS = 10
_MOST_LEVELS = 64
_LEAST_SECOND_SHARE = 0.05


class Trial(NamedTuple):
    k: int
    silhouette: float
    sizes: list[int]  # Largest first.

    @property
    def only_trims(self) -> bool:
        """Setting a few odd rows apart gives a high silhouette, but divides nothing."""
        return sum(self.sizes[1:]) < _LEAST_SECOND_SHARE * sum(self.sizes)


def scaled_points(rows: pl.DataFrame) -> tuple[Design, Array]:
    data = unsupervised(learn_table(rows), None)
    design = Design.learn(data.table, None, scale=True, most_levels=_MOST_LEVELS)
    design, cloud = cloud_of(design, data)
    return design, cloud.rows


def judged(model: Any, rows: pl.DataFrame, labels: Array) -> Trial | None:
    """By the model's own distance or, if it takes means, that of k-means. None for one cluster."""
    is_placed = labels >= 0
    rows, (_, labels) = rows.filter(is_placed), np.unique(labels[is_placed], return_inverse=True)
    if not labels.any():
        return None
    if hasattr(model, "design_"):
        points = scaled_points(rows)[1]
        metric = Metric.of(EUCLIDEAN, points.shape[1])
    else:
        points, metric = model.space_.points(model._encode(rows)), model.space_.metric
    sizes = sorted(np.bincount(labels).tolist(), reverse=True)
    return Trial(len(sizes), float(silhouettes(metric, points, labels, None).mean()), sizes)


def ranked(trials: list[Trial]) -> list[Trial]:
    """Best first. A tie goes to the fewer clusters."""
    return sorted(
        trials, key=lambda trial: (trial.only_trims, -round(trial.silhouette, 9), trial.k)
    )
