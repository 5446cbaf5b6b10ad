"""A KD-tree, and a search of it, in the names and units of the columns."""

import math
from collections.abc import Iterator
from itertools import islice

from workings.base.space import Space
from workings.engines.compiling import Array, Record
from workings.engines.distances.candidates import Goal
from workings.engines.distances.tree import Tree
from workings.engines.distances.tree_search import visits
from workings.neighbours.examples import Examples
from workings.notices import counted
from workings.steps.blocks import Block, Cell, Listing, Step, Table, Text, left_out
from workings.steps.expressions import Number

_MOST_NODES_SHOWN, _MOST_LEVELS_OF_A_LARGE_TREE, _MOST_VISITS_SHOWN = 31, 4, 40
_MOST_SIDES_SHOWN, _MOST_ROWS_NAMED = 4, 6


def _name(space: Space, column: int) -> str:
    if column == len(space.columns):
        return "all zeros"
    return space.schema.name(space.columns[column])


def _value(space: Space, column: int, value: float) -> str:
    if space.name == "cosine" or space.columns[column] not in space.schema.special:
        return f"{value:.12g}" if abs(value) >= 1e5 else f"{value:.5g}"
    return space.schema.describe_value(space.columns[column], value)


def _side(space: Space, column: int, low: float, high: float) -> str:
    if not math.isfinite(low):
        return f"{_name(space, column)} {'missing' if math.isnan(low) else 'has gaps'}"
    ends = dict.fromkeys(_value(space, column, end) for end in (low, high))
    return f"{_name(space, column)} {' to '.join(ends)}"


def _cut(space: Space, node: Record) -> str:
    """What is true of the rows of the first child."""
    name = _name(space, node["column"])
    if node["cut"] == math.inf:
        return f"{name} is known"
    return f"{name} ≤ {_value(space, node['column'], node['cut'])}"


def _members(examples: Examples, tree: Tree, node: Record, firsts: Array | None) -> str:
    rows = tree.rows[node["first"] : node["stop"]]
    if len(rows) > _MOST_ROWS_NAMED:
        return counted(len(rows), "row")
    numbers = sorted(examples.given(rows if firsts is None else firsts[rows]) + 1)
    return f"{'row' if len(rows) == 1 else 'rows'} {', '.join(map(str, numbers))}"


def _top_down(tree: Tree, node: int, depth: int, levels: int) -> Iterator[tuple[int, int]]:
    yield node, depth
    if (left := int(tree.nodes[node]["left"])) and depth + 1 < levels:
        yield from _top_down(tree, left, depth + 1, levels)
        yield from _top_down(tree, left + 1, depth + 1, levels)


def tree_step(examples: Examples, tree: Tree, firsts: Array | None) -> Step:
    """`firsts` gives the training row of each of the tree's points, if they are not the same."""
    is_small, space, lines = len(tree.nodes) <= _MOST_NODES_SHOWN, examples.space, []
    shown = list(
        _top_down(tree, 0, 0, len(tree.nodes) if is_small else _MOST_LEVELS_OF_A_LARGE_TREE)
    )
    for at, depth in shown:
        node, box = tree.nodes[at], tree.boxes[at]
        sides = [
            _side(space, *side)
            for side in islice(zip(range(len(box)), *box.T, strict=True), _MOST_SIDES_SHOWN)
        ]
        then = f"cut at {_cut(space, node)}" if node["left"] else "leaf"
        lines.append(
            f"{'    ' * depth}node {at + 1}: {_members(examples, tree, node, firsts)}; {then}"
        )
        lines.append(f"{'    ' * depth}  box: {', '.join(sides)}{', …' * (len(box) > len(sides))}")
    rule = (
        "Each node keeps the tightest box around its rows, and is cut at the middle of its widest "
        "column. The rows that pass the cut go to its first child."
    )
    rule += " The values are those of rows scaled to length 1." * (space.name == "cosine")
    blocks: list[Block] = [
        Text(rule),
        Listing(lines),
        *left_out(len(tree.nodes), len(shown), "nodes"),
    ]
    blocks += left_out(tree.boxes.shape[1], _MOST_SIDES_SHOWN, "sides of each box")
    return Step("The KD-tree", blocks)


def search_step(
    examples: Examples, tree: Tree, goal: Goal, query: Array, firsts: Array | None
) -> Step:
    tape, space = visits(examples.space.metric, tree, goal, query), examples.space
    rows: list[list[Cell]] = []
    for visit in tape[:_MOST_VISITS_SHOWN]:
        node = tree.nodes[visit["node"]]
        limits = Number(visit["to_box"]), Number(visit["limit"])
        action = f"a leaf: measure {_members(examples, tree, node, firsts)}"
        if visit["is_pruned"]:
            action = f"prune {_members(examples, tree, node, firsts)}"
        elif node["left"]:
            passes = query[node["column"]] <= node["cut"]
            answer = f"{'Yes' if passes else 'No'}: node {node['left'] + 2 - passes} first"
            action = f"{_cut(space, node)}? {answer}"
        rows.append([f"{visit['node'] + 1}", *limits, action])
    entered = tree.nodes[tape["node"][~tape["is_pruned"]]]
    n_measured = int((entered["stop"] - entered["first"])[entered["left"] == 0].sum())
    rule = (
        "The limit is the distance of the last neighbour so far. A node is pruned if the nearest "
        "point of its box is beyond that."
    )
    summary = (
        f"Visited {counted(len(entered), 'node')} and pruned {len(tape) - len(entered):,}, and so "
        f"measured {n_measured:,} of {counted(len(tree.rows), 'row')}."
    )
    table = Table(["node", "to its box", "limit", "action"], rows)
    return Step(
        "Search", [Text(rule), table, *left_out(len(tape), len(rows), "nodes met"), Text(summary)]
    )
