"""Check trees from a file. Kernels do not check bounds, so every index must be right first."""

import numpy as np

from workings.engines.compiling import Array
from workings.engines.trees.nodes import (
    LEAF,
    LEVELS,
    LISTED,
    NO_CHILD,
    SPREAD,
    STOP,
    THRESHOLD,
    Trees,
    ranges,
)


def _require(holds: Array | bool, what: str) -> None:
    if not np.all(holds):
        raise ValueError(f"a tree has {what}")


def _owned(starts: Array, counts: Array, length: int, what: str) -> Array:
    """The positions in ranges that lie within an array and, together, are no longer than it."""
    starts, counts = starts.astype(np.int64), counts.astype(np.int64)
    _require((starts >= 0) & (counts >= 0) & (starts + counts <= length), f"{what} out of range")
    _require(counts.sum() <= length, f"overlapping {what}")
    return ranges(starts, counts)


def check_trees(
    trees: Trees, n_levels: Array, n_classes: int, is_forest: bool, n_scores: int = 2
) -> None:
    """Raise ValueError unless the trees are whole and fit columns with these numbers of levels.

    With no classes, a leaf's tallies are any amounts, in up to `n_scores` slots.
    """
    for array, expected in zip(trees, Trees.empty(), strict=True):
        _require(array.ndim == 1 and array.dtype == expected.dtype, "an array of the wrong type")
    nodes = trees.nodes
    _require((nodes["kind"] >= LEAF) & (nodes["kind"] <= LISTED), "an unknown kind of node")
    _require(len(trees.roots) > 0 if is_forest else trees.roots.tolist() == [0], "no root")
    positions = np.flatnonzero(nodes["kind"] != LEAF)
    splits = nodes[positions]
    _require((splits["child"] > positions) & (splits["count"] >= 2), "a misplaced child")
    children = _owned(splits["child"], splits["count"], len(nodes), "children")
    reached = np.sort(np.concatenate([trees.roots, children]))
    _require(np.array_equal(reached, np.arange(len(nodes))), "a node without exactly one parent")
    _check_splits(trees, splits, n_levels, is_forest)
    _check_leaves(trees, nodes[nodes["kind"] == LEAF], n_classes, is_forest, n_scores)


def _check_splits(trees: Trees, splits: Array, n_levels: Array, is_forest: bool) -> None:
    _require((splits["column"] >= 0) & (splits["column"] < len(n_levels)), "an unknown column")
    levels, kinds, counts = n_levels[splits["column"]], splits["kind"], splits["count"]
    _require((kinds == THRESHOLD) == (levels < 0), "a split that does not suit its column")
    _require(counts[(kinds == THRESHOLD) | is_forest] == 2, "too many branches")
    _require(~np.isnan(splits["value"]), "a threshold that is not a number")
    _require((splits["value"] == levels)[kinds == LEVELS], "a table of the wrong length")
    lengths = splits["value"][kinds == LISTED]
    _require((lengths >= 1) & (lengths <= len(trees.listed)), "a list of the wrong length")

    lowest = 0 if is_forest else SPREAD
    _require((splits["missing"] >= lowest) & (splits["missing"] < counts), "an unknown branch")
    for kind, branches in ((LEVELS, trees.routes), (LISTED, trees.listed["branch"])):
        these = splits[kinds == kind]
        taken = branches[_owned(these["start"], these["value"], len(branches), "routes")]
        limits = np.repeat(these["count"], these["value"].astype(np.int64))
        _require((taken >= max(lowest, STOP)) & (taken < limits), "an unknown branch")


def _check_leaves(
    trees: Trees, leaves: Array, n_classes: int, is_forest: bool, n_scores: int
) -> None:
    is_inert = (leaves["child"] == NO_CHILD) & (leaves["column"] == 0) & (leaves["missing"] == STOP)
    _require(is_inert, "a leaf with branches")
    weights = leaves["value"]
    _require(np.isfinite(weights) & (weights > 0 if is_forest else weights >= 0), "a bad weight")
    _require(weights.sum() > 0, "no rows")
    tallies = trees.tallies[_owned(leaves["start"], leaves["count"], len(trees.tallies), "tallies")]
    _require(
        (tallies["slot"] >= 0) & (tallies["slot"] < (n_classes or n_scores)), "an unknown class"
    )
    _require(np.isfinite(tallies["amount"]), "a tally that is not a number")
    if n_classes:
        owners = np.repeat(np.arange(len(leaves)), leaves["count"])
        totals = np.bincount(owners, np.abs(tallies["amount"]), len(leaves))
        _require(np.isclose(totals, weights, atol=0), "class weights that do not add up")
