"""Choose between a KD-tree and brute force, by counting work and never by the clock."""

import math

from workings.engines.compiling import Array
from workings.engines.distances.candidates import Goal
from workings.engines.distances.metrics import PRECOMPUTED, Metric
from workings.engines.distances.tree import Tree, build_tree
from workings.engines.distances.tree_search import visits

_FEW_COLUMNS, _MOST_SCREENED_COLUMNS, _MOST_COLUMNS = 4, 15, 64
_LEAST_ROWS_TO_TRY, _N_TRIALS = 2048, 12
_TRIAL = Goal(6.0, 6)
# How many rows brute force gets through in the time that a tree spends on one node.
_SCREENED_ROWS_PER_NODE, _MEASURED_ROWS_PER_NODE = 160, 60


def tree_if_quicker(metric: Metric, points: Array, rows: Array, leaf_size: int) -> Tree | None:
    """A tree always prunes well if there are far more rows than 2^columns.

    Otherwise it does so only if the rows cluster or the columns go together, which a few trial
    searches show.
    """
    n_columns = points.shape[1]
    if metric.kind == PRECOMPUTED:
        return None
    if n_columns <= max(_FEW_COLUMNS, math.log2(len(rows)) - 10):
        return build_tree(metric, points, rows, leaf_size)
    most_columns = _MOST_SCREENED_COLUMNS if metric.is_euclidean else _MOST_COLUMNS
    if n_columns > most_columns or len(rows) < _LEAST_ROWS_TO_TRY:
        return None
    tree = build_tree(metric, points, rows, leaf_size)
    is_screened = metric.is_euclidean and not tree.panels.has_gaps
    budget = (
        _N_TRIALS
        * len(rows)
        / (_SCREENED_ROWS_PER_NODE if is_screened else _MEASURED_ROWS_PER_NODE)
    )
    for trial in range(_N_TRIALS):
        row = tree.rows[(2 * trial + 1) * len(rows) // (2 * _N_TRIALS)]
        budget -= len(visits(metric, tree, _TRIAL, points[row]))
        if budget < 0:
            return None
    return tree
