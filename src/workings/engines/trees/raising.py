"""C4.5's pessimistic pruning with subtree raising.

From the bottom up, a split is kept, made a leaf, or replaced by its largest branch, which then
takes all the split's rows. Nodes at one depth do not affect each other, so they go together.
"""

from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.engines.trees.flow import CellReader, Flow, class_weights, descend
from workings.engines.trees.nodes import LEAF, Trees, children_of
from workings.engines.trees.pruning import PESSIMISTIC_SLACK, pessimistic_errors
from workings.engines.trees.statistics import Statistics, rebuild

KEPT, PRUNED, RAISED = range(3)


class Hearing(NamedTuple):
    """The decisions on some splits, and the estimated errors of the three choices."""

    nodes: Array
    columns: Array
    counts: Array
    as_leaf: Array
    as_subtree: Array
    as_largest_branch: Array
    outcomes: Array


class _Pruner:
    def __init__(
        self, tree: Trees, read_cells: CellReader, classes: Array, n_classes: int, confidence: float
    ) -> None:
        self.tree = tree._replace(nodes=tree.nodes.copy())
        self.read_cells, self.classes, self.confidence = read_cells, classes, confidence
        self.counts = np.zeros((len(tree.nodes), n_classes))
        self.costs = np.zeros(len(tree.nodes))
        self.hearings: list[Hearing] = []

    def prune(self, flow: Flow) -> None:
        """Recount and prune the subtrees under the flow's nodes."""
        levels = [reached for reached, _ in descend(self.tree, self.read_cells, flow, None)]
        for level in reversed(levels):
            rows = np.bincount(level.nodes, minlength=len(self.costs))
            here = np.flatnonzero(rows)
            self.tree.nodes["rows"][here] = rows[here]
            self.counts[here] = class_weights(level, self.classes, self.counts.shape)[here]
            self.costs[here] = pessimistic_errors(self.counts[here], self.confidence)
            splits = here[self.tree.nodes["kind"][here] != LEAF]
            if len(splits):
                self._decide(splits, level.where(self.tree.nodes["kind"][level.nodes] != LEAF))

    def _decide(self, splits: Array, flow: Flow) -> None:
        nodes = self.tree.nodes
        children = children_of(nodes, splits)
        owners = np.repeat(np.arange(len(splits)), nodes["count"][splits])
        by_size = np.lexsort((-self.counts[children].sum(axis=1).round(6), owners))
        largest = children[by_size[np.searchsorted(owners, np.arange(len(splits)))]]

        as_leaf, as_subtree = self.costs[splits], np.bincount(owners, self.costs[children])
        as_largest = self._errors_of(largest, flow, np.searchsorted(splits, flow.nodes))
        outcomes = np.where(as_largest <= as_subtree + PESSIMISTIC_SLACK, RAISED, KEPT)
        outcomes[as_leaf <= np.minimum(as_subtree, as_largest) + PESSIMISTIC_SLACK] = PRUNED
        shown = (nodes["column"][splits], self.counts[splits], as_leaf, as_subtree, as_largest)
        self.hearings.append(Hearing(splits, *shown, outcomes))

        nodes["kind"][splits[outcomes == PRUNED]] = LEAF
        self.costs[splits[outcomes == KEPT]] = as_subtree[outcomes == KEPT]
        if (raised := outcomes == RAISED).any():
            nodes[splits[raised]] = nodes[largest[raised]]
            self.prune(flow.where(np.isin(flow.nodes, splits[raised])))

    def _errors_of(self, tops: Array, flow: Flow, top_of: Array) -> Array:
        """The estimated errors of each top's subtree, were it given the rows that point to it."""
        # Numbered afresh, since fractions of one row may be under several tops.
        trial = Flow(np.arange(len(flow.rows)), tops[top_of], flow.masses)

        def read_cells(positions: Array, columns: Array) -> Array:
            return self.read_cells(flow.rows[positions], columns)

        ended = Flow.joined([ended for _, ended in descend(self.tree, read_cells, trial, None)])
        ends, first = np.unique(ended.nodes, return_index=True)
        counts = class_weights(ended, self.classes[flow.rows], self.counts.shape)[ends]
        errors = pessimistic_errors(counts, self.confidence)
        errors[self.tree.nodes["kind"][ends] != LEAF] = np.inf  # It has no branch for some row.
        return np.bincount(top_of[ended.rows[first]], errors, len(tops))


def prune_and_raise(
    tree: Trees,
    read_cells: CellReader,
    classes: Array,
    n_classes: int,
    masses: Array,
    confidence: float,
    rows_per_mass: float,
) -> tuple[Trees, list[Hearing]]:
    pruner = _Pruner(tree, read_cells, classes, n_classes, confidence)
    pruner.prune(Flow.from_root(masses * rows_per_mass))
    counts = pruner.counts / rows_per_mass
    statistics = Statistics(counts.sum(axis=1), counts, parents=np.empty(0))
    return rebuild(pruner.tree, pruner.tree.nodes["kind"] != LEAF, statistics), pruner.hearings
