"""What the training rows at each node add up to, and trees rebuilt from that."""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from workings.engines.compiling import Array, kernel
from workings.engines.ties import settle_ties
from workings.engines.trees.layout import breadth_first
from workings.engines.trees.nodes import LEAF, MEAN, NO_CHILD, STOP, TALLY, VARIANCE, Trees
from workings.engines.trees.records import GINI, SQUARED_ERROR


class Statistics(NamedTuple):
    """By node, for one tree."""

    weights: Array
    values: Array  # The weight of each class or, for regression, the MEAN and VARIANCE.
    parents: Array  # The root is its own parent.


@kernel
def _add_up(tree: Trees, regression: bool, weights: Array, values: Array, parents: Array) -> None:
    for index in range(len(tree.nodes) - 1, -1, -1):
        node = tree.nodes[index]
        if node.kind == LEAF:
            weights[index] = node.value
            for tally in tree.tallies[node.start : node.start + node.count]:
                values[index, tally.slot] = tally.amount
            continue
        for child in range(node.child, node.child + node.count):
            parents[child] = index
            weights[index] += weights[child]
            if not regression:
                for slot in range(values.shape[1]):
                    values[index, slot] += values[child, slot]
            elif weights[child]:
                # Pooled as a running mean and variance, which keeps equal means exact.
                share = weights[child] / weights[index]
                gap = values[child, MEAN] - values[index, MEAN]
                values[index, MEAN] += share * gap
                earlier = (1 - share) * values[index, VARIANCE] + (1 - share) * share * gap * gap
                values[index, VARIANCE] = earlier + share * values[child, VARIANCE]


def node_statistics(tree: Trees, n_classes: int) -> Statistics:
    """No classes means regression."""
    n_nodes = len(tree.nodes)
    found = Statistics(
        np.zeros(n_nodes), np.zeros((n_nodes, n_classes or 2)), np.zeros(n_nodes, int)
    )
    _add_up(tree.read_only(), not n_classes, *found)
    return found


def predictions(statistics: Statistics, regression: bool) -> Array:
    """Each node's class shares, or its mean as one column. An empty leaf takes its parent's."""
    weights, values, parents = statistics
    if not weights.all():
        source = np.where(weights > 0, np.arange(len(weights)), parents)
        weights, values = weights[source], values[source]
    if regression:
        return values[:, [MEAN]]
    shares = values / weights[:, None]
    settle_ties(shares)
    return shares


def impurities(statistics: Statistics, criterion: int) -> Array:
    if criterion == SQUARED_ERROR:
        return statistics.values[:, VARIANCE]
    shares = predictions(statistics, regression=False)
    if criterion == GINI:
        return (1 - (shares * shares).sum(axis=1)) * (statistics.weights > 0)
    return (0 - xlogy(shares, shares).sum(axis=1)) / np.log(2) * (statistics.weights > 0)


def importances(tree: Trees, statistics: Statistics, criterion: int, n_columns: int) -> Array:
    """Each column's share of the whole fall in impurity. All zeros for a tree with no gain."""
    costs = statistics.weights * impurities(statistics, criterion)
    gains = costs - np.bincount(statistics.parents[1:], costs[1:], len(costs))
    splits = tree.nodes["kind"] != LEAF
    totals = np.bincount(tree.nodes["column"][splits], np.maximum(gains[splits], 0), n_columns)
    return totals / totals.sum() if totals.sum() > 0 else np.zeros(n_columns)


def rebuild(tree: Trees, is_split: Array, statistics: Statistics) -> Trees:
    """The tree with every other node made a leaf that holds its statistics."""
    nodes = tree.nodes.copy()
    nodes["kind"][~is_split] = LEAF
    nodes["start"][~is_split] = np.flatnonzero(~is_split)  # To know each leaf after the move.
    tree = breadth_first(tree._replace(nodes=nodes))
    leaves = np.flatnonzero(tree.nodes["kind"] == LEAF)
    origins = tree.nodes["start"][leaves]
    owners, slots = np.nonzero(statistics.values[origins])
    tallies = np.empty(len(slots), TALLY)
    tallies["slot"], tallies["amount"] = slots, statistics.values[origins[owners], slots]
    counts = np.bincount(owners, minlength=len(leaves))
    fields = {"value": statistics.weights[origins], "start": np.cumsum(counts) - counts}
    fields |= {"count": counts, "child": NO_CHILD, "column": 0, "missing": STOP, "saw_missing": 0}
    for name, values in fields.items():
        tree.nodes[name][leaves] = values
    return tree._replace(tallies=tallies)
