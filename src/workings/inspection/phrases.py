"""Values in words: "58.0 mm bill" from the column bill_length_mm.

A unit or an adjective is used only where the column's name leaves no doubt.
"""

import math
import re
from dataclasses import dataclass

import numpy as np

from workings.engines.compiling import Array
from workings.table.schema import Kind, Schema

_LENGTHS = {"mm", "cm", "km", "ft", "inches"}
_UNITS = {unit.lower(): unit for unit in _LENGTHS | {"kg", "mg", "lb", "lbs", "oz", "mL", "kWh"}}
_UNITS |= {unit.lower(): unit for unit in ("mph", "kHz", "Hz", "hPa", "kPa", "mmHg", "kcal", "ppm")}
# These could be anything, unless the word before says what is measured.
_SHORT_UNITS = {
    "g": {"mass", "weight"},
    "m": {"length", "width", "height", "depth", "distance", "altitude", "elevation"},
    "s": {"time", "duration"},
    "ms": {"time", "duration", "latency"},
}
_WORD = re.compile(r"[^\s_()\[\]]+")
_MOST_DECIMALS, _DIGITS, _VALUES_EXAMINED = 6, 4, 1000


def _split_unit(name: str) -> tuple[list[str], str]:
    *words, last = _WORD.findall(name) or [name]
    if words and words[-1].lower() != "per":
        if last.lower() in _UNITS:
            return words, _UNITS[last.lower()]
        if words[-1].lower() in _SHORT_UNITS.get(last, ()):
            return words, last
    return [name], ""


def _decimals(values: Array) -> int:
    """As many as the column is written with, or else enough to tell its values apart."""
    known = values[values == values][:_VALUES_EXAMINED].astype(float)
    for decimals in range(_MOST_DECIMALS):
        with np.errstate(over="ignore", invalid="ignore"):
            if np.allclose(known.round(decimals), known, rtol=1e-12, atol=0):
                return decimals
    spread = float(np.median(np.abs(known - np.median(known)))) or float(np.ptp(known)) or 1
    return max(_DIGITS - 2 - math.floor(math.log10(spread)), 0)


@dataclass(frozen=True)
class Phrasing:
    """How to speak of one column."""

    schema: Schema
    column: int
    noun: str
    unit: str
    decimals: int
    adjectives: tuple[str, str]  # For a low value, and a high one.
    has_commas: bool = False  # Not for a column that could be years.

    @classmethod
    def of(cls, schema: Schema, column: int, values: Array) -> "Phrasing":
        name, kind = schema.name(column), schema[column].kind
        if kind != Kind.CONTINUOUS:
            adjectives = ("early", "late") if kind == Kind.TIME else ("low", "high")
            return cls(schema, column, name, "", 0, adjectives)
        (words, unit), adjectives = _split_unit(name), ("low", "high")
        if len(words) > 1 and words[-1].lower() == "length" and unit in _LENGTHS | {"m"}:
            words, adjectives = words[:-1], ("short", "long")
        has_commas = bool(unit or (values >= 10_000).any())
        return cls(schema, column, " ".join(words), unit, _decimals(values), adjectives, has_commas)

    def amount(self, value: float) -> str:
        """'5,076 g', '2007', or a label or a date."""
        kind = self.schema[self.column].kind
        if kind != Kind.CONTINUOUS or value != value:
            return self.schema.describe_value(self.column, value)
        commas = "," * self.has_commas
        text = f"{value:z{commas}.{self.decimals}f}"
        if abs(value) >= 1e15 or self.decimals > 12:
            text = f"{value:.{_DIGITS}g}"
        return f"{text} {self.unit}".rstrip()

    def phrase(self, value: float) -> str:
        """'58.0 mm bill', or with no unit, 'age 90'."""
        amount = self.amount(value)
        return f"{amount} {self.noun}" if self.unit and value == value else f"{self.noun} {amount}"

    def with_article(self, value: float) -> str:
        """'a 181 mm flipper', 'an 18.2 mm bill depth', or with no unit, 'age 90'."""
        if not self.unit or value != value:
            return self.phrase(value)
        has_vowel = re.match(r"8|1[18]\b", self.amount(value))
        return f"{'an' if has_vowel else 'a'} {self.phrase(value)}"

    def adjective(self, is_high: bool) -> str:
        return self.adjectives[bool(is_high)]
