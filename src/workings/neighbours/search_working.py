"""The working of a search: the rows kept, how they were searched, and the distances found."""

from collections.abc import Sequence

import numpy as np

from workings.base.space_working import distance_blocks, space_conventions, space_steps
from workings.engines.compiling import Array
from workings.engines.distances.candidates import Goal
from workings.engines.distances.search import Index, Nearest
from workings.neighbours import tree_working
from workings.neighbours.examples import Examples
from workings.notices import counted, listed
from workings.steps.blocks import Block, Formula, Step, Text, left_out
from workings.steps.expressions import Number
from workings.steps.working import Working
from workings.table.encoded import Encoded

MOST_ROWS_SHOWN = 20

ROW_NUMBERS = "Rows are counted from 1."


def memory_steps(
    examples: Examples, index: Index | None, firsts: Array | None = None
) -> list[Step]:
    """All that a fit does."""
    space = examples.space
    kept = f"The model keeps the {counted(len(examples), 'training row')}"
    if space.name != "precomputed":
        names = [space.schema.name(column) for column in space.columns]
        kept += f", and measures distance in {listed(names, 16)}"
    blocks = [Text(f"{kept}.")]
    if index is not None and (index.copies is not None or firsts is not None):
        blocks.append(Text("Copies of a row are searched as one."))
    steps = [Step("Training rows", blocks), *space_steps(space)]
    if index is not None and index.tree is not None:
        steps.append(tree_working.tree_step(examples, index.tree, firsts))
    return steps


def of_fit(title: str, examples: Examples, index: Index) -> Working:
    conventions = [*space_conventions(examples.space), ROW_NUMBERS]
    return Working(title, conventions, memory_steps(examples, index))


def search_step(
    examples: Examples, index: Index, goal: Goal, query: Array, firsts: Array | None = None
) -> Step:
    if index.tree is not None:
        return tree_working.search_step(examples, index.tree, goal, query, firsts)
    return Step("Search", [Text(f"By brute force, through all {counted(len(examples), 'row')}.")])


def distance_step(examples: Examples, row: Encoded, rows: Sequence[int], distances: Array) -> Step:
    """The first distance column by column, and the others a line each."""
    space, blocks = examples.space, list[Block]()
    query = space.values(row)[0]
    for other, distance in dict(zip(rows, distances, strict=True)).items():
        names = ("query", examples.name(other))
        own = distance_blocks(space, query, examples.values[other], names, distance)
        blocks += own[-1:] if blocks else own
    return Step("Distances, nearest first", blocks)


def of_search(examples: Examples, index: Index, row: Encoded, nearest: Nearest) -> Working:
    distances, rows = (part[0, :MOST_ROWS_SHOWN] for part in nearest)
    k, query = nearest.rows.shape[1], examples.space.points(row)[0]
    found: list[Block] = [
        Formula(f"neighbour {place}", Number(distance), Number(distance), examples.name(other))
        for place, distance, other in zip(np.arange(k) + 1, distances, rows, strict=False)
    ]
    steps = [
        search_step(examples, index, index.goal(k, examples.weights), query),
        distance_step(examples, row, rows.tolist(), distances),
        Step("Neighbours", found + left_out(k, len(found), "neighbours")),
    ]
    ties = f"{ROW_NUMBERS} At equal distances the earlier row comes first."
    return Working(
        f"Nearest neighbours, with k = {k}", [*space_conventions(examples.space), ties], steps
    )
