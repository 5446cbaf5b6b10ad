"""What the steps of boosting share.

A row's slope g and curvature h are rounded to whole numbers, on scales that leave about 15 digits
for the sum of all slopes. Sums of whole numbers are exact: they do not depend on the order of the
rows, and histograms can be subtracted, or merged, with no error. A row's *tally* has its h in the
upper bits and, in the lower `size_bits`, the number of rows that it stands for.
"""

from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, Record

# The phases of one tree, in order. Splitting repeats PARTITION and SEARCH.
SLOPES, ROUND_OFF, SEARCH, PARTITION, GROWN, ADD, FINISHED = range(7)
NOBODY = -1  # In place of a node.

PITCH = 260  # Bins from one column's histogram to the next. 256 would collide in the cache.


def _record(whole: str, real: str) -> np.dtype[np.void]:
    fields = [(name, "i8") for name in whole.split()] + [(name, "f8") for name in real.split()]
    return np.dtype(fields)


RULES = _record(
    "loss most_rounds most_leaves most_depth least_size size_bits columns_tried patience "
    "is_tolerance_relative seed most_nodes n_learning_shards "
    "first_output n_outputs",
    "quantile learning_rate l2 least_curvature least_level level_smoothing most_step "
    "tolerance learning_mass validation_mass",
)
# `small` and `large` are the children of `parent`. The rest are in the whole-number scales.
STATE = _record(
    "phase is_paused pause_at has_diverged round output n_trees root n_nodes n_branches "
    "parent small large seed least_curvature",
    "slope_scale curvature_scale l2",
)
# Some of the rows. They are partitioned apart from the rest, so that threads can share the work.
SHARD = _record("start stop slope tally", "loss slope_mass curvature unused")
# Its value lies from `low` to `high`. Its histogram is in `slot`, and its branches at `start`.
GROWING = _record("slope tally depth slot child start output", "value low high")
# Rows go left if their bin is at most `cut`. A nominal column's levels are first put in order.
SPLIT = _record("column cut is_reversed missing saw_missing slope tally", "gain")


class Job(NamedTuple):
    rules: Record
    state: Record
    bins: Array
    columns: Array
    groups: Array
    # By row, with those that validate after those that teach.
    targets: Array
    sizes: Array
    weights: Array  # For each of the rows that it stands for.
    scores: Array  # Of shape (outputs, rows).
    normalisers: Array  # For softmax, ln Σ exp(score) at the start of the round.
    pairs: Array  # Its slope and its tally.
    order: Array  # The rows, twice over. A node's children are in the other half from it.
    shards: Array
    ranges: Array  # For each shard and node of this tree, where its rows start and stop in `order`.
    # The trees that have not been collected yet, and the best split of each node.
    nodes: Array
    splits: Array
    branches: Array  # For each split, the branch of each bin.
    histograms: Array  # A pair for each slot, column and bin. The last slot is a spare.
    reaches: Array  # For each slot and column, how many bins a cut could still come after.
    keys: Array  # For each column, room to sort its levels.
    waiting: Array  # For each slot, the leaf that could be split.
    candidates: Array  # For the small child and the large, each column's best split.
    losses: Array  # Before each round, on the rows that teach and those that validate.
