"""`read_table`: from a file as it was saved to a typed frame, and what was understood."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import IO, Any

import polars as pl

from workings.engines.threads import parallel_map
from workings.files import content, limits
from workings.files.column_types import ColumnTyper, Typed
from workings.files.conventions import Conventions
from workings.files.grid import Grid
from workings.files.limits import UnreadableError
from workings.files.numbers import without_codes
from workings.files.options import Habits, Options, find_name
from workings.files.plain_numbers import plain_numbers
from workings.notices import listed, warn
from workings.table.schema import CONTINUOUS, Column, Kind, label_key

Source = str | os.PathLike[str] | IO[Any]

_ROWS_WORTH_THREADS = 5000
_NOMINAL = Column(Kind.NOMINAL)


@dataclass(frozen=True)
class Reading:
    table: pl.DataFrame
    grid: Grid  # The cells as they were written.
    notes: list[str]
    problems: Mapping[str, str]  # By column: why it could only be kept as text, if that is allowed.
    habits: Habits


def _read_grid(source: Source, options: Options) -> tuple[Grid, str | None]:
    """The cells, and the text's encoding if it is not UTF-8. Readers are imported as needed."""
    data = content.read_bytes(source)
    if not data:
        raise UnreadableError("it is empty.")
    kind, encoding = options.format or content.binary_format(data), None
    if kind not in ("parquet", "xlsx"):
        data, encoding = content.as_utf8(data, options)
        kind = kind or content.text_format(data, content.name_of(source))
    for name, owner in (("sheet", "xlsx"), ("delimiter", "csv")):
        if getattr(options, name) is not None and kind != owner:
            raise UnreadableError(f"it is in {kind} format, which has no {name} to choose.")
    if kind == "csv":
        from workings.files.delimited import read_delimited

        return read_delimited(data, options), encoding
    if kind == "xlsx":
        from workings.files.workbook import read_workbook

        return read_workbook(data, options), None
    if kind == "arff":
        from workings.files.arff import read_arff

        return read_arff(data), encoding
    from workings.files.records import read_json_lines, read_libsvm, read_parquet

    readers = {"parquet": read_parquet, "jsonl": read_json_lines, "libsvm": read_libsvm}
    return readers[kind](data, options), encoding


def _model_names(names: list[str], options: Options) -> dict[str, str]:
    """For each of the file's columns that the model uses, the model's spelling of its name."""
    if options.schema is None or options.schema.names is None:
        return {}
    by_key, exact = defaultdict(list), set(names)
    for name in names:
        by_key[label_key(name)].append(name)
    found = {
        name: [name] if name in exact else by_key[label_key(name)] for name in options.schema.names
    }
    return {alike[0]: name for name, alike in found.items() if len(alike) == 1}


def _wanted_columns(grid: Grid, options: Options) -> dict[str, Column]:
    names = grid.cells.columns
    wanted = {name: Column(kind) for name, kind in grid.declared.items()}
    if options.schema and options.schema.names:
        position_of = {name: position for position, name in enumerate(options.schema.names)}
        for own, name in _model_names(names, options).items():
            column = options.schema[position_of[name]]
            wanted[own] = _NOMINAL if column.kind == Kind.EMPTY else column
    wanted |= {find_name(name, names): _NOMINAL for name in options.nominal}
    for name, levels in options.ordinal.items():
        if (
            isinstance(levels, str)
            or len({label_key(str(level)) for level in levels}) != len(levels)
            or not levels
        ):
            raise ValueError(
                f"The levels of {name!r} must be a list of distinct labels, lowest first."
            )
        wanted[find_name(name, names)] = Column(Kind.ORDINAL, tuple(map(str, levels)))
    return wanted


def _by_item(
    columns: Mapping[str, Typed], items: Callable[[Typed], Sequence[str]]
) -> dict[str, list[str]]:
    found = defaultdict(list)
    for name, column in columns.items():
        for item in items(column):
            found[item].append(name)
    return found


