"""Excel and OpenDocument workbooks."""

import datetime
import io
import re
import zipfile
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from workings.files import limits, margins
from workings.files.assembly import make_grid
from workings.files.grid import Grid
from workings.files.header import find_header
from workings.files.limits import UnreadableError
from workings.files.numbers import unambiguous
from workings.files.options import Options, find_name
from workings.files.rows import ROWS_SAMPLED, Row, frame_of
from workings.notices import listed

_FAR_COLUMN, _ROW = re.compile(rb' r="([A-Z]{2,3})\d'), re.compile(rb'row r="(\d{1,9})"')
_MOST_SHEET_CELLS = 100_000_000


def _check_extent(data: bytes) -> None:
    """The library holds a sheet as a full rectangle, so one far-off cell could exhaust memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        limits.check_size(sum(member.file_size for member in archive.infolist()))
        if not {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            raise UnreadableError("it is a zip archive, not a workbook. Unpack it first.")
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                sheet = archive.read(name)
                letters = max(
                    set(_FAR_COLUMN.findall(sheet)), key=lambda x: (len(x), x), default=b"Z"
                )
                width = sum((letter - 64) * 26**power for power, letter in enumerate(letters[::-1]))
                height = max(map(int, _ROW.findall(sheet)), default=0)
                if width * height > _MOST_SHEET_CELLS:
                    raise UnreadableError(
                        f"a sheet reaches column {letters.decode()} and row {height:,}, and the "
                        f"limit is {_MOST_SHEET_CELLS:,} cells. "
                        "Delete any stray cells far from the table."
                    )


def _text(cell: Any) -> str:
    match cell:
        case str():
            return cell
        case bool():
            return "TRUE" if cell else "FALSE"
        case float():
            return unambiguous(repr(cell).removesuffix(".0"))
        case datetime.timedelta():
            return _text(cell.total_seconds())
        case int() | datetime.date() | datetime.time():
            return str(cell)
    return str(cell.value)  # An error, such as #DIV/0!.


def _choose_sheet(book: CalamineWorkbook, options: Options, notes: list[str]) -> Any:
    names, wanted = book.sheet_names, options.sheet
    if wanted is not None:
        if str(wanted) not in names and str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
            wanted = names[int(wanted) - 1]
        return book.get_sheet_by_name(
            find_name(str(wanted), names, "sheet"), load_merged_cells=False
        )
    visible = [
        sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible
    ]
    sheets = [
        sheet
        for name in visible
        if (sheet := book.get_sheet_by_name(name, load_merged_cells=False)).height
    ]
    if not sheets:
        raise UnreadableError("it is empty.")
    # A cover page has a line or two, where a table has rows and columns.
    chosen = next((sheet for sheet in sheets if sheet.height > 1 and sheet.width > 1), sheets[0])
    if others := [sheet.name for sheet in sheets if sheet is not chosen]:
        notes.append(
            f"Read the sheet {chosen.name!r}, not {listed(others)}. "
            f"To choose, use {options.spell('sheet', others[0])}."
        )
    return chosen


def read_workbook(data: bytes, options: Options) -> Grid:
    notes: list[str] = []
    try:
        if data.startswith(b"PK"):
            _check_extent(data)
        sheet = _choose_sheet(
            CalamineWorkbook.from_filelike(io.BytesIO(data)),
            options,
            notes,
        )
        values = sheet.to_python(preserve_errors=True)
    except (CalamineError, zipfile.BadZipFile, RuntimeError) as error:
        raise UnreadableError(f"it is not a workbook that can be opened ({error}).") from None
    rows = [
        Row(line, list(map(_text, cells)))
        for line, cells in enumerate(values, (sheet.start or (0,))[0] + 1)
    ]
    if not any(row.filled for row in rows[:ROWS_SAMPLED]):
        raise UnreadableError(f"the sheet {sheet.name!r} is empty.")
    start = margins.count_title_rows(rows[: ROWS_SAMPLED + (options.title_rows or 0)], options)
    titles, rows = rows[:start], rows[start:]
    last_rows = rows[1:][-margins.MOST_FOOTER_ROWS - (options.footer_rows or 0) :]
    if not any(row.filled for row in rows[:ROWS_SAMPLED]):
        raise UnreadableError("it has no rows of data.")
    stop = len(rows) - margins.count_footer_rows(last_rows, rows[:ROWS_SAMPLED], options)
    notes += margins.skipped_note(titles, "title", "row", options)
    notes += margins.skipped_note(rows[stop:], "footer", "row", options)
    head = [row for row in rows[: min(stop, ROWS_SAMPLED)] if row.filled] or rows[:1]
    header = find_header(head, options, "row", notes)
    body = [row for row in rows[:stop] if row.line >= head[0].line + bool(header)]
    return make_grid(*frame_of(body, len(rows[0].cells)), header, options, "row", notes)
