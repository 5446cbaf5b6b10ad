"""The lines above baskets that are not baskets: titles, and a row of units."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from workings.files.grid import Grid
from workings.files.options import Options
from workings.files.rows import ROWS_SAMPLED
from workings.files.tokens import GAP_TOKENS
from workings.notices import listed

_MOST_TITLES, _WORDS_IN_A_PHRASE, _LINES_FOR_DOUBT, _ROWS_FOR_UNITS = 5, 3, 20, 3
_BLANK_LINE = re.compile(rb"\n[ \t\r,;]*\n")
_GAPS = {*GAP_TOKENS, ""}
_QUANTITY = re.compile(r"-?[\d.,]+")
_TICKS = {"true", "false", "t", "f", "yes", "no", "y", "n", "x"}


def _lines_set_apart(text: bytes) -> int:
    """How many come before the last blank line, if that is near the top."""
    above = _BLANK_LINE.split(text.strip())[:-1]
    count = sum(len(part.strip().splitlines()) for part in above)
    return count if count <= _MOST_TITLES else 0


def count_titles(
    sample: Sequence[Sequence[str]], text: bytes, options: Options, notes: list[str]
) -> int:
    """Leading lines that share no item with any other, and look like remarks.

    `sample` has the cells of the first lines that are not blank, and `text` is how the file starts.
    """
    if options.title_rows is not None or options.header is not None:
        return 0
    rows = [list(filter(None, row)) for row in sample]
    times = Counter(cell for row in rows for cell in set(row))
    is_alone = [all(times[cell] == 1 for cell in row) for row in rows]
    shared = [row for row, alone in zip(rows, is_alone, strict=True) if not alone]
    if 2 * len(shared) < len(rows):
        return 0
    are_numbers = all(cell.isdecimal() for row in rows[_MOST_TITLES:] + shared for cell in row)
    most_words = max(len(cell.split()) for row in shared for cell in row)
    n_apart, count = _lines_set_apart(text), 0
    for row, alone in zip(rows[:_MOST_TITLES], is_alone, strict=False):
        line = " ".join(row)
        is_phrase = len(row) == 1 and len(line.split()) >= max(_WORDS_IN_A_PHRASE, most_words + 1)
        is_marked = line.startswith(("# ", "% ", "// ")) or line.endswith(":") or count < n_apart
        has_words = 2 * sum(map(str.isdecimal, row)) <= len(row)
        if not ((are_numbers and has_words) or (alone and has_words and (is_phrase or is_marked))):
            break
        count += 1
    if count:
        titles = listed([" ".join(row) for row in rows[:count]], 3)
        notes.append(
            f"Skipped {titles} as a title. If that is wrong, use {options.spell('title_rows', 0)}."
        )
    return count


def doubt_about_title(sample: Sequence[Sequence[str]], options: Options) -> list[str]:
    """A note, if the first line shares no item with any other, and that is rare."""
    times = Counter(cell for row in sample for cell in set(row))
    is_alone = [all(times[cell] == 1 for cell in row if cell) for row in sample]
    if options.title_rows is not None or not any(is_alone[:1]):
        return []
    first, flag = listed([" ".join(filter(None, sample[0]))]), options.spell("title_rows", 1)
    note = f"Took {first} as a basket, though no other has its items. If it is a title, use {flag}."
    return [note] if _LINES_FOR_DOUBT * sum(is_alone) <= len(sample) else []


def _is_tick(cell: str) -> bool:
    return cell.lower() in _TICKS or bool(_QUANTITY.fullmatch(cell))


def without_units(grid: Grid) -> Grid | None:
    """None unless the first row has words in most columns, above nothing but ticks and numbers."""
    cells, verdicts = grid.cells.head(ROWS_SAMPLED), []
    if not grid.has_header or cells.height <= _ROWS_FOR_UNITS or set(cells.dtypes) != {pl.String}:
        return None
    for column in cells[:, :ROWS_SAMPLED]:
        first, *below = (cell.strip() for cell in column.fill_null(""))
        filled = set(below) - _GAPS
        if filled and all(map(_is_tick, filled)) and first not in _GAPS:
            verdicts.append(not _is_tick(first))
    if not all(verdicts) or len(verdicts) < max(2, min(cells.width, ROWS_SAMPLED) / 2):
        return None
    units = listed(list(filter(None, cells.row(0))), 3)
    note = f"Skipped {grid.unit} {grid.lines[0]} as units, and not a basket: {units}."
    return replace(grid, cells=grid.cells[1:], lines=grid.lines[1:], notes=[*grid.notes, note])
