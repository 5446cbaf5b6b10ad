"""The working of contextual outliers: each column's groups, and a value's z within its group."""

from typing import TYPE_CHECKING

import numpy as np

from workings.anomalies.norm_working import (
    LEVELS_CONVENTION,
    largest_formula,
    level_formulas,
    z_formula,
)
from workings.anomalies.norms import LevelNorm
from workings.notices import counted
from workings.steps.blocks import Block, Listing, Step, Text, largest, left_out
from workings.steps.expressions import write_number
from workings.table.encoded import Encoded
from workings.trees.printing import Wording

if TYPE_CHECKING:
    from workings.anomalies.contextual import ContextualOutliers

_MOST_COLUMNS, _MOST_GROUPS = 6, 8


def conventions(model: "ContextualOutliers") -> list[str]:
    has_levels = any(isinstance(norm, LevelNorm) for _, norm in model.expectations_.values())
    return [
        "For each column that is judged, a tree groups the rows by their context. A row's score is "
        "its largest |z|, where z = (x − the group's median)/its spread. A spread is the larger "
        "of IQR/1.349 and the interdecile range/2.563, "
        "drawn towards that of all the groups as if by 20 more rows.",
        *[LEVELS_CONVENTION] * has_levels,
    ]


def _group(model: "ContextualOutliers", column: int, node: int) -> list[str]:
    """Its context, and below that what is usual there."""
    tree, norm = model.expectations_[column]
    place = Wording(model.schema_, "", None).place(tree, node)
    if not tree.is_leaf[node]:
        return [place, "  no group has this row's next label, so there is no context"]
    text = f"  {counted(norm.sizes[node], 'row')}"
    if isinstance(norm, LevelNorm):
        level, count = norm.commonest(node)
        return [place, f"{text}, {count:g} of them {model.schema_.describe_value(column, level)}"]
    centre, spread = (write_number(part[node], 3) for part in (norm.centres, norm.spreads))
    return [place, f"{text}, median {centre}, spread {spread}"]


def fit_steps(model: "ContextualOutliers") -> list[Step]:
    steps = []
    for column, (tree, norm) in list(model.expectations_.items())[:_MOST_COLUMNS]:
        leaves = np.flatnonzero(tree.is_leaf)
        shown = leaves[largest(norm.sizes[leaves], _MOST_GROUPS)].tolist()
        blocks: list[Block] = [
            Listing([line for leaf in shown for line in _group(model, column, leaf)])
        ]
        blocks += left_out(len(leaves), len(shown), "groups, the smallest")
        steps.append(Step(f"The groups for {model.schema_.name(column)}", blocks))
    rest = left_out(len(model.expectations_), len(steps), "columns that are judged")
    return steps + [Step("The other columns", rest)] * bool(rest)


def row_steps(model: "ContextualOutliers", row: Encoded, oddness: float) -> list[Step]:
    columns = list(model.expectations_)
    z, groups = (
        np.concatenate(part) for part in zip(*(model.z_of(c, row) for c in columns), strict=True)
    )
    shown, steps = largest(np.nan_to_num(np.abs(z), nan=-1), _MOST_COLUMNS), []
    for at in shown:
        column, group = columns[at], int(groups[at])
        name, value = model.schema_.name(column), float(row.column(column)[0])
        norm = model.expectations_[column].norm
        blocks: list[Block] = [Listing(_group(model, column, group))]
        if value != value:
            blocks = [Text("It is missing, and is left out.")]
        elif isinstance(norm, LevelNorm):
            label = f"{name} = {model.schema_.describe_value(column, value)}"
            blocks += level_formulas(norm, label, value, group)
        else:
            blocks.append(z_formula(name, value, norm.centres[group], norm.spreads[group], z[at]))
        steps.append(Step(name, blocks))
    notes = left_out(len(columns), len(shown), "columns, the least odd")
    return [*steps, Step("The score", [*notes, largest_formula(np.abs(z[shown]), oddness)])]
