"""The working of an isolation forest: its cuts, and the path lengths that make a score."""

from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from workings.engines.anomalies.isolation import depth_limit, mean_path_length
from workings.notices import counted
from workings.steps.blocks import Block, Formula, Listing, Step, Text, left_out
from workings.steps.expressions import Expression, Number, Ratio, call, chain
from workings.table.encoded import Encoded
from workings.trees.printing import Wording
from workings.trees.structure import Tree

if TYPE_CHECKING:
    from workings.anomalies.isolation import IsolationForest

_MOST_LINES, _MOST_TREES = 30, 3
CONVENTIONS = (
    "A row's path length h is the cuts on its way to a leaf, plus c(n) for the n rows there. "
    "c(n) = 2·(ln(n − 1) + 0.5772) − 2·(n − 1)/n is the mean depth of a row in a random tree of n "
    "rows, with c(1) = 0 and c(2) = 1.",
    "A nominal column's levels are put in a random order before a cut. A missing value follows "
    "the larger branch, and a level that a node never saw follows the smaller.",
)


def _mean_depth(n_rows: int) -> Formula:
    result = Number(float(mean_path_length(np.array(n_rows))))
    expression: Expression = result
    if n_rows > 2:
        harmonic = call("ln", n_rows - 1) + Number(np.euler_gamma, 1)
        expression = Number(2) * harmonic - Number(2) * Ratio(n_rows - 1, n_rows)
    return Formula(f"c({n_rows})", expression, result)


def fit_steps(model: "IsolationForest") -> list[Step]:
    n_trees, n_rows = len(model.estimators_samples_), model.max_samples_
    tree, wording = model.member(0).tree_, Wording(model.schema_, "h", None)
    sampling = Text(
        f"Each of {counted(n_trees, 'tree')} draws {counted(n_rows, 'row')}. It cuts a random "
        "column at a random value, until a row is alone or the depth is "
        f"{depth_limit(n_rows)}. A row's score is s = 2^(−E(h)/c({n_rows})), where E(h) is its "
        "mean path length."
    )
    lines = list(islice(wording.tree_lines(tree), _MOST_LINES))
    first: list[Block] = [Text("A leaf shows h, and its rows in brackets."), Listing(lines)]
    first += left_out(tree.node_count - 1, len(lines), "branches") + left_out(n_trees, 1, "trees")
    return [Step("The trees", [sampling, _mean_depth(n_rows)]), Step("Tree 1", first)]


def _path(tree: Tree, wording: Wording, row: Encoded, label: str) -> tuple[list[Block], Number]:
    leaf = int(tree.end_nodes(row, 1)[0])
    tests, sizes = wording.path(tree, leaf), tree.n_node_samples[tree.path_to(leaf)]
    lines = [
        f"{cut}. {wording.test(test)}: {after} of {before} rows"
        for cut, (test, before, after) in enumerate(zip(tests, sizes, sizes[1:], strict=False), 1)
    ]
    rest, length = _mean_depth(int(sizes[-1])), Number(tree.outputs[leaf, 0])
    total = Formula(label, Number(len(tests)) + rest.result, length)
    return [Listing(lines or ["The tree has no cuts."]), rest, total], length


def row_steps(model: "IsolationForest", row: Encoded, oddness: float) -> list[Step]:
    n_trees, wording = len(model.estimators_samples_), Wording(model.schema_, "h", None)
    steps, lengths = [], []
    for which in range(min(n_trees, _MOST_TREES)):
        blocks, length = _path(model.member(which).tree_, wording, row, f"h(tree {which + 1})")
        steps.append(Step(f"The path in tree {which + 1}", blocks))
        lengths.append(length)
    mean, usual = Number(model.mean_paths(row)[0]), _mean_depth(model.max_samples_)
    notes = left_out(n_trees, len(lengths), "trees, whose paths are added into one term")
    if notes:
        lengths.append(Number(mean.value * n_trees - sum(length.value for length in lengths)))
    score = Number(2) ** -(mean / usual.result) if usual.result.value else Number(oddness)
    blocks = [Formula("E(h)", chain("+", lengths) / n_trees, mean), usual]
    return [*steps, Step("The score", [*notes, *blocks, Formula("s", score, Number(oddness))])]
