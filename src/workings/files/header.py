"""Whether a table's first row holds its names, and what its columns are called."""

import unicodedata
from collections import Counter
from collections.abc import Container, Sequence

from workings.files.limits import UnreadableError
from workings.files.options import Options
from workings.files.rows import ROWS_SAMPLED, Row, looks_like
from workings.files.tokens import GAP_TOKENS
from workings.notices import counted, listed
from workings.table.schema import label_key


def _are_numeric_names(cells: Sequence[str], has_blank_corner: bool) -> bool:
    """Whether numbers could head columns: different years, or 0, 1, 2 as pandas writes them."""
    if not cells or not all(
        cell.isascii() and cell.isdecimal() and len(cell) < 5 for cell in cells
    ):
        return False
    if cells == list(map(str, range(len(cells)))):
        return len(cells) > 2 or has_blank_corner
    return len(set(cells)) == len(cells) and all(1900 <= int(cell) <= 2100 for cell in cells)


def first_row_is_names(rows: Sequence[Row], options: Options) -> bool | None:
    """Whether the first row is unlike the rows below it. None if nothing tells."""
    first, *below = rows
    known_names = (options.schema and options.schema.names) or ()
    if set(map(label_key, first.cells)) & set(map(label_key, known_names)):
        return True
    if options.habits.headerless_names:
        return False
    for_names = for_data = 0
    numbers = []
    for position in range(min(len(first.cells), ROWS_SAMPLED)):
        cell = first.cell(position)
        column = [text for row in below if (text := row.cell(position)) and text not in GAP_TOKENS]
        if not cell or cell in GAP_TOKENS:
            continue
        kinds = Counter(map(looks_like, column))
        usual = kinds.most_common(1)[0][0] if column else looks_like(cell)
        if usual != "text" and looks_like(cell) not in (usual, "number"):
            for_names += len(first.cells)
        elif looks_like(cell) != "text":
            numbers.append(position)
        elif cell in column:
            for_data += 1
        elif column and len(set(column)) <= len(column) / 2:
            for_names += 1
    corner = not first.cell(0)
    own, *others = (
        _are_numeric_names([row.cell(at) for at in numbers], corner) for row in rows[:4]
    )
    if own and others and not any(others):
        return True
    if not (for_names or for_data or numbers):
        return None
    return for_names > 0 and (not for_data or 2 * for_names > for_data + len(numbers))


def find_header(rows: Sequence[Row], options: Options, unit: str, notes: list[str]) -> Row | None:
    verdict = first_row_is_names(rows, options) if options.header is None else options.header
    if verdict is None and len(rows) > 1:
        notes.append(
            f"Took {unit} {rows[0].line} as the column names, though nothing sets it apart. "
            f"If it is data, use {options.spell('header', False)}."
        )
    return None if verdict is False else rows[0]


def column_names(header: Sequence[str], width: int, notes: list[str]) -> list[str]:
    """A blank name becomes column_N, and a repeated one gets a number."""
    given = [" ".join(unicodedata.normalize("NFC", cell).split()) for cell in header]
    names: dict[str, None] = {}
    taken, repeated = set(given), []
    for position in range(width):
        name = (given[position] if position < len(given) else "") or f"column_{position + 1}"
        if name in names:
            name = unused_name(f"{name}_{position + 1}", taken)
            repeated.append(name)
        names[name] = None
        taken.add(name)
    if repeated:
        notes.append(f"Columns that repeat an earlier name were named {listed(repeated)}.")
    return list(names)


def names_without_header(width: int, options: Options) -> list[str]:
    """Those that a model knows, if any. Its file may lack the target, which shifts the others."""
    remembered = list(options.habits.headerless_names)
    if not remembered:
        known = list((options.schema and options.schema.names) or ())
        return known if options.header is False and len(known) == width else []
    if width == len(remembered) - 1 and options.target in remembered:
        remembered.remove(options.target)
    if width != len(remembered):
        raise UnreadableError(
            f"it has no header and {counted(width, 'column')}, "
            f"but the training file had {len(remembered)}."
        )
    return remembered


def unused_name(name: str, taken: Container[str], ending: str = "_") -> str:
    while name in taken:
        name += ending
    return name