def _notes(columns: Mapping[str, Typed], options: Options) -> Iterator[str]:
    for token, names in _by_item(columns, lambda column: column.gap_tokens).items():
        yield f"Read {token!r} as missing in {listed(names, 4)}."
    for token, names in _by_item(columns, lambda column: column.suspects).items():
        yield (
            f"Kept {token!r} as a label in {listed(names, 4)}. If it means missing, "
            f"use {options.spell('missing', token)}."
        )
    for name, column in columns.items():
        if column.merged:
            pairs = [f"{listed([a])} as {listed([b])}" for a, b in list(column.merged.items())[:3]]
            more = f", and {len(column.merged) - 3:,} more" if len(column.merged) > 3 else ""
            yield (
                f"In {name!r}, labels that differ only by case or padding are one: "
                f"read {', '.join(pairs)}{more}."
            )
        if column.remark:
            yield column.remark[0].upper() + column.remark[1:]


def _check_cell_lengths(grid: Grid) -> None:
    longest = grid.cells.select(pl.col(pl.String).str.len_bytes().max())
    for name, length in zip(longest.columns, longest.row(0) if longest.width else (), strict=True):
        if (length or 0) > limits.MOST_CELL_BYTES:
            raise limits.cell_too_long(grid.place_of(grid.cells[name].str.len_bytes(), length))


def _type_columns(grid: Grid, encoding: str | None, options: Options) -> Reading:
    ignored = {find_name(name, grid.cells.columns) for name in options.ignore}
    wanted, renamed = _wanted_columns(grid, options), _model_names(grid.cells.columns, options)
    texts = {column.name: column for column in grid.cells if column.name not in ignored}
    problems: dict[str, str] = {}

    def or_as_text(name: str, attempt: Callable[[], Any], fallback: Any) -> Any:
        """A column that the model does not use cannot stop a prediction."""
        try:
            return attempt()
        except UnreadableError as error:
            if not (options.lenient or (renamed and name not in renamed)):
                raise
            problems[name] = str(error)
            return fallback

    def type_column(name: str) -> Typed:
        # A column that only passes through a prediction keeps its spellings.
        own = replace(options, keep_case=True) if renamed and name not in renamed else options
        return or_as_text(
            name,
            ColumnTyper(texts[name], wanted.get(name), grid, own).type,
            Typed({None: texts[name]}),
        )

    _check_cell_lengths(grid)
    open_to_numbers = [
        column
        for name, column in texts.items()
        if column.dtype == pl.String and wanted.get(name, CONTINUOUS) == CONTINUOUS
    ]
    typed = plain_numbers(pl.DataFrame(open_to_numbers), options, by_hand=bool(grid.delimiter))
    others = [name for name in texts if name not in typed]
    n_jobs = None if grid.cells.height > _ROWS_WORTH_THREADS else 1
    typed |= zip(others, parallel_map(type_column, others, n_jobs), strict=True)
    columns = {name: typed[name] for name in texts}
    used = {name: column for name, column in columns.items() if not renamed or name in renamed}
    conventions = Conventions(list(used.values()), grid, options)

    def settled(name: str) -> pl.Series:
        values = columns[name].readings[conventions.choose(columns[name], texts[name])]
        return without_codes(values, options.missing)

    series = [
        or_as_text(name, partial(settled, name), texts[name]).alias(renamed.get(name, name))
        for name in columns
    ]
    notes = [
        f"Read as {encoding} text. If that is wrong, use {options.spell('encoding', 'NAME')}."
    ] * bool(encoding and not options.encoding)
    if (
        conventions.decimal == ","
        and not options.decimal
        and any("," in c.readings for c in columns.values())
    ):
        notes.append("Read the comma as the decimal mark.")
    notes += [
        *grid.notes,
        *_notes(used, options),
    ]
    habits = Habits(
        list(options.missing),
        conventions.decimal,  # type: ignore[arg-type]
        conventions.day_first,  # type: ignore[arg-type]
        encoding if encoding in content.CODE_PAGES else None,
        [] if grid.has_header else grid.cells.columns,
        options.keep_case,
    )
    return Reading(pl.DataFrame(series), grid, notes, problems, habits)


