"""Stumps in the node format of `trees`, and their votes."""

from typing import Any, NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.engines.ensembles.cuts import NO_CUT
from workings.engines.trees.nodes import (
    ANY_OTHER_LEVEL,
    LEAF,
    LEVELS,
    LISTED,
    LISTED_LEVEL,
    MOST_TABLE_LEVELS,
    NO_CHILD,
    NODE,
    STOP,
    TALLY,
    THRESHOLD,
    Trees,
    ranges,
)


class Stump(NamedTuple):
    leaves: Array  # The weight of each class in each leaf.
    column: int = NO_CUT
    low_row: int = 0
    high_row: int = 0
    n_right: int = 0
    missing: int = 0
    saw_missing: bool = False
    branch_of: Array | None = None  # By level.


def as_trees(stumps: list[Stump], n_rows: int, scale: float) -> Trees:
    """Thresholds are left for `place_thresholds`."""
    roots: list[int] = []
    routes: list[int] = []
    listed: list[Array] = []
    records: list[tuple[Any, ...]] = []
    leaf = 0, NO_CHILD, 0, 0, LEAF, 0, STOP, 0
    for stump in stumps:
        roots.append(len(records))
        if stump.column == NO_CUT:
            records.append((*leaf, n_rows))
            continue
        kind, start, value = THRESHOLD, stump.low_row, stump.high_row
        if stump.branch_of is not None and len(stump.branch_of) <= MOST_TABLE_LEVELS:
            kind, start, value = LEVELS, len(routes), len(stump.branch_of)
            routes += stump.branch_of.tolist()
        elif stump.branch_of is not None:
            kind, start, value = LISTED, sum(map(len, listed)), len(stump.branch_of) + 1
            listed.append(np.empty(value, LISTED_LEVEL))
            listed[-1]["level"] = np.arange(ANY_OTHER_LEVEL, value - 1)
            listed[-1]["branch"] = np.append(stump.missing, stump.branch_of)
        split = value, len(records) + 1, stump.column, start, kind, stump.saw_missing, stump.missing
        records += [(*split, 2, n_rows), (*leaf, n_rows - stump.n_right), (*leaf, stump.n_right)]

    nodes, amounts = np.array(records, NODE), scale * np.vstack([s.leaves for s in stumps])
    is_leaf, counts = nodes["kind"] == LEAF, (amounts > 0).sum(axis=1)
    nodes["value"][is_leaf], nodes["count"][is_leaf] = amounts.sum(axis=1), counts
    nodes["start"][is_leaf] = counts.cumsum() - counts
    tallies = np.empty(counts.sum(), TALLY)
    tallies["amount"], tallies["slot"] = amounts[amounts > 0], amounts.nonzero()[1]
    all_listed = np.concatenate([np.empty(0, LISTED_LEVEL), *listed])
    return Trees(np.array(roots, np.int64), nodes, tallies, np.array(routes, np.int8), all_listed)


def as_voters(stumps: Trees, says: Array, n_classes: int) -> Trees:
    """The same stumps, with one tally in each leaf: the stump's say, for its heaviest class."""
    nodes = stumps.nodes.copy()
    leaves = np.flatnonzero(nodes["kind"] == LEAF)
    owners = np.repeat(np.arange(len(leaves)), nodes["count"][leaves])
    tallies = stumps.tallies[ranges(nodes["start"][leaves], nodes["count"][leaves])]
    amounts = np.zeros((len(leaves), n_classes))
    amounts[owners, tallies["slot"]] = tallies["amount"]
    votes = np.empty(len(leaves), TALLY)
    votes["amount"] = says[stumps.roots.searchsorted(leaves, "right") - 1]
    votes["slot"] = amounts.argmax(axis=1)
    nodes["start"][leaves], nodes["count"][leaves] = np.arange(len(leaves)), 1
    return stumps._replace(nodes=nodes, tallies=votes).read_only()
