"""Bagged trees as one forest, which predicts several times faster than its trees one by one."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from workings.base.estimator import class_positions
from workings.engines.compiling import Array
from workings.engines.trees.forest import average_leaves
from workings.engines.trees.layout import join
from workings.engines.trees.nodes import LEAF, THRESHOLD, Trees
from workings.table.encoded import Encoded
from workings.table.schema import Kind
from workings.trees.decision_tree import BaseTree


def _sends_every_row_to_a_leaf(member: Any) -> bool:
    """A row stops at a split that never saw its level, and may be shared if it has a gap."""
    if not isinstance(member, BaseTree):
        return False
    splits = member.tree_.arrays.nodes[~member.tree_.is_leaf]
    return bool(((splits["kind"] == THRESHOLD) & (splits["missing"] >= 0)).all())


def _in_owners_terms(member: Any, columns: Array, classes: Array | None) -> Trees:
    arrays = member.tree_.arrays
    nodes, tallies = arrays.nodes.copy(), arrays.tallies.copy()
    nodes["column"] = columns[nodes["column"]] * (nodes["kind"] != LEAF)
    if classes is not None:
        tallies["slot"] = class_positions(member.classes_, classes)[tallies["slot"]]
    return arrays._replace(nodes=nodes, tallies=tallies)


class Joined:
    """`pairs` are the members and their columns. They are joined when first asked."""

    def __init__(self, pairs: Sequence[tuple[Any, Array]], classes: Array | None) -> None:
        self._pairs, self._classes = pairs, classes

    @cached_property
    def _forest(self) -> Trees | None:
        if not all(_sends_every_row_to_a_leaf(member) for member, _ in self._pairs):
            return None
        return join([_in_owners_terms(*pair, self._classes) for pair in self._pairs]).read_only()

    def average(self, table: Encoded, n_jobs: int | None) -> Array | None:
        """The mean of the members' outputs, or None if they cannot be joined."""
        if self._forest is None:
            return None
        rows = table.block, table.n_rows, table.schema.level_counts(Kind.NOMINAL)
        n_classes = 0 if self._classes is None else len(self._classes)
        return average_leaves(self._forest, *rows, n_classes, False, n_jobs)
