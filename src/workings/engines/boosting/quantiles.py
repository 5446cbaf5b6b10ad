"""The pinball loss has no curvature to size a step by. Its best constant is a quantile."""

import numpy as np

from workings.engines.boosting.records import NOBODY, Job
from workings.engines.compiling import Array
from workings.engines.trees.nodes import ranges


def weighted_quantile(values: Array, masses: Array, quantile: float) -> float:
    """The least value with this share of the mass at or below it. On a boundary, the midpoint."""
    order = values.argsort()
    below = masses[order].cumsum()
    ends = below.searchsorted(quantile * below[-1] * np.array([1 - 1e-12, 1 + 1e-12]))
    low, high = values[order[np.minimum(ends, len(values) - 1)]].tolist()
    return float(low / 2 + high / 2)


def move_leaves_to_quantiles(job: Job) -> None:
    """Give each leaf of the newest tree a step towards the quantile of its rows' residuals."""
    tree = job.nodes[job.state["root"] : job.state["n_nodes"]]
    leaves = np.flatnonzero(tree["child"] == NOBODY)
    shards = job.ranges[: job.rules["n_learning_shards"]]
    starts, stops = shards[:, leaves].T
    rows = job.order.take(ranges(starts.ravel(), (stops - starts).ravel()))
    residuals, masses = (job.targets - job.scores[0])[rows], (job.weights * job.sizes)[rows]
    bounds = (stops - starts).sum(axis=1).cumsum()[:-1]
    parts = zip(np.split(residuals, bounds), np.split(masses, bounds), strict=True)
    steps = [weighted_quantile(*part, job.rules["quantile"]) for part in parts]
    tree["value"][leaves] = job.rules["learning_rate"] * np.array(steps)
