"""Baskets from a file, which may be a table or may have one basket on each line."""

import io
import re
from dataclasses import replace
from typing import Any

import numpy as np

from workings.baskets.contents import Baskets, Item, named, number_items
from workings.baskets.layouts import Layout
from workings.baskets.tables import from_table
from workings.files import content
from workings.files.basket_margins import without_units
from workings.files.baskets import BasketLines, json_baskets, parquet_with_lists
from workings.files.limits import UnreadableError
from workings.files.options import Options
from workings.files.reading import read_file
from workings.files.table_types import type_columns
from workings.files.tokens import ALWAYS_GAPS
from workings.notices import listed
from workings.table.schema import label_key, tidy_label
from workings.table.sources import open_source

_PLAIN_WHOLE = re.compile(r"0|[1-9][0-9]{0,17}")
_SEPARATORS = {" ": "blanks", "\t": "tabs", ",": "commas", ";": "semicolons"}
_TABLE_OPTIONS = ("nominal", "ordinal", "ignore", "sheet", "decimal", "day_first")


def _tidied(words: list[str], counts: Any, options: Options) -> tuple[list[Item | None], list[str]]:
    """Spellings that differ by padding or case are one item, under the commonest of them."""
    gaps = ALWAYS_GAPS | {"", *options.missing}
    texts = [tidy_label(word) for word in words]
    keys = texts if options.keep_case else list(map(label_key, texts))
    usual: dict[str, str] = {}
    for at in np.argsort(-counts, kind="stable").tolist():
        usual.setdefault(keys[at], texts[at])
    names = [None if text in gaps else usual[key] for text, key in zip(texts, keys, strict=True)]
    merged = [text for text, name in zip(texts, names, strict=True) if name not in (None, text)]
    notes = [
        f"Items that differ only by case are one, so {listed(merged, 3)} took another spelling. "
        f"To keep them apart, use {options.spell('keep_case', True)}."
    ] * bool(merged)
    if all(name is None or _PLAIN_WHOLE.fullmatch(name) for name in names):
        return [None if name is None else int(name) for name in names], notes
    return list(names), notes


def _from_lines(lines: BasketLines, encoding: str | None, options: Options) -> Baskets:
    rows, words = number_items(lines.baskets())
    names, notes = _tidied(words, np.bincount(rows.values), options)
    if encoding and not options.encoding:
        notes.append(
            f"Read as {encoding} text. If that is wrong, use {options.spell('encoding', 'NAME')}."
        )
    between = _SEPARATORS.get(lines.delimiter, repr(lines.delimiter))
    baskets = named(rows, names, f"lines with {between} between the items")
    return baskets._replace(notes=lines.notes + notes)


def _unless_table(data: bytes, name: str, layout: Layout) -> Any:
    options = layout.options
    if any(getattr(options, option) not in (None, (), [], {}) for option in _TABLE_OPTIONS):
        return None
    if kind := content.binary_format(data):
        return parquet_with_lists(data) if kind == "parquet" else None
    text, encoding = content.as_utf8(data, options)
    if (lists := json_baskets(text)) is not None:
        return lists
    is_table = layout.name not in ("auto", "baskets") or layout.basket or layout.item
    if is_table or content.text_format(text, name) != "csv":
        return None
    lines = BasketLines(text, options)
    are_baskets = layout.name == "baskets" or lines.are_baskets()
    return _from_lines(lines, encoding, options) if are_baskets else None


def from_file(file: Any, layout: Layout) -> Any:
    """Baskets or, from a format that has lists, what it holds."""
    options, name = layout.options, content.name_of(file)
    try:
        data = content.read_bytes(file)
        if (found := _unless_table(data, name, layout)) is not None:
            return found
    except UnreadableError as error:
        raise ValueError(f"{name}: {error}") from None
    stream = io.BytesIO(data)  # Standard input can only be read once.
    stream.name = name
    # Items are labels, so codes such as 85123A among numbers are no fault.
    found = read_file(stream, lenient := replace(options, lenient=True))
    if (grid := without_units(found.grid)) is not None:
        found = type_columns(grid, found.habits.encoding, lenient)
    table = found.table.drop([found.grid.weight_column] if found.grid.weight_column else [])
    baskets = from_table(open_source(table), layout)
    unweighted = ["The file's row weights are left out."] * (table.width < found.table.width)
    return baskets._replace(notes=[*found.notes, *unweighted, *baskets.notes])
