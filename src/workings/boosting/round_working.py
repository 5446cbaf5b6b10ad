"""The working of one tree, found by taking the engine through it again a step at a time."""

import math
from itertools import islice

import numpy as np

from workings.boosting.words import Words
from workings.engines import losses
from workings.engines.boosting import records
from workings.engines.boosting.booster import Booster, Problem
from workings.engines.boosting.records import Job
from workings.engines.compiling import Array, Record
from workings.engines.trees.nodes import LEAF, Trees
from workings.steps.blocks import Block, Cell, Formula, Listing, Table, Text, largest, left_out
from workings.steps.expressions import Expression, Number

_MOST_ROWS, _MOST_COLUMNS, _MOST_LINES, _MOST_LEAVES = 15, 10, 20, 5


def _sums(job: Job, slope: int, tally: int) -> tuple[Number, Expression]:
    """G, and H + λ."""
    curvature = Number((tally >> job.rules["size_bits"]) / job.state["curvature_scale"])
    l2, size = job.rules["l2"], tally & (1 << job.rules["size_bits"]) - 1
    slope *= abs(slope) > size  # Any less is only the rounding of each row's slope.
    return Number(slope / job.state["slope_scale"]), curvature + l2 if l2 else curvature


def _unless_limited(label: str, expression: Expression, result: Number) -> Formula:
    try:
        is_plain = math.isclose(expression.evaluate(), result.value, rel_tol=1e-7)
    except ZeroDivisionError:
        is_plain = False
    if is_plain:
        return Formula(label, expression, result)
    return Formula(label, result, result, "with leaf values held within their limits")


def _row_table(words: Words, job: Job, problem: Problem, numbers: Array) -> Table:
    """Evenly spaced rows, since the first rows of a sorted table are all alike."""
    shown = np.unique(np.linspace(0, problem.n_learning - 1, _MOST_ROWS).round().astype(int))
    slopes = job.pairs.view(np.float64).reshape(-1, 2)[shown]
    output, is_weighted = job.state["output"], (problem.sizes * problem.weights != 1).any()
    has_p = words.classes is not None
    rows: list[list[Cell]] = []
    for row, (slope, curvature) in zip(shown, slopes, strict=True):
        target, size, weight = problem.targets[row], float(problem.sizes[row]), problem.weights[row]
        y = float(target == output) if words.loss.code == losses.SOFTMAX else target
        cells = [numbers[row], *[size * weight] * int(is_weighted), y, job.scores[output, row]]
        cells += [slope / weight + y if weight else math.nan] * has_p
        rows.append([*map(Number, [*cells, size * slope, size * curvature])])
    slope_names = ["w·g", "w·h"] if is_weighted else ["g", "h"]
    return Table(["row", *["w"] * int(is_weighted), "y", "z", *["p"] * has_p, *slope_names], rows)


def _root_blocks(words: Words, job: Job, candidates: Array, trees: Trees) -> list[Block]:
    index = int(job.state["root"])
    root = job.nodes[index]
    if root["child"] == records.NOBODY:
        return [Text("No split is allowed that has any gain, so the tree is one leaf.")]
    unit = job.state["curvature_scale"] / job.state["slope_scale"] / job.state["slope_scale"]

    def sides(split: Record) -> list[tuple[Number, Expression]]:
        right = root["slope"] - split["slope"], root["tally"] - split["tally"]
        return [_sums(job, split["slope"], split["tally"]), _sums(job, *right)]

    useful = candidates[candidates["gain"] > 0]
    rows: list[list[Cell]] = []
    for split in useful[largest(useful["gain"], _MOST_COLUMNS)]:
        sums = [Number(part.evaluate()) for side in sides(split) for part in side]
        name = words.schema.name(job.columns["source"][split["column"]])
        rows.append([name, *sums, Number(split["gain"] * unit)])
    bottom = "H+λ" if job.rules["l2"] else "H"
    header = ["column", "G left", f"{bottom} left", "G right", f"{bottom} right", "gain"]
    best = job.splits[index]
    left, right, whole = (
        slope**2 / curvature
        for slope, curvature in [*sides(best), _sums(job, root["slope"], root["tally"])]
    )
    label = f"Gain({words.branch(trees, index, 0)})"
    return [
        Text("The best first split of each column that has one:"),
        Table(header, rows),
        *left_out(len(useful), len(rows), "columns"),
        _unless_limited(label, left + right - whole, Number(best["gain"] * unit)),
    ]


def _leaf_formula(job: Job, number: int, leaf: Record) -> Formula:
    rate, value = Number(job.rules["learning_rate"]), Number(leaf["value"], 1)
    if job.rules["loss"] == losses.PINBALL:
        return Formula(f"leaf {number}", rate * Number(value.value / rate.value, 1), value)
    slope, curvature = _sums(job, leaf["slope"], leaf["tally"])
    return _unless_limited(f"leaf {number}", rate * (Number(-slope.value) / curvature), value)


def next_tree(words: Words, booster: Booster, problem: Problem, numbers: Array) -> list[Block]:
    """Grow the booster's next tree, and show how. `numbers` are those that the rows go by."""
    job, state = booster.job, booster.job.state
    state["pause_at"] = wanted = state["n_trees"] + 1
    while state["phase"] != records.SLOPES:
        booster.take_steps(1)
    rows = _row_table(words, job, problem, numbers)
    booster.take_steps(2)  # Round off, and search the root.
    candidates = job.candidates[0].copy()
    if state["phase"] != records.GROWN:
        booster.grow(wanted)

    trees, root = booster.trees_held(), int(state["root"])
    lines = list(islice(words.tree_lines(trees, root), _MOST_LINES))
    leaves = [node for _, node in lines if trees.nodes[node]["kind"] == LEAF][:_MOST_LEAVES]
    n_nodes = int(state["n_nodes"]) - root
    return [
        rows,
        *left_out(problem.n_learning, len(rows.rows), "rows"),
        *_root_blocks(words, job, candidates, trees),
        Text("The tree, with what each leaf adds to z and, in brackets, its rows:"),
        Listing([line for line, _ in lines]),
        *left_out(n_nodes - 1, len(lines), "lines"),
        *(_leaf_formula(job, number, job.nodes[node]) for number, node in enumerate(leaves, 1)),
        *left_out(n_nodes // 2 + 1, len(leaves), "leaves"),
    ]
