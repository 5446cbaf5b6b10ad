"""Files with one basket on each line or in each list, and how to tell them from tables."""

import io
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import polars as pl

from workings.files import limits
from workings.files.basket_margins import count_titles, doubt_about_title
from workings.files.delimited import DELIMITERS, SEPARATOR_LINE, delimiter_of, lines_of, split_rows
from workings.files.limits import UnreadableError
from workings.files.options import Options
from workings.files.rows import looks_like
from workings.notices import listed

_LINES_SAMPLED = 2000
_LINES_FOR_AMOUNTS = 50
_SAMPLE_BYTES = 1 << 16
_JSON_ARRAY = re.compile(rb"\s*+\[\s*+[\[{]")
_JSON_LIST = re.compile(rb'\s*+(?:\[\s*+["\d\[\]]|\[?\s*+\{[^{}]*?"\s*+:\s*+\[)')
_HEADING = re.compile(
    r"(?:items?|products?|baskets?|transactions?|item\(s\)|column|col|v)[ _.-]?\d*", re.IGNORECASE
)


def json_baskets(text: bytes) -> list[Any] | None:
    """From one array or from lines: lists of items, or objects that hold one. Otherwise None."""
    if not _JSON_LIST.match(text):
        return None
    try:
        is_array = _JSON_ARRAY.match(text)
        lines = (line for line in io.BytesIO(text) if line.strip())
        return json.loads(text) if is_array else list(map(json.loads, lines))
    except (ValueError, RecursionError) as error:
        raise UnreadableError(f"it is not valid JSON ({error}).") from None


def parquet_with_lists(data: bytes) -> pl.DataFrame | None:
    """None for any other Parquet file, whose faults are for the reader of tables to name."""
    try:
        scan = pl.scan_parquet(io.BytesIO(data))
        if pl.List not in (types := scan.collect_schema().dtypes()):
            return None
        limits.check_shape(scan.select(pl.len()).collect().item(), len(types))
        return scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        return None


