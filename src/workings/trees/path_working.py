"""The working of one row's way down a tree."""

from collections.abc import Iterator

import numpy as np

from workings.base.split_words import tests_at
from workings.engines.compiling import Array
from workings.engines.trees.flow import Flow
from workings.steps.blocks import Block, Formula, Listing, Step, Text, left_out
from workings.steps.expressions import Expression, Number, Ratio, chain
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.trees.printing import Wording
from workings.trees.structure import Tree

_MOST_LINES, _MOST_TERMS, _MOST_CLASSES = 40, 10, 10


def likeliest_classes(outputs: Array) -> list[int]:
    return sorted(np.argsort(-outputs, kind="stable")[:_MOST_CLASSES].tolist())


def conclusion(wording: Wording, outputs: Array) -> Text:
    is_tied = wording.classes is not None and (outputs == outputs.max()).sum() > 1
    tie = ", the first of the tied classes" if is_tied else ""
    return Text(f"Prediction: {wording.target} = {wording.prediction(outputs)}{tie}.")


def _path_lines(wording: Wording, tree: Tree, row: Encoded, reached: Flow) -> Iterator[str]:
    share_at = dict(zip(reached.nodes.tolist(), reached.masses.tolist(), strict=True))
    stack = [(0, 0, "")]
    while stack:
        node, indent, heading = stack.pop()
        if heading:
            yield "    " * (indent - 1) + heading
        margin = "    " * indent
        if tree.is_leaf[node]:
            empty = (
                ""
                if tree.statistics.weights[node]
                else ", which has no rows and follows its parent"
            )
            yield f"{margin}leaf: {wording.leaf(tree, node)}{empty}"
            continue
        split, tests = tree.arrays.nodes[node], tests_at(tree.arrays, node)
        column, first = int(split["column"]), int(split["child"])
        value = wording.schema.describe_value(column, float(row.column(column)[0]))
        fact = f"{margin}{wording.schema.name(column)} is {value}"
        taken = [child for child in range(first, first + len(tests)) if child in share_at]
        if not taken:
            yield (
                f"{fact}, which has no branch here, so this node's rows decide: "
                f"{wording.leaf(tree, node)}"
            )
        elif len(taken) == 1:
            yield f"{fact} → {wording.test(tests[taken[0] - first])}"
            stack.append((taken[0], indent, ""))
        else:
            yield f"{fact}, so the row is shared among the branches"
            for child in reversed(taken):
                heading = f"{share_at[child]:.3g} of it → {wording.test(tests[child - first])}"
                stack.append((child, indent + 1, heading))


def path_blocks(wording: Wording, tree: Tree, row: Encoded) -> tuple[list[Block], Flow]:
    """The path, and the nodes where the row's parts end."""
    levels = tree.follow(row, Flow.from_root(np.ones(1)))
    reached, ended = (Flow.joined(list(flows)) for flows in zip(*levels, strict=True))
    lines = list(_path_lines(wording, tree, row, reached))
    return [Listing(lines[:_MOST_LINES]), *left_out(len(lines), _MOST_LINES, "lines")], ended


def _output_at(tree: Tree, node: int, slot: int | None) -> Expression:
    weights, values, parents = tree.statistics
    node = node if weights[node] else parents[node]
    return Number(values[node, 0], 1) if slot is None else Ratio(values[node, slot], weights[node])


def path_working(title: str, wording: Wording, tree: Tree, row: Encoded, outputs: Array) -> Working:
    blocks, ended = path_blocks(wording, tree, row)
    slots = [None] if wording.classes is None else likeliest_classes(outputs)
    results: list[Block] = []
    for slot in slots:
        result = Number(outputs[slot or 0], 1)
        terms = [_output_at(tree, node, slot) for node in ended.nodes]
        if len(terms) > 1:
            terms = [
                Number(share, 1) * term for share, term in zip(ended.masses, terms, strict=True)
            ]
        label = f"mean {wording.target}" if slot is None else f"P({wording.label(slot)})"
        results.append(
            Formula(label, chain("+", terms) if len(terms) <= _MOST_TERMS else result, result)
        )
    results += left_out(len(outputs), len(slots), "classes, the least likely")
    key = "rows" if wording.classes is None else "rows/rows of other classes"
    return Working(
        f"{title}: predicting {wording.target} for one row",
        [f"In brackets: the training {key} at a node."],
        [
            Step("The path", blocks),
            Step("The prediction", [*results, conclusion(wording, outputs)]),
        ],
    )
