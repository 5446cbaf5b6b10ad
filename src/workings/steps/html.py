"""A working as HTML, with no script and nothing to fetch."""

import functools
from html import escape
from typing import TYPE_CHECKING, Any

from workings.steps.blocks import printable
from workings.steps.expressions import Expression
from workings.steps.figures import Figure
from workings.steps.notation import Notation

if TYPE_CHECKING:
    from workings.steps.working import Working


class _HtmlNotation(Notation):
    times = "·<wbr>"
    stacks_fractions = True

    def number(self, text: str) -> str:
        return escape(text)

    def fraction(self, top: str, bottom: str) -> str:
        # The slash is there for copying and for screen readers.
        return f'<span class="fraction"><span>{top}</span><i>/</i><span>{bottom}</span></span>'


def _svg(figure: Figure) -> str:
    from workings.steps.drawing import as_svg

    return as_svg(figure)


@functools.cache
def template(package: str, name: str) -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package, ""),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["printable"] = printable
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["svg"] = _svg
    environment.tests["expression"] = lambda cell: isinstance(cell, Expression)
    return environment.get_template(name)


def render(working: "Working", standalone: bool) -> str:
    write = _HtmlNotation(working.decimals).write
    return template("workings.steps", "working.html").render(
        working=working, standalone=standalone, write=write
    )
