"""The working of a forest: how its trees were grown, and how they vote."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from workings.base.split_words import tests_at
from workings.engines.compiling import Array
from workings.engines.trees.bootstrap import Lottery
from workings.notices import counted
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, left_out
from workings.steps.expressions import Number
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.training import TrainingData
from workings.trees.decision_tree import BaseTree
from workings.trees.fit_working import tree_listing
from workings.trees.path_working import conclusion, likeliest_classes, path_blocks

_MOST_TREES, _MOST_COLUMNS = 10, 15


def _tree_table(trees: Sequence[BaseTree], n_rows: int) -> Table:
    rows: list[list[Cell]] = []
    for number, member in enumerate(trees, 1):
        tree, drawn = member.tree_, int(member.tree_.n_node_samples[0])
        root = "none" if tree.is_leaf[0] else member.wording.test(tests_at(tree.arrays, 0)[0])
        sizes = (number, drawn, n_rows - drawn, tree.n_leaves, tree.max_depth)
        rows.append([*map(Number, sizes), root])
    return Table(["tree", "distinct rows", "out of bag", "leaves", "depth", "first test"], rows)


def _out_of_bag_step(forest: Any, data: TrainingData) -> Step:
    outputs = getattr(forest, forest._out_of_bag_name)
    outputs = (outputs if data.kept is None else outputs[data.kept]).reshape(data.n_rows, -1)
    scored = ~np.isnan(outputs[:, 0])
    truth = data.target.values[scored]
    outputs = outputs[scored]
    score = Number(forest.oob_score_, 1)
    if callable(forest.oob_score) or len(truth) < 2 or not (data.n_classes or truth.var()):
        formula = Formula("score", score, score)
    elif data.n_classes:
        formula = Formula(
            "accuracy", Number((outputs.argmax(axis=1) == truth).sum()) / len(truth), score
        )
    else:
        unexplained = Number(((truth - outputs[:, 0]) ** 2).sum()) / (truth.var() * len(truth))
        formula = Formula("R²", Number(1) - unexplained, score)
    return Step(
        "Out of bag", [Text("Each row is predicted by the trees that never drew it."), formula]
    )


def fit_working(
    forest: Any, member: Callable[[int], BaseTree], data: TrainingData, lottery: Lottery | None
) -> Working:
    trees = [member(which) for which in range(min(forest.n_estimators, _MOST_TREES))]
    wording, importances = trees[0].wording, forest.feature_importances_
    ranked = np.argsort(-importances, kind="stable")[:_MOST_COLUMNS]
    shares = Table(
        ["column", "share"], [[wording.schema.name(c), Number(importances[c], 1)] for c in ranked]
    )
    meaning = "A column's share of the fall in impurity in a tree, averaged over the trees."
    steps = [
        Step(
            "The trees",
            [_tree_table(trees, data.n_rows), *left_out(forest.n_estimators, len(trees), "trees")],
        ),
        Step("The first tree", tree_listing(wording, trees[0].tree_)),
        Step(
            "Importances",
            [Text(meaning), shares, *left_out(len(importances), len(ranked), "columns")],
        ),
        *([_out_of_bag_step(forest, data)] if forest.oob_score else []),
    ]
    sample = (
        "every row"
        if lottery is None
        else f"{counted(lottery.n_draws, 'row')} drawn with replacement"
    )
    if lottery is not None and len(lottery.guide):
        sample += ", with chances in proportion to their weights"
    elif forest.class_weight is not None or data.weights is not None:
        sample += ", weighted"
    conventions = [
        f"Each tree is grown on {sample}.",
        f"Each node tries {trees[0].max_features_} of the {counted(len(importances), 'column')}, "
        f"drawn at random, and splits by {forest.criterion}. On a tie, the first drawn wins.",
    ]
    title = f"Random forest: learning {wording.target} from {counted(data.n_rows, 'row')}"
    return Working(title, conventions, steps)


def vote_working(trees: Sequence[BaseTree], row: Encoded, outputs: Array) -> Working:
    wording = trees[0].wording
    votes = np.array([tree.tree_.outputs[tree.tree_.end_nodes(row, 1)[0]] for tree in trees])
    slots = likeliest_classes(outputs)
    names = [
        wording.target if wording.classes is None else f"P({wording.label(slot)})" for slot in slots
    ]
    shown = enumerate(votes[:_MOST_TREES, slots], 1)
    table = Table(
        ["tree", *names],
        [[Number(number), *(Number(v, 1) for v in vote)] for number, vote in shown],
    )
    averages: list[Block] = [
        Formula(name, Number(votes[:, slot].sum(), 1) / len(trees), Number(outputs[slot], 1))
        for name, slot in zip(names, slots, strict=True)
    ]
    averages += left_out(len(outputs), len(slots), "classes, the least likely")
    return Working(
        f"Random forest: predicting {wording.target} for one row",
        ["Each tree gives what its leaf's training rows had, and the forest takes the mean."],
        [
            Step("The path in the first tree", path_blocks(wording, trees[0].tree_, row)[0]),
            Step("What each tree says", [table, *left_out(len(trees), _MOST_TREES, "trees")]),
            Step("The mean over all trees", [*averages, conclusion(wording, outputs)]),
        ],
    )
