"""A working as LaTeX that pdflatex compiles, whatever the labels hold."""

import re
import unicodedata
from typing import TYPE_CHECKING

from workings.steps.blocks import Block, Cell, Formula, Listing, Table, Text, printable
from workings.steps.notation import Notation

if TYPE_CHECKING:
    from workings.steps.working import Working

_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{amsmath}
\setlength{\parindent}{0pt}
\setlength{\parskip}{4pt}
\begin{document}"""

_MATHEMATICAL = {
    "−": "-",
    "×": r"\times",
    "·": r"\cdot",
    "≤": r"\le",
    "≥": r"\ge",
    "≠": r"\ne",
    "←": r"\leftarrow",
    "→": r"\rightarrow",
    "↑": r"\uparrow",
    "↓": r"\downarrow",
    "∞": r"\infty",
    "±": r"\pm",
    "√": r"\surd",
    "α": r"\alpha",
    "β": r"\beta",
    "γ": r"\gamma",
    "δ": r"\delta",
    "η": r"\eta",
    "λ": r"\lambda",
    "ν": r"\nu",
    "ξ": r"\xi",
    "ρ": r"\rho",
    "φ": r"\varphi",
    "Δ": r"\Delta",
    "∂": r"\partial",
    "∇": r"\nabla",
    "‖": r"\|",
    "½": r"\frac12",
    "ᵀ": r"{}^\top",
    "⁻": "{}^-",
    "¹": "{}^1",
    "³": "{}^3",
    "₀": "{}_0",
    "₁": "{}_1",
    "ᵢ": "{}_i",
    "ⱼ": "{}_j",
    "ε": r"\varepsilon",
    "μ": r"\mu",
    "π": r"\pi",
    "σ": r"\sigma",
    "χ": r"\chi",
    "Σ": r"\Sigma",
    "²": "{}^2",
    "₂": "{}_2",
    "₃": "{}_3",
    "₄": "{}_4",
    "₅": "{}_5",
    "₆": "{}_6",
    "₇": "{}_7",
    "₈": "{}_8",
    "₉": "{}_9",
    "ₜ": "{}_t",
    "₊": "{}_+",
    "₋": "{}_-",
    "…": r"\ldots",
    "<": "<",
    ">": ">",
    "|": "|",
    "\\": r"\backslash",
    "~": r"\sim",
    "^": r"{}^\wedge",
}
_COMMANDS = {
    **{character: rf"\ensuremath{{{symbol}}}" for character, symbol in _MATHEMATICAL.items()},
    **{character: "\\" + character for character in "#$%&_{}"},
    # Braces stop these from being read as an option, or joining into a dash or quotation mark.
    **{character: f"{{{character}}}" for character in "[]*-`'"},
    '"': r"\texttt{\char34}",
    "ß": r"{\ss}",
    "ø": r"{\o}",
    "Ø": r"{\O}",
    "æ": r"{\ae}",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))


def _character(character: str) -> str:
    if character in _COMMANDS:
        return _COMMANDS[character]
    if character.isascii():
        return character
    base, *marks = list(unicodedata.normalize("NFD", character))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"  # pdflatex's own fonts have no such letter.


def _escaped(text: str) -> str:
    return "".join(map(_character, printable(text)))


class _LatexNotation(Notation):
    plus, minus, times, negative = " + ", " - ", r" \cdot ", "-"
    stacks_fractions = True

    def number(self, text: str) -> str:
        if power := re.fullmatch(r"(−?[\d.]+)e([-+]\d+)", text):
            return rf"{{{self.number(power[1])} \times 10^{{{int(power[2])}}}}}"
        return rf"\text{{{_escaped(text)}}}"

    def fraction(self, top: str, bottom: str) -> str:
        is_simple = (top + bottom).count("\\") <= 2
        return rf"\{'frac' if is_simple else 'dfrac'}{{{top}}}{{{bottom}}}"

    def power(self, base: str, exponent: str) -> str:
        return f"{{{base}}}^{{{exponent}}}"

    def function(self, name: str, argument: str) -> str:
        if name == "sqrt":
            return rf"\sqrt{{{argument}}}"
        return {"log2": r"\log_2"}.get(name, "\\" + name) + self.bracket(argument)


def render(working: "Working", standalone: bool) -> str:
    notation = _LatexNotation(working.decimals)
    parts = [rf"\section*{{{_escaped(working.title)}}}", *map(_escaped, working.conventions)]
    for step in working.steps:
        parts.append(rf"\subsection*{{{_escaped(step.title)}}}")
        parts += [_block(block, notation) for block in step.blocks]
    return "\n\n".join([_PREAMBLE, *parts, r"\end{document}"] if standalone else parts) + "\n"


def _cell(cell: Cell, notation: Notation) -> str:
    return _escaped(cell) if isinstance(cell, str) else f"${notation.write(cell)}$"


def _block(block: Block, notation: Notation) -> str:
    match block:
        case Text():
            return _escaped(block.text)
        case Formula():
            sides = [block.result] if block.is_trivial else [block.expression, block.result]
            note = rf" \quad {_escaped('← ' + block.note)}" if block.note else ""
            indent = rf"\raggedright\leftskip={block.indent}em\hangindent=2em"
            sums = " = ".join(map(notation.write, sides))
            return rf"{{{indent}\relax {_escaped(block.label)} ${{}}= {sums}${note}\par}}"
        case Table():
            layout = "".join("r" if numeric else "l" for numeric in block.numeric_columns)
            rows = [block.header, *block.rows]
            header, *body = (" & ".join(_cell(c, notation) for c in row) + r" \\" for row in rows)
            opening = rf"{{\small\renewcommand{{\arraystretch}}{{1.3}}\begin{{tabular}}{{{layout}}}"
            return "\n".join([opening, header + r" \hline", *body, r"\end{tabular}\par\medskip}"])
        case Listing():
            lines = (r"\mbox{}" + _escaped(line).replace(" ", r"\ ") for line in block.lines)
            return "{\\ttfamily\\small\\raggedright\n" + " \\\\\n".join(lines) + "\\par}"
    raise TypeError(block)
