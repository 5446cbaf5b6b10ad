"""From the body of a CSV file or worksheet to a grid: name the columns, and drop what is empty."""

import re

import numpy as np
import polars as pl

from workings.engines.compiling import Array
from workings.files import limits, margins
from workings.files.grid import Grid
from workings.files.header import column_names, names_without_header
from workings.files.options import Options
from workings.files.rows import Row

_RULE = re.compile(r"\s*[-=]{2,}\s*")


def _blank_rows(cells: pl.DataFrame) -> Array:
    blank = np.arange(cells.height)
    for column in cells:
        texts = column if len(blank) == cells.height else column.gather(blank)
        blank = blank[(texts.is_null() | (texts.str.strip_chars() == "")).to_numpy()]
        if not len(blank):
            break
    return blank


def _data_rows(
    cells: pl.DataFrame, lines: Array, options: Options, unit: str, notes: list[str]
) -> tuple[pl.DataFrame, Array]:
    # Database clients rule a line under the header.
    if cells.height and all(_RULE.fullmatch(cell or "") for cell in cells.row(0)):
        cells, lines = cells[1:], lines[1:]
    # Predictions must line up with their file, so there an empty row is a row.
    if options.schema is None and len(blank := _blank_rows(cells)):
        kept = np.delete(np.arange(cells.height), blank)
        cells, lines = cells[kept], lines[kept]
    if options.footer_rows is not None:
        return cells, lines
    count, is_doubtful = margins.count_total_rows(cells)
    if is_doubtful:
        notes.append(
            f"Kept {unit} {lines[-1]}, which is named like a total but does not add up. "
            f"To drop it, use {options.spell('footer_rows', 1)}."
        )
    stop = cells.height - count
    totals = zip(lines[stop:].tolist(), cells[stop:].fill_null("").rows(), strict=True)
    notes += margins.skipped_note(
        [Row(line, list(row)) for line, row in totals], "footer", unit, options
    )
    return cells[:stop], lines[:stop]


def _used_columns(cells: pl.DataFrame, titles: list[str] | None, options: Options) -> list[int]:
    """All but the empty ones with no name. Without a header, those within the table hold places."""
    n_remembered = len(options.habits.headerless_names)
    if titles is None and cells.width <= n_remembered:
        return list(range(cells.width))
    used = [
        position
        for position, column in enumerate(cells)
        if (titles and titles[position].strip())
        or column.head(1).str.contains(r"\S").any()
        or column.str.contains(r"\S").any()
    ]
    return used if titles else list(range(max(max(used, default=0) + 1, n_remembered)))


def make_grid(
    cells: pl.DataFrame,
    lines: Array,
    header: Row | None,
    options: Options,
    unit: str,
    notes: list[str],
) -> Grid:
    limits.check_shape(*cells.shape)
    cells, lines = _data_rows(cells, lines, options, unit, notes)
    titles = None if header is None else [*header.cells, *[""] * cells.width][: cells.width]
    used = _used_columns(cells, titles, options)
    cells = cells if len(used) == cells.width else cells[:, used]
    given = [titles[at] for at in used] if titles else names_without_header(len(used), options)
    cells.columns = column_names(given, len(used), notes)
    grid = Grid(cells, lines, unit, notes, has_header=header is not None)
    if header is None and options.header is None and not given:
        has_names = options.schema is not None
        advice = "its columns are the model's, in order" if has_names else "it holds names"
        grid.doubt = (
            f"The first {unit} looks like data, so the columns are named column_1 to "
            f"column_{len(used)}. If {advice}, use {options.spell('header', not has_names)}."
        )
        notes.append(grid.doubt)
    return grid
