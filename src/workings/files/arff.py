"""Weka's ARFF: dense and sparse rows, quotes, comments, dates, strings and row weights."""

import datetime
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import polars as pl

from workings.files import limits
from workings.files.grid import Grid
from workings.files.header import unused_name
from workings.files.limits import UnreadableError
from workings.notices import counted, listed
from workings.table.schema import Kind

_TOKEN = re.compile(
    r"""'((?:[^'\\]|\\.)*+)'|"((?:[^"\\]|\\.)*+)"|([{},])|(%.*)|([^\s,{}%'"]+)|(\S)"""
)
_PLAIN_ROW = re.compile(r"[^\s,{}%'\"]++(?:,[^\s,{}%'\"]++)*+")
_ESCAPE, _ESCAPED = re.compile(r"\\(.)"), {"n": "\n", "t": "\t", "r": "\r"}
_DATE_PART = re.compile(r"'([^']*)'|([A-Za-z])\2*|(.)")
_DATE_CODES = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "M": "%m",
    "dd": "%d",
    "d": "%d",
    "HH": "%H",
    "H": "%H",
    "hh": "%I",
    "h": "%I",
    "mm": "%M",
    "ss": "%S",
    "SSS": "%f",
    "a": "%p",
    "EEE": "%a",
    "EEEE": "%A",
    "Z": "%z",
    "X": "%z",
    "XX": "%z",
    "XXX": "%z",
    "z": "%Z",
}
_ROWS_PER_CHUNK = 20_000


class _Mark(str):
    """A brace or comma, or a bare question mark: not the same text in quotes."""

    __slots__ = ()


_OPEN, _CLOSE, _COMMA, _GAP = _MARKS = tuple(map(_Mark, "{},?"))
_MARK_OF = {str(mark): mark for mark in _MARKS}


@dataclass
class _Attribute:
    name: str
    kind: Kind
    levels: list[str] = field(default_factory=list)
    date_format: str = ""

    @property
    def default(self) -> str:
        """The value that a sparse row leaves out."""
        if self.kind == Kind.TIME:
            return datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC).strftime(self.date_format)
        return "0" if self.kind == Kind.CONTINUOUS else next(iter(self.levels), "")


def _tokens(text: str, line: int) -> list[str]:
    tokens: list[str] = []
    for found in _TOKEN.finditer(text):
        if found[6]:
            raise UnreadableError(f"line {line} has a quote that is not closed.")
        if word := found[3] or found[5]:
            tokens.append(_MARK_OF.get(word, word))
        elif not found[4]:
            tokens.append(
                _ESCAPE.sub(
                    lambda escape: _ESCAPED.get(escape[1], escape[1]), found[1] or found[2] or ""
                )
            )
    return tokens


def _words(tokens: list[str], line: int) -> list[str]:
    """The tokens between commas, which Weka treats as blanks."""
    if any(token is _OPEN or token is _CLOSE for token in tokens):
        raise UnreadableError(f"line {line} has a brace out of place.")
    return [token for token in tokens if token is not _COMMA]


def _date_format(pattern: str, line: int) -> str:
    def translate(part: re.Match[str]) -> str:
        if not part[2]:
            return (part[1] or part[3] or "'").replace("%", "%%")
        if part[0] not in _DATE_CODES:
            raise UnreadableError(
                f"line {line} has a date format with {part[0]!r}, which is not supported."
            )
        return _DATE_CODES[part[0]]

    return _DATE_PART.sub(translate, pattern)


def _attribute(tokens: list[str], line: int) -> _Attribute:
    if len(tokens) < 3:
        raise UnreadableError(f"line {line} must give an attribute's name and type.")
    name, kind, rest = str(tokens[1]), tokens[2], tokens[3:]
    if kind is _OPEN:
        end = next((at for at, token in enumerate(rest) if token is _CLOSE), None)
        if end is None:
            raise UnreadableError(f"line {line} has a list of values that is not closed.")
        return _Attribute(name, Kind.NOMINAL, list(map(str, _words(rest[:end], line))))
    match kind.lower():
        case "numeric" | "real" | "integer":
            return _Attribute(name, Kind.CONTINUOUS)
        case "string":
            return _Attribute(name, Kind.NOMINAL)
        case "date":
            pattern = rest[0] if rest else "yyyy-MM-dd'T'HH:mm:ss"
            return _Attribute(name, Kind.TIME, date_format=_date_format(pattern, line))
    raise UnreadableError(
        f"line {line} has the attribute type {listed([str(kind)])}, which is not supported."
    )


