"""A fitted tree, as `tree_`."""

from functools import cached_property

import numpy as np

from workings.engines.compiling import Array
from workings.engines.threads import parallel_map, spans
from workings.engines.ties import settle_ties
from workings.engines.trees.flow import Flow, descend
from workings.engines.trees.nodes import LEAF, THRESHOLD, Trees
from workings.engines.trees.statistics import Statistics, impurities, node_statistics, predictions
from workings.engines.trees.traversal import end_nodes
from workings.table.encoded import Encoded

_CELLS_PER_BLOCK = 1 << 16
_PIECES_PER_BLOCK = 1 << 21  # A row with many gaps can reach every leaf.
_UNDEFINED, _NO_CHILD = -2, -1  # scikit-learn's markers.


class Tree:
    """The nodes of one tree, numbered level by level, with scikit-learn's names for their arrays.

    A node's children are `children_left` to `children_right`, inclusive. A split on a nominal
    column has NaN for its `threshold`.
    """

    def __init__(self, arrays: Trees, n_classes: int, criterion: int) -> None:
        self.arrays, self.criterion = arrays.read_only(), criterion
        self._n_classes = n_classes

    @cached_property
    def statistics(self) -> Statistics:
        return node_statistics(self.arrays, self._n_classes)

    @cached_property
    def outputs(self) -> Array:
        """Each node's class shares, or its mean as one column."""
        return predictions(self.statistics, regression=not self._n_classes)

    @cached_property
    def winners(self) -> Array:
        return self.outputs.argmax(axis=1)

    @cached_property
    def is_leaf(self) -> Array:
        return self.arrays.nodes["kind"] == LEAF

    @property
    def node_count(self) -> int:
        return len(self.arrays.nodes)

    @property
    def n_leaves(self) -> int:
        return int(self.is_leaf.sum())

    @property
    def max_depth(self) -> int:
        return len(self.path_to(self.node_count - 1)) - 1

    @property
    def children_left(self) -> Array:
        return self.arrays.nodes["child"].astype(np.intp)

    @property
    def children_right(self) -> Array:
        return np.where(
            self.is_leaf, _NO_CHILD, self.children_left + self.arrays.nodes["count"] - 1
        )

    @property
    def feature(self) -> Array:
        return np.where(self.is_leaf, _UNDEFINED, self.arrays.nodes["column"].astype(np.intp))

    @property
    def threshold(self) -> Array:
        nodes = self.arrays.nodes
        others = np.where(self.is_leaf, _UNDEFINED, np.nan)
        return np.where(nodes["kind"] == THRESHOLD, nodes["value"], others)

    @property
    def missing_go_to_left(self) -> Array:
        return self.arrays.nodes["missing"] == 0

    @property
    def value(self) -> Array:
        return self.outputs[:, None, :]

    @property
    def impurity(self) -> Array:
        return impurities(self.statistics, self.criterion)

    @property
    def n_node_samples(self) -> Array:
        return self.arrays.nodes["rows"].astype(np.intp)

    @property
    def weighted_n_node_samples(self) -> Array:
        return self.statistics.weights

    @property
    def risks(self) -> Array:
        """Each node's impurity, times its share of the rows."""
        return self.impurity * self.statistics.weights / self.statistics.weights[0]

    def path_to(self, node: int) -> list[int]:
        path = [node]
        while path[-1]:
            path.append(int(self.statistics.parents[path[-1]]))
        return path[::-1]

    def end_nodes(self, table: Encoded, n_jobs: int | None) -> Array:
        """Where each row stops following one branch."""
        blocks = spans(table.n_rows, max(_CELLS_PER_BLOCK // table.schema.n_columns, 64))
        parts = parallel_map(lambda rows: end_nodes(self.arrays, table.block(rows)), blocks, n_jobs)
        return np.concatenate(parts, dtype=np.intp)

    def follow(self, table: Encoded, flow: Flow) -> list[tuple[Flow, Flow]]:
        """For each level, the parts of rows that reach it and those that end there."""
        return list(descend(self.arrays, table.cells, flow, self.statistics.weights))

    def predict(self, table: Encoded, ends: Array) -> Array:
        """The outputs for rows that stopped at `ends`, blending the leaves of those that spread."""
        outputs = self.outputs.take(ends, axis=0)
        stopped = np.flatnonzero(~self.is_leaf[ends])
        for span in spans(len(stopped), _PIECES_PER_BLOCK // self.node_count):
            rows = stopped[span]
            levels = self.follow(table, Flow(rows, ends[rows], np.ones(len(rows))))
            ended = Flow.joined([ended for _, ended in levels])
            owners = rows.searchsorted(ended.rows)
            for slot, of_nodes in enumerate(self.outputs.T):
                outputs[rows, slot] = np.bincount(owners, ended.masses * of_nodes[ended.nodes])
        if len(stopped) and self._n_classes:
            settle_ties(outputs)
        return outputs
