"""The working of a whole tree: its nodes from the top, its pruning, and the result."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from workings.engines.trees import records
from workings.engines.trees.flow import Flow, descend
from workings.notices import counted
from workings.steps.blocks import Block, Listing, Step, Text, left_out
from workings.steps.working import Working
from workings.table.identifiers import identifier_conventions
from workings.table.training import TrainingData
from workings.trees.fitting import TreeFit
from workings.trees.node_working import NodeWorker
from workings.trees.printing import Wording
from workings.trees.pruning_working import pruning_steps
from workings.trees.settings import row_sizes
from workings.trees.structure import Tree

_MOST_NODES, _MOST_LINES = 25, 60
_IMPURITY = {
    records.GINI: "Gini is 1 minus the sum of the squared class shares.",
    records.ENTROPY: "H is entropy, in bits: logs are to base 2.",
    records.SQUARED_ERROR: "Var is the mean squared difference from the rows' mean.",
}


def tree_listing(wording: Wording, tree: Tree) -> list[Block]:
    """As many levels of a tree as fit on a page."""
    n_lines, depth, last = tree.node_count - 1, None, _MOST_LINES + 1
    if n_lines > _MOST_LINES:
        depth = max(len(tree.path_to(last)) - 2, 1)
    lines = list(islice(wording.tree_lines(tree, depth), _MOST_LINES))
    key = "rows" if wording.classes is None else "rows/rows of other classes"
    size = f"{counted(tree.n_leaves, 'leaf', 'leaves')} and {counted(tree.node_count, 'node')}"
    return [
        Listing(lines),
        *left_out(n_lines, len(lines), "branches"),
        Text(f"It has {size}. In brackets: {key}."),
    ]


def _conventions(model: Any, data: TrainingData, fit: TreeFit) -> Iterator[str]:
    rules = fit.problem.rules
    yield f"{_IMPURITY[int(rules['criterion'])]} Gain is its fall from a node to the branches."
    measure = "gain ratio" if rules["gain_ratio"] else "gain"
    yield f"Each node splits on the highest {measure}. On a tie, the first column wins."
    n_continuous = data.table.schema.n_columns - len(data.table.schema.special)
    if rules["c45_thresholds"] and n_continuous:
        yield (
            "A threshold is a training value, and its gain is charged log₂(thresholds tried)/rows."
        )
    elif n_continuous:
        yield "A threshold is halfway between two values. Only each column's best is shown."
    if rules["fractional"] and fit.grown.arrays.nodes["saw_missing"].any():
        yield (
            "A row with a missing value is shared among the branches, in proportion to their rows."
        )
        yield "Gain is then worked out on the known rows, and scaled by their share."
    if data.weights is not None or model.class_weight is not None:
        yield "Counts are sums of weights."


def _node_steps(wording: Wording, data: TrainingData, fit: TreeFit) -> Iterator[Step]:
    tree, worker = fit.grown, NodeWorker(wording, data, fit)
    shown = min(tree.node_count, _MOST_NODES)
    depth = len(tree.path_to(shown - 1))
    levels = descend(tree.arrays, data.table.cells, Flow.from_root(fit.masses), None)
    flow = Flow.joined([reached for reached, _ in islice(levels, depth)])
    for node in sorted(range(shown), key=tree.path_to):
        here = flow.where(flow.nodes == node)
        masses = np.bincount(here.rows, here.masses, data.n_rows)
        place = wording.place(tree, node)
        yield Step(f"Where {place}" if node else "At the root", worker.blocks(node, masses))
    if tree.node_count > shown:
        yield Step("Further down", left_out(tree.node_count, shown, "nodes"))


def fit_working(model: Any, wording: Wording, data: TrainingData, fit: TreeFit) -> Working:
    steps = [
        *_node_steps(wording, data, fit),
        *pruning_steps(model, wording, fit),
        Step("The tree", tree_listing(wording, fit.tree)),
    ]
    title = f"{model._title}: learning {wording.target} from {counted(data.n_rows, 'row')}"
    conventions = list(_conventions(model, data, fit))
    if model.nominal_split == "subset":
        conventions += identifier_conventions(data, row_sizes(data.weights))
    return Working(title, conventions, steps)
