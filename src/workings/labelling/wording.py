"""The parts that the workings of self-training and active learning share."""

from typing import Any

from workings.ensembles.working import column_list
from workings.labelling.pool import Pool
from workings.notices import counted
from workings.steps.blocks import Block, Cell, Step, Table, Text, largest, left_out
from workings.steps.expressions import Number

MOST_CLASSES = 8


def commonest_classes(pool: Pool) -> list[int]:
    return largest(pool.class_masses(pool.labelled), MOST_CLASSES)


def row_name(pool: Pool, row: int) -> str:
    return str(pool.places[row] + 1)


def about_rows(model: Any) -> str:
    return f"The columns are {column_list(model)}. Rows are counted from 1."


def given_labels_step(pool: Pool) -> Step:
    n_labelled, n_rows = len(pool.labelled), pool.table.n_rows
    blocks: list[Block] = [
        Text(
            f"{counted(n_labelled, 'row has', 'rows have')} a label, and "
            f"{counted(n_rows - n_labelled, 'row has', 'rows have')} none."
        )
    ]
    masses, shown = pool.class_masses(pool.labelled), commonest_classes(pool)
    rows: list[list[Cell]] = [[str(pool.classes[at]), Number(masses[at])] for at in shown]
    if rows:
        blocks.append(Table([pool.target.name, "rows" if pool.weights is None else "weight"], rows))
    return Step("The given labels", blocks + left_out(len(masses), len(rows), "classes"))
