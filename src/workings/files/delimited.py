"""CSV and its relatives.

polars parses the body if every line is a full row, which is then checked byte for byte. Anything
else goes to the standard library's reader, which is slower but knows which line it is on.
"""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
import polars as pl

from workings.engines.compiling import Array
from workings.engines.threads import parallel_map, spans
from workings.files import limits, margins
from workings.files.assembly import make_grid
from workings.files.grid import Grid
from workings.files.header import find_header
from workings.files.limits import UnreadableError
from workings.files.options import Options
from workings.files.rows import ROWS_SAMPLED, Row, frame_of, usual_width
from workings.notices import counted

DELIMITERS = (",", ";", "\t", "|")
SEPARATOR_LINE = re.compile(rb'"?sep=(.)"?[,;\t]*\r?\n', re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"-?\d+(?:,\d+)?")
_WORD = re.compile(r'"[^"]*"|\S+')
_SAMPLE_BYTES, _DETECTION_BYTES, _ROWS_PER_CHUNK = 1 << 18, 1 << 13, 20_000
_BYTES_PER_TASK = 1 << 20


def lines_of(text: bytes, offset: int = 0) -> Iterator[str]:
    stream = io.BytesIO(text)
    stream.seek(offset)
    return io.TextIOWrapper(stream, "utf-8")


def split_rows(lines: Iterator[str], delimiter: str, first_line: int) -> Iterator[Row]:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    # Padding after a closing quote is harmless, but the strict reader would reject it.
    padding = re.compile(rf'(?<=[^"{re.escape(delimiter)}]") +(?={re.escape(delimiter)}|$)')
    lines = (padding.sub("", line) if '" ' in line and delimiter != " " else line for line in lines)
    csv.field_size_limit(max(csv.field_size_limit(), limits.MOST_CELL_BYTES))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = first_line
    try:
        for cells in reader:
            yield Row(line, cells)
            line = first_line + reader.line_num
    except csv.Error as error:
        if "field larger" in str(error) and first_line + reader.line_num - 1 == line:
            raise limits.cell_too_long(f"line {line}") from None
        raise UnreadableError(
            f"line {line} has a quote that is not closed at the end of its cell."
        ) from None


