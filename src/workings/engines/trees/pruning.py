"""Pruning. Each method puts a price on a leaf and on a split, and the cheapest subtree is kept."""

import heapq
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtri

from workings.engines.compiling import Array, frozen, kernel
from workings.engines.trees.flow import CellReader, Flow, descend
from workings.engines.trees.nodes import LEAF, Trees, children_of
from workings.engines.trees.records import Targets
from workings.engines.trees.statistics import Statistics, predictions

# C4.5 prefers the smaller tree unless the larger is better by this many errors.
PESSIMISTIC_SLACK = 0.1
TRAINING_ERROR_SLACK = 1e-3


class Verdicts(NamedTuple):
    """By node. The subtree's cost is taken after any pruning further down."""

    leaf_costs: Array
    subtree_costs: Array
    is_split: Array


@kernel
def _judge(nodes: Array, split_costs: Array, slack: float, verdicts: Verdicts) -> None:
    leaf_costs, subtree_costs, is_split = verdicts
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        if node.kind != LEAF:
            cost = split_costs[index]
            for child in range(node.child, node.child + node.count):
                cost += subtree_costs[child] if is_split[child] else leaf_costs[child]
            subtree_costs[index] = cost
            is_split[index] = leaf_costs[index] > cost + slack + 1e-12 * abs(cost)


def cheapest_subtree(
    tree: Trees, leaf_costs: Array, split_costs: Array | None = None, slack: float = 0.0
) -> Verdicts:
    """From the bottom up, keep a split only if it is cheaper than a leaf by more than `slack`."""
    zeros = np.zeros(len(leaf_costs))
    verdicts = Verdicts(np.array(leaf_costs, float), zeros, np.zeros(len(zeros), bool))
    _judge(
        frozen(tree.nodes), zeros.copy() if split_costs is None else split_costs, slack, verdicts
    )
    return verdicts


def training_errors(counts: Array) -> Array:
    return counts.sum(axis=-1) - counts.max(axis=-1)


def normal_deviate(confidence: float) -> float:
    return float(ndtri(1 - confidence))


def pessimistic_errors(counts: Array, confidence: float) -> Array:
    """C4.5's estimate for leaves with these class counts: N × an upper limit on the error rate.

    With no errors the limit is exact, 1 − CF^(1/N). From one error up it is Wilson's, with a
    continuity correction. Between the two it is interpolated.
    """
    rows, errors = counts.sum(axis=-1), training_errors(counts)
    n, z = np.maximum(rows, 1e-100), normal_deviate(confidence)
    at_least_one = np.maximum(errors, 1)
    rate = np.minimum((at_least_one + 0.5) / n, 1)
    spread = z * np.sqrt(rate * (1 - rate) / n + z * z / (4 * n * n))
    wilson = n * (rate + z * z / (2 * n) + spread) / (1 + z * z / n)
    wilson = np.maximum(wilson, at_least_one)
    flawless = rows * (1 - confidence ** (1 / n))
    return np.where(errors < 1, flawless + errors * (wilson - flawless), wilson)


def chi_squared(counts: Array, groups: Array, n_groups: int) -> tuple[Array, Array, Array]:
    """Pearson's χ², its degrees of freedom and p, for each group of rows of class counts."""
    totals = np.stack([np.bincount(groups, column, n_groups) for column in counts.T], axis=1)
    sizes = counts.sum(axis=1)
    expected = sizes[:, None] * totals[groups] / totals.sum(axis=1)[groups, None]
    terms = np.divide(
        (counts - expected) ** 2, expected, np.zeros(counts.shape), where=expected > 0
    )
    statistics = np.bincount(groups, terms.sum(axis=1), n_groups)
    n_branches, n_classes = np.bincount(groups, sizes > 0, n_groups), (totals > 0).sum(axis=1)
    freedom = np.maximum(n_branches - 1, 0) * np.maximum(n_classes - 1, 0)
    return statistics, freedom, np.where(freedom > 0, chdtrc(np.maximum(freedom, 1), statistics), 1)


def prune_by_chi_squared(
    tree: Trees, counts: Array, parents: Array, significance: float
) -> Verdicts:
    """A split stays if it, or any split below it, is significant."""
    _, _, chances = chi_squared(counts[1:], parents[1:], len(counts))
    return cheapest_subtree(tree, np.zeros(len(counts)), -1.0 * (chances <= significance))


def prune_by_reduced_error(
    tree: Trees, statistics: Statistics, read_cells: CellReader, targets: Targets, masses: Array
) -> Verdicts:
    """A split stays if it makes fewer errors, or less squared error, on held-out rows."""
    regression = len(targets.values) > 0
    predicted, n_nodes = predictions(statistics, regression), len(tree.nodes)
    guesses = predicted[:, 0] if regression else predicted.argmax(axis=1)

    def errors(flow: Flow) -> Array:
        if regression:
            losses = (targets.values[flow.rows] - guesses[flow.nodes]) ** 2
        else:
            losses = targets.classes[flow.rows] != guesses[flow.nodes]
        return np.bincount(flow.nodes, flow.masses * losses, n_nodes)

    as_leaf, without_branch = np.zeros(n_nodes), np.zeros(n_nodes)
    for reached, ended in descend(tree, read_cells, Flow.from_root(masses), statistics.weights):
        as_leaf += errors(reached)
        without_branch += errors(ended)
    return cheapest_subtree(tree, as_leaf, without_branch)


def prune_by_cost_complexity(tree: Trees, risks: Array, alpha: float) -> Verdicts:
    """Minimise R(T) + α·leaves, where R is the leaves' impurity weighted by their share of rows."""
    return cheapest_subtree(tree, risks + alpha)


def cost_complexity_path(tree: Trees, risks: Array) -> tuple[Array, Array]:
    """Each α at which the weakest link is cut, and R(T) from there on."""
    nodes = tree.nodes
    # For each subtree, a heap of its cuts, strongest first: (−α, rise in R, leaves lost).
    cuts: list[list[tuple[float, float, int]]] = [[] for _ in nodes]
    for index in np.flatnonzero(nodes["kind"] != LEAF)[::-1]:
        children = children_of(nodes, np.array([index]))
        heap, *others = sorted((cuts[child] for child in children), key=len, reverse=True)
        for cut in (cut for other in others for cut in other):
            heapq.heappush(heap, cut)
        rise, lost = max(risks[index] - risks[children].sum(), 0), len(children) - 1
        # A cut below that would come later than this one happens with it instead.
        while heap and -heap[0][0] >= rise / lost:
            _, their_rise, their_lost = heapq.heappop(heap)
            rise, lost = rise + their_rise, lost + their_lost
        heapq.heappush(heap, (-rise / lost, rise, lost))
        cuts[index] = heap
    path = np.array([(0.0, risks[nodes["kind"] == LEAF].sum(), 0), *sorted(cuts[0], reverse=True)])
    return np.abs(path[:, 0]), np.cumsum(path[:, 1])