def shares_labels(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the cells are items: a label turns up in several places, but once in a row."""
    places, times, n_repeating = defaultdict(set), Counter[str](), 0
    for row in rows:
        filled = [cell for cell in row if cell]
        n_repeating += len(set(filled)) < len(filled)
        times.update(filled)
        for place, cell in enumerate(row):
            places[cell].add(place)
    met_again = [cell for cell, count in times.items() if count > 1]
    n_moving = sum(len(places[cell]) > 1 for cell in met_again)
    return 10 * n_repeating <= len(rows) and 3 * n_moving > len(met_again)


def _have_amounts(rows: list[list[str]]) -> bool:
    """Whether there are numbers that are not the codes of items: with decimals, or beside words."""
    body = [[cell for cell in row if cell] for row in rows[1:_LINES_FOR_AMOUNTS]]
    numbers = [cell for row in body for cell in row if looks_like(cell) != "text"]
    if len(numbers) < max(len(body), 1):
        return False
    has_names = not all(cell.isdecimal() or _HEADING.fullmatch(cell) for cell in rows[0] if cell)
    are_codes = len(numbers) == sum(map(len, body)) and all(map(str.isdecimal, numbers))
    return has_names or not are_codes


class BasketLines:
    def __init__(self, text: bytes, options: Options) -> None:
        self._text, self._options = text, options
        declared = SEPARATOR_LINE.match(text)
        self._offset = declared.end() if declared else 0
        if not text[self._offset : self._offset + _SAMPLE_BYTES].strip():
            raise UnreadableError("it is empty.")
        self.delimiter = options.delimiter or (declared and declared[1].decode()) or self._mark()
        self.notes: list[str] = []
        self._sample = [
            [cell.strip() for cell in row] for row in islice(self._cells(), _LINES_SAMPLED)
        ]

    def _mark(self) -> str:
        """A table's delimiter is in most lines, but most baskets may hold only one item."""
        sample = self._text[self._offset : self._offset + _SAMPLE_BYTES].decode(errors="ignore")
        usual = delimiter_of(self._text, self._offset)
        if usual != " " and usual in sample:
            return usual
        commonest = max(DELIMITERS, key=sample.count)
        return commonest if commonest in sample else " "

    def _cells(self) -> Iterator[list[str]]:
        lines, n_titles = lines_of(self._text, self._offset), self._options.title_rows or 0
        if b'"' in self._text:
            rows = islice(split_rows(lines, self.delimiter, 1 + bool(self._offset)), n_titles, None)
            return (row.cells for row in rows if any(map(str.strip, row.cells)))
        mark, blanks = self.delimiter if self.delimiter != " " else None, f" \t\n{self.delimiter}"
        return (
            line.rstrip("\n").split(mark)
            for line in islice(lines, n_titles, None)
            if line.strip(blanks)
        )

    def are_baskets(self) -> bool:
        """False for what may be a table, even a table with a title or a broken line."""
        rows = self._sample
        if not rows:
            return False
        width, n_usual = Counter(map(len, rows)).most_common(1)[0]
        if width == 1 or 4 * n_usual <= 3 * len(rows):
            return not self._has_column_names(rows)
        if _have_amounts(rows):
            return False
        if width == 2 and n_usual == len(rows):
            return len(rows) > 2 and shares_labels(rows)
        has_no_repeats = all(len(set(row)) == len(row) for row in rows)
        is_numbers = all(cell.isdecimal() for cell in rows[0])
        return shares_labels(rows) or (width > 2 and has_no_repeats and is_numbers)

    def _has_column_names(self, rows: list[list[str]]) -> bool:
        """Whether uneven lines are a short table with a title, or one that has lost a few cells."""
        width, n_usual = Counter(map(len, rows)).most_common(1)[0]
        full = [row for row in rows if len(row) == width]
        if width == 1 or 2 * n_usual <= len(rows) or len(full) < 3 or shares_labels(rows):
            return False
        below = Counter(cell for row in full[1:] for cell in row)
        return max(below.values()) > 1 and not any(cell in below for cell in full[0])

    def _has_header(self, sample: list[list[str]]) -> bool:
        if self._options.header is not None or len(sample) < 2:
            return bool(self._options.header)
        first, *below = (list(filter(None, row)) for row in sample)
        seen = {cell for row in below for cell in row}
        is_numbered = len(first) > 2 and first == list(map(str, range(len(first))))
        is_named = all(map(_HEADING.fullmatch, first[len(first) > 1 :]))
        if seen.isdisjoint(first) and (is_numbered or is_named):
            flag = self._options.spell("header", False)
            self.notes.append(
                f"Took {listed(first, 3)} as a header. If it is a basket, use {flag}."
            )
            return True
        return False

    def baskets(self) -> Iterator[list[str]]:
        """The cells of each line that is not blank, as they were written."""
        start = self._text[self._offset : self._offset + _SAMPLE_BYTES]
        n_titles = count_titles(self._sample, start, self._options, self.notes)
        n_headers = n_titles + self._has_header(self._sample[n_titles:])
        if not n_headers:
            self.notes += doubt_about_title(self._sample, self._options)
        sample = [list(filter(None, row)) for row in self._sample[n_headers:]]
        rows: Iterator[list[str]] = islice(self._cells(), n_headers, None)
        if self._options.footer_rows:
            rows = iter(list(rows)[: -self._options.footer_rows])
        if _are_numbered(sample):
            self.notes.append(
                "Took the number that starts each line to be the basket's, not an item."
            )
            return (row[1:] for row in rows)
        if self.delimiter != " " and all(len(row) == 1 for row in sample):  # Quoted as a whole.
            return (self.delimiter.join(row).split(self.delimiter) for row in rows)
        return rows


def _are_numbered(rows: list[list[str]]) -> bool:
    firsts = [row[0] if row else "" for row in rows]
    if not rows or not all(
        cell.isascii() and cell.isdecimal() and len(cell) < 19 for cell in firsts
    ):
        return False
    are_words = all(looks_like(cell) == "text" for row in rows for cell in row[1:])
    counts_up = [int(cell) - int(firsts[0]) for cell in firsts] == list(range(len(rows)))
    return counts_up and len(rows) >= (3 if are_words else 10)
