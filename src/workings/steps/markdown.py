"""A working as Markdown, with tables as GitHub and Jupyter read them."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from workings.steps.blocks import Block, Formula, Listing, Table, Text, printable
from workings.steps.notation import Notation
from workings.steps.text import cell_text, formula_text, paragraphs

if TYPE_CHECKING:
    from workings.steps.working import Working

# Markup anywhere in a line, what starts a list or rule, and what would become a link.
_MARKUP = re.compile(r"[\\`*_\[\]<>|#$&~@]|^[-+=]|(?<=^\d)[.)]|:(?=//)|(?<=www)\.")


def _escaped(text: str) -> str:
    return _MARKUP.sub(lambda found: "\\" + found[0], printable(text))


def render(working: "Working") -> str:
    notation = Notation(working.decimals)
    parts = [f"# {_escaped(working.title)}"]
    parts.append("\n".join(f"- {_escaped(convention)}" for convention in working.conventions))
    for step in working.steps:
        parts.append(f"## {_escaped(step.title)}")
        for group in paragraphs(step.blocks):
            parts.append("\n".join(_block(block, notation) for block in group))
    return "\n\n".join(filter(None, parts)) + "\n"


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _block(block: Block, notation: Notation) -> str:
    match block:
        case Text():
            return _escaped(block.text)
        case Formula():
            return "- " + "&emsp;" * block.indent + _escaped(formula_text(block, notation))
        case Table():
            rows = [block.header, *block.rows]
            header, *body = (_row([_escaped(cell_text(c, notation)) for c in row]) for row in rows)
            rule = _row(["---:" if numeric else "---" for numeric in block.numeric_columns])
            return "\n".join([header, rule, *body])
        case Listing():
            text = "\n".join(map(printable, block.lines))
            fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
            return f"{fence}text\n{text}\n{fence}"
    raise TypeError(block)
