"""What a model remembers about its columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np

from workings.engines.compiling import Array

_WHOLE_WITH_ZEROS = re.compile(r"(-?\d+)\.0+")


def tidy_label(label: str) -> str:
    """Without padding, and with accents composed."""
    return unicodedata.normalize("NFC", label).strip()


def label_key(label: str) -> str:
    """The same for spellings that differ only by case or padding, and for 12 and 12.0."""
    key = " ".join(tidy_label(label).casefold().split())
    return whole[1] if key.endswith("0") and (whole := _WHOLE_WITH_ZEROS.fullmatch(key)) else key


class Kind(StrEnum):
    CONTINUOUS = "continuous"
    NOMINAL = "nominal"
    ORDINAL = "ordinal"
    TIME = "time"  # Encoded as seconds since 1970, in UTC.
    EMPTY = "empty"  # No training row had a value, so nothing is known of its type.


@dataclass(frozen=True)
class Column:
    kind: Kind
    levels: tuple[str, ...] = ()  # Sorted if nominal; in their own order if ordinal.

    @property
    def has_levels(self) -> bool:
        return self.kind in (Kind.NOMINAL, Kind.ORDINAL)

    @cached_property
    def code_of(self) -> dict[str, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def code_of_key(self) -> dict[str, int]:
        """By `label_key`, for the levels that no other level shares a key with."""
        keys = list(map(label_key, self.levels))
        uses = Counter(keys)
        return {key: code for code, key in enumerate(keys) if uses[key] == 1}


CONTINUOUS = Column(Kind.CONTINUOUS)


@dataclass(frozen=True)
class Schema:
    """Only the columns that are not continuous are listed, so a million plain ones cost nothing."""

    n_columns: int
    names: tuple[str, ...] | None = None
    special: Mapping[int, Column] = field(default_factory=dict)

    def __getitem__(self, position: int) -> Column:
        return self.special.get(position, CONTINUOUS)

    def name(self, position: int) -> str:
        return f"x{position}" if self.names is None else self.names[position]

    def level_counts(self, *kinds: Kind) -> Array:
        """The number of levels of each column of these kinds, and -1 for the others."""
        counts = np.full(self.n_columns, -1)
        for position, column in self.special.items():
            if column.kind in kinds:
                counts[position] = len(column.levels)
        return counts

    def with_columns(self, changed: Mapping[int, Column]) -> "Schema":
        return Schema(self.n_columns, self.names, {**self.special, **changed})

    def joined(self, later: "Schema") -> "Schema":
        """A later schema of the same columns, with any nominal levels that only this one has."""
        nominal = {p: column for p, column in self.special.items() if column.kind == Kind.NOMINAL}
        return later.with_columns(
            {
                p: Column(c.kind, tuple(sorted({*c.levels, *later[p].levels})))
                for p, c in nominal.items()
            }
        )

    def describe_value(self, position: int, value: float) -> str:
        """An encoded value as the user would write it."""
        column = self[position]
        if value != value:
            return "missing"
        if column.has_levels:
            return column.levels[int(value)]
        if column.kind == Kind.TIME:
            moment = str(np.datetime64(round(value * 1e6), "us")).replace("T", " ")
            return moment.rstrip("0").removesuffix(".").removesuffix(" 00:00:00")
        return repr(float(value)).removesuffix(".0")

    def to_json(self) -> dict[str, Any]:
        special = [
            {"position": position, "kind": column.kind.value, "levels": list(column.levels)}
            for position, column in sorted(self.special.items())
        ]
        return {"n_columns": self.n_columns, "names": self.names, "special": special}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "Schema":
        n_columns, names = saved["n_columns"], saved["names"]
        if type(n_columns) is not int or not 0 < n_columns < 2**31:
            raise ValueError("its number of columns is not valid")
        if names is not None and not (_are_distinct_texts(names) and len(names) == n_columns):
            raise ValueError("its column names are not valid")
        special = {}
        for item in saved["special"]:
            position, levels = item["position"], item["levels"]
            if type(position) is not int or not 0 <= position < n_columns:
                raise ValueError("it describes a column that it does not have")
            if not _are_distinct_texts(levels):
                raise ValueError("a column's levels are not valid")
            special[position] = Column(Kind(item["kind"]), tuple(levels))
        return cls(n_columns, None if names is None else tuple(names), special)


def _are_distinct_texts(values: object) -> bool:
    is_texts = isinstance(values, list) and all(isinstance(value, str) for value in values)
    return is_texts and len(set(values)) == len(values)  # type: ignore[call-overload, arg-type]
