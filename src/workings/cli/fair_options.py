"""`--fair` and the options that go with it."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

if TYPE_CHECKING:
    from workings.cli.inputs import Lesson


class GapName(StrEnum):
    demographic_parity = "demographic-parity"
    equal_opportunity = "equal-opportunity"
    equalised_odds = "equalised-odds"


class RemedyName(StrEnum):
    reweighing = "reweighing"
    constraint = "constraint"
    thresholds = "thresholds"


Fair = Annotated[
    list[str] | None,
    typer.Option("--fair", metavar="COLUMNS", help="The columns that make groups, such as sex."),
]
Gap = Annotated[
    GapName | None, typer.Option("--gap", help="The gap to close. By default, demographic-parity.")
]
MaxGap = Annotated[
    float | None,
    typer.Option("--max-gap", min=0, max=1, metavar="SHARE", help="Its limit. By default, 0.01."),
]
Mitigate = Annotated[
    RemedyName | None,
    typer.Option("--mitigate", help="With --fair, the remedy: before, in or after the fit."),
]


class Request(NamedTuple):
    """`options` are those of the constrained remedies."""

    columns: list[str]
    options: dict[str, Any]


def read_request(
    lesson: "Lesson",
    fair: list[str] | None,
    gap: GapName | None,
    max_gap: float | None,
    positive: str | None,
) -> Request | None:
    """Before any long work, make sure that the groups can be compared."""
    if not fair:
        if gap is not None or max_gap is not None:
            raise ValueError("--gap and --max-gap need --fair COLUMNS.")
        return None
    from workings.cli import inputs

    assert lesson.y is not None
    if lesson.task != "classification":
        raise ValueError(f"--fair is for classes, but {lesson.y.name!r} holds amounts.")
    columns = inputs.columns_named(fair, lesson.table.columns, "--fair")
    if not columns:
        raise ValueError("--fair needs the name of a column.")
    if unused := [name for name in columns if name not in lesson.X.columns]:
        raise ValueError(f"--fair needs columns that are learned from, and {unused[0]!r} is not.")
    options = {"constraint": (gap or GapName.demographic_parity).name, "positive": positive}
    return Request(columns, options | ({} if max_gap is None else {"max_gap": max_gap}))