def delimiter_of(text: bytes, offset: int) -> str:
    sample = text[offset : offset + _DETECTION_BYTES].decode(errors="ignore")
    if len(text) - offset > _DETECTION_BYTES and sample.count("\n") > 1:
        sample = sample[: sample.rindex("\n")]
    lines = [line for line in sample.replace("\r", "").split("\n") if line.strip()]
    if len(lines) > 1 and "," not in lines[0] and all(map(_DECIMAL_COMMA.fullmatch, lines[1:])):
        return ";"  # One column, with decimal commas.
    # A delimiter is in nearly every line. Often only one character is.
    common = [mark for mark in DELIMITERS if 2 * sum(mark in line for line in lines) >= len(lines)]
    if len(common) > 1:
        import clevercsv

        dialect = clevercsv.Detector().detect(sample, delimiters=common)
        common = [dialect.delimiter] if dialect and dialect.delimiter in common else common[::-1]
    if common:
        return common[0]
    # Blanks separate cells if the lines have as many words each, and are not just short phrases.
    words = [_WORD.findall(line) for line in lines[(len(lines) + 2) // 4 :]]
    has_numbers = any(word.strip("-+.").replace(".", "").isdecimal() for word in words[-1])
    is_even = len(set(map(len, words))) == 1 and len(words[-1]) >= (2 if has_numbers else 4)
    is_even |= len(words[-1]) > 1 and lines[0].startswith('"') and '" "' in lines[0]
    if is_even and (len(lines[0].split()) > 1 or len(words[-1]) > 4):
        return " "
    return next((mark for mark in DELIMITERS if mark in lines[0]), ",")


def _head(text: bytes, offset: int, delimiter: str, first_line: int, n_titles: int) -> list[Row]:
    line_end = text.find(b"\n", offset)
    if delimiter != " ":  # Before a line of millions of cells is split.
        limits.check_shape(
            0, text.count(delimiter.encode(), offset, line_end % (len(text) + 1)) + 1
        )
    rows, size = [], 0
    for row in islice(split_rows(lines_of(text, offset), delimiter, first_line), 50 * ROWS_SAMPLED):
        limits.check_shape(0, len(row.cells))
        rows.append(row)
        size += sum(map(len, row.cells))
        if size and (
            len(rows) >= ROWS_SAMPLED + n_titles or (size > _SAMPLE_BYTES and len(rows) > 20)
        ):
            break
    if not any(row.filled for row in rows):
        raise UnreadableError("it is empty.")
    return rows


def _tail(text: bytes, stop: int, delimiter: str, lines: range, options: Options) -> list[Row]:
    """The last lines, each read on its own, as far back as they can be."""
    rows = []
    for line in lines[::-1][: margins.MOST_FOOTER_ROWS + (options.footer_rows or 0)]:
        start = text.rfind(b"\n", 0, stop) + 1
        if text.count(b'"', start, stop) % 2:  # It may be the end of a cell with several lines.
            break
        try:
            rows.append(
                next(
                    split_rows(
                        iter([text[start:stop].decode().rstrip("\r") + "\n"]), delimiter, line
                    )
                )
            )
        except UnreadableError:
            break
        stop = start - 1
    return rows[::-1]


def _start_of_line(text: bytes, line: int) -> int:
    offset = 0
    for _ in range(line - 1):
        offset = text.index(b"\n", offset) + 1
    return offset


def _count(text: bytes, character: str, span: slice) -> int:
    """Several times faster than `bytes.count`."""
    if text.find(character.encode(), span.start, span.stop) < 0:
        return 0
    values = np.frombuffer(text, np.uint8)[span]
    parts = spans(len(values), _BYTES_PER_TASK)
    return sum(
        parallel_map(lambda p: int(np.count_nonzero(values[p] == ord(character))), parts, None)
    )


def _parse_regular(
    text: bytes, body: slice, lines: Array, delimiter: str, width: int
) -> pl.DataFrame | None:
    """The cells, if each line is a full row and every quote is around a whole cell."""
    schema = {f"column_{position}": pl.String for position in range(width)}
    # Copying the text takes nearly as long as parsing it, so it is cut only if it has a footer.
    source = text if text[body.stop :] in (b"", b"\n", b"\r\n") else text[: body.stop]
    try:
        cells = pl.read_csv(
            source,
            has_header=False,
            separator=delimiter,
            schema=schema,
            skip_lines=int(lines[0]) - 1,
        )
    except pl.exceptions.PolarsError:
        return None
    in_cells = sum(cells.select(pl.all().str.len_bytes().sum()).row(0))
    n_quotes, between_cells = _count(text, '"', body), len(lines) * (width - 1)
    line_ends = len(lines) - 1 + _count(text, "\r", body)
    if (
        cells.height != len(lines)
        or in_cells + between_cells + n_quotes + line_ends != body.stop - body.start
    ):
        return None
    # A short row and a quote within a cell could make up for each other.
    if n_quotes and (quoted := _count(text, delimiter, body) - between_cells):
        counts = pl.all().str.count_matches(delimiter, literal=True).sum()
        return cells if sum(cells.select(counts).row(0)) == quoted else None
    return cells


def _parse_any(rows: Iterator[Row], width: int, like: str) -> tuple[pl.DataFrame, Array]:
    def fitted(row: Row) -> Row:
        if len(row.cells) < width or row.extent > width:
            raise UnreadableError(
                f"line {row.line} has {counted(len(row.cells), 'cell')}, but {like} {width}. "
                "Look there for a missing cell, or a delimiter that needs quotes."
            )
        return Row(row.line, row.cells[:width])

    full = (
        row if len(row.cells) == width else fitted(row)
        for row in rows
        if len(row.cells) == width or row.filled
    )
    chunks = [frame_of([], width)]
    while chunk := list(islice(full, _ROWS_PER_CHUNK)):
        chunks.append(frame_of(chunk, width))
    frames, lines = zip(*chunks, strict=True)
    return pl.concat(frames, rechunk=True), np.concatenate(lines)


def _width(header: Row | None, body: list[Row]) -> int:
    """The header's, unless it only differs from the rows by empty cells at the end."""
    if header is None or not body:
        return len(header.cells) if header else usual_width(body)
    usual = usual_width(body)
    return (
        usual
        if header.extent <= usual and max(row.extent for row in body) <= len(header.cells)
        else len(header.cells)
    )


def _with_row_names(header: Row, rows: list[Row], is_quoted: bool) -> Row:
    """R writes no name above its row names. Any other short header is a fault, found later."""
    names = [row.cell(0) for row in rows]
    is_short = bool(rows) and all(row.extent == len(header.cells) + 1 for row in rows[:3])
    is_numbered = names == [str(number) for number in range(1, len(rows) + 1)]
    if is_short and (is_numbered or (is_quoted and len(set(names)) == len(names))):
        return Row(header.line, ["", *header.cells])
    return header


def _parse_body(
    text: bytes, stop: int, lines: Array, delimiter: str, width: int, like: str
) -> tuple[pl.DataFrame, Array]:
    if not len(lines):
        return frame_of([], width)
    body = slice(_start_of_line(text, lines[0]), stop)
    if (
        delimiter != " "
        and (cells := _parse_regular(text, body, lines, delimiter, width)) is not None
    ):
        return cells, lines
    return _parse_any(split_rows(lines_of(text[body]), delimiter, int(lines[0])), width, like)


def read_delimited(text: bytes, options: Options) -> Grid:
    delimiter, offset = options.delimiter, 0
    if declared := SEPARATOR_LINE.match(text):
        delimiter, offset = delimiter or declared[1].decode(errors="replace"), declared.end()
    if not text[offset : offset + _DETECTION_BYTES].strip():
        raise UnreadableError("it is empty.")
    delimiter = delimiter or delimiter_of(text, offset)
    stop = len(text) - len(ending := text[-_SAMPLE_BYTES:]) + len(ending.rstrip(b"\r\n"))
    last_line = _count(text, "\n", slice(0, stop)) + 1
    head = _head(text, offset, delimiter, 1 + bool(declared), options.title_rows or 0)
    n_titles = margins.count_title_rows(head, options)
    titles, head = head[:n_titles], head[n_titles:]
    if not any(row.filled for row in head):
        raise UnreadableError("it has no rows of data.")
    tail = _tail(text, stop, delimiter, range(head[0].line + 1, last_line + 1), options)
    footer = tail[len(tail) - margins.count_footer_rows(tail, head, options) :]
    for _ in footer:
        stop, last_line = text.rindex(b"\n", 0, stop), last_line - 1
    stop -= text.endswith(b"\r", 0, stop)
    notes = margins.skipped_note(titles, "title", "line", options)
    notes += margins.skipped_note(footer, "footer", "line", options)

    head = [row for row in head if row.line <= last_line]
    filled = [row for row in head if row.filled]
    if not filled:
        raise UnreadableError("it has no rows of data.")
    header = find_header(filled, options, "line", notes)
    sample = filled[bool(header) :]
    first_line = filled[0].line
    if header:
        is_quoted = text.startswith(b'"', _start_of_line(text, header.line))
        header = _with_row_names(header, sample, is_quoted)
        first_line = next((row.line for row in head if row.line > header.line), last_line + 1)
    width = _width(header, sample)
    limits.check_shape(last_line, width)

    lines = np.arange(first_line, last_line + 1)
    like = "the header has" if header else "most lines have"
    cells, lines = _parse_body(text, stop, lines, delimiter, width, like)
    grid = make_grid(cells, lines, header, options, "line", notes)
    grid.delimiter = delimiter
    return grid