def _rename_patterns(grid: Grid) -> None:
    """polars takes the names * and ^…$ for patterns, so a frame cannot usefully have them."""
    names = grid.cells.columns
    for position, name in enumerate(names):
        if name == "*" or (name.startswith("^") and name.endswith("$")):
            while names[position] in grid.cells.columns:
                names[position] += "_"
            grid.declared = {
                names[position] if n == name else n: k for n, k in grid.declared.items()
            }
            grid.notes.append(f"The column {name!r} was named {names[position]!r}.")
    grid.cells.columns = names


def read_file(source: Source, options: Options) -> Reading:
    doubt = ""
    try:
        grid, encoding = _read_grid(source, options)
        if not grid.cells.height or not grid.cells.width:
            raise UnreadableError("it has no rows of data.")
        doubt = grid.doubt
        _rename_patterns(grid)
        return _type_columns(grid, encoding, options)
    except UnreadableError as error:
        raise ValueError(f"{content.name_of(source)}: {error} {doubt}".rstrip()) from None


def _as_list(values: str | Sequence[Any]) -> list[str]:
    return [values] if isinstance(values, str) else list(map(str, values))


def read_table(
    source: Source,
    *,
    nominal: str | Sequence[str] = (),
    ordinal: Mapping[str, Sequence[str]] | None = None,
    missing: str | Sequence[Any] = (),
    ignore: str | Sequence[str] = (),
    encoding: str | None = None,
    header: bool | None = None,
    sheet: str | int | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    keep_case: bool = False,
    format: str | None = None,
    title_rows: int | None = None,
    footer_rows: int | None = None,
    like: Any = None,
) -> pl.DataFrame:
    """Read a file as a polars frame, typing each column from all its rows.

    Whatever had to be decided is reported in one `WorkingsWarning`. What cannot be decided, and
    stray text among numbers, raises a ValueError that names the line and the option to use.

    Parameters
    ----------
    source : path, open file, or "-" for standard input
        CSV, TSV or blank-separated text, ARFF, a workbook, Parquet, JSON Lines or LIBSVM. It may
        be gzipped. The format is told from the content.
    nominal : list of column names
        Keep these as labels, even if they look like numbers.
    ordinal : dict from column name to its levels, lowest first
    missing : list
        More spellings of a missing value, for every column.
    ignore : list of column names
    encoding : str, optional
    header : bool, optional
        Whether the table's first row holds its names.
    sheet : str or int, optional
        A workbook's sheet, by name or by number from 1.
    delimiter : str, optional
        One character. " " means any run of blanks.
    decimal : {".", ","}, optional
    day_first : bool, optional
        Whether 01/02/2024 is in February.
    keep_case : bool, default=False
        Keep labels that differ by case apart.
    format : {"csv", "arff", "xlsx", "parquet", "jsonl", "libsvm"}, optional
    title_rows, footer_rows : int, optional
        How many rows to skip above the table, and below it. 0 keeps every row.
    like : fitted estimator, optional
        Type the columns as this model's were in training, however few rows the file has.

    Examples
    --------
    >>> import io, workings as wk
    >>> file = io.StringIO("code,size\\n007,S\\n012,L")
    >>> table = wk.read_table(file, ordinal={"size": ["S", "M", "L"]})
    >>> table["code"].to_list(), table["size"].max()
    (['007', '012'], 'L')
    """
    names = (_as_list(nominal), ordinal or {}, _as_list(missing), _as_list(ignore))
    options = Options(
        *names,
        encoding,
        header,
        sheet,
        delimiter,
        decimal,
        day_first,
        keep_case,
        format,
        title_rows,
        footer_rows,
    )
    if like is not None:
        like.require_fitted()
    reading = read_file(source, options if like is None else options.like(like))
    if reading.notes:
        warn(f"{content.name_of(source)}: {' '.join(reading.notes)}")
    return reading.table
