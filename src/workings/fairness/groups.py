"""Which group each row is in, by one sensitive column or by several together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from workings.base.model import State
from workings.base.parameters import Rule, whole
from workings.base.saving import saved_array
from workings.engines.compiling import Array
from workings.notices import counted, suggestion
from workings.table.encoded import Encoded
from workings.table.schema import Schema

NO_GROUP = -1
_MOST_COLUMNS, _MOST_VALUES, _N_BANDS = 4, 20, 4


def _is_column(value: object) -> bool:
    return isinstance(value, str) or bool(whole(0).accepts(value))


COLUMNS = Rule(
    "a column's name or position, or a list of them",
    lambda v: _is_column(v) or (isinstance(v, list | tuple) and v and all(map(_is_column, v))),
)


def _position(column: Any, schema: Schema) -> int:
    if not isinstance(column, str):
        if column >= schema.n_columns:
            has = counted(schema.n_columns, "column")
            raise ValueError(f"sensitive asks for column {column}, but the table has {has}.")
        return int(column)
    if schema.names is None:
        raise ValueError(
            f"sensitive is {column!r}, but the columns have no names. Give a position."
        )
    if column not in schema.names:
        advice = suggestion(column, schema.names)
        raise ValueError(f"The sensitive column {column!r} is not in the table. {advice}")
    return schema.names.index(column)


def sensitive_positions(sensitive: Any, schema: Schema) -> list[int]:
    if sensitive is None:
        raise ValueError("Say which columns make the groups, as in sensitive='sex'.")
    wanted = [sensitive] if _is_column(sensitive) else sensitive
    positions = list(dict.fromkeys(_position(column, schema) for column in wanted))
    if len(positions) > _MOST_COLUMNS:
        raise ValueError(f"At most {_MOST_COLUMNS} columns can be sensitive, not {len(positions)}.")
    return positions


def select_columns(table: Encoded, columns: Sequence[int]) -> Encoded:
    schema = table.schema
    special = {at: schema[old] for at, old in enumerate(columns) if old in schema.special}
    narrowed = Schema(len(columns), tuple(map(schema.name, columns)), special)
    return Encoded(narrowed, table.n_rows, [np.ascontiguousarray(table.column(c)) for c in columns])


class Division(NamedTuple):
    """One column's parts: its levels, its few numbers, or bands of its many numbers."""

    column: int
    values: Array  # Encoded. For bands, the top of each but the last.
    is_banded: bool

    @classmethod
    def learn(
        cls, table: Encoded, column: int, weights: Array | None, n_bands: int = _N_BANDS
    ) -> "Division":
        if (kind := table.schema[column]).has_levels:
            return cls(column, np.arange(len(kind.levels), dtype=float), False)
        cells = np.asarray(table.column(column), float)
        values = np.unique(cells[is_known := cells == cells])
        if len(values) <= _MOST_VALUES:
            return cls(column, values, False)
        tops = np.quantile(
            cells[is_known],
            np.arange(1, n_bands) / n_bands,
            method="inverted_cdf",
            weights=None if weights is None else weights[is_known],
        )
        return cls(column, np.unique(tops.clip(max=values[-2])), True)

    @property
    def n_parts(self) -> int:
        return len(self.values) + self.is_banded

    def parts(self, table: Encoded) -> Array:
        cells = table.column(self.column)
        if table.schema[self.column].has_levels:
            return np.fmax(cells, NO_GROUP).astype(np.intp)
        places = self.values.searchsorted(cells)
        known_as = cells if self.is_banded else np.append(self.values, np.nan)[places]
        return np.where(cells == known_as, places, NO_GROUP)

    def name(self, part: int, schema: Schema) -> str:
        def written(at: int) -> str:
            return schema.describe_value(self.column, self.values[at])

        column = schema.name(self.column)
        if not self.is_banded:
            is_word = schema[self.column].has_levels and written(part) not in ("False", "True")
            return written(part) if is_word else f"{column} = {written(part)}"
        if part == len(self.values):
            return f"{column} > {written(part - 1)}"
        return (f"{written(part - 1)} < " if part else "") + f"{column} ≤ {written(part)}"


def _keys(divisions: Sequence[Division], table: Encoded) -> Array:
    """One number for each combination of parts."""
    keys = divisions[0].parts(table)
    for division in divisions[1:]:
        parts = division.parts(table)
        keys = np.where((keys < 0) | (parts < 0), NO_GROUP, keys * division.n_parts + parts)
    return keys


@dataclass(frozen=True)
class Grouping:
    """A row that lacks a value, or has a combination that is not among `keys`, is in no group."""

    schema: Schema
    divisions: tuple[Division, ...]
    keys: Array

    @classmethod
    def learn(cls, table: Encoded, columns: Sequence[int], weights: Array | None) -> "Grouping":
        divisions = tuple(Division.learn(table, column, weights) for column in columns)
        if math.prod(division.n_parts for division in divisions) > 2**53:
            raise ValueError("The sensitive columns have too many values to make groups.")
        keys = np.unique(_keys(divisions, table))
        return cls(table.schema, divisions, keys[keys != NO_GROUP])

    def __len__(self) -> int:
        return len(self.keys)

    def of(self, table: Encoded) -> Array:
        keys = _keys(self.divisions, table)
        places = self.keys.searchsorted(keys)
        return np.where(np.append(self.keys, NO_GROUP - 1)[places] == keys, places, NO_GROUP)

    def only(self, is_kept: Array) -> "Grouping":
        return replace(self, keys=self.keys[is_kept])

    @property
    def title(self) -> str:
        return " and ".join(self.schema.name(division.column) for division in self.divisions)

    def name(self, group: int) -> str:
        parts = np.unravel_index(self.keys[group], [one.n_parts for one in self.divisions])
        pairs = zip(self.divisions, parts, strict=True)
        return " & ".join(division.name(int(part), self.schema) for division, part in pairs)

    @cached_property
    def names(self) -> list[str]:
        return list(map(self.name, range(len(self))))

    def to_state(self) -> dict[str, Array]:
        return {
            "group_keys": self.keys.astype(float),
            "group_bands": np.array([one.is_banded for one in self.divisions], float),
        } | {f"group_values_{at}": one.values for at, one in enumerate(self.divisions)}

    @classmethod
    def from_state(cls, state: State, schema: Schema, columns: Sequence[int]) -> "Grouping":
        def listed(key: str) -> Array:
            return saved_array(state, key, (state[key].size,))

        bands = saved_array(state, "group_bands", (len(columns),))
        divisions = tuple(
            Division(column, listed(f"group_values_{at}"), bool(bands[at]))
            for at, column in enumerate(columns)
        )
        keys, n_keys = listed("group_keys"), math.prod(one.n_parts for one in divisions)
        is_valid = ((keys >= 0) & (keys < n_keys)).all() and all(
            not one.is_banded and np.array_equal(one.values, range(len(schema[one.column].levels)))
            for one in divisions
            if schema[one.column].has_levels
        )
        if not is_valid:
            raise ValueError("its groups do not match its columns")
        return cls(schema, divisions, keys.astype(np.intp))
