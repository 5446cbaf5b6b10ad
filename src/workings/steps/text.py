"""A working as plain text, for a terminal 80 columns wide."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from workings.steps.blocks import Block, Cell, Formula, Listing, Table, Text, printable
from workings.steps.notation import Notation

if TYPE_CHECKING:
    from workings.steps.working import Working

WIDTH = 80
_BREAK_BEFORE_SIGN = re.compile(r"(?= [+−=] )|(?=   ←)")


def render(working: "Working") -> str:
    notation = Notation(working.decimals)
    parts = [_heading(working.title, "="), "\n".join(map(_wrapped, working.conventions))]
    for step in working.steps:
        parts.append(_heading(step.title, "-"))
        parts += ["\n".join(_lines(group, notation)) for group in paragraphs(step.blocks)]
    return "\n\n".join(filter(None, parts))


def paragraphs(blocks: Sequence[Block]) -> Iterator[list[Block]]:
    """Formulas in a row belong together, until indented ones start to lead up to another."""
    group: list[Block] = []
    for block in blocks:
        last = group[-1] if group else None
        continues = isinstance(last, Formula) and isinstance(block, Formula)
        if group and not (continues and block.indent <= last.indent):  # type: ignore[union-attr]
            yield group
            group = []
        group.append(block)
    if group:
        yield group


def formula_text(formula: Formula, notation: Notation) -> str:
    sides = [formula.result] if formula.is_trivial else [formula.expression, formula.result]
    line = " = ".join([printable(formula.label), *map(notation.write, sides)])
    return line + (f"   ← {printable(formula.note)}" if formula.note else "")


def cell_text(cell: Cell, notation: Notation) -> str:
    return printable(cell) if isinstance(cell, str) else notation.write(cell)


def table_lines(table: Table, notation: Notation) -> list[str]:
    """A table that is too wide is cut into several, each with the first column."""
    cells = [[cell_text(cell, notation) for cell in row] for row in [table.header, *table.rows]]
    widths = [max(map(_display_width, column)) for column in zip(*cells, strict=True)]
    numeric = table.numeric_columns
    panels = [[0]]
    for column in range(1, len(widths)):
        if len(panels[-1]) > 1 and sum(widths[c] + 2 for c in panels[-1]) + widths[column] > WIDTH:
            panels.append([0])
        panels[-1].append(column)
    lines = []
    for panel in panels:
        lines += [
            "  ".join(_pad(row[c], widths[c], numeric[c]) for c in panel).rstrip() for row in cells
        ]
        lines.append("")
    return lines[:-1]


def _display_width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(map(bool, map(unicodedata.combining, text)))


def _pad(text: str, width: int, to_right: bool) -> str:
    padding = " " * (width - _display_width(text))
    return padding + text if to_right else text + padding


def _heading(title: str, underline: str) -> str:
    title = _wrapped(title)
    return f"{title}\n{underline * min(_display_width(title), WIDTH)}"


def _wrapped(text: str) -> str:
    return textwrap.fill(printable(text), WIDTH, break_long_words=False, break_on_hyphens=False)


def _formula_lines(formula: Formula, notation: Notation) -> list[str]:
    """Break before a sign or, in a term too long for a line, after a product's dot."""
    lines = ["  " * formula.indent]
    hanging = " " * (2 * formula.indent + 4)
    for term in _BREAK_BEFORE_SIGN.split(formula_text(formula, notation)):
        fits = len(hanging + term) <= WIDTH
        for piece in [term] if fits else re.split("(?<=·)", term):
            if len(lines[-1] + piece) > WIDTH and lines[-1].strip():
                lines.append(hanging + piece.lstrip())
            else:
                lines[-1] += piece
    return lines


def _lines(blocks: list[Block], notation: Notation) -> Iterator[str]:
    for block in blocks:
        match block:
            case Text():
                yield _wrapped(block.text)
            case Formula():
                yield from _formula_lines(block, notation)
            case Table():
                yield from table_lines(block, notation)
            case Listing():
                yield from map(printable, block.lines)
