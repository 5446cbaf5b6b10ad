"""Formats whose records name their own fields: Parquet, JSON Lines and LIBSVM."""

import io
import json
import re

import numpy as np
import polars as pl

from workings.files import limits
from workings.files.grid import Grid
from workings.files.limits import UnreadableError
from workings.files.numbers import unambiguous
from workings.files.options import Options
from workings.notices import listed
from workings.table.schema import Kind

_LIBSVM_COLUMN = re.compile(r"x(\d+)")


def _refuse_nested(cells: pl.DataFrame, options: Options) -> pl.DataFrame:
    nested = [
        name for name, dtype in cells.schema.items() if dtype.is_nested() or dtype == pl.Binary
    ]
    if unwanted := [name for name in nested if name not in options.ignore]:
        raise UnreadableError(
            f"{listed(unwanted)} must hold one plain value a row, not lists, objects or bytes. "
            f"Use {options.spell('ignore', unwanted[0])}."
        )
    return cells.with_columns(pl.lit(None, pl.String).alias(name) for name in nested)


def _plain(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Categorical:
        return column.cast(pl.String)
    return column.ext.storage() if isinstance(column.dtype, pl.BaseExtension) else column


def read_parquet(data: bytes, options: Options) -> Grid:
    try:
        scan = pl.scan_parquet(io.BytesIO(data))
        limits.check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        cells = _refuse_nested(scan.collect(), options)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise UnreadableError(
            f"it is not a whole Parquet file ({str(error).splitlines()[0]})."
        ) from None
    cells = pl.DataFrame([_plain(column) for column in cells])
    return Grid(cells, np.arange(1, cells.height + 1), "row")


def read_json_lines(text: bytes, options: Options) -> Grid:
    """Also takes one JSON array of objects. Numbers keep their spelling, to be typed as in CSV."""
    decode = json.JSONDecoder(parse_float=unambiguous, parse_int=str, parse_constant=str).decode
    is_array = text.lstrip()[:1] == b"["
    columns: dict[str, list[object]] = {}
    lines: list[int] = []
    line = 1
    try:
        pieces = enumerate(decode(text.decode()) if is_array else io.BytesIO(text), 1)
        for line, piece in pieces:
            if not is_array and not piece.strip():
                continue
            record = piece if is_array else decode(piece.decode())
            if not isinstance(record, dict):
                raise UnreadableError(f"record {line} is not a JSON object.")
            for name, value in record.items():
                column = columns.setdefault(name, [])
                column += [None] * (len(lines) - len(column)) + [value]
            lines.append(line)
            limits.check_shape(len(lines), len(columns))
    except json.JSONDecodeError as error:
        raise UnreadableError(
            f"line {error.lineno if is_array else line} is not valid JSON: {error.msg}."
        ) from None
    except RecursionError:
        raise UnreadableError(f"line {line} is nested too deeply.") from None
    cells = pl.DataFrame(
        [_json_column(name, values, len(lines)) for name, values in columns.items()]
    )
    return Grid(
        _refuse_nested(cells, options), np.array(lines, int), "record" if is_array else "line"
    )


def _json_column(name: str, values: list[object], length: int) -> pl.Series:
    types = set(map(type, values))
    if types & {list, dict}:
        return pl.Series(name, [None] * length, pl.List(pl.Null))
    if bool in types:
        values = [json.dumps(value) if isinstance(value, bool) else value for value in values]
    try:
        return pl.Series(name, values + [None] * (length - len(values)), pl.String)
    except (UnicodeError, TypeError):
        raise UnreadableError(f"{name!r} holds half of a Unicode character.") from None


def read_libsvm(text: bytes, options: Options) -> Grid:
    """The columns are `label`, then x1, x2, … by their numbers in the file. Absent values are 0."""
    labels, lines, lengths, indices, values = [], [], [], [], []
    for line, raw in enumerate(io.BytesIO(text), 1):
        if words := [
            word for word in raw.partition(b"#")[0].split() if not word.startswith(b"qid:")
        ]:
            try:
                pairs = [
                    (int(index), float(value))
                    for index, value in (word.split(b":") for word in words[1:])
                ]
                labels.append(str(float(words[0])))
            except ValueError:
                raise UnreadableError(
                    f"line {line} is not a number followed by index:value pairs."
                ) from None
            if len(dict(pairs)) < len(pairs) or any(index < 0 for index, _ in pairs):
                raise UnreadableError(f"line {line} has an index that is repeated or negative.")
            lines.append(line)
            lengths.append(len(pairs))
            indices += [index for index, _ in pairs]
            values += [value for _, value in pairs]
    # A short file for prediction may never mention the model's last columns.
    names = (options.schema and options.schema.names) or ()
    numbers = indices + [
        int(found[1]) for name in names if (found := _LIBSVM_COLUMN.fullmatch(name))
    ]
    first, last = min(min(numbers, default=1), 1), max(numbers, default=0)
    limits.check_shape(len(lines), last - first + 2)
    matrix = np.zeros((last - first + 1, len(lines)))
    matrix[np.array(indices, int) - first, np.repeat(np.arange(len(lines)), lengths)] = values
    columns = {f"x{number}": column for number, column in enumerate(matrix, first)}
    cells = pl.DataFrame({"label": pl.Series(labels, dtype=pl.String), **columns})
    return Grid(cells, np.array(lines, int), declared={"label": Kind.CONTINUOUS})
