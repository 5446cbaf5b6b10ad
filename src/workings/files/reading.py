"""`read_table`: from a file as it was saved to a typed frame, and what was understood."""

import os
from collections.abc import Mapping, Sequence
from typing import IO, Any

import polars as pl

from workings.files import content
from workings.files.grid import Grid
from workings.files.header import unused_name
from workings.files.limits import UnreadableError
from workings.files.options import Options
from workings.files.table_types import Reading, type_columns
from workings.notices import warn

Source = str | os.PathLike[str] | IO[Any]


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


def _rename_patterns(grid: Grid) -> None:
    """polars takes the names * and ^…$ for patterns, so a frame cannot usefully have them."""
    names = grid.cells.columns
    for position, name in enumerate(names):
        if name == "*" or (name.startswith("^") and name.endswith("$")):
            names[position] = unused_name(name, grid.cells.columns)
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
        return type_columns(grid, encoding, options)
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
