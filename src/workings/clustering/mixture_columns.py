"""How a mixture sees a table: numbers that keep their gaps, and levels numbered in one run."""

import numpy as np

from workings.engines.clustering.expectation import Rows
from workings.engines.compiling import Array, frozen
from workings.table.design import Design
from workings.table.encoded import EVERY_ROW, Encoded
from workings.table.schema import Kind, Schema


def level_spans(schema: Schema) -> dict[int, slice]:
    """Which of the levels belong to each nominal column."""
    found, start = {}, 0
    for position, column in sorted(schema.special.items()):
        if column.kind == Kind.NOMINAL:
            found[position] = slice(start, start := start + len(column.levels))
    return found


def count_levels(schema: Schema) -> int:
    return max((span.stop for span in level_spans(schema).values()), default=0)


def level_names(schema: Schema, most: int) -> list[str]:
    return [
        f"{schema.name(column)} = {level}"
        for column in level_spans(schema)
        for level in schema[column].levels[:most]
    ][:most]


def rows_of(design: Design, table: Encoded) -> Rows:
    nominal = level_spans(design.schema)
    levels = np.empty((table.n_rows, len(nominal)), np.int32)
    for place, (column, span) in enumerate(nominal.items()):
        levels[:, place] = np.fmax(table.column(column).astype(float) + span.start, -1)
    numbers = frozen(design.scaled_numbers(table.block(EVERY_ROW, design.numbers)))
    return Rows(numbers, levels, not table.is_complete and bool(np.isnan(numbers.min(initial=0))))


def level_priors(schema: Schema, rows: Rows, weights: Array | None) -> tuple[Array, Array]:
    """Which nominal column each level is of, and its share of that column."""
    counts, columns = np.ones(n_levels := count_levels(schema)), np.zeros(n_levels, int)
    for place, span in enumerate(level_spans(schema).values()):
        counts[span] += np.bincount(rows.levels[:, place] + 1, weights, n_levels + 1)[1:][span]
        counts[span], columns[span] = counts[span] / counts[span].sum(), place
    return columns, counts


def log_units(design: Design, rows: Rows) -> Array | float:
    """What scaling added to each row's log density."""
    if not design.is_scaled:
        return 0.0
    return np.where(np.isnan(rows.numbers), 0, np.log(design.units)).sum(axis=1)
