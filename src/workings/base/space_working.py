"""How a `Space` measures distance, in words and in arithmetic."""

import numpy as np

from workings.base.space import Space
from workings.engines.compiling import Array
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, largest, left_out
from workings.steps.expressions import Expression, Number, Ratio, call, chain

MOST_COLUMNS_SHOWN = 16

_DEFINITIONS = {
    "euclidean": "Distance is Euclidean: √Σδ², where δ is the difference in a column.",
    "manhattan": "Distance is Manhattan: Σδ, where δ is the difference in a column.",
    "chebyshev": "Distance is Chebyshev: the largest difference δ in any column.",
    "minkowski": "Distance is Minkowski: (Σδ^{p:g})^(1/{p:g}), where δ is a column's difference.",
    "cosine": "Distance is cosine: 1 − a·b/(‖a‖·‖b‖).",
    "hamming": "Distance is Hamming: the share of the columns that differ.",
    "gower": "Distance is Gower: the mean of δ, the difference in a column over its range.",
    "precomputed": "The distances are given.",
}


def space_conventions(space: Space) -> list[str]:
    """For the top of a working."""
    scaling = "Each column is divided by its standard deviation."
    if space.name == "cosine" and space.is_scaled:
        scaling = "Each number is scaled: its value, less its mean, over its standard deviation."
    elif not space.is_scaled:
        scaling = "Numbers are used as given, without scaling."
    has_units = space.name not in ("gower", "hamming", "precomputed")
    sentences = [
        _DEFINITIONS[space.name].format(p=space.p),
        scaling * has_units,
        "Labels differ by 0 or 1." * bool(space.name != "hamming" and space.is_matched.any()),
        "A gap leaves its column out." * (space.name == "gower"),
    ]
    return [" ".join(filter(None, sentences))]


def space_steps(space: Space) -> list[Step]:
    """What each column's differences are divided by, unless they are taken as given."""
    if not space.is_scaled and space.name != "gower":
        return []
    rows: list[list[Cell]] = [
        [space.schema.name(column), "same or not" if is_matched else Number(unit)]
        for column, is_matched, unit in zip(
            space.columns[:MOST_COLUMNS_SHOWN], space.is_matched, space.units, strict=False
        )
    ]
    table = Table(["column", "range" if space.name == "gower" else "standard deviation"], rows)
    return [Step("Units", [table, *left_out(len(space.columns), len(rows), "columns")])]


def distance_blocks(
    space: Space, first: Array, second: Array, names: tuple[str, str], distance: float
) -> list[Block]:
    """The arithmetic of one distance, between two rows of `Space.values`.

    `names` head their columns, such as ("query", "row 3"), and `distance` is the engine's result.
    """
    label, result = f"d({names[0]}, {names[1]})", Number(distance)
    if space.name == "precomputed":
        return [Formula(label, result, result, "given")]
    if space.name == "cosine":
        return [Formula(label, _cosine(space, first, second, result), result)]
    apart = np.abs(first - second) / space.units
    apart = np.where(space.is_matched, np.sign(apart), apart)
    shown = largest(np.nan_to_num(apart, nan=-1), MOST_COLUMNS_SHOWN)
    rows = [_column_row(space, at, first[at], second[at], apart[at]) for at in shown]
    blocks: list[Block] = [Table(["column", *names, "δ"], rows)]
    if np.isnan(apart).all():
        note = "no column is shared, so as far apart as two training rows can be"
        return [*blocks, Formula(label, result, result, note)]
    if len(shown) < len(apart):
        count = len(apart) - len(shown)
        blocks.append(
            Text(f"Not shown: the {count:,} columns that differ least, taken as one term.")
        )
    note = "scaled up for the gaps" * bool(
        np.isnan(apart).any() and space.name in ("euclidean", "manhattan", "minkowski")
    )
    return [*blocks, Formula(label, _combined(space, apart, shown), result, note)]


def _column_row(space: Space, at: int, first: float, second: float, apart: float) -> list[Cell]:
    column = int(space.columns[at])
    cells: list[Cell] = [space.schema.name(column)]
    for value in (first, second):
        text = space.schema.describe_value(column, value)
        is_long = len(text) > 8 and column not in space.schema.special
        cells.append(Number(value).written(3) if is_long else text)
    if np.isnan(apart):
        return [*cells, "left out"]
    if space.is_matched[at] or space.units[at] == 1:
        return [*cells, Number(apart)]
    return [*cells, Number(abs(first - second)) / space.units[at]]


def _combined(space: Space, apart: Array, shown: list[int]) -> Expression:
    known, rest = [Number(apart[at]) for at in shown if apart[at] >= 0], np.delete(apart, shown)
    if space.name == "chebyshev":
        return call("max", *known) if len(known) > 1 else known[0]
    p = {"euclidean": 2, "minkowski": space.p}.get(space.name, 1)
    terms: list[Expression] = [term if p == 1 else term**p for term in known]
    total = chain("+", terms + [Number(np.nansum(rest**p))] * bool(len(rest)))
    n_shared = int((apart >= 0).sum())
    if space.name in ("gower", "hamming"):
        return total / n_shared
    total = total if n_shared == len(apart) else Ratio(len(apart), n_shared) * total
    return total if p == 1 else call("sqrt", total) if p == 2 else total ** Ratio(1, p)


def _cosine(space: Space, first: Array, second: Array, result: Number) -> Expression:
    a, b = ((values - space.means) / space.deviations for values in (first, second))
    if not (a.any() and b.any()):
        return result
    return Number(1) - Number(a @ b) / (call("sqrt", a @ a) * call("sqrt", b @ b))
