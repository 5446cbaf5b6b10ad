"""The parts that a `Working` is made of. Every string in them is plain text, never markup."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from workings.steps.expressions import Expression, Number, json_number
from workings.steps.figures import Figure

# Control characters, and those that reorder text. Any of them could take over a terminal.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

Cell = str | Expression


def printable(text: str) -> str:
    """The text with each character that is a command spelled out, as in a Python string."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


@dataclass(frozen=True)
class Text:
    text: str

    def to_dict(self) -> dict[str, Any]:
        return {"type": "text", "text": self.text}


@dataclass(frozen=True)
class Formula:
    """label = expression = result. The result comes from the model, not from the expression."""

    label: str
    expression: Expression
    result: Number
    note: str = ""
    indent: int = 0

    @property
    def is_trivial(self) -> bool:
        """Whether the expression would only repeat the result."""
        return isinstance(self.expression, Number)

    def to_dict(self) -> dict[str, Any]:
        return {
            "type": "formula",
            "label": self.label,
            "expression": self.expression.to_dict(),
            "result": json_number(self.result.value),
            "note": self.note,
        }


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    @property
    def numeric_columns(self) -> list[bool]:
        columns = zip(self.header, *self.rows, strict=True)
        return [any(isinstance(cell, Expression) for cell in column) for column in columns]

    def to_dict(self) -> dict[str, Any]:
        rows = [[c if isinstance(c, str) else c.to_dict() for c in row] for row in self.rows]
        return {"type": "table", "header": list(self.header), "rows": rows}


@dataclass(frozen=True)
class Listing:
    """Lines whose indentation matters, such as a tree."""

    lines: Sequence[str]

    def to_dict(self) -> dict[str, Any]:
        return {"type": "listing", "lines": list(self.lines)}


Block = Text | Formula | Table | Listing | Figure


@dataclass(frozen=True)
class Step:
    title: str
    blocks: Sequence[Block]

    def to_dict(self) -> dict[str, Any]:
        return {"title": self.title, "blocks": [block.to_dict() for block in self.blocks]}


def largest(values: ArrayLike, most: int) -> list[int]:
    """The positions of the largest values, in their own order: the part that is worth showing."""
    return sorted(np.argsort(-np.asarray(values), kind="stable")[:most].tolist())


def left_out(total: int, shown: int, what: str) -> list[Block]:
    """A line that says what a bounded part of a working left out, if anything."""
    return [Text(f"Not shown: {total - shown:,} of the {total:,} {what}.")] if total > shown else []
