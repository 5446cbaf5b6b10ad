"""What the steps of tree growth pass to each other.

A row has a *mass*, its weight in every impurity, and a *size*, the number of rows that it stands
for in the stopping rules. The statistics of a set of rows are a short vector: the mass of each
class in the node (one *lane* each) or, for regression, the mass and the mass-weighted residual.
"""

from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, Record
from workings.engines.trees.ranks import Ranks

GINI, ENTROPY, SQUARED_ERROR = range(3)
SIZE_IS_MASS, SIZE_BY_ROW, SIZE_IS_ONE = range(3)

RULES = np.dtype(
    [
        ("criterion", "i8"),
        ("sizes", "i8"),
        ("n_classes", "i8"),
        ("n_columns", "i8"),
        ("columns_tried", "i8"),
        ("most_added", "i8"),  # The most that one node can add to a buffer.
        ("max_depth", "i8"),
        ("max_leaves", "i8"),  # 0 for no limit.
        ("min_split_size", "f8"),
        ("min_leaf_size", "f8"),
        ("min_leaf_mass", "f8"),
        ("min_gain", "f8"),
        ("gain_ratio", "?"),
        ("multiway", "?"),
        ("fractional", "?"),  # Share a row with a missing value among the branches.
        ("absent_as_missing", "?"),  # A level that the node's rows lack does not stop there.
        ("c45_thresholds", "?"),
        ("try_every_column", "?"),  # Even after a perfect split, so that all can be shown.
    ],
    align=True,
)

# A row, or a fraction of one, at a node.
ENTRY = np.dtype([("row", "u4"), ("lane", "u4"), ("mass", "f8")])

# A node that waits to be split or made a leaf.
TASK = np.dtype(
    [
        ("node", "i8"),
        ("start", "i8"),  # Its entries.
        ("stop", "i8"),
        ("depth", "i8"),
        ("constant", "i8"),  # A bit for each of the first 64 columns known to be constant here.
        ("column", "i8"),  # The column chosen, or UNDECIDED.
        ("gain", "f8"),  # Of that column. Infinite while undecided.
    ]
)
UNDECIDED = -1

# The best split of one column at one node.
CANDIDATE = np.dtype(
    [
        ("gain", "f8"),  # Fall in impurity, times the node's mass.
        ("split_information", "f8"),  # Also times the node's mass.
        ("left_mass", "f8"),
        ("status", "i8"),
        ("first_bin", "i8"),  # Of its part of the histogram.
        ("source", "i8"),  # The column, or its coarse copy, that the codes come from.
        ("below", "i8"),  # The codes on either side of the threshold.
        ("above", "i8"),
        ("n_cuts", "i8"),  # How many thresholds were allowed.
        ("n_levels", "i8"),  # How many levels the node's rows have.
        ("n_branches", "i8"),
        ("missing", "i8"),  # The branch for a missing value.
        ("saw_missing", "i8"),
    ]
)
UNTRIED, CONSTANT, TOO_SMALL, NO_GAIN, USABLE = range(5)

# How much of each buffer is in use, and what else carries over from one node to the next.
PROGRESS = np.dtype(
    [
        *[
            (buffer, "i8")
            for buffer in ("tasks", "entries", "nodes", "tallies", "routes", "listed")
        ],
        ("leaves", "i8"),
        ("random", "u8"),
    ]
)


# The rows of the node in hand.
SUMMARY = np.dtype(
    [
        ("n_lanes", "i8"),
        ("width", "i8"),  # The lanes, padded to 2 or to whole vectors.
        ("mass", "f8"),
        ("size", "f8"),
        ("impurity", "f8"),  # Times the mass.
        ("mean", "f8"),
        ("tolerance", "f8"),  # Gains that differ by less than this are tied.
    ]
)

# The rows that the column in hand divides: all the node's, or those with a known value.
SCOPE = np.dtype(
    [
        ("by_entry", "i8"),  # Whether the keys list entries, rather than bins.
        ("first_bin", "i8"),  # The bin of code 0.
        ("mass", "f8"),
        ("size", "f8"),
        ("purity", "f8"),
        ("min_mass", "f8"),
        ("min_size", "f8"),
    ]
)


class Targets(NamedTuple):
    """By row. The arrays that do not apply are empty."""

    classes: Array
    values: Array
    size_per_mass: Array  # Empty unless sizes are SIZE_BY_ROW.


class Scratch(NamedTuple):
    """One thread's working space. The first three are all zeros between columns."""

    histogram: Array  # A vector of statistics for each bin.
    sizes: Array  # By bin. Empty when a row's size is its mass.
    marks: Array  # By bin: whether it is in use.
    keys: Array  # Entries or bins in the order of a scan: sort key << 32 | entry or bin.
    spare_keys: Array
    left_masses: Array  # The same memory as the spare keys, which are idle during a scan.
    spare_entries: Array  # The same memory as all the keys, which are idle during a partition.
    buckets: Array
    total: Array  # Statistics of the node,
    known: Array  # of the scope,
    left: Array  # and of the rows to the left of the cut.
    residuals: Array  # By entry: mass × (value − mean). Empty for classification.
    lane_of: Array  # By class, or -1.
    levels: Array  # For each nominal column, the levels in the node,
    branch_of: Array  # and the branch that its best split gives each level.
    candidates: Array  # By column.
    order: Array  # The columns, in the order drawn.
    batch: Array  # The columns that are being tallied together,
    offsets: Array  # and where their codes start.


class Buffers(NamedTuple):
    """The arrays that fill up during growth. `PROGRESS` says how full each is."""

    tasks: Array
    entries: Array
    nodes: Array
    tallies: Array
    routes: Array
    listed: Array


class Job(NamedTuple):
    """All that one thread needs to grow trees."""

    ranks: Ranks
    targets: Targets
    rules: Record
    x_log_x: Array  # x·log₂ x for the first whole numbers. Empty unless entropy is used.
    scratch: Scratch
    buffers: Buffers
    progress: Record
    node: Record
    scope: Record