def _read_header(lines: Iterator[tuple[int, str]]) -> list[_Attribute]:
    attributes: dict[str, _Attribute] = {}
    for line, text in lines:
        keyword = text.split(maxsplit=1)[0].lower()
        if keyword == "@attribute":
            attribute = _attribute(_tokens(text, line), line)
            if attributes.setdefault(attribute.name, attribute) is not attribute:
                raise UnreadableError(f"line {line} repeats the attribute {attribute.name!r}.")
            limits.check_shape(0, len(attributes))
        elif keyword.partition("%")[0] == "@data" and attributes:
            return list(attributes.values())
        elif keyword != "@relation":
            raise UnreadableError(
                f"line {line} should declare an @attribute, but has {listed([text])}."
            )
    raise UnreadableError("it has no @data line.")


def _sparse_row(words: list[str], defaults: list[str], line: int) -> list[str]:
    row, indices = list(defaults), words[::2]
    is_valid = all(
        index.isascii() and index.isdecimal() and len(index) < 9 and int(index) < len(row)
        for index in indices
    )
    if len(words) % 2 or not is_valid or len(set(map(int, indices))) < len(indices):
        raise UnreadableError(
            f"line {line} must pair distinct indices, below {len(row)}, with values."
        )
    for index, value in zip(indices, words[1::2], strict=True):
        row[int(index)] = value
    return row


def _row(text: str, line: int, defaults: list[str]) -> list[str | None]:
    """A row's values, then its weight."""
    weight = None
    if _PLAIN_ROW.fullmatch(text):
        values = [_GAP if word == "?" else word for word in text.split(",")]
    else:
        tokens = _tokens(text, line)
        if len(tokens) > 3 and tokens[-3] is _OPEN and tokens[-1] is _CLOSE:
            tokens, weight = tokens[:-3], str(tokens[-2])
        words = [token for token in tokens if token is not _COMMA]
        if words and words[0] is _OPEN and words[-1] is _CLOSE:
            values = _sparse_row(_words(words[1:-1], line), defaults, line)
        else:
            values = _words(words, line)
    if len(values) != len(defaults):
        raise UnreadableError(
            f"line {line} has {counted(len(values), 'value')}, "
            f"but there are {len(defaults)} attributes."
        )
    return [*(None if value is _GAP else value for value in values), weight]


def _typed(attribute: _Attribute, texts: pl.Series, grid: Grid) -> pl.Series:
    def refuse(value: str, wanted: str) -> UnreadableError:
        return UnreadableError(
            f"{grid.place_of(texts, value)} has {listed([value])} for {attribute.name!r}, "
            f"which is not {wanted}."
        )

    if attribute.kind == Kind.CONTINUOUS:
        numbers = texts.cast(pl.Float64, strict=False)
        if len(strays := texts.filter(numbers.is_null()).drop_nulls()):
            raise refuse(strays[0], "a number")
        return numbers
    distinct = texts.drop_nulls().unique(maintain_order=True)
    if attribute.kind == Kind.TIME:
        moments = []
        for text in distinct:
            try:
                moment = datetime.datetime.strptime(text, attribute.date_format)
                moments.append(
                    moment.astimezone(datetime.UTC).replace(tzinfo=None)
                    if moment.tzinfo
                    else moment
                )
            except (ValueError, OverflowError, re.error):
                raise refuse(text, "a date in its format") from None
        return texts.replace_strict(distinct, moments, default=None, return_dtype=pl.Datetime("us"))
    if attribute.levels and len(strays := distinct.filter(~distinct.is_in(attribute.levels))):
        raise refuse(strays[0], "one of its declared values")
    return texts


def read_arff(text: bytes) -> Grid:
    stripped = enumerate((raw.decode().strip() for raw in io.BytesIO(text)), 1)
    lines = ((line, content) for line, content in stripped if content and content[0] != "%")
    attributes = _read_header(lines)
    limits.check_shape(text.count(b"\n") - len(attributes), len(attributes))
    defaults = [attribute.default for attribute in attributes]
    names = [attribute.name for attribute in attributes]
    weight = unused_name("weight", names)
    schema = dict.fromkeys([*names, weight], pl.String)
    frames, numbers = [pl.DataFrame(schema=schema)], []
    while chunk := list(islice(lines, _ROWS_PER_CHUNK)):
        frames.append(
            pl.DataFrame(
                [_row(content, line, defaults) for line, content in chunk], schema, orient="row"
            )
        )
        numbers += [line for line, _ in chunk]
    texts = pl.concat(frames, rechunk=True)
    grid = Grid(texts, np.array(numbers, int), declared={a.name: a.kind for a in attributes})
    if texts[weight].is_not_null().any():
        attributes.append(_Attribute(weight, Kind.CONTINUOUS))
        texts, grid.weight_column = texts.with_columns(texts[weight].fill_null("1")), weight
        grid.notes.append(f"The rows' weights are in the column {weight!r}.")
    grid.cells = pl.DataFrame(
        [_typed(attribute, texts[attribute.name], grid) for attribute in attributes]
    )
    return grid
