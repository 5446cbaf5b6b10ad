"""The columns of a table of transitions, which may be a model or a log."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from workings.engines.compiling import Array
from workings.notices import listed
from workings.reinforcement.spaces import Labels, plain_label, written
from workings.table.columns import read_column, used_codes
from workings.table.sources import open_source

_OTHER_NAMES = {"terminal": "terminated", "nextstate": "next_state", "nextaction": "next_action"}
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def column_key(name: str) -> str:
    """Next State, next-state and next_state are the same."""
    key = re.sub(r"[\s_-]+", "_", name.strip().casefold())
    return _OTHER_NAMES.get(key, key)


def _coded(column: Any) -> tuple[list[Any], Array]:
    """The distinct values, and each row's place among them, or -1 if it is missing."""
    if str(column.dtype).startswith(("object", "List", "Array")):
        values = column.tolist() if isinstance(column, np.ndarray) else column.to_list()
        if not {tuple, list, np.ndarray}.isdisjoint(map(type, values)):
            values = list(map(plain_label, values))
            labels = [value for value in dict.fromkeys(values) if not _is_gap(value)]
            places = {label: place for place, label in enumerate(labels)}
            return labels, np.array([places.get(value, -1) for value in values])
    raw = read_column(column)
    if raw.labels is not None:
        used, codes = used_codes(raw.values), np.full(len(raw.labels) + 1, -1)
        codes[used] = np.arange(len(used))
        return [plain_label(raw.labels[code]) for code in used], codes[raw.values]
    is_known, codes = raw.values == raw.values, np.full(len(raw.values), -1)
    numbers, codes[is_known] = np.unique(raw.values[is_known], return_inverse=True)
    # One gap turns a column of whole numbers into floats.
    return [int(x) if float(x).is_integer() else x for x in numbers.tolist()], codes


def _is_gap(value: Any) -> bool:
    return value is None or value != value


def _as_objects(values: Iterable[Any]) -> Array:
    """One cell for each value, even if it is a tuple."""
    return np.fromiter(values, object)


def _by_name(table: Any, what: str, order: Sequence[str], n_needed: int) -> dict[Any, Any]:
    first = table[0] if isinstance(table, list | tuple) and table else None
    if isinstance(first, list | tuple):
        if not all(n_needed <= len(row) == len(first) <= len(order) for row in table):
            raise ValueError(
                f"Rows of {what} must all be ({', '.join(order[:n_needed])}), "
                f"which may be followed by {' and '.join(order[n_needed:])}."
            )
        names = getattr(first, "_fields", order)
        return dict(zip(names, map(_as_objects, zip(*table, strict=True)), strict=False))
    if isinstance(first, Mapping):
        names = dict.fromkeys(name for row in table for name in row)
        return {name: _as_objects(row.get(name) for row in table) for name in names}
    if isinstance(table, Mapping):
        columns = {name: _as_objects(values) for name, values in table.items()}
        if len(lengths := set(map(len, columns.values()))) != 1 or 0 in lengths:
            raise ValueError(f"The columns of {what} must have rows, and as many as each other.")
        return columns
    source = open_source(table)
    names = (source.names or order)[: source.shape[1]]
    return {name: source.column(place) for place, name in enumerate(names)}


class Columns:
    """Rows without names have their columns in `order`, of which the first few are needed."""

    def __init__(self, table: Any, what: str, order: Sequence[str], n_needed: int) -> None:
        found = _by_name(table, what, order, n_needed)
        self._columns = {column_key(str(name)): column for name, column in found.items()}
        self._what = what
        self.n_rows = len(next(iter(self._columns.values())))

    def __contains__(self, name: str) -> bool:
        return name in self._columns

    def _column(self, name: str) -> Any:
        if name not in self:
            raise ValueError(
                f"{self._what.capitalize()} needs a column {name!r}. "
                f"This one has {listed(list(self._columns), 12)}."
            )
        return self._columns[name]

    def refuse_rows(self, is_bad: Array, problem: str) -> None:
        if is_bad.any():
            raise ValueError(f"Row {is_bad.argmax() + 1:,} of the table {problem}.")

    def numbers(self, name: str) -> Array:
        raw = read_column(self._column(name))
        if raw.labels is not None:
            raise ValueError(f"The column {name!r} must hold numbers, not {listed(raw.labels)}.")
        self.refuse_rows(~np.isfinite(raw.values), f"has no finite {name}")
        return raw.values.astype(float)

    def flags(self, name: str) -> Array:
        """False where the column or a cell is missing."""
        if name not in self:
            return np.zeros(self.n_rows, bool)
        labels, codes = _coded(self._column(name))
        if odd := [label for label in labels if written(label).casefold() not in _TRUTHS]:
            raise ValueError(f"The column {name!r} must hold true or false, not {listed(odd)}.")
        return np.array([*(_TRUTHS[written(label).casefold()] for label in labels), False])[codes]

    def labelled(self, kind: str, names: Sequence[str]) -> tuple[Labels, list[Array]]:
        """One set of labels for columns that share them. Only the first may have no gaps."""
        found = [_coded(self._column(name)) for name in names]
        # A file's state 3 is text in a column that also has a state called "end".
        by_text: dict[str, Any] = {}
        for label in (label for labels, _ in found for label in labels):
            by_text.setdefault(written(label), label)
        places = {text: place for place, text in enumerate(by_text)}
        coded = [np.array([*(places[written(x)] for x in own), -1])[codes] for own, codes in found]
        self.refuse_rows(coded[0] < 0, f"has no {names[0]}")
        return Labels(kind, by_text.values()), coded
