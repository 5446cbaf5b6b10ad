"""The rows around a table: titles, remarks and totals. In doubt, a row is data."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from workings.files.header import first_row_is_names
from workings.files.numbers import DECIMAL_MARKS, parse_numbers
from workings.files.options import Options
from workings.files.rows import Row, looks_like, usual_width
from workings.files.tokens import GAP_TOKENS
from workings.notices import listed

MOST_FOOTER_ROWS = 10

_REMARK = re.compile(
    r"[#*]+ ?\w|(?:source|notes?|generated|exported|printed)(?::| (?:on|at|by|from)\b)"
    r"|page \d|\(?\d+ (?:rows|records)\b|confidential$|end of \w+$",
    re.IGNORECASE,
)
_SUMMARY = re.compile(r"\b(?:(?:sub)?totals?|sum|average|mean|gesamt|summe)\b", re.IGNORECASE)
_MOST_SUMMARY_ROWS = 3


def count_title_rows(rows: Sequence[Row], options: Options) -> int:
    """Leading rows that are empty, or hold a phrase or two rather than a row of the table."""
    if options.title_rows is not None:
        return sum(row.line <= options.title_rows for row in rows)
    width, fullest = usual_width(rows), max(len(row.filled) for row in rows)
    certain = 0
    for position, row in enumerate(rows):
        filled, following = row.filled, rows[position + 1 : position + 2]
        is_sparse = len(filled) < max(2, fullest / 2) and fullest > 1
        is_set_apart = bool(following) and not following[0].filled
        is_unlike = len(row.cells) != width
        if not filled or (is_unlike and (is_sparse or is_set_apart or filled[0][0] == "#")):
            certain = position + 1 if certain == position or not filled else certain
        elif not (
            is_sparse or filled[0].startswith("# ") or (is_set_apart and len(filled) < fullest)
        ):
            if position == certain:
                return certain
            # A row as wide as the table could be part of it, unless a header comes after.
            below = [row for row in rows[position:] if row.filled]
            is_header = (
                options.header is not False and first_row_is_names(below, options) is not False
            )
            return position if is_header else certain
    return certain if certain < len(rows) else 0


def count_footer_rows(last_rows: Sequence[Row], first_rows: Sequence[Row], options: Options) -> int:
    """Trailing rows that are empty or are remarks."""
    count = next((at for at, row in enumerate(reversed(last_rows)) if row.filled), len(last_rows))
    if options.footer_rows is not None:
        return min(count + options.footer_rows, len(last_rows))
    width, fullest = usual_width(first_rows), max(len(row.filled) for row in first_rows)
    firsts = [looks_like(row.cell(0)) for row in first_rows[1:] if row.cell(0)]
    starts_with_numbers = 2 * firsts.count("text") < len(firsts)
    is_double_spaced = sum(not row.filled for row in first_rows) > len(first_rows) / 3
    for taken, row in enumerate(reversed(last_rows), 1):
        filled = row.filled
        if fullest < 2 or row.line <= first_rows[0].line:
            break
        if not filled:
            count = count if is_double_spaced and taken > count + 1 else taken
            continue
        is_phrase = len(filled) == 1 or 2 * len(filled) < fullest
        if (
            not (is_phrase and row.cell(0))
            or looks_like(filled[0]) != "text"
            or filled[0] in GAP_TOKENS
        ):
            break
        is_short = len(row.cells) < width and all(looks_like(text) == "text" for text in filled)
        # Any other phrase counts only if an empty row turns out to be above it.
        stands_out = is_short or _REMARK.match(filled[0]) or starts_with_numbers
        count = taken if stands_out and taken == count + 1 else count
    return count


def _summarises(cell: str, column: pl.Series, as_mean: bool) -> bool:
    for mark in DECIMAL_MARKS:
        value = parse_numbers(pl.Series([cell]), mark)[0]
        numbers = parse_numbers(column.str.strip_chars(), mark).drop_nulls().to_numpy()
        if value and len(numbers) > 1:
            rounding = 0.501 * 10.0 ** -len(cell.partition(mark)[2])
            if np.isclose(value, numbers.mean() if as_mean else numbers.sum(), 1e-9, rounding):
                return True
    return False


def count_total_rows(cells: pl.DataFrame) -> tuple[int, bool]:
    """The last rows that hold the others' sums or means, and whether a row is only called one."""
    last_rows = [
        Row(0, [cell or "" for cell in row]) for row in cells.tail(_MOST_SUMMARY_ROWS).rows()
    ]
    labels = [
        " ".join(text for text in row.filled if looks_like(text) == "text") for row in last_rows
    ]
    count = next(
        (at for at, label in enumerate(reversed(labels)) if not _SUMMARY.search(label)), len(labels)
    )
    is_unlabelled = not count and bool(last_rows) and not labels[-1] and not last_rows[-1].cell(0)
    count += is_unlabelled
    if not count or cells.height < count + 2:
        return 0, False
    row, as_mean = last_rows[-count], bool(re.search("average|mean", labels[-count], re.IGNORECASE))
    numeric = [at for at in range(cells.width) if looks_like(row.cell(at)) == "number"][:10]
    checks = (_summarises(row.cell(at), cells[:-count, at], as_mean) for at in numeric)
    if is_unlabelled:
        return int(
            (len(numeric) > 1 or (bool(numeric) and cells.height > 5)) and all(checks)
        ), False
    return (count, False) if any(checks) else (0, bool(numeric))


def skipped_note(rows: Sequence[Row], what: str, unit: str, options: Options) -> list[str]:
    """`what` is "title" or "footer"."""
    texts = [(row.line, " ".join(row.filled)) for row in rows if row.filled]
    if not texts or getattr(options, f"{what}_rows") is not None:
        return []
    first, last = texts[0][0], texts[-1][0]
    where = f"{unit} {first}" if first == last else f"{unit}s {first} to {last}"
    return [
        f"Skipped {where} as a {what}: {listed([text for _, text in texts], 2)}. "
        f"If that is wrong, use {options.spell(f'{what}_rows', 0)}."
    ]
