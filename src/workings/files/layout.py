"""Find the table among a file's rows: its title, header and footer."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from workings.engines.compiling import Array
from workings.files import limits
from workings.files.grid import Grid
from workings.files.limits import UnreadableError
from workings.files.options import Options
from workings.files.tokens import GAP_TOKENS
from workings.notices import counted, listed
from workings.table.schema import label_key

ROWS_SAMPLED, MOST_FOOTER_ROWS = 200, 10

_NUMBER_OR_DATE = re.compile(
    r"[-+−(]?[$€£¥]?\s?[.,]?\d[\d\s.,:/'T+-]*(?:[eE][-+]?\d+)?\s?[%)$€£¥Z]?"
)
_SUMMARY = re.compile(
    r"(?:grand |sub)?totals?:?|sum:?|average:?|mean:?|gesamt:?|summe:?", re.IGNORECASE
)
_REMARK = re.compile(
    r"[#*(]|(?:source|notes?|page|end|generated|exported|printed)\b|\S+(?: \S+){3}", re.IGNORECASE
)


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [text for cell in self.cells if (text := cell.strip())]

    @property
    def extent(self) -> int:
        """Up to the last cell that holds anything."""
        return max((at for at, cell in enumerate(self.cells, 1) if cell.strip()), default=0)


def usual_width(rows: Sequence[Row]) -> int:
    """The number of cells that holds most of the table."""
    weights = Counter[int]()
    for row in rows:
        weights[len(row.cells)] += len(row.filled)
    return max(weights, key=lambda width: (weights[width], width))


def count_title_rows(rows: Sequence[Row]) -> int:
    """Leading rows that are empty, or hold a phrase or two rather than a row of the table."""
    width, fullest = usual_width(rows), max(len(row.filled) for row in rows)
    for position, row in enumerate(rows):
        filled = row.filled
        if not filled:
            continue
        is_sparse = (
            len(filled) < max(2, fullest / 2) and fullest > 1 and row.extent <= len(filled) + 1
        )
        is_set_apart = len(row.cells) != width and not any(
            r.filled for r in rows[position + 1 : position + 2]
        )
        is_comment = filled[0].startswith("#") and len(row.cells) != width
        is_data = all(map(_NUMBER_OR_DATE.fullmatch, filled)) and len(row.cells) == width > 2 * len(
            filled
        )
        is_corner = fullest == 2 and not row.cells[0].strip()
        if (
            is_data
            or is_corner
            or not (is_sparse or is_comment or (is_set_apart and position + 1 < len(rows)))
        ):
            return position
    return 0


def count_footer_rows(last_rows: Sequence[Row], first_rows: Sequence[Row]) -> int:
    """Trailing rows that are empty, remarks or totals. In doubt, a row is data."""
    width, fullest = usual_width(first_rows), max(len(row.filled) for row in first_rows)
    firsts = [
        row.cells[0].strip()
        for row in first_rows[1:]
        if row.cells and row.line < last_rows[-1].line
    ]
    starts_with_numbers = 2 * sum(bool(_NUMBER_OR_DATE.fullmatch(first)) for first in firsts) > len(
        firsts
    )
    count = 0
    for position in reversed(range(len(last_rows))):
        row = last_rows[position]
        filled = row.filled
        if filled:
            is_new_text = (
                not _NUMBER_OR_DATE.fullmatch(filled[0])
                and filled[0] not in GAP_TOKENS
                and (
                    filled[0]
                    not in [
                        r.cells[0].strip() for r in first_rows if r.cells and r.line != row.line
                    ]
                )
            )
            is_set_apart = position > 0 and not last_rows[position - 1].filled
            is_phrase = len(filled) == 1 or 2 * len(filled) < fullest
            stands_out = (
                len(row.cells) < width
                or is_set_apart
                or _REMARK.match(filled[0])
                or (starts_with_numbers and row.cells[0].strip())
            )
            is_remark = is_phrase and stands_out and row.extent <= len(filled) + 1
            is_total = _SUMMARY.fullmatch(filled[0]) and all(
                map(_NUMBER_OR_DATE.fullmatch, filled[1:])
            )
            if (
                fullest < 2
                or row.line <= first_rows[0].line
                or not (is_new_text and (is_remark or is_total))
            ):
                break
        count += 1
    return count


def _counts_up(cells: Sequence[str]) -> bool:
    """Whether cells are evenly spaced whole numbers, as years or 0, 1, 2 are."""
    if len(cells) < 2 or not all(
        cell.isascii() and cell.isdecimal() and len(cell) < 9 for cell in cells
    ):
        return False
    steps = {int(b) - int(a) for a, b in pairwise(cells)}
    is_years = all(1900 <= int(cell) <= 2100 for cell in cells)
    return (
        len(steps) == 1
        and steps != {0}
        and (is_years or (steps == {1} and cells[0] == "0" and len(cells) > 2))
    )


def has_header(rows: Sequence[Row], options: Options) -> bool:
    """Whether the first row is unlike the rows below it."""
    if options.header is not None:
        return options.header
    first, below = [cell.strip() for cell in rows[0].cells], rows[1:]
    known_names = (options.schema and options.schema.names) or ()
    if set(map(label_key, first)) & set(map(label_key, known_names)):
        return True
    if options.habits.headerless_names:
        return False
    names = data = 0
    above_numbers = []
    for position, cell in enumerate(first[:ROWS_SAMPLED]):
        texts = (row.cells[position].strip() for row in below if position < len(row.cells))
        column = [text for text in texts if text and text not in GAP_TOKENS]
        if not cell or cell in GAP_TOKENS:
            continue
        if _NUMBER_OR_DATE.fullmatch(cell):
            above_numbers.append(position)
        elif 2 * sum(bool(_NUMBER_OR_DATE.fullmatch(text)) for text in column) > len(column):
            names += len(first)
        elif cell in column:
            data += 1
        elif len(set(column)) <= len(column) / 2:
            names += 1
    runs = [
        _counts_up([row.cells[p].strip() for p in above_numbers if p < len(row.cells)])
        for row in rows[:3]
    ]
    if runs[0] and not any(runs[1:]):
        return True
    if names and above_numbers and len({cell for cell in first if cell}) == len(rows[0].filled):
        return 2 * names > data + len(above_numbers) or not data
    return names >= data + len(above_numbers)


def column_names(header: Sequence[str], width: int, notes: list[str]) -> list[str]:
    """A blank name becomes column_N, and a repeated one gets a number."""
    given = [" ".join(unicodedata.normalize("NFC", cell).split()) for cell in header]
    names: dict[str, None] = {}
    taken, repeated = set(given), []
    for position in range(width):
        name = stem = (given[position] if position < len(given) else "") or f"column_{position + 1}"
        if name in names:
            name = f"{stem}_{position + 1}"
            while name in taken:
                name += "_"
            repeated.append(name)
        names[name] = None
        taken.add(name)
    if repeated:
        notes.append(f"Columns that repeat an earlier name were named {listed(repeated)}.")
    return list(names)


def _names_without_header(width: int, options: Options) -> list[str]:
    """A file for prediction may lack the target, which would shift the names after it."""
    remembered = list(options.habits.headerless_names)
    if (
        not remembered
        and options.schema
        and options.schema.names
        and len(options.schema.names) == width
    ):
        return list(options.schema.names) if options.header is False else []
    if remembered and width == len(remembered) - 1 and options.target in remembered:
        remembered.remove(options.target)
    if remembered and width != len(remembered):
        raise UnreadableError(
            f"it has no header and {counted(width, 'column')}, "
            f"but the training file had {len(remembered)}."
        )
    return remembered


def skipped_note(rows: Sequence[Row], what: str, unit: str) -> list[str]:
    texts = [(row.line, " ".join(row.filled)) for row in rows if row.filled]
    if not texts:
        return []
    where = (
        f"{unit} {texts[0][0]}" if len(texts) == 1 else f"{unit}s {texts[0][0]} to {texts[-1][0]}"
    )
    return [f"Skipped {where} as a {what}: {listed([text for _, text in texts], 2)}."]


def _without_blank_rows(cells: pl.DataFrame, lines: Array) -> tuple[pl.DataFrame, Array]:
    blank = np.arange(cells.height)
    for column in cells:
        texts = column if len(blank) == cells.height else column.gather(blank)
        blank = blank[(texts.is_null() | (texts.str.strip_chars() == "")).to_numpy()]
        if not len(blank):
            return cells, lines
    kept = np.delete(np.arange(cells.height), blank)
    return cells[kept], lines[kept]


def make_grid(
    cells: pl.DataFrame,
    lines: Array,
    header: Row | None,
    options: Options,
    unit: str,
    notes: list[str],
) -> Grid:
    """Name the columns, and drop the rows, and the nameless columns, that are empty."""
    limits.check_shape(*cells.shape)
    cells, lines = _without_blank_rows(cells, lines)
    titles = [*(header.cells if header else []), *[""] * cells.width][: cells.width]
    is_empty = [
        not title.strip() and not (column.str.strip_chars().str.len_bytes() > 0).any()
        for title, column in zip(titles, cells, strict=True)
    ]
    if header is None:  # Only those at the end: an empty column in the middle holds its place.
        last = max((at for at, empty in enumerate(is_empty) if not empty), default=0)
        is_empty = [
            at > max(last, len(options.habits.headerless_names) - 2) for at in range(cells.width)
        ]
    kept = [position for position, empty in enumerate(is_empty) if not empty]
    cells = cells if len(kept) == cells.width else cells[:, kept]
    given = (
        [titles[position] for position in kept]
        if header
        else _names_without_header(len(kept), options)
    )
    cells.columns = column_names(given, len(kept), notes)
    if header is None and options.header is None and not given:
        notes.append(
            f"The first {unit} looks like data, so the columns are named column_1 to "
            f"column_{len(kept)}. "
            f"If it holds names, use {options.spell('header', True)}."
        )
    return Grid(cells, lines, unit, notes, has_header=header is not None)


def frame_of(rows: Sequence[Row], width: int) -> tuple[pl.DataFrame, Array]:
    """Rows of exactly this width as text columns, and their lines."""
    columns = zip(*(row.cells for row in rows), strict=True) if rows else [()] * width
    series = [
        pl.Series(f"column_{position}", texts, pl.String) for position, texts in enumerate(columns)
    ]
    return pl.DataFrame(series), np.array([row.line for row in rows], int)
