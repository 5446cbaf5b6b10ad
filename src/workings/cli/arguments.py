"""The arguments that several commands share."""

import functools
import inspect
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer


class TaskName(StrEnum):
    classification = "classification"
    regression = "regression"


def _many(flag: str, metavar: str, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=help, show_default=False)


File = Annotated[
    str, typer.Argument(metavar="FILE", help="A table, - for standard input, or sample:NAME.")
]
Target = Annotated[
    str, typer.Option("--target", "-t", metavar="COLUMN", help="The column to predict.")
]
TaskOption = Annotated[TaskName | None, typer.Option(help="By default, inferred from the target.")]
Seed = Annotated[
    int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="Fixes every random choice.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Save = Annotated[
    Path | None, typer.Option("--save", "-o", metavar="FILE", help="Where to save the model.")
]
Report = Annotated[
    Path | None, typer.Option(metavar="FILE.html", help="Also write a page, with pictures.")
]
Settings = Annotated[
    list[str] | None, _many("--set", "NAME=VALUE", "A parameter of the model. May be repeated.")
]
Keep = Annotated[
    list[str] | None, _many("--keep", "COLUMN", "Use a column that looks like an identifier.")
]
Weight = Annotated[str | None, typer.Option(metavar="COLUMN", help="A column of row weights.")]
Positive = Annotated[
    str | None, _many("--positive", "LABEL", "The class sought. By default yes, or the rarer.")
]
Group = Annotated[
    str | None, _many("--group", "COLUMN", "Keep each group's rows on one side of every split.")
]
Time = Annotated[
    str | None, _many("--time", "COLUMN", "Test only on rows later than those fitted.")
]
Lags = Annotated[
    str | None, _many("--lags", "N", "Predict from the last N rows, or from a list such as 1,7.")
]
Known = Annotated[
    list[str] | None, _many("--known", "COLUMNS", "With --lags, those known in advance.")
]

_READING: dict[str, tuple[Any, Any]] = {
    "nominal": (
        list[str] | None,
        _many("--nominal", "COLUMNS", "Read these as labels, even if they are numbers."),
    ),
    "ordinal": (
        list[str] | None,
        _many("--ordinal", "COLUMN=A,B,C", "A column's levels, lowest first."),
    ),
    "missing": (
        list[str] | None,
        _many("--missing", "TEXT", "Another spelling of a missing value."),
    ),
    "ignore": (list[str] | None, _many("--ignore", "COLUMNS", "Leave these out.")),
    "encoding": (str | None, _many("--encoding", "NAME", "The text's encoding, such as cp1252.")),
    "header": (
        bool | None,
        _many("--header/--no-header", "", "Whether the first row holds the names."),
    ),
    "title_rows": (
        int | None,
        _many("--title-rows", "N", "How many rows to skip above the table."),
    ),
    "footer_rows": (int | None, _many("--footer-rows", "N", "How many rows to skip below it.")),
    "sheet": (str | None, _many("--sheet", "NAME", "A workbook's sheet, by name or number.")),
    "delimiter": (
        str | None,
        _many("--delimiter", "CHAR", "What is between cells: a character, tab or space."),
    ),
    "decimal": (str | None, _many("--decimal", "MARK", "The decimal mark: a point or a comma.")),
    "day_first": (bool | None, _many("--day-first/--month-first", "", "How to read 01/02/2024.")),
    "keep_case": (bool | None, _many("--keep-case", "", "Keep labels that differ by case apart.")),
}


def reads_a_file(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options for reading a table. It gets them as one dictionary, `reading`."""

    @functools.wraps(command)
    def with_options(**arguments: Any) -> None:
        reading = {name: arguments.pop(name) for name in _READING}
        command(**arguments, reading=reading)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]
    added = [
        inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option]
        )
        for name, (kind, option) in _READING.items()
    ]
    with_options.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    with_options.__annotations__ = {
        parameter.name: parameter.annotation for parameter in [*own, *added]
    }
    return with_options
