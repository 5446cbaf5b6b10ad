"""The node format that every tree and forest shares.

A node's children sit side by side, after it. What its fields hold depends on its kind:

=========  ================  ===========================  ===================
kind       value             start                        count
=========  ================  ===========================  ===================
LEAF       weight of rows    first of its `tallies`       number of tallies
THRESHOLD  the threshold     decimals worth printing      2 children
LEVELS     length of table   its table in `routes`        number of children
LISTED     length of list    its list in `listed`         number of children
=========  ================  ===========================  ===================

A LEVELS node has a branch number for every level of its column. A column with more than
`MOST_TABLE_LEVELS` levels gets LISTED nodes, which name only the levels of their own rows.
A leaf's tallies are the weight of each class that it holds or, for regression, its MEAN and
VARIANCE. Tallies that are zero are left out.
"""

from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, frozen

LEAF, THRESHOLD, LEVELS, LISTED = range(4)
MOST_TABLE_LEVELS = 64
NO_CHILD = -1

# In place of a branch number: the row ends at this node, or is shared among all its children.
STOP, SPREAD = -1, -2

ANY_OTHER_LEVEL = -1  # The first item of each list.

MEAN, VARIANCE = 0, 1

NODE = np.dtype(
    [
        ("value", "f8"),
        ("child", "i4"),
        ("column", "i4"),
        ("start", "i4"),
        ("kind", "i1"),
        ("saw_missing", "i1"),  # Whether any training row here had a missing value.
        ("missing", "i2"),  # The branch for a missing value.
        ("count", "i4"),
        ("rows", "i4"),
    ]
)
TALLY = np.dtype([("amount", "f8"), ("slot", "i4")])
LISTED_LEVEL = np.dtype([("level", "i4"), ("branch", "i4")])


class Trees(NamedTuple):
    """One tree or many, each found from its root."""

    roots: Array
    nodes: Array
    tallies: Array
    routes: Array
    listed: Array

    @classmethod
    def empty(cls) -> "Trees":
        kinds = (np.int64, NODE, TALLY, np.int8, LISTED_LEVEL)
        return cls(*(np.empty(0, kind) for kind in kinds))

    def read_only(self) -> "Trees":
        return Trees(*map(frozen, self))


def ranges(starts: Array, counts: Array) -> Array:
    """start, start + 1, ... for each start and count, end to end."""
    ends = np.cumsum(counts, dtype=np.int64)
    return np.arange(ends[-1] if len(ends) else 0) + np.repeat(starts - (ends - counts), counts)


def children_of(nodes: Array, parents: Array) -> Array:
    return ranges(nodes["child"][parents], nodes["count"][parents])
